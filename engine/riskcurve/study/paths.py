"""Groups a model's candidates into the paths that its family fits at once."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.contracts.base import Settings
from riskcurve.contracts.family import Family, Path
from riskcurve.contracts.sets import Shape
from riskcurve.errors import SettingError
from riskcurve.study.grid import Axis, Grid

# For each kind of regularizer, the setting that a path holds and its name there.
_ON_PATH = {"ridge": ("lam", "ridge"), "penalty": ("lam", "lam"), "stopping": ("steps", "steps")}


@dataclass(frozen=True)
class Part:
    """A model's family, or one of its regularizers."""

    kind: str  # "family", or that of the regularizer
    plugin: Any
    grid: Grid


@dataclass(frozen=True)
class _Column:
    """Where one entry of `Path.axes` comes from."""

    part: int
    field: str
    axis: Axis | None  # None where each path has one value


@dataclass(frozen=True)
class _Built:
    paths: list[tuple[Path, Ints]]
    variants: list[list[tuple[Any, int]]]  # for each part: its settings, and their offset among candidates
    checked: set[Shape]


@dataclass(frozen=True)
class _Tied:
    """Data settings, which count as equal where they give the tied settings the same values."""

    values: tuple[tuple[float, ...], ...]
    data: Settings = dataclasses.field(compare=False)


class Paths:
    """`parts` has the family first. `axes` are those of all the parts, in the order of the study file."""

    def __init__(self, parts: Sequence[Part], axes: Sequence[Axis]) -> None:
        self._parts = parts
        self._family: Family = parts[0].plugin
        lengths = [len(axis.values) for axis in axes]
        self._strides = {axis: math.prod(lengths[place + 1 :]) for place, axis in enumerate(axes)}
        self._columns = self._find_columns()
        self._whole = [column.axis for column in self._columns.values() if column.axis]
        self._indices: Ints = np.zeros(1, np.int64)
        for axis in self._whole:
            steps = np.arange(len(axis.values)) * self._strides[axis]
            self._indices = np.add.outer(self._indices, steps).ravel()
        # Cells that follow one another mostly share their tied values. Keeping few bounds the memory.
        self._built = lru_cache(maxsize=64)(self._build)

    def at(self, data: Settings) -> Sequence[tuple[Path, Ints]]:
        return self._for(data).paths

    def check(self, data: Settings, shape: Shape) -> None:
        built = self._for(data)
        if shape in built.checked:
            return
        for part, variants in zip(self._parts[1:], built.variants[1:], strict=True):
            try:
                for settings, _ in variants:
                    part.plugin.check(settings, shape)
            except SettingError as error:
                raise error.within(part.grid.table.key) from None
        try:
            for path, _ in built.paths:
                self._family.check(path, shape)
        except SettingError as error:
            raise error.within(self._parts[0].grid.table.key) from None
        built.checked.add(shape)

    def _for(self, data: Settings) -> _Built:
        return self._built(_Tied(tuple(part.grid.tied(data) for part in self._parts), data))

    def _find_columns(self) -> dict[str, _Column]:
        homes = {name: (0, name) for name in self._family.path if name in self._family.Settings.model_fields}
        for place, part in enumerate(self._parts):
            if part.kind in _ON_PATH:
                field, name = _ON_PATH[part.kind]
                homes[name] = (place, field)
        # A regularizer that the family takes but cannot vary at once still reaches it, a value at a time.
        names = dict.fromkeys(name for name in (*self._family.path, *homes) if name in homes)
        return {name: _Column(*homes[name], self._path_axis(name, *homes[name])) for name in names}

    def _path_axis(self, name: str, place: int, field: str) -> Axis | None:
        grid = self._parts[place].grid
        for axis in grid.axes:
            if name in self._family.path and axis.key == f"{grid.table.key}.{field}":
                # Values that no one array can hold, such as None among numbers, are looped over.
                return axis if set(map(type, axis.values)) in ({int}, {float}, {bool}, {str}) else None
        return None

    def _build(self, tied: _Tied) -> _Built:
        variants = [self._variants(part.grid, tied.data) for part in self._parts]
        paths = [
            (self._path([settings for settings, _ in chosen]), self._indices + sum(at for _, at in chosen))
            for chosen in itertools.product(*variants)
        ]
        return _Built(paths, variants, set())

    def _variants(self, grid: Grid, data: Settings) -> list[tuple[Any, int]]:
        looped = [range(1 if axis in self._whole else len(axis.values)) for axis in grid.axes]
        strides = [self._strides[axis] for axis in grid.axes]
        return [
            (grid.settings(point, data), sum(i * stride for i, stride in zip(point, strides, strict=True)))
            for point in itertools.product(*looped)
        ]

    def _path(self, settings: Sequence[Any]) -> Path:
        penalty, stopping, transforms = None, None, {}
        for part, own in zip(self._parts, settings, strict=True):
            if part.kind == "penalty":
                penalty = (part.plugin, own)
            elif part.kind == "stopping":
                stopping = part.plugin.stopping(own)
            elif part.kind == "rows":
                transforms[part.plugin.after_scaling, part.grid.table.key] = (part.plugin, own)
        # Names settle the rest of the order, so that moving a line of the study changes no number.
        ordered = tuple(transforms[rank] for rank in sorted(transforms))
        return Path(settings[0], self._arrays(settings), penalty, stopping, ordered)

    def _arrays(self, settings: Sequence[Any]) -> Mapping[str, Array]:
        arrays = {}
        for name, column in self._columns.items():
            value = getattr(settings[column.part], column.field)
            if value is not None:
                dtype = float if name in ("ridge", "lam") else None
                arrays[name] = np.asarray(column.axis.labels if column.axis else [value], dtype)
        return arrays
