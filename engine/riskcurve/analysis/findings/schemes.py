"""Which validation chooses best."""

import math

from riskcurve.analysis import wording
from riskcurve.analysis.choices import Choice, within_model
from riskcurve.analysis.findings.finding import Finding, numbers
from riskcurve.analysis.findings.standing import SURE, Standing
from riskcurve.analysis.text import Label


def best_scheme(standing: Standing) -> Finding | None:
    """By regret, within one model. On a table the bias of regret is the same for all, and cancels."""
    result = standing.result
    choices = sorted(filter(_has_regret, within_model(result, standing.model, standing.cell)), key=_regret)
    # A table can seldom tell one validation's two rules apart, and was not asked to.
    if len({each.validation if result.finite_data else _name(each) for each in choices}) < 2:
        return None
    first, last = choices[0], choices[-1]

    def doubt(other: Choice) -> float:
        gap = (_regret(other) - _regret(first)) / standing.value if standing.value > 0 else 0
        table = standing.se * math.sqrt(2 * gap) if result.finite_data else 0
        return math.hypot(_se(first), _se(other), table)

    close = [_name(each) for each in choices[1:] if not _regret(each) - _regret(first) > SURE * doubt(each)]
    errors = [math.nan if result.finite_data else _se(each) for each in (first, last)]
    sentence = (
        f"In {standing.model.name}, {_name(first)} chooses best: its regret is "
        f"{wording.with_error(_regret(first), errors[0])}, "
        f"against {wording.with_error(_regret(last), errors[1])} "
        f"for {'the worst, ' * (len(choices) > 2)}{_name(last)}."
    )
    if close:
        sentence += f" The uncertainty does not rule out {wording.listed(close)}."
    evidence = numbers(regret=_regret(first), regret_se=errors[0], worst_regret=_regret(last))
    labels: dict[str, Label] = {"validation": first.validation, "rule": first.rule}
    return Finding(
        "scheme",
        "tied" if close else "clear",
        sentence,
        standing.model.name,
        first.cell,
        labels,
        evidence,
    )


def _has_regret(choice: Choice) -> bool:
    return "regret" in choice.figures and choice.figures["regret"].value is not None


def _regret(choice: Choice) -> float:
    return choice.figures["regret"].value or 0.0


def _se(choice: Choice) -> float:
    return math.nan if (se := choice.figures["regret"].se) is None else se


def _name(choice: Choice) -> str:
    return choice.validation if choice.rule == "min" else f"{choice.validation} with the {choice.rule} rule"
