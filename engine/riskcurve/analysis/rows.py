"""The figures of some of a model's candidates in one cell."""

from dataclasses import dataclass

import numpy as np

from riskcurve.analysis.axes import Grid, Label, Point, spread
from riskcurve.analysis.picks import Picks
from riskcurve.analysis.stored import Figure, Measure, StoredModel, finite
from riskcurve.arrays import Ints

_MEASURES = (
    *("risk", "bias2", "bias2_plus_noise", "variance", "noise", "bayes_risk"),
    *("train_error", "stopped_step"),
)
_FINITE_DATA_ERRORS = {"risk": "test_se", "error": "fold_se"}


@dataclass(frozen=True)
class Row:
    cell: dict[str, Label]
    candidate: dict[str, Label]
    best: bool
    simplest_adequate: bool
    figures: dict[str, Figure]  # by path within the model: "risk", "cv10/error"


def rows(model: StoredModel, cell: Point, finding: Picks | None, limit: int, finite_data: bool) -> list[Row]:
    """Up to `limit` evenly spaced candidates, and those that the finding names."""
    grid = model.candidates
    best = finding.best.number if finding else None
    adequate = finding.simplest_adequate.number if finding and finding.simplest_adequate else None
    shown = np.unique([*spread(grid.size, limit), *(pick for pick in (best, adequate) if pick is not None)])
    measures = [measure for measure in map(Measure, _MEASURES) if measure in model] + model.estimates
    columns = {measure.key: _figures(model, measure, cell, shown, finite_data) for measure in measures}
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
    model: StoredModel, measure: Measure, cell: Point, shown: Ints, finite_data: bool
) -> list[Figure]:
    values = model.read(measure, cell)[shown]
    errors = heavy = medians = np.full(len(shown), np.nan)
    if se := _FINITE_DATA_ERRORS.get(measure.name) if finite_data else f"{measure.name}_se":
        errors = model.read(measure.beside(se), cell)[shown]
    if measure.name in ("risk", "error"):
        heavy = model.read(measure.beside("heavy_tail"), cell)[shown]
    if (quantiles := measure.beside(f"{measure.name}_quantile")) in model:
        (levels,) = Grid.of(model.group[quantiles.path], start=-1).axes
        medians = model.read(quantiles, cell, levels.values.tolist().index(0.5))[shown]
    return [
        Figure(finite(value), finite(error), bool(flag == 1), finite(median))
        for value, error, flag, median in zip(values, errors, heavy, medians, strict=True)
    ]


def _nonzero_terms(model: StoredModel, cell: Point, shown: Ints) -> list[Figure]:
    """The mean number of coefficients that are not 0, the intercept aside."""
    shares = model.group["selected_share"]
    (terms,) = Grid.of(shares, start=-1).axes
    counted = terms.values != b"intercept"
    points = map(model.candidates.point, shown)
    return [Figure(finite(shares[(*cell, *point)][counted].sum()), None) for point in points]
