"""Underfitting or overfitting, and the evidence for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.findings.finding import Finding, numbers
from riskcurve.analysis.findings.standing import SURE, Standing
from riskcurve.analysis.wording import rough

_NEAR_FLOOR = 0.1  # of the risk: less than this above the floor is a good fit
_DOMINANT = 2 / 3  # of the risk above the floor
_WIDE_GAP = 0.2  # between training and held-out error, as a share of the second
_SAYINGS = {
    "underfits": "underfits",
    "overfits": "overfits",
    "both": "loses to bias and to variance alike",
    "good": "fits well",
    "steady": "shows little overfitting",
}
_REMAINDERS = {
    "underfits": "though some underfitting remains",
    "overfits": "though some overfitting remains",
    "both": "with some bias and some variance left",
}


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    reason: str
    evidence: dict[str, float]

    @property
    def text(self) -> str:
        return f"{_SAYINGS[self.verdict]}: {self.reason}"


def fit(standing: Standing, leader: Standing) -> Finding:
    """Of a model's best. If both simpler and more complex candidates do worse, neither word is fair."""
    found, grid = _diagnose(standing, leader), standing.model.candidates
    every = np.ones(grid.size, np.bool_)
    inside = standing.number not in (grid.simplest(every), grid.most_complex(every))
    if inside and found.verdict in _REMAINDERS:
        text = f"strikes the best balance in its grid, {_REMAINDERS[found.verdict]}: {found.reason}"
        return standing.finding("fit", "balanced", f"{standing.name} {text}.", **found.evidence)
    return standing.finding("fit", found.verdict, f"{standing.name} {found.text}.", **found.evidence)


def extremes(best: Standing, leader: Standing) -> list[Finding]:
    """The two ends of the grid, where they are clearly worse than the best, and for the expected reason."""
    grid, known = best.model.candidates, np.isfinite(best.model.read(best.by, best.cell))
    ends = [
        ("simplest", grid.simplest(known), "underfits"),
        ("most complex", grid.most_complex(known), "overfits"),
    ]
    findings = []
    for word, number, expected in ends:
        end = replace(best, number=number)
        if end.value - best.value > SURE * best.se and (found := _diagnose(end, leader)).verdict == expected:
            sentence = f"The {word} {best.model.name}, {wording.settings(end.candidate)}, {found.text}."
            findings.append(end.finding("extremes", expected, sentence, **found.evidence))
    return findings


def variance_part(standing: Standing) -> float:
    """How much of the risk comes from the luck of the training set."""
    if standing.result.loss in ("squared", "brier") and math.isfinite(variance := standing.read("variance")):
        return variance
    # With endless rows the training and held-out errors meet, about halfway.
    return max(standing.value - standing.read("train_error"), 0) / 2


def _diagnose(standing: Standing, leader: Standing) -> Diagnosis:
    if not math.isfinite(standing.floor):
        return _on_a_table(standing, leader)
    if standing.result.loss in ("squared", "brier") and math.isfinite(standing.read("bias2")):
        return _by_parts(standing)
    return _by_training_error(standing)


def _by_parts(standing: Standing) -> Diagnosis:
    bias, variance, noise = max(standing.read("bias2"), 0), standing.read("variance"), standing.floor
    resolved = bias > SURE * standing.read("bias2_se")
    reason = (
        f"bias² is {rough(bias) if resolved else 'too small to measure'} and variance is {rough(variance)}"
    )
    evidence = numbers(bias2=standing.read("bias2"), variance=variance, noise=noise, value=standing.value)
    return Diagnosis(_verdict(bias, standing), f"{reason}, on top of noise of {rough(noise)}", evidence)


def _by_training_error(standing: Standing) -> Diagnosis:
    """A line through two rings has a large 0-1 variance, yet it underfits: it fails on its own rows too."""
    training, floor = standing.read("train_error"), standing.floor
    reason = (
        f"its training error is {rough(training)} and its risk {rough(standing.value)}, "
        f"where the best possible risk is {rough(floor)}"
    )
    evidence = numbers(train_error=training, value=standing.value, floor=floor)
    return Diagnosis(_verdict(max(training - floor, 0), standing), reason, evidence)


def _verdict(systematic: float, standing: Standing) -> str:
    excess = standing.value - standing.floor
    if excess <= _NEAR_FLOOR * standing.value or standing.exact:
        return "good"
    if systematic > _DOMINANT * excess:
        return "underfits"
    return "overfits" if systematic < (1 - _DOMINANT) * excess else "both"


def _on_a_table(standing: Standing, leader: Standing) -> Diagnosis:
    """The noise is unknown, so only a better model can show that this one underfits."""
    training = standing.read("train_error")
    gap, evidence = (
        standing.value - training,
        numbers(train_error=training, value=standing.value, se=standing.se),
    )
    reason = (
        f"its error is {rough(training)} on its training rows and {rough(standing.value)} on held-out rows"
    )
    if training - leader.value > SURE * standing.gap_se(leader):
        return Diagnosis(
            "underfits", f"{reason}, while {leader.name} reaches {rough(leader.value)}", evidence
        )
    if gap > _WIDE_GAP * standing.value and not gap <= SURE * standing.se:
        return Diagnosis("overfits", reason, evidence)
    return Diagnosis(
        "steady", f"{reason}. The rest is bias or noise, which a table cannot tell apart", evidence
    )
