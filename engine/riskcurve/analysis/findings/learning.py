"""Reads a model's learning curve from the cells along `n`."""

import math

import numpy as np

from riskcurve.analysis.findings.curve import FEWEST_SIZES, Curve, landmarks
from riskcurve.analysis.findings.standing import Standing, best_of
from riskcurve.analysis.stored import RISK

_QUANTILE_SETS = 1024  # at the least, where so many are done
_MEDIAN_ERROR = 0.93  # of the interquartile range, over the root of the count: exact for a normal law


def learning_curve(last: Standing) -> Curve | None:
    """The model at its best for each n, up to this cell's. None if too few sizes can be trusted."""
    points = _landmarks(last)
    light = {n: each for n, each in points.items() if not each.heavy_tail}
    if len(light) >= FEWEST_SIZES and not last.heavy_tail:
        measure, rows = last.measure, [(n, each.value, _error(each, last)) for n, each in light.items()]
    elif len(points) >= FEWEST_SIZES and last.by == RISK and not last.result.finite_data:
        measure, rows = "median risk", [(n, *_median(each)) for n, each in points.items()]
    else:
        return None
    sizes, risks, errors = np.array(rows).T
    floor = last.floor if math.isfinite(last.floor) else 0.0
    return Curve(sizes, risks, errors, floor, measure) if np.isfinite(rows).all() else None


def _landmarks(last: Standing) -> dict[float, Standing]:
    result, cell, position = last.result, last.cell, last.result.cells.position("n")
    if position is None or not result.cells.axes[position].numeric:
        return {}
    sizes = result.cells.axes[position].values.astype(np.float64)
    order = np.argsort(sizes)[: np.sum(sizes <= sizes[cell[position]])]
    found = {
        sizes[index]: best_of(result, last.model, last.by, (*cell[:position], index, *cell[position + 1 :]))
        for index in order[landmarks(sizes[order])].tolist()
    }
    return {n: standing for n, standing in found.items() if standing}


def _error(point: Standing, last: Standing) -> float:
    """All sizes are tested on the same table, so its luck enters only as far as their fits differ."""
    if not point.result.finite_data:
        return point.se
    return math.hypot(point.monte_carlo_se, last.se * math.sqrt(2 * abs(point.value / last.value - 1)))


def _median(point: Standing) -> tuple[float, float]:
    """With its standard error, taken on a log scale, since such risks span orders of magnitude."""
    model, view = point.model, point.model.view("risk_quantile")
    place = model.cells.places(point.cell) | model.candidates.places(model.candidates.point(point.number))
    quantiles = dict(zip(view.axes[-1].values.tolist(), view.read(place).tolist(), strict=True))
    sets = int(np.clip(point.result.done[point.cell], 1, _QUANTILE_SETS))
    spread = math.log(quantiles[0.75] / quantiles[0.25]) if quantiles[0.25] > 0 else math.nan
    return quantiles[0.5], quantiles[0.5] * _MEDIAN_ERROR * spread / math.sqrt(sets)
