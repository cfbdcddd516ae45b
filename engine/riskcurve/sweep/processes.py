"""Workers for plugins that hold the interpreter lock, which would keep threads to one core."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future

from loky import ProcessPoolExecutor

from riskcurve.sweep.job import Job, Place, places_of, run_places
from riskcurve.sweep.workers import Outcome, Span, Threads

_job: Job  # in a worker


class Processes:
    """A thread works until the first process is ready, so a short run never waits for one."""

    task_seconds = 0.1

    def __init__(self, job: Job, count: int) -> None:
        self.count, self._meanwhile = count, Threads(1)
        self._pool = ProcessPoolExecutor(count, initializer=_start, initargs=(pickle.dumps(job), os.getpid()))
        self._ready: Future[Outcome] | None = None

    def submit(self, spans: Sequence[Span]) -> Future[Outcome]:
        self._ready = self._ready or self._pool.submit(_run, [])
        if not self._ready.done():
            return self._meanwhile.submit(spans)
        future: Future[Outcome] = self._pool.submit(_run, places_of(spans))
        return future

    def close(self) -> None:
        self._meanwhile.close()
        self._pool.shutdown(kill_workers=True)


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
