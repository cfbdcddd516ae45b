"""Merges each cell's blocks in order, and saves them. A cell that is waiting lives in the file alone."""

import time
from dataclasses import dataclass

import numpy as np

from riskcurve.evaluation.cell import Block, Cell
from riskcurve.evaluation.plan import Plan
from riskcurve.evaluation.schedule import FIRST_CHECK
from riskcurve.evaluation.tally import CellTally
from riskcurve.store.format import StopReason
from riskcurve.store.slots import State
from riskcurve.store.values import Snapshot
from riskcurve.store.writing import Store
from riskcurve.sweep.watch import Watch
from riskcurve.sweep.workers import Span

_SAVE_SECONDS = 1.0
_UNSAVED_BYTES = 1 << 25
_TALLY_OVERHEAD = 1 << 13


@dataclass
class _Account:
    tally: CellTally
    stored: int  # replicates in the file's state
    reason: StopReason = StopReason.UNFINISHED
    last_whole: State | None = None  # set aside before a partial block is merged
    partial: bool = False


class Ledger:
    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan = plan
        self._store = store
        # What the next save will write. A finished cell gives up its tally at once, to free the memory.
        self._open: dict[int, _Account] = {}
        self._closed: list[Snapshot] = []
        self._save_at = time.monotonic() + _SAVE_SECONDS
        self.tally_bytes = _TALLY_OVERHEAD + max(plan.state_bytes, store.values.result_bytes)
        self.finished = ~store.values.reasons.equal(StopReason.UNFINISHED)
        self.watch = Watch(plan.cells, resumed=bool(store.values.done.any()))
        # Replicates that need no more work, over all cells.
        self.settled = sum(np.where(self.finished, plan.replicates, store.values.done).tolist())

    def unfinished(self) -> list[int]:
        return [int(index) for index in np.flatnonzero(~self.finished)]

    def resume(self, index: int, cell: Cell) -> int:
        """The replicate that an unfinished cell goes on from."""
        if not (done := int(self._store.values.done[index])):
            return 0
        account = self._restore(index, cell)
        self.settled -= done - account.stored  # a partial block is run again
        self._judge(index, account)
        if self.finished[index]:
            self._enter(index, account)
        return account.stored

    def add(self, span: Span, block: Block) -> None:
        if self.finished[span.index]:
            return  # under way when the cell reached its precision
        self.watch.see(span, block)
        account = self._open.get(span.index) or self._restore(span.index, span.cell)
        if account.tally.count != span.start:
            raise RuntimeError(f"a block from {span.start} cannot follow {account.tally.count} replicates")
        if span.stop < span.cell.block_end(span.start):
            account.last_whole, account.partial = self._state(account), True
        account.tally.merge(block.tally)
        self._store.values.write_replicates(span.index, span.start, block.kept)
        self._store.values.write_whole(span.index, block.fixed)
        self.settled += span.stop - span.start
        self._judge(span.index, account)
        self._enter(span.index, account)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._save_at:
            self.save_progress()

    def save_progress(self) -> None:
        # Failures that a mended plugin would not repeat must not be resumed from.
        if (self._open or self._closed) and not self.watch.alarmed:
            self.save()

    def save(self) -> None:
        self._store.save(self._closed + [self._snapshot(*entry) for entry in self._open.items()])
        self._open, self._closed = {}, []
        self._save_at = time.monotonic() + _SAVE_SECONDS

    def _enter(self, index: int, account: _Account) -> None:
        unsaved_bytes = (len(self._open) + len(self._closed)) * self.tally_bytes
        if index not in self._open and unsaved_bytes > _UNSAVED_BYTES:
            self.save()
        if self.finished[index]:
            self._open.pop(index, None)
            self._closed.append(self._snapshot(index, account))
        else:
            self._open[index] = account

    def _restore(self, index: int, cell: Cell) -> _Account:
        state = self._store.values.state(index)
        tally = cell.tally(state.data if state else None)
        return _Account(tally, tally.count)

    def _judge(self, index: int, account: _Account) -> None:
        count, precision = account.tally.count, self._plan.study.precision
        checked = count >= FIRST_CHECK and count.bit_count() == 1
        if precision is not None and checked and account.tally.precise(precision):
            account.reason = StopReason.PRECISION
        elif count == self._plan.replicates:
            account.reason = StopReason.REPLICATES
        else:
            return
        self.finished[index] = True
        self.settled += self._plan.replicates - count

    def _snapshot(self, index: int, account: _Account) -> Snapshot:
        tally = account.tally
        state = account.last_whole if account.partial else self._state(account)
        return Snapshot(index, tally.count, account.reason, tally.results(), tally.messages, state)

    @staticmethod
    def _state(account: _Account) -> State | None:
        """None where the file has it already."""
        tally = account.tally
        return State(tally.count, tally.to_bytes()) if tally.count > account.stored else None
