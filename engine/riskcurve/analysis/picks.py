"""What one cell says about a model: its best candidate, and the simplest that is as good."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from riskcurve.analysis.axes import Axis, Grid, Label, Point
from riskcurve.analysis.stored import RISK, Measure, StoredModel
from riskcurve.arrays import Array

_NEGLIGIBLE = 0.01  # as a share of the best risk
_ROUNDING = 1e-11  # equal fits, reached by different sums, differ by less than this share

Basis = Literal["fold_se", "test_se", "one_percent", "monte_carlo"]


@dataclass(frozen=True)
class Pick:
    number: int  # among the model's candidates, in C order
    candidate: dict[str, Label]
    value: float


@dataclass(frozen=True)
class Margin:
    """The smallest difference in loss that one data set could resolve."""

    value: float
    basis: Basis
    validation: str | None = None


@dataclass(frozen=True)
class Edge:
    axis: str
    end: Literal["lowest", "highest"]


@dataclass(frozen=True)
class Picks:
    cell: dict[str, Label]
    best: Pick
    edges: list[Edge]  # of the grid, that the best lies on
    margin: Margin | None
    simplest_adequate: Pick | None  # within the margin of the best


def criterion(model: StoredModel, cells: Sequence[Point]) -> Measure | None:
    """What ranks the candidates: risk if it is known, else a validation's error, else a score."""
    measures = [RISK, *model.errors, *model.estimates]
    known = (each for each in measures if any(np.isfinite(model.read(each, cell)).any() for cell in cells))
    return next(known, None)


def find(model: StoredModel, by: Measure, cell: Point) -> Picks | None:
    """None where no candidate has a value."""
    grid, values = model.candidates, model.read(by, cell)
    if not np.isfinite(values).any():
        return None
    lowest = float(values[np.isfinite(values)].min())
    bar = lowest + _ROUNDING * abs(lowest)

    def simplest(among: Array) -> Pick:
        number = grid.simplest(among)
        return Pick(number, grid.labels(grid.point(number)), float(values[number]))

    best = simplest(values <= bar)
    # A score is not in the units of the loss, so no margin applies to it.
    margins = () if by.name == "score" else _margins(model, cell, best)
    margin = next((margin for margin in margins if math.isfinite(margin.value)), None)
    return Picks(
        cell=model.cells.labels(cell),
        best=best,
        edges=list(_edges(grid, grid.point(best.number), values)),
        margin=margin,
        simplest_adequate=simplest(values <= bar + margin.value) if margin else None,
    )


def _margins(model: StoredModel, cell: Point, best: Pick) -> Iterator[Margin]:
    """In order of preference. One that the file cannot give is NaN."""

    def at_best(measure: Measure) -> float:
        return model.value(measure, cell, best.number)

    for estimate in model.errors:
        assert estimate.validation
        yield Margin(at_best(estimate.beside("fold_se")), "fold_se", estimate.validation.title)
    if Measure("test_se") in model:
        yield Margin(at_best(Measure("test_se")), "test_se")
    elif (unresolved := 2 * at_best(Measure("risk_se"))) > _NEGLIGIBLE * best.value:
        yield Margin(unresolved, "monte_carlo")
    else:
        yield Margin(_NEGLIGIBLE * best.value, "one_percent")


def _edges(grid: Grid, best: Point, values: Array) -> Iterator[Edge]:
    for position, axis in enumerate(grid.axes):
        if not axis.numeric or axis.size < 3 or not axis.whole:
            continue
        others = best[:position] + best[position + 1 :]
        line, order = np.moveaxis(values.reshape(grid.shape), position, -1)[others], axis.values.argsort()
        lowest = best[position] == order[0]
        if not (lowest or best[position] == order[-1]) or _is_natural_bound(axis, best[position]):
            continue
        # Where the last fifth of the grid gains next to nothing, a wider grid would gain as little.
        inwards = order if lowest else order[::-1]
        if not line[inwards[max(1, axis.size // 5)]] - line[inwards[0]] <= _NEGLIGIBLE * abs(
            line[inwards[0]]
        ):
            yield Edge(axis.name, "lowest" if lowest else "highest")


def _is_natural_bound(axis: Axis, index: int) -> bool:
    """Nothing lies beyond 0, a whole share, or a count of 1. A degree is no count: it starts at 0."""
    value = axis.values[index]
    is_count = axis.values.dtype.kind == "i" and axis.name != "degree"
    return bool(value == 0 or (value == 1 and (is_count or axis.name.endswith("share"))))
