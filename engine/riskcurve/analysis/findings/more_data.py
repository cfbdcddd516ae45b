"""Whether more rows would help, and about how much."""

import math

import numpy as np

from riskcurve.analysis.findings.curve import FEWEST_SIZES, Curve, landmarks
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.findings.fit import variance_part
from riskcurve.analysis.findings.standing import Standing, best_of
from riskcurve.analysis.wording import rough, rough_percent

_WORTHWHILE = 0.025  # of the risk: the least gain from twice the rows that counts as help
_OPENINGS = {
    "helps": "More data would help {}",
    "no_help": "More data would hardly help {}",
    "unclear": "It is unclear whether more data would help {}",
}
# Their smoothing fades as rows are added, so their bias falls too.
_FADING = ("ridge", "lasso", "elastic_net")
_RIGID_FAMILIES = ("linear", "polynomial", "logistic", "rbf", "random_features", "best_subset", "tree")


def more_data(standing: Standing) -> Finding | None:
    if standing.value < 1e-20:
        return None
    curve = _curve(standing)
    if curve is None:
        return _from_variance(standing)
    span = f"between n = {curve.sizes[0]:,.0f} and {curve.sizes[-1]:,.0f}"
    name = standing.model.name
    if not curve.falling:
        if (found := _from_variance(standing)).verdict == "no_help":
            return found
        sentence = f"The learning curve of {name} is not yet clearly falling {span}, so there is no forecast."
        return standing.finding("more_data", "no_forecast", sentence, value=standing.value)
    if curve.steepening:
        sentence = (
            f"More data would help {name}: its learning curve falls ever faster {span}. "
            "Until it starts to level off, there is no telling by how much."
        )
        return standing.finding("more_data", "helps", sentence, value=standing.value)
    return _forecast(standing, curve)


def nothing_to_learn(standing: Standing) -> Finding:
    sentence = (
        "Nothing here says that more rows would help, so there is no forecast. A signal too weak for this "
        "table could still show in a much larger one; other inputs are the likelier gain."
    )
    return standing.finding("more_data", "no_forecast", sentence)


def _forecast(standing: Standing, curve: Curve) -> Finding:
    drop, risk, n = curve.doubling(), standing.value, curve.sizes[-1]
    gain, least, most = drop.value / risk, drop.low / risk, drop.high / risk
    verdict = "unclear"
    if gain >= _WORTHWHILE and least >= _WORTHWHILE / 5:
        verdict = "helps"
    elif gain < _WORTHWHILE and most < 2 * _WORTHWHILE:
        verdict = "no_help"
    sentence = (
        f"{_OPENINGS[verdict].format(standing.model.name)}: by its learning curve, going from {n:,.0f} to "
        f"{2 * n:,.0f} rows would cut the {standing.measure} by about {rough_percent(gain)} (between "
        f"{rough_percent(least)} and {rough_percent(most)}), from {rough(risk)} to {rough(risk - drop.value)}."
    )
    evidence = {"gain": gain, "gain_low": least, "gain_high": most, "forecast": risk - drop.value}
    return standing.finding("more_data", verdict, sentence, value=risk, forecast_n=2 * n, **evidence)


def _curve(last: Standing) -> Curve | None:
    """The model at its best for each n, up to this cell's. None if too few sizes can be trusted."""
    result, position = last.result, last.result.cells.position("n")
    if position is None or not result.cells.axes[position].numeric or last.heavy_tail:
        return None
    sizes = result.cells.axes[position].values.astype(np.float64)
    order = [int(index) for index in np.argsort(sizes) if sizes[index] <= sizes[last.cell[position]]]
    if len(order) < FEWEST_SIZES:
        return None
    cells = [
        (*last.cell[:position], order[each], *last.cell[position + 1 :]) for each in landmarks(sizes[order])
    ]
    found = filter(None, (best_of(result, last.model, last.by, cell) for cell in cells))
    points = [each for each in found if not each.heavy_tail and math.isfinite(_error(each, last))]
    if len(points) < FEWEST_SIZES or points[-1].cell != last.cell:
        return None
    columns = zip(
        *((sizes[each.cell[position]], each.value, _error(each, last)) for each in points), strict=True
    )
    n, risks, errors = map(np.array, columns)
    return Curve(n, risks, errors, last.floor if math.isfinite(last.floor) else 0.0)


def _error(point: Standing, last: Standing) -> float:
    """All sizes are tested on the same table, so its luck enters only as far as their fits differ."""
    simulation = point.model.value(point.by.beside(f"{point.by.name}_se"), point.cell, point.number)
    if not point.result.finite_data:
        return simulation
    return math.hypot(simulation, last.se * math.sqrt(2 * abs(point.value - last.value) / last.value))


def _from_variance(standing: Standing) -> Finding:
    """With no curve: variance is the part of the risk that rows remove, and it mostly falls as 1 / n."""
    excess = 1 - standing.floor / standing.value  # NaN on a table
    share = float(np.clip(np.fmin(variance_part(standing) / standing.value, excess), 0, 1))
    cause = "is variance" if standing.result.loss == "squared" else "comes from the luck of the training set"
    text = f"about {rough_percent(share)} of its {standing.measure} {cause}"
    if share / 2 >= _WORTHWHILE:
        verdict = "helps"
        if not standing.heavy_tail:
            text += f". If that falls as 1 / n, twice the rows gain {rough_percent(share / 2)}"
    elif _is_rigid(standing) or excess < 2 * _WORTHWHILE:
        verdict, text = "no_help", f"only {text}, and more rows leave the rest as it is"
    else:
        verdict, text = "unclear", f"only {text}, but its bias may fall too. Make n an axis to find out"
    sentence = f"{_OPENINGS[verdict].format(standing.name)}: {text}."
    return standing.finding("more_data", verdict, sentence, value=standing.value, variance_share=share)


def _is_rigid(standing: Standing) -> bool:
    """Whether its bias stays the same as rows are added."""
    settings = standing.result.study["models"][standing.model.name]
    fading = any(name in settings for name in _FADING) or settings.get("min_leaf", 1) != 1
    return standing.model.family in _RIGID_FAMILIES and not fading
