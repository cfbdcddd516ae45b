"""Reads and writes datasets at their offsets, past HDF5, which therefore has nothing to corrupt."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass

import h5py
import numpy as np
from numpy.typing import ArrayLike

from riskcurve.arrays import Array

_BYTES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Region:
    """A contiguous dataset, addressed by the flat index of its values."""

    descriptor: int
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, dataset: h5py.Dataset, descriptor: int) -> "Region":
        offset = dataset.id.get_offset()
        if offset is None and dataset.size:
            raise ValueError(f"{dataset.name} has been repacked")
        return cls(descriptor, offset or 0, dataset.shape, dataset.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def read(self, start: int, count: int) -> Array:
        width = self.dtype.itemsize
        values = np.empty(count, self.dtype)
        for done, length in self._stretches(count):
            data = os.pread(self.descriptor, length * width, self.offset + (start + done) * width)
            values[done : done + length] = np.frombuffer(data, self.dtype)
        return values

    def write(self, start: int, values: ArrayLike) -> None:
        data = np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8).data
        position = self.offset + start * self.dtype.itemsize
        if start < 0 or start * self.dtype.itemsize + len(data) > self.size * self.dtype.itemsize:
            raise IndexError("a write would overrun its dataset")
        while data:
            written = os.pwrite(self.descriptor, data, position)
            data, position = data[written:], position + written

    def fill(self, value: float) -> None:
        values = np.full(min(self.size, _BYTES_AT_ONCE // self.dtype.itemsize), value, self.dtype)
        for start, length in self._stretches(self.size):
            self.write(start, values[:length])

    def copy(self, start: int, source: "Region", source_start: int, count: int) -> None:
        for done, length in self._stretches(count):
            self.write(start + done, source.read(source_start + done, length))

    def _stretches(self, count: int) -> Iterator[tuple[int, int]]:
        step = _BYTES_AT_ONCE // self.dtype.itemsize
        return ((start, min(step, count - start)) for start in range(0, count, step))
