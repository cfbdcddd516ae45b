"""Whether more rows would help, and about how much."""

import numpy as np

from riskcurve.analysis.findings.curve import Curve
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.findings.fit import variance_part
from riskcurve.analysis.findings.learning import learning_curve
from riskcurve.analysis.findings.standing import Standing
from riskcurve.analysis.wording import rough, rough_percent

_WORTHWHILE = 0.025  # of the risk: the least gain from twice the rows that counts as help
_OPENINGS = {
    "helps": "More data would help {}",
    "no_help": "More data would hardly help {}",
    "unclear": "It is unclear whether more data would help {}",
}
# Their smoothing fades as rows are added, so their bias falls too.
_FADING = ("ridge", "lasso", "elastic_net")
_LINEAR_FAMILIES = ("linear", "polynomial", "rbf", "random_features", "best_subset")
_RIGID_FAMILIES = (*_LINEAR_FAMILIES, "logistic", "tree")


def more_data(standing: Standing) -> Finding | None:
    if standing.exact:
        return None
    curve = learning_curve(standing)
    if curve is None or _interpolates(standing):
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
    drop, risk, n = curve.doubling(), curve.risks[-1], curve.sizes[-1]
    gain, least, most = drop.value / risk, drop.low / risk, drop.high / risk
    verdict = "unclear"
    if gain >= _WORTHWHILE and least >= _WORTHWHILE / 5:
        verdict = "helps"
    elif gain < _WORTHWHILE and most < 2 * _WORTHWHILE:
        verdict = "no_help"
    sentence = (
        f"{_OPENINGS[verdict].format(standing.model.name)}: by its learning curve, going from {n:,.0f} to "
        f"{2 * n:,.0f} rows would cut the {curve.measure} by about {rough_percent(gain)} (between "
        f"{rough_percent(least)} and {rough_percent(most)}), "
        f"from {rough(risk)} to {rough(risk - drop.value)}."
    )
    evidence = {"gain": gain, "gain_low": least, "gain_high": most, "forecast": risk - drop.value}
    return standing.finding("more_data", verdict, sentence, value=risk, forecast_n=2 * n, **evidence)


def _from_variance(standing: Standing) -> Finding:
    """With no curve: variance is the part of the risk that rows remove, and it mostly falls as 1 / n."""
    excess = 1 - standing.floor / standing.value  # NaN on a table
    share = float(np.clip(np.fmin(variance_part(standing) / standing.value, excess), 0, 1))
    cause = "is variance" if standing.result.loss == "squared" else "comes from the luck of the training set"
    text = f"about {rough_percent(share)} of its {standing.measure} {cause}"
    if _interpolates(standing):
        verdict = "unclear"
        text = "it fits its training rows exactly, so its risk can rise with more rows before it falls"
    elif share / 2 >= _WORTHWHILE:
        verdict = "helps"
        if not standing.heavy_tail:
            text += f". If that falls as 1 / n, twice the rows gain {rough_percent(share / 2)}"
    elif _is_rigid(standing) or excess < 2 * _WORTHWHILE:
        verdict, text = "no_help", f"only {text}, and more rows leave the rest as it is"
    else:
        verdict, text = "unclear", f"only {text}, but its bias may fall too. Make n an axis to find out"
    sentence = f"{_OPENINGS[verdict].format(standing.name)}: {text}."
    return standing.finding("more_data", verdict, sentence, value=standing.value, variance_share=share)


def _interpolates(standing: Standing) -> bool:
    """With fewer rows than terms, least squares is at its worst where the two come to be equal."""
    exact = standing.result.loss == "squared" and standing.read("train_error") < 1e-12 * standing.value
    return exact and standing.model.family in _LINEAR_FAMILIES


def _is_rigid(standing: Standing) -> bool:
    """Whether its bias stays the same as rows are added."""
    settings = standing.result.study["models"][standing.model.name]
    fading = any(name in settings for name in _FADING) or settings.get("min_leaf", 1) != 1
    return standing.model.family in _RIGID_FAMILIES and not fading
