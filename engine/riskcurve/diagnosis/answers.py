"""The findings that answer a practitioner's four questions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from riskcurve.analysis.findings.finding import Finding, Kind

if TYPE_CHECKING:
    import xarray as xr

_QUESTIONS: dict[str, tuple[Kind, ...]] = {
    "Which model?": ("winner", "baseline"),
    "How complex?": ("best", "fit"),
    "How good?": ("estimate",),
    "More data?": ("more_data",),
}
_SILENCES = {
    "best": "A constant. Nothing more complex is shown to do better.",
    "more_data": "No. The best model already makes no error on these rows.",
}


@dataclass(frozen=True)
class Answer:
    question: str
    findings: list[Finding]

    @property
    def lines(self) -> list[str]:
        return [finding.sentence for finding in self.findings]


@dataclass(frozen=True, repr=False)
class Diagnosis:
    answers: list[Answer]
    result: "xr.DataTree"

    def __repr__(self) -> str:
        return "\n\n".join("\n  ".join([answer.question, *answer.lines]) for answer in self.answers)


def answers(findings: list[Finding]) -> list[Answer]:
    """The four answers, and then the cautions that bear on them, if any do. The report has the rest."""
    leader = next((each.model for each in findings if each.kind in ("winner", "baseline")), None)
    about_it = [each for each in findings if each.model in (None, leader)]
    found = [
        Answer(question, [each for each in about_it if each.kind in kinds] or [_nothing_on(kinds[0])])
        for question, kinds in _QUESTIONS.items()
    ]
    cautions = [each for each in findings if each.kind == "caution" and _matters(each, leader)]
    return [*found, Answer("Take care", cautions)] if cautions else found


def _nothing_on(kind: Kind) -> Finding:
    return Finding(kind, "none", _SILENCES.get(kind, "This result does not say."))


def _matters(caution: Finding, leader: str | None) -> bool:
    """Every grid here runs into wild fits at one end, and no answer speaks of regret."""
    if caution.verdict in ("regret_bias", "heavy_tail"):
        return False
    return caution.model in (None, leader) or caution.verdict == "failed"
