"""Notices a run in which no fit works, such as that of a plugin with a bug."""

from riskcurve.errors import RunError
from riskcurve.evaluation.cell import Block
from riskcurve.sweep.workers import Span

_ENOUGH_REPLICATES = 8


class Watch:
    """A family may fail in some cells alone, such as those with few rows. So each cell gets a try."""

    def __init__(self, cells: int, *, resumed: bool) -> None:
        self._cells, self._sound = cells, resumed
        self._tried: set[int] = set()
        self._replicates, self._trace = 0, ""

    @property
    def alarmed(self) -> bool:
        """Whether every fit so far has failed, and some by raising."""
        return bool(self._trace) and not self._sound

    def see(self, span: Span, block: Block) -> None:
        self._sound = self._sound or not block.tally.all_failed
        if not self._sound:
            self._tried.add(span.index)
            self._replicates += span.stop - span.start
            self._trace = self._trace or block.trace
            if len(self._tried) == self._cells and self._replicates >= _ENOUGH_REPLICATES:
                self.check()

    def check(self) -> None:
        if self.alarmed:
            raise RunError(f"every fit failed. The first did so here:\n\n{self._trace}")
