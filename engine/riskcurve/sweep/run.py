"""Runs a plan into a result file."""

import contextlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

from riskcurve.evaluation.plan import Plan
from riskcurve.store.writing import open_store
from riskcurve.sweep.ledger import Ledger
from riskcurve.sweep.schedule import Schedule, Task
from riskcurve.sweep.signals import deferred_signals
from riskcurve.sweep.workers import Outcome, Workers

_TASKS_A_WORKER = 4
_POLL_SECONDS = 0.1

Progress = Callable[[int], None]  # told how many of the cells × replicates need no more work


def run_plan(
    plan: Plan, output: Path, workers: Workers, *, overwrite: bool = False, progress: Progress | None = None
) -> None:
    """Starts, resumes or extends `output`, and closes `workers`."""
    with (
        contextlib.closing(workers),
        open_store(
            output, plan.layout, replicates=plan.replicates, state_bytes=plan.state_bytes, overwrite=overwrite
        ) as store,
        deferred_signals() as signals,
    ):
        ledger = Ledger(plan, store)
        sweep = _Sweep(Schedule(plan, ledger), ledger, workers)
        while not signals and sweep.advance():
            ledger.save_if_due()
            if progress:
                progress(ledger.settled)
        workers.close()
        if signals:
            ledger.save_progress()
        else:
            ledger.watch.check()
            ledger.save()


class _Sweep:
    """Tasks are merged in the order they were sent, which keeps every cell's blocks in order."""

    def __init__(self, schedule: Schedule, ledger: Ledger, workers: Workers) -> None:
        self._schedule = schedule
        self._ledger = ledger
        self._workers = workers
        self._in_flight: deque[tuple[Task, Future[Outcome]]] = deque()

    def advance(self) -> bool:
        """Tops up the workers and waits a moment for the oldest task. False once there is no more work."""
        while len(self._in_flight) < _TASKS_A_WORKER * self._workers.count:
            if not (task := self._schedule.next_task(self._workers)):
                break
            self._in_flight.append((task, self._workers.submit(task.spans)))
        if not self._in_flight:
            return False
        task, future = self._in_flight[0]
        if wait([future], _POLL_SECONDS).done:
            self._in_flight.popleft()
            outcome = future.result()
            self._schedule.record(task, outcome.seconds)
            for span, block in zip(task.spans, outcome.blocks, strict=True):
                self._ledger.add(span, block)
        return True
