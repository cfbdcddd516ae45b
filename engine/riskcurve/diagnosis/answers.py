"""The findings that answer a practitioner's four questions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from riskcurve.analysis.findings.finding import Finding

if TYPE_CHECKING:
    import xarray as xr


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
    return [Answer(finding.kind, [finding]) for finding in findings]
