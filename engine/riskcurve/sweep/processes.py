"""Workers for plugins that hold the interpreter lock, which would keep threads to one core."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from loky import ProcessPoolExecutor

from riskcurve.sweep.job import Job, Place, places_of, run_places
from riskcurve.sweep.workers import Outcome, Span, run_task

_job: Job  # in a worker


class Processes:
    """Until the first process is ready, tasks run here, one at a time. So a short run never waits."""

    task_seconds = 0.1

    def __init__(self, job: Job, count: int) -> None:
        self.count = count
        arguments = pickle.dumps(job), os.getpid()
        with _quiet_tracker():
            self._pool = ProcessPoolExecutor(count, initializer=_start, initargs=arguments)
        self._ready: Future[Outcome] | None = None
        self._senders = ThreadPoolExecutor(2 * count, "riskcurve")  # each process has its next task waiting
        self._here, self._cancelled = threading.Lock(), threading.Event()

    def submit(self, spans: Sequence[Span]) -> Future[Outcome]:
        self._ready = self._ready or self._pool.submit(_run, [])
        return self._senders.submit(self._send, spans, self._ready)

    def close(self) -> None:
        self._cancelled.set()
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._pool.shutdown(kill_workers=True)

    def _send(self, spans: Sequence[Span], ready: Future[Outcome]) -> Outcome:
        while not ready.done():
            if self._here.acquire(timeout=0.05):
                try:
                    return run_task(spans, self._cancelled)
                finally:
                    self._here.release()
        outcome: Outcome = self._pool.submit(_run, places_of(spans)).result()
        return outcome


@contextmanager
def _quiet_tracker() -> Iterator[None]:
    """The first pool starts a process that frees the semaphores of a killed run, and would warn of a leak.

    That process takes its warning filters from `sys.warnoptions`.
    """
    option = "ignore:resource_tracker:UserWarning"
    sys.warnoptions.append(option)
    try:
        yield
    finally:
        sys.warnoptions.remove(option)


def _start(job: bytes, parent: int) -> None:
    global _job
    _job = pickle.loads(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves, and then ends its workers
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(places: Sequence[Place]) -> Outcome:
    return run_places(_job, places)
