"""Picks the kind of worker for a run, and imports no other."""

import os
from typing import Any

from riskcurve.errors import InputError
from riskcurve.evaluation.plan import Plan
from riskcurve.sweep.workers import Threads, Workers

MAX_THREADS = 1024


def workers_for(plan: Plan, threads: int | None = None, scheduler: Any = None) -> Workers:
    """`scheduler` is a Dask scheduler's address, or a client."""
    if scheduler is not None:
        from riskcurve.sweep.cluster import Cluster
        from riskcurve.sweep.job import Job

        if threads is not None:
            raise InputError("threads: a cluster's workers have their own. Give threads or a scheduler.")
        return Cluster(Job.of(plan, with_files=True), scheduler)
    count = thread_count(threads)
    if count > 1 and plan.study.holds_lock:
        from riskcurve.sweep.job import Job
        from riskcurve.sweep.processes import Processes

        return Processes(Job.of(plan, with_files=False), count)
    return Threads(count)


def thread_count(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads: must be from 1 to {MAX_THREADS:,}, not {threads}.")
    return threads
