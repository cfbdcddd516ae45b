"""Each cell's running state, in two checksummed slots: a torn write spoils only the spare one."""

import struct
import zlib
from typing import NamedTuple

import numpy as np

from riskcurve.store.raw import Region

_CHECKSUM = struct.Struct("<I")  # of the header and the state that follow it
_HEADER = struct.Struct("<qq")  # replicates, bytes of state
_OVERHEAD = _CHECKSUM.size + _HEADER.size


class State(NamedTuple):
    replicates: int
    data: bytes


def region_bytes(cells: int, state_bytes: int) -> int:
    return 2 * cells * (_OVERHEAD + state_bytes) if state_bytes else 0


class Slots:
    def __init__(self, region: Region, cells: int, state_bytes: int) -> None:
        self._region = region
        self._cells = cells
        self.state_bytes = state_bytes
        self._spare = bytearray(cells)

    def read(self, cell: int, done: int) -> State | None:
        """The latest whole state within the replicates marked as done. Later writes spare its slot."""
        if not (done and self.state_bytes):
            return None
        whole = [(state, slot) for slot in (0, 1) if (state := self._read_slot(cell, slot, done))]
        if not whole:
            return None
        state, slot = max(whole)
        self._spare[cell] = 1 - slot
        return state

    def write(self, cell: int, state: State) -> None:
        if len(state.data) > self.state_bytes:
            raise ValueError(f"a state of {len(state.data)} bytes does not fit in {self.state_bytes}")
        body = _HEADER.pack(state.replicates, len(state.data)) + state.data
        record = np.frombuffer(_CHECKSUM.pack(zlib.crc32(body)) + body, np.uint8)
        self._region.write(self._start(cell, self._spare[cell]), record)
        self._spare[cell] ^= 1

    def _read_slot(self, cell: int, slot: int, done: int) -> State | None:
        start = self._start(cell, slot)
        head = self._region.read(start, _OVERHEAD).tobytes()
        replicates, length = _HEADER.unpack_from(head, _CHECKSUM.size)
        if not (0 < replicates <= done and 0 <= length <= self.state_bytes):
            return None
        data = self._region.read(start + _OVERHEAD, length).tobytes()
        checksum = zlib.crc32(data, zlib.crc32(head[_CHECKSUM.size :]))
        return State(replicates, data) if (checksum,) == _CHECKSUM.unpack_from(head) else None

    def _start(self, cell: int, slot: int) -> int:
        return (slot * self._cells + cell) * (_OVERHEAD + self.state_bytes)
