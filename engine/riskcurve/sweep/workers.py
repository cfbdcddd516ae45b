"""Where tasks run. Anything that offers `Workers` gives the same bits."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from riskcurve.evaluation.cell import Block, Cell


@dataclass(frozen=True, slots=True)
class Span:
    """One block of one cell."""

    index: int
    cell: Cell  # carried along, since opening a cell again has a cost
    start: int
    stop: int


class Outcome(NamedTuple):
    blocks: list[Block]
    seconds: float


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks can run at once."""

    @property
    def task_seconds(self) -> float:
        """How long a task must be for the cost of sending it not to matter."""

    def submit(self, spans: Sequence[Span]) -> Future[Outcome]: ...

    def close(self) -> None:
        """Gives up all tasks, without waiting for those that are running."""


def run_task(spans: Sequence[Span], cancelled: threading.Event) -> Outcome:
    began = time.perf_counter()
    blocks = [span.cell.run(span.start, span.stop, cancelled) for span in spans]
    return Outcome(blocks, time.perf_counter() - began)


class Threads:
    """Even one thread is a worker, since a long kernel on the main thread would hold up Ctrl-C."""

    task_seconds = 0.05

    def __init__(self, count: int) -> None:
        self.count = count
        self._cancelled = threading.Event()
        self._pool = ThreadPoolExecutor(self.count, "riskcurve")

    def submit(self, spans: Sequence[Span]) -> Future[Outcome]:
        return self._pool.submit(run_task, spans, self._cancelled)

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
