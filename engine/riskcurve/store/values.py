"""The values of a file that has been laid out, and the order of writes that keeps them safe."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import h5py
import numpy as np

from riskcurve.arrays import Array
from riskcurve.layout import Layout
from riskcurve.store import format as names
from riskcurve.store.format import StopReason
from riskcurve.store.raw import Region
from riskcurve.store.reasons import Reasons
from riskcurve.store.slots import Slots, State
from riskcurve.store.structure import cell_count


@dataclass(frozen=True)
class Snapshot:
    """How far a cell has come."""

    cell: int
    done: int
    reason: StopReason
    results: Mapping[str, Array]
    messages: Mapping[str, str]
    state: State | None  # None leaves the saved state as it is


class Values:
    """`file` is needed only while this is being made. `stream`, on the same file, must stay open."""

    def __init__(self, file: h5py.File, stream: IO[bytes], layout: Layout) -> None:
        self._stream = stream
        self._cells = cell_count(layout)
        self._cell_axes = len(layout.cell_dimensions)
        self._regions: dict[str, Region] = {}
        self._by_replicate: set[str] = set()
        self._messages: dict[str, str] = {}
        for group in layout.groups:
            for variable in group.variables:
                dataset = file[path := f"{group.path}/{variable.name}"]
                self._regions[path] = Region.of(dataset, stream.fileno())
                if variable.dimensions[-1:] == (names.REPLICATE,):
                    self._by_replicate.add(path)
                if variable.name == names.FAILED:
                    self._messages[path] = dataset.attrs[names.MESSAGE].decode(errors="replace")
        self._done, state = (Region.of(file[name], stream.fileno()) for name in (names.DONE, names.STATE))
        self.reasons = Reasons(file, stream.fileno())
        self._slots = Slots(state, self._cells, int(file[names.STATE].attrs["state_bytes"]))
        self.done = self._done.read(0, self._cells)

    @property
    def result_bytes(self) -> int:
        """The size of one cell's variables, but for those along the replicates."""
        regions = (region for path, region in self._regions.items() if path not in self._by_replicate)
        return sum(region.size * region.dtype.itemsize for region in regions) // self._cells

    def state(self, cell: int) -> State | None:
        return self._slots.read(cell, int(self.done[cell]))

    def clear(self) -> None:
        """Marks all work as not done."""
        for region in self._regions.values():
            region.fill(_blank(region))
        self.reasons.write(0, [StopReason.UNFINISHED] * self._cells)
        self._done.fill(0)
        self.done[:] = 0

    def take_over(self, old: "Values") -> None:
        """Copies the work done from a file of the same study, made for another number of replicates."""
        for path, region in self._regions.items():
            source = old._regions[path]
            if path not in self._by_replicate:
                region.copy(0, source, 0, region.size)
                continue
            rows = math.prod(region.shape[self._cell_axes : -1])
            for row in range(rows * self._cells):
                done = int(old.done[row // rows])
                region.copy(row * region.shape[-1], source, row * source.shape[-1], done)
        for cell in np.flatnonzero(old.done).tolist():
            if state := old.state(cell):
                self._slots.write(cell, state)
        self._write_messages(old._messages)
        self.done[:] = old.done
        self._done.write(0, self.done)
        for cell in np.flatnonzero(old.reasons.equal(StopReason.PRECISION)).tolist():
            self.reasons.write(cell, [StopReason.PRECISION])

    def write_replicates(self, cell: int, start: int, kept: Mapping[str, Array]) -> None:
        """Writes arrays whose last axis is the replicates from `start` on."""
        for path, values in kept.items():
            region = self._regions[path]
            first, length = cell * (region.size // self._cells) + start, region.shape[-1]
            if values.shape[-1] == length:
                region.write(first, values)
                continue
            for index, row in enumerate(values.reshape(-1, values.shape[-1])):
                region.write(first + index * length, row)

    def write_whole(self, cell: int, arrays: Mapping[str, Array]) -> None:
        for path, values in arrays.items():
            self._write_cells(path, cell, [values])

    def save(self, snapshots: Sequence[Snapshot]) -> None:
        """Each step is on the disk before the next, which vouches for it, begins."""
        runs = list(_adjacent(snapshots))
        for run in runs:
            self._write_results(run)
        for snapshot in snapshots:
            self._write_messages(snapshot.messages)
            if snapshot.state:
                self._slots.write(snapshot.cell, snapshot.state)
        self._sync()
        for run in runs:
            done = [snapshot.done for snapshot in run]
            self._done.write(run[0].cell, done)
            self.done[run[0].cell : run[-1].cell + 1] = done
        self._sync()
        # A reason that a power cut loses is found again from the state.
        for run in runs:
            self.reasons.write(run[0].cell, [snapshot.reason for snapshot in run])

    def _write_results(self, run: Sequence[Snapshot]) -> None:
        """One write a variable, however many cells there are."""
        for path in {path for snapshot in run for path in snapshot.results}:
            self._write_cells(path, run[0].cell, [snapshot.results.get(path) for snapshot in run])

    def _write_cells(self, path: str, first: int, arrays: Sequence[Array | None]) -> None:
        region = self._regions[path]
        values = np.empty((len(arrays), *region.shape[self._cell_axes :]), region.dtype)
        for index, array in enumerate(arrays):
            values[index] = _blank(region) if array is None else array
        region.write(first * (region.size // self._cells), values)

    def _write_messages(self, messages: Mapping[str, str]) -> None:
        for path, message in messages.items():
            if message and not self._messages[path]:
                # The attribute has a fixed size and its header no checksum, so only the text changes.
                text = message.encode(errors="replace")[: names.MESSAGE_BYTES].decode(errors="ignore")
                with h5py.File(self._stream, "r+") as file:
                    file[path].attrs.modify(names.MESSAGE, text.encode())
                self._messages[path] = message

    def _sync(self) -> None:
        os.fsync(self._stream.fileno())


def _blank(region: Region) -> float:
    return math.nan if region.dtype.kind == "f" else 0


def _adjacent(snapshots: Sequence[Snapshot]) -> Iterator[list[Snapshot]]:
    run: list[Snapshot] = []
    for snapshot in sorted(snapshots, key=lambda snapshot: snapshot.cell):
        if run and snapshot.cell != run[-1].cell + 1:
            yield run
            run = []
        run.append(snapshot)
    if run:
        yield run
