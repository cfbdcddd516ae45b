"""The figures of some of a model's candidates in one cell."""

from dataclasses import dataclass

import numpy as np

from riskcurve.analysis.axes import Label, Point, spread
from riskcurve.analysis.picks import Picks
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import Figure, Measure, StoredModel, finite
from riskcurve.arrays import Ints

_MEASURES = (
    *("risk", "bias2", "bias2_plus_noise", "variance", "noise", "bayes_risk"),
    *("train_error", "stopped_step"),
)


@dataclass(frozen=True)
class Row:
    cell: dict[str, Label]
    candidate: dict[str, Label]
    best: bool
    simplest_adequate: bool
    figures: dict[str, Figure]  # by path within the model: "risk", "cv10/error"


def rows(result: StoredResult, model: StoredModel, cell: Point, picks: Picks | None, limit: int) -> list[Row]:
    """Up to `limit` evenly spaced candidates, and those that were picked."""
    grid = model.candidates
    best = picks.best.number if picks else None
    adequate = picks.simplest_adequate.number if picks and picks.simplest_adequate else None
    shown = np.unique([*spread(grid.size, limit), *(pick for pick in (best, adequate) if pick is not None)])
    measures = [measure for measure in map(Measure, _MEASURES) if measure in model] + model.estimates
    columns = {measure.key: _figures(result, model, measure, cell, shown) for measure in measures}
    if Measure("selected_share") in model:
        columns["nonzero_terms"] = _nonzero_terms(model, cell, shown)
    return [
        Row(
            cell=model.cells.labels(cell),
            candidate=grid.labels(grid.point(number)),
            best=number == best,
            simplest_adequate=number == adequate,
            figures={key: figures[row] for key, figures in columns.items()},
        )
        for row, number in enumerate(shown.tolist())
    ]


def _figures(
    result: StoredResult, model: StoredModel, measure: Measure, cell: Point, shown: Ints
) -> list[Figure]:
    values = model.read(measure, cell)[shown]
    errors = result.uncertainty(model, measure, cell)[shown]
    heavy = medians = np.full(len(shown), np.nan)
    if measure.name in ("risk", "error"):
        heavy = model.read(measure.beside("heavy_tail"), cell)[shown]
    if (quantiles := measure.beside(f"{measure.name}_quantile")) in model:
        levels = model.view(quantiles.path).axes[-1]
        medians = model.read(quantiles, cell, quantile=levels.values.tolist().index(0.5))[shown]
    return [
        Figure(finite(value), finite(error), bool(flag == 1), finite(median))
        for value, error, flag, median in zip(values, errors, heavy, medians, strict=True)
    ]


def _nonzero_terms(model: StoredModel, cell: Point, shown: Ints) -> list[Figure]:
    """The mean number of coefficients that are not 0, the intercept aside."""
    shares, grid = model.view("selected_share"), model.candidates
    counted = shares.axes[-1].values != b"intercept"
    places = (model.cells.places(cell) | grid.places(grid.point(number)) for number in shown)
    return [Figure(finite(shares.read(place)[counted].sum()), None) for place in places]
