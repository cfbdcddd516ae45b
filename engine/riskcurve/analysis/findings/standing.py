"""Where one candidate of a model stands in one cell. Every finding starts from these."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.axes import Point
from riskcurve.analysis.findings.finding import Finding, Kind, numbers
from riskcurve.analysis.picks import find
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import RISK, TRAINING, Measure, StoredModel
from riskcurve.analysis.text import Label

SURE = 2.0  # standard errors, beyond which a gap is taken to be real


@dataclass(frozen=True)
class Standing:
    result: StoredResult
    model: StoredModel
    cell: Point
    by: Measure  # what ranks the candidates
    number: int

    @cached_property
    def value(self) -> float:
        return self.model.value(self.by, self.cell, self.number)

    @cached_property
    def se(self) -> float:
        return float(self.result.uncertainty(self.model, self.by, self.cell)[self.number])

    @property
    def monte_carlo_se(self) -> float:
        return self.model.value(self.by.beside(f"{self.by.name}_se"), self.cell, self.number)

    @property
    def heavy_tail(self) -> bool:
        return self.model.value(self.by.beside("heavy_tail"), self.cell, self.number) == 1

    @property
    def floor(self) -> float:
        """The risk that no model can beat. On a table it is NaN."""
        return self.read("bayes_risk" if Measure("bayes_risk") in self.model else "noise")

    @cached_property
    def exact(self) -> bool:
        """Whether the loss is only rounding. The worst training error stands in for the target's size."""
        errors = np.concatenate([model.read(TRAINING, self.cell) for model in self.result.models])
        size = np.max(errors, initial=float(self.floor == 0), where=np.isfinite(errors))
        return bool(self.value <= 1e-20 * size)

    @property
    def candidate(self) -> dict[str, Label]:
        return self.model.candidates.labels(self.model.candidates.point(self.number))

    @property
    def name(self) -> str:
        return (
            f"{self.model.name} at {wording.settings(self.candidate)}" if self.candidate else self.model.name
        )

    @property
    def measure(self) -> str:
        return wording.heading(self.by.key)

    @property
    def figure(self) -> str:
        return f"{self.measure} {wording.with_error(self.value, self.se)}"

    def read(self, name: str) -> float:
        return self.model.value(Measure(name), self.cell, self.number)

    def gap_se(self, other: "Standing") -> float:
        """Too large, if anything: two fits to the same rows err together, by an amount not stored."""
        return math.hypot(self.se, other.se)

    def finding(self, kind: Kind, verdict: str, sentence: str, **evidence: float | None) -> Finding:
        cell = self.result.cells.labels(self.cell)
        return Finding(kind, verdict, sentence, self.model.name, cell, self.candidate, numbers(**evidence))


def best_of(result: StoredResult, model: StoredModel, by: Measure, cell: Point) -> Standing | None:
    picks = find(model, by, cell)
    return Standing(result, model, cell, by, picks.best.number) if picks else None


def standings(result: StoredResult, by: Measure, cell: Point) -> list[Standing]:
    """Each model's best, the lowest first. Ties go to the model listed first."""
    found = (best_of(result, model, by, cell) for model in result.models)
    return sorted(filter(None, found), key=lambda each: float(f"{each.value:.11g}"))


def common_measure(result: StoredResult, cell: Point) -> Measure | None:
    """Risk if it is known, else the validation error that the most models have, else a score."""

    def known(measure: Measure) -> int:
        return sum(bool(np.isfinite(model.read(measure, cell)).any()) for model in result.models)

    errors = [error for model in result.models for error in model.errors]
    scores = [estimate for model in result.models for estimate in model.estimates]
    for measures in ([RISK], errors, scores):
        if measures and known(best := max(dict.fromkeys(measures), key=known)):
            return best
    return None
