"""A result as figures read it: one line or panel at a time, with axes picked out by name."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from riskcurve.analysis.axes import Axis, Grid, View, spread
from riskcurve.analysis.figures.canvas import short
from riskcurve.analysis.figures.scales import Scale, number
from riskcurve.analysis.findings.conclusions import leading_cell
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import Measure, StoredModel
from riskcurve.analysis.text import label
from riskcurve.analysis.wording import heading
from riskcurve.arrays import Array, Floats

Place = Mapping[str, int]  # an index along each of some axes
MOST_PANELS = 4
_LOSSES = {
    "squared": "mean squared error",
    "zero_one": "error rate",
    "brier": "Brier loss",
    "log": "log loss",
}


@dataclass(frozen=True)
class Quantity(Measure):
    """A measure at one index of each of its last dimensions, such as `rule`."""

    last: Place = field(default_factory=dict)

    @property
    def title(self) -> str:
        return short(self.validation.title) if self.validation else ""

    @property
    def words(self) -> str:
        return f"{self.title} {heading(self.name)}".lstrip()

    @property
    def at(self) -> Place:
        return {**dict(self.validation.place if self.validation else ()), **self.last}

    def beside(self, name: str, **last: int) -> "Quantity":
        return replace(self, name=name, last=last)


RISK, TRAINING = Quantity("risk"), Quantity("train_error")


class Result:
    def __init__(self, stored: StoredResult) -> None:
        self.stored, self.axes = stored, stored.cells.axes
        self.study, self.loss, self.finite_data = stored.study, stored.loss, stored.finite_data
        self.loss_words = _LOSSES[self.loss]
        self.models = [Model(self, model) for model in stored.models]
        cell = leading_cell(stored)
        # The cell that the findings speak of, for figures that show only one.
        self.leading: list[Place] = [] if cell is None else [stored.cells.places(cell)]

    def done(self, at: Place) -> Array:
        return np.asarray(self.stored.done[tuple(at.get(axis.name, slice(None)) for axis in self.axes)])

    def started(self, across: Axis | None = None) -> Array:
        """Which cells have replicates, or which lines of cells along `across` have two such."""
        started = self.stored.done > 0
        return started if across is None else started.sum(self.axes.index(across)) > 1

    def cells(self, across: Axis | None = None) -> list[Place]:
        """A few of those, evenly spaced."""
        grid = Grid(tuple(axis for axis in self.axes if axis.name != (across and across.name)))
        numbers = np.flatnonzero(self.started(across))
        return [grid.places(grid.point(each)) for each in numbers[spread(len(numbers), MOST_PANELS)]]

    def held(self, at: Place, axes: Sequence[Axis] = ()) -> str:
        """The settings of a cell, with n even where it is no axis, and of `axes`."""
        n = self.study["data"].get("n")
        rows = [f"n = {n:,}"] if isinstance(n, int) else []
        return ", ".join([*rows, *filter(None, [settings([*self.axes, *axes], at)])])


class Model:
    def __init__(self, result: Result, stored: StoredModel) -> None:
        self.result, self.stored, self.name = result, stored, stored.name
        self.axes = stored.candidates.axes
        self.swept = [axis for axis in self.axes if axis.size > 1]
        self.errors = [Quantity("error", each.validation) for each in stored.errors]
        self.scores = [
            Quantity("score", each.validation) for each in stored.estimates if each.name == "score"
        ]
        self.estimates = [*self.errors, *self.scores]

    def has(self, name: str) -> bool:
        return Measure(name) in self.stored

    def view(self, name: str) -> View:
        return self.stored.view(name)

    def read(self, quantity: Quantity, at: Place) -> Floats:
        """Along the dimensions that `at` leaves free. A variable that the model lacks is NaN."""
        if quantity in self.stored:
            return self.view(quantity.path).read({**at, **quantity.at})
        return np.full(
            [axis.size for axis in (*self.result.axes, *self.axes) if axis.name not in at], math.nan
        )

    @property
    def floor(self) -> Quantity:
        """What no model can beat."""
        return Quantity("bayes_risk" if self.has("bayes_risk") else "noise")

    def knows(self, quantity: Quantity, places: Iterable[Place]) -> bool:
        return any(np.isfinite(self.read(quantity, at)).any() for at in places)

    def criterion(self, places: Sequence[Place]) -> Quantity:
        """What ranks the candidates: the first measure known at all the places, or else at any."""
        ranked = [RISK, *self.estimates]
        everywhere = (each for each in ranked if all(self.knows(each, [at]) for at in places))
        return next(everywhere, None) or next((each for each in ranked if self.knows(each, places)), TRAINING)

    def best(self, at: Place, by: Quantity | None = None) -> Place:
        """A cell, and perhaps some settings, with the rest at their best. Ties go to the simplest."""
        values = np.nan_to_num(self.read(by or self.criterion([at]), at), nan=np.inf, posinf=np.inf)
        return self.simplest(at, np.isclose(values, values.min(), rtol=1e-11, atol=0))

    def simplest(self, at: Place, among: Array) -> Place:
        grid = Grid(tuple(axis for axis in self.axes if axis.name not in at))
        return {**at, **grid.places(grid.point(grid.simplest(among)))}

    def bar(self, quantity: Quantity, at: Place) -> Floats:
        """One standard error, as the tables give it. `at` is a cell, and perhaps some of a candidate."""
        cell = tuple(at[axis.name] for axis in self.result.axes)
        errors = self.result.stored.uncertainty(
            self.stored, Measure(quantity.name, quantity.validation), cell
        )
        chosen = tuple(at.get(axis.name, slice(None)) for axis in self.axes)
        return np.asarray(errors.reshape(self.stored.candidates.shape)[chosen])


class Cut:
    """A line through a model's sweep: one axis varies, and the others are held as they are at `through`."""

    def __init__(self, model: Model, scale: Scale, through: Place) -> None:
        self.model, self.scale, self.through = model, scale, through
        self.at = without(through, scale.name)
        self.title = model.result.held(self.at, model.axes)

    def read(self, quantity: Quantity) -> Floats:
        return self.model.read(quantity, self.at)[self.scale.indices]

    def bar(self, quantity: Quantity) -> Floats:
        if self.scale.axis in self.model.axes:
            return self.model.bar(quantity, self.at)[self.scale.indices]
        return np.array([self.model.bar(quantity, at) for at in self.places])

    @property
    def places(self) -> list[Place]:
        return [{**self.at, self.scale.name: int(index)} for index in self.scale.indices]


def cuts(model: Model) -> list[list[Cut]]:
    """The panels of a figure for each of the model's axes. Each passes through its best candidate."""
    cells = model.result.cells()
    if len(cells) == 1 and len(model.swept) == 2:
        few, many = sorted(model.swept, key=lambda axis: axis.size)
        if few.size <= MOST_PANELS < many.size:
            return [
                [Cut(model, Scale(many), model.best({**cells[0], few.name: at})) for at in range(few.size)]
            ]
    bests = [model.best(cell) for cell in cells]
    return [[Cut(model, scale, best) for best in bests] for scale in map(Scale, model.swept)]


def without(at: Place, *names: str) -> Place:
    return {name: index for name, index in at.items() if name not in names}


def settings(axes: Iterable[Axis], at: Place) -> str:
    return ", ".join(f"{axis.name} = {_text(axis, at[axis.name])}" for axis in axes if axis.name in at)


def _text(axis: Axis, index: int) -> str:
    value = axis.label(index)
    return number(value) if isinstance(value, float) else short(label(value))
