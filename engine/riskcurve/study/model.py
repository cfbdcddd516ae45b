"""A validated study."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path as Folder
from typing import Any

from riskcurve.arrays import Ints
from riskcurve.contracts.base import Settings
from riskcurve.contracts.family import Family, Path
from riskcurve.contracts.scheme import Scheme
from riskcurve.contracts.sets import Shape
from riskcurve.contracts.source import Source
from riskcurve.study.grid import Axis, Grid, unravel
from riskcurve.study.paths import Paths

__all__ = ["Axis", "Data", "Model", "Study", "Validation"]


def _size(axes: Sequence[Axis]) -> int:
    return math.prod(len(axis.values) for axis in axes)


@dataclass(frozen=True, eq=False)
class Data:
    source: Source
    axes: tuple[Axis, ...]
    _grid: Grid

    @property
    def cells(self) -> int:
        return _size(self.axes)

    def settings(self, cell: int) -> Any:
        """Cells are in C order of the axes. Values that are bad only in combination are refused here."""
        return self._grid.settings(unravel(cell, self.axes), None)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    family_name: str
    family: Family
    axes: tuple[Axis, ...]
    _paths: Paths

    @property
    def candidates(self) -> int:
        return _size(self.axes)

    def paths(self, data_settings: Settings) -> Sequence[tuple[Path, Ints]]:
        """Each path, with the flat C-order index among `axes` of each of its candidates.

        The same list comes back each time where no setting is tied to the data.
        """
        return self._paths.at(data_settings)

    def check(self, data_settings: Settings, shape: Shape) -> None:
        """Raises `SettingError` if the family or a regularizer refuses training sets of this shape."""
        self._paths.check(data_settings, shape)


@dataclass(frozen=True, eq=False)
class Validation:
    name: str
    scheme_name: str
    scheme: Scheme
    axes: tuple[Axis, ...]
    _grid: Grid
    _latest: dict[tuple[float, ...], list[Any]] = field(default_factory=dict)

    def settings(self, data_settings: Settings) -> Sequence[Any]:
        """The scheme's settings for each combination of `axes`, in C order."""
        tied = self._grid.tied(data_settings)
        settings = self._latest.get(tied)
        if settings is None:
            points = (unravel(index, self.axes) for index in range(_size(self.axes)))
            settings = [self._grid.settings(point, data_settings) for point in points]
            self._latest.clear()
            self._latest[tied] = settings
        return settings


@dataclass(frozen=True, eq=False)
class Study:
    seed: int
    replicates: int | None  # None leaves it to the source
    loss: str | None
    keep: frozenset[str]
    precision: float | None
    folder: Folder  # paths in the study are relative to this
    data: Data
    models: Mapping[str, Model]
    validations: Mapping[str, Validation]
    versions: Mapping[str, str]  # "family polynomial" -> "riskcurve 0.1.0"
    description: dict[str, Any]  # JSON-able, defaults filled in, without replicates; itself a valid study
    raw: dict[str, Any]  # `build_study(raw, folder, plugins)` makes the study again, in any process
    plugins: Mapping[str, type]  # classes that no package holds
    holds_lock: bool  # whether any of its plugins does
