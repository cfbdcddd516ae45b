"""Workers on a Dask cluster. They need no shared disk, and may join or die during a run."""

import contextlib
import itertools
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from riskcurve.errors import InputError, RunError
from riskcurve.sweep.job import Job, places_of, run_places
from riskcurve.sweep.workers import Outcome, Span

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2.0
# Tasks lengthen with the cluster, so that the client never handles more than it can in a second.
_LEAST_TASK_SECONDS, _SECONDS_A_WORKER = 0.4, 0.005


class Cluster:
    """`scheduler` is an address, or a `distributed.Client`, which is left open."""

    def __init__(self, job: Job, scheduler: Any) -> None:
        self._owned = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._owned else scheduler
        self._keys = (f"riskcurve-{job.name}-{number}" for number in itertools.count())
        # The scheduler keeps a task's arguments, so the job outlives any worker. Scattered data would not.
        self._job = self._client.submit(Job, job.name, job.contents, key=f"study-{job.name}")
        self._pending: dict[Any, Future[Outcome]] = {}
        self._count, self._recount_at = 1, 0.0
        if not self._client.nthreads():
            logging.getLogger("riskcurve").warning("Waiting for a worker to join the cluster.")

    @property
    def count(self) -> int:
        if time.monotonic() >= self._recount_at:
            with contextlib.suppress(OSError):  # the tasks will report a scheduler that is gone
                self._count = max(sum(self._client.nthreads().values()), 1)
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return self._count

    @property
    def task_seconds(self) -> float:
        return max(_LEAST_TASK_SECONDS, _SECONDS_A_WORKER * self._count)

    def submit(self, spans: Sequence[Span]) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        remote = self._client.submit(run_places, self._job, places_of(spans), key=next(self._keys))
        self._pending[remote] = future
        remote.add_done_callback(self._fetch)
        return future

    def close(self) -> None:
        self._pending.clear()  # Dask drops a task once nothing refers to it
        if self._owned:
            self._client.close()

    def _fetch(self, remote: Any) -> None:
        future = self._pending.pop(remote, None)
        if future is not None:
            try:
                future.set_result(remote.result())
            except Exception as error:
                future.set_exception(_explained(error))


def _explained(error: BaseException) -> BaseException:
    if isinstance(error, InputError | RunError | MemoryError):
        return error
    return RunError(f"a task failed on the cluster ({type(error).__name__}: {error}). Run again to resume.")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install riskcurve with its extra `cluster`.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Check the address, which "
            "`dask scheduler` prints when it starts."
        ) from None
