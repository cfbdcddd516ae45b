"""The dimensions of a stored variable: their labels, their simpler ends and their edges."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import h5py
import numpy as np

from riskcurve.analysis.text import Label as Label
from riskcurve.arrays import Array, Ints

Point = tuple[int, ...]  # an index along each of some axes


class Axis:
    """A dimension, cut to the indices that `kept` gives under its name."""

    def __init__(self, scale: h5py.Dataset, kept: Mapping[str, Ints] | None = None) -> None:
        self._scale = scale
        self.name: str = scale.attrs["NAME"].decode()
        self.kept: Ints | slice = (kept or {}).get(self.name, slice(None))
        self.size = len(scale if isinstance(self.kept, slice) else self.kept)

    @property
    def whole(self) -> bool:
        return self.size == len(self._scale)

    @cached_property
    def values(self) -> Array:
        return np.asarray(self._scale)[self.kept]

    @cached_property
    def simplicity(self) -> Ints:
        """The rank of each value; 0 is the simplest."""
        return np.array(json.loads(self._scale.attrs["simplicity"]))[self.kept]

    @property
    def numeric(self) -> bool:
        """Booleans are stored as int8."""
        return self.values.dtype.kind in "if" and self.values.dtype != np.int8

    def label(self, index: int) -> Label:
        stored = self.values[index]
        if isinstance(stored, bytes):
            return stored.decode()
        if not self.numeric:
            return bool(stored)
        return stored.item() if np.isfinite(stored) else str(stored)


@dataclass(frozen=True)
class Grid:
    """Every combination of some axes' values, numbered in C order."""

    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def point(self, number: int) -> Point:
        return tuple(map(int, np.unravel_index(number, self.shape)))

    def labels(self, point: Point) -> dict[str, Label]:
        return {axis.name: axis.label(index) for axis, index in zip(self.axes, point, strict=True)}

    def places(self, point: Point) -> dict[str, int]:
        return {axis.name: index for axis, index in zip(self.axes, point, strict=True)}

    def position(self, name: str) -> int | None:
        return next((position for position, axis in enumerate(self.axes) if axis.name == name), None)

    def simplest(self, among: Array) -> int:
        """The number of the simplest point that the mask allows, where earlier axes count first."""
        return self._first(among, 1)

    def most_complex(self, among: Array) -> int:
        return self._first(among, -1)

    def _first(self, among: Array, sign: int) -> int:
        numbers = np.flatnonzero(among)
        if len(numbers) == 1:
            return int(numbers[0])
        places = zip(self.axes, np.unravel_index(numbers, self.shape), strict=True)
        ranks = [sign * axis.simplicity[place] for axis, place in places]
        return int(numbers[np.lexsort(ranks[::-1])[0]])


class View:
    """A stored variable within a slice. Only what is asked for is read."""

    def __init__(self, dataset: h5py.Dataset, kept: Mapping[str, Ints]) -> None:
        self.dataset = dataset
        self.axes = tuple(Axis(dimension[0], kept) for dimension in dataset.dims)

    def read(self, at: Mapping[str, int | slice] | None = None) -> Array:
        """`at` indexes dimensions by name, counting within the slice. Names of others are ignored."""
        places = [(axis.kept, (at or {}).get(axis.name, slice(None))) for axis in self.axes]
        return _read(self.dataset, [own if isinstance(kept, slice) else kept[own] for kept, own in places])


def _read(dataset: h5py.Dataset, index: Sequence[int | slice | Ints]) -> Array:
    """Every combination of the indices. HDF5 takes one list at a time."""
    lists = [position for position, each in enumerate(index) if isinstance(each, np.ndarray)]
    if len(lists) < 2:
        return np.asarray(dataset[tuple(index)])
    first = lists[0]
    before, after = index[:first], index[first + 1 :]
    parts = [_read(dataset, [*before, place, *after]) for place in np.asarray(index[first])]
    return np.stack(parts, axis=sum(isinstance(each, slice) for each in before))


def spread(count: int, limit: int) -> Ints:
    """At most `limit` indices below `count`, evenly spaced and with both ends."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(np.int64)
