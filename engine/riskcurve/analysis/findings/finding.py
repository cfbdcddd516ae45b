"""One conclusion about a result, in words and in numbers."""

import math
from dataclasses import dataclass, field
from typing import Literal

from riskcurve.analysis.text import Label

Kind = Literal[
    "winner",  # which model
    "best",  # how complex: a model's best candidate, and the simplest that is adequate
    "baseline",  # whether anything beats the mean, or the commonest class
    "estimate",  # how good: the risk of what validation picks, which the choosing did not bias
    "fit",  # underfitting or overfitting
    "extremes",  # the same for the simplest and the most complex candidate
    "more_data",
    "scheme",  # which validation chooses best
    "sweep",  # how the answers vary over the cells
    "caution",  # what cannot be trusted
]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    verdict: str  # one word for programs, such as "underfits"; docs/analysis.md lists them
    sentence: str  # plain text, which may hold the user's names: escape it
    model: str | None = None  # None where it is about the whole study
    cell: dict[str, Label] = field(default_factory=dict)
    candidate: dict[str, Label] = field(default_factory=dict)
    evidence: dict[str, float] = field(default_factory=dict)  # finite numbers only


def numbers(**evidence: float | None) -> dict[str, float]:
    """Those that are known."""
    return {
        name: float(value) for name, value in evidence.items() if value is not None and math.isfinite(value)
    }
