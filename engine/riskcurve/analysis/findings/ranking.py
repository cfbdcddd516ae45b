"""Which model, how complex, and how good."""

import math
from collections.abc import Sequence

from riskcurve.analysis import wording
from riskcurve.analysis.choices import among_models, within_model
from riskcurve.analysis.findings.finding import Finding, numbers
from riskcurve.analysis.findings.standing import SURE, Standing
from riskcurve.analysis.picks import find

_NEGLIGIBLE = 0.01  # of the best risk
_MARGINS = {
    "fold_se": "one standard error of {}",
    "test_se": "one standard error of the test rows",
    "one_percent": "1% of the best risk",
    "monte_carlo": "two Monte Carlo errors",
}


def winner(ranked: Sequence[Standing]) -> Finding:
    """Of two or more models, each at its best."""
    first, second = ranked[:2]
    gap, se = second.value - first.value, first.gap_se(second)
    close = [each.model.name for each in ranked[1:] if each.value - first.value <= SURE * first.gap_se(each)]
    behind = f"{second.model.name} is next, behind by {wording.with_error(gap, se)}"
    if math.isnan(se) or first.heavy_tail or second.heavy_tail:
        verdict, text = "unsure", f"{second.model.name} is next, but the gap has no error bar to trust"
    elif close:
        verdict, text = "tied", f"{behind}. The uncertainty does not rule out {wording.listed(close)}"
    elif gap < _NEGLIGIBLE * first.value:
        verdict, text = "narrow", f"{behind}: a real gap, but under 1%"
    else:
        verdict, text = "clear", f"{behind}, which is beyond the uncertainty"
    sentence = f"The best model is {first.model.name} ({first.figure}); {text}."
    return first.finding("winner", verdict, sentence, value=first.value, se=first.se, gap=gap, gap_se=se)


def best(standing: Standing) -> Finding:
    picks = find(standing.model, standing.by, standing.cell)
    assert picks
    sentence = f"{standing.model.name} is best at {wording.settings(standing.candidate)} ({standing.figure})"
    simplest, margin = picks.simplest_adequate, picks.margin
    evidence = {"value": standing.value, "se": standing.se, "margin": margin.value if margin else None}
    if simplest is None or margin is None:
        return standing.finding("best", "best", f"{sentence}.", **evidence)
    within = f"within {_MARGINS[margin.basis].format(margin.validation)} ({margin.value:.2g})"
    if simplest.number == standing.number:
        return standing.finding("best", "best", f"{sentence}; nothing simpler is {within}.", **evidence)
    adequate = f"{wording.settings(simplest.candidate)} ({wording.plain(simplest.value)})"
    sentence += f"; the simplest adequate is {adequate}, {within}."
    return standing.finding("best", "simpler_will_do", sentence, **evidence, simplest_value=simplest.value)


def estimate(leader: Standing) -> Finding | None:
    """The risk of the whole procedure: validation picks, and rows that it never saw judge the pick."""
    result, cell = leader.result, leader.cell
    across = len(result.models) > 1
    if not (across or result.finite_data):
        return None
    choices = among_models(result, cell) if across else within_model(result, leader.model, cell)
    # The first validation, and not the best of them: that would be one more choice.
    choice = next(choices, None)
    figure = choice.figures.get("chosen_risk") if choice else None
    if choice is None or figure is None or figure.value is None:
        return None
    risk, se = figure.value, math.nan if figure.se is None else figure.se
    if result.finite_data:
        # The variance of a rare miss grows with its rate, and the pick may miss far more than the leader.
        rows = result.independent_rows(cell) if result.loss == "zero_one" else None
        se = math.hypot(max(leader.se, math.sqrt(risk * (1 - risk) / rows) if rows else 0), figure.se or 0)
    what = "the model and its settings" if across else "the settings"
    sentence = (
        f"Letting {choice.validation} choose {what} gives a risk of {wording.with_error(risk, se)}"
        f"{_in_other_units(risk, result.loss)}. This is the estimate that the choosing did not bias"
    )
    sentence += "." if result.finite_data else ": what to expect from one data set, with the truth unknown."
    model = None if across else leader.model.name
    return Finding("estimate", "unbiased", sentence, model, choice.cell, {}, numbers(value=risk, se=se))


def _in_other_units(risk: float, loss: str) -> str:
    if loss == "zero_one":
        return f" ({wording.percent(risk)} of new rows misclassified)"
    return f" (a root mean squared error of {wording.rough(math.sqrt(max(risk, 0)))})" * (loss == "squared")
