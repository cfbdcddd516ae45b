"""Chooses which blocks run next. Timing decides the order of cells, and never a number in the result."""

from collections.abc import Iterator
from typing import NamedTuple

from riskcurve.evaluation.plan import Plan
from riskcurve.sweep.ledger import Ledger
from riskcurve.sweep.workers import Span, Workers

_LEAST_TASK_SECONDS = 0.02
_TASK_BLOCKS = 256
_TASK_BYTES = 1 << 22  # of tallies that wait to be merged
_BLOCK_SECONDS = 2e-4  # what a block costs however few its replicates
_FIRST_TURN_SECONDS = 0.25


class Task(NamedTuple):
    spans: list[Span]
    cost: float  # in the plan's rough seconds


class Schedule:
    """Cells take turns of doubling length, so that an interrupted run has something for each."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._plan = plan
        self._ledger = ledger
        self._most_spans = min(max(1, _TASK_BYTES // ledger.tally_bytes), _TASK_BLOCKS)
        self._pace = 4.0  # real seconds to a rough one; tasks start small
        self._left = float(plan.seconds.mean()) * (plan.cells * plan.replicates - ledger.settled)
        self._spans = self._turns()

    def next_task(self, workers: Workers) -> Task | None:
        spans, total = [], 0.0
        # Tasks shorten towards the end, so that the workers finish together.
        seconds = min(workers.task_seconds, self._left * self._pace / (2 * workers.count))
        for span, cost in self._spans:
            spans.append(span)
            total += cost
            self._left -= (span.stop - span.start) * span.cell.seconds
            if total * self._pace >= max(seconds, _LEAST_TASK_SECONDS) or len(spans) == self._most_spans:
                break
        return Task(spans, total) if spans else None

    def record(self, task: Task, seconds: float) -> None:
        # A task that waited for the compiler, or was lucky, moves the estimate only so far.
        self._pace = min(max(seconds / task.cost, self._pace / 2), self._pace * 4)

    def _turns(self) -> Iterator[tuple[Span, float]]:
        starts: dict[int, int | None] = dict.fromkeys(self._ledger.unfinished())
        seconds = _FIRST_TURN_SECONDS
        while starts:
            for index, reached in list(starts.items()):
                cell, spent = self._plan.cell(index), 0.0
                start = self._ledger.resume(index, cell) if reached is None else reached
                while spent < seconds and self._wants(index, start):
                    stop = min(cell.block_end(start), self._plan.replicates)
                    cost = _BLOCK_SECONDS + (stop - start) * cell.seconds
                    yield Span(index, cell, start, stop), cost
                    start, spent = stop, spent + cost * self._pace
                    if self._ledger.watch.alarmed:
                        break
                starts[index] = start
                if not self._wants(index, start):
                    del starts[index]
            seconds *= 2

    def _wants(self, index: int, start: int) -> bool:
        return start < self._plan.replicates and not self._ledger.finished[index]
