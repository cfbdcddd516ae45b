"""Each cell's stop reason, as ordinary HDF5 strings that can still be changed with raw writes.

HDF5 keeps a string's text in a heap, and a 16-byte reference to it in the dataset. The file holds each
word once, so setting a reason is copying a reference, which is aligned and so cannot be torn.
"""

import dataclasses
from collections.abc import Sequence

import h5py
import numpy as np

from riskcurve.arrays import Bools
from riskcurve.store.format import REASON, REASON_WORDS, REFERENCE_BYTES, StopReason
from riskcurve.store.raw import Region


class Reasons:
    def __init__(self, file: h5py.File, descriptor: int) -> None:
        self._cells, words = (
            dataclasses.replace(Region.of(file[name], descriptor), dtype=np.dtype(f"S{REFERENCE_BYTES}"))
            for name in (REASON, REASON_WORDS)
        )
        self._references = dict(zip(StopReason, words.read(0, words.size), strict=True))

    def equal(self, reason: StopReason) -> Bools:
        return np.asarray(self._cells.read(0, self._cells.size) == self._references[reason])

    def write(self, first: int, reasons: Sequence[StopReason]) -> None:
        self._cells.write(first, [self._references[reason] for reason in reasons])
