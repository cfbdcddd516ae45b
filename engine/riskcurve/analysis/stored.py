"""A model's group of the result file, read with h5py alone and a cell at a time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import h5py
import numpy as np

from riskcurve.analysis.axes import Grid, Point, View, spread
from riskcurve.arrays import Array, Ints

MAX_VALIDATION_SETTINGS = 4
_PARTIAL = ("holdout", "subsample")


@dataclass(frozen=True)
class Figure:
    value: float | None  # None where it is not known, or not finite
    se: float | None
    heavy_tail: bool = False
    median: float | None = None


@dataclass(frozen=True)
class Validation:
    """A validation at one setting of its own axes."""

    name: str
    place: tuple[tuple[str, int], ...]  # an index along each of its axes
    settings: str  # "[folds=5]", or empty where it has no axes

    @property
    def title(self) -> str:
        return self.name + self.settings


@dataclass(frozen=True)
class Measure:
    """A variable with one value for each candidate, in the model's own group or a validation's."""

    name: str
    validation: Validation | None = None

    @property
    def path(self) -> str:
        return f"{self.validation.name}/{self.name}" if self.validation else self.name

    @property
    def key(self) -> str:
        return self.path + (self.validation.settings if self.validation else "")

    def beside(self, name: str) -> "Measure":
        return Measure(name, self.validation)


RISK, TRAINING = Measure("risk"), Measure("train_error")


class StoredModel:
    def __init__(self, group: h5py.Group, cell_axes: int, kept: Mapping[str, Ints]) -> None:
        self.group, self._kept = group, kept
        self.name: str = group.name.lstrip("/")
        self.family: str = group.attrs["family"]
        self._views: dict[str, View] = {}
        axes = self.view("train_error").axes
        self.cells, self.candidates = Grid(axes[:cell_axes]), Grid(axes[cell_axes:])
        self.subgroups = {name: node for name, node in group.items() if isinstance(node, h5py.Group)}
        self.estimates: list[Measure] = []  # each validation's error or score
        for name, node in self.subgroups.items():
            stores = "error" if "error" in node else "score"
            own = Grid(self.view(f"{name}/{stores}").axes[len(axes) :])
            self.estimates += [Measure(stores, validation) for validation in validations(name, own)]

    def __contains__(self, measure: Measure) -> bool:
        return measure.path in self._views or measure.path in self.group

    @property
    def whole(self) -> bool:
        """Whether the slice has every candidate. If not, the stored picks were made among others too."""
        return all(axis.whole for axis in self.candidates.axes)

    @property
    def errors(self) -> list[Measure]:
        """The estimates in the units of the loss. Those that hold out only some of the rows come last."""
        partial = {name for name, node in self.subgroups.items() if node.attrs["scheme"] in _PARTIAL}
        errors = [estimate for estimate in self.estimates if estimate.name == "error"]
        return sorted(errors, key=lambda error: error.path.partition("/")[0] in partial)

    def view(self, path: str) -> View:
        if path not in self._views:
            self._views[path] = View(self.group[path], self._kept)
        return self._views[path]

    def read(self, measure: Measure, cell: Point, **last: int) -> Array:
        """A value for each candidate, or NaN if there is no such variable. `last` indexes its other axes."""
        if measure not in self:
            return np.full(self.candidates.size, np.nan)
        return np.ravel(self.view(measure.path).read(self._place(measure, cell) | last))

    def value(self, measure: Measure, cell: Point, number: int) -> float:
        """That of one candidate."""
        if measure not in self:
            return math.nan
        candidate = self.candidates.places(self.candidates.point(number))
        return float(self.view(measure.path).read(self._place(measure, cell) | candidate))

    def _place(self, measure: Measure, cell: Point) -> dict[str, int]:
        return self.cells.places(cell) | dict(measure.validation.place if measure.validation else ())


def validations(name: str, own: Grid) -> list[Validation]:
    """A few settings of a validation with axes `own`."""
    found = []
    for point in map(own.point, spread(own.size, MAX_VALIDATION_SETTINGS)):
        labels = own.labels(point).items()
        settings = ",".join(f"{key.removeprefix(f'{name}_')}={label}" for key, label in labels)
        found.append(Validation(name, tuple(own.places(point).items()), f"[{settings}]" if settings else ""))
    return found


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
