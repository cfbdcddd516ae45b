"""A model's group of the result file, read with h5py alone and a cell at a time."""

import math
from dataclasses import dataclass

import h5py
import numpy as np

from riskcurve.analysis.axes import Grid, Point, spread
from riskcurve.arrays import Array

MAX_VALIDATION_SETTINGS = 4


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
    point: Point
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


class StoredModel:
    def __init__(self, group: h5py.Group, cell_axes: int) -> None:
        self.group = group
        self.name: str = group.name.lstrip("/")
        self.cells = Grid.of(group["train_error"], stop=cell_axes)
        self.candidates = Grid.of(group["train_error"], start=cell_axes)
        self.subgroups = {name: node for name, node in group.items() if isinstance(node, h5py.Group)}
        self.estimates: list[Measure] = []  # each validation's error or score
        for name, node in self.subgroups.items():
            stores = "error" if "error" in node else "score"
            own = Grid.of(node[stores], start=group["train_error"].ndim)
            self.estimates += [Measure(stores, validation) for validation in validations(name, own)]

    def __contains__(self, measure: Measure) -> bool:
        return measure.path in self.group

    def read(self, measure: Measure, cell: Point, *last: int) -> Array:
        """A value for each candidate, or NaN if there is no such variable. `last` indexes its last axes."""
        if measure not in self:
            return np.full(self.candidates.size, np.nan)
        own = measure.validation.point if measure.validation else ()
        return np.ravel(self.group[measure.path][(*cell, ..., *own, *last)])


def validations(name: str, own: Grid) -> list[Validation]:
    """A few settings of a validation with axes `own`."""
    found = []
    for point in map(own.point, spread(own.size, MAX_VALIDATION_SETTINGS)):
        labels = own.labels(point).items()
        settings = ",".join(f"{key.removeprefix(f'{name}_')}={label}" for key, label in labels)
        found.append(Validation(name, point, f"[{settings}]" if settings else ""))
    return found


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
