"""A summary as plain text. The findings come last, where the eye is when the command ends."""

import textwrap
from collections.abc import Iterable, Iterator

from riskcurve.analysis.columns import WIDTH, table, text_column
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.summary import Summary
from riskcurve.analysis.tables import Table, headline, legend, tables
from riskcurve.analysis.text import printable

_MARKS = {"best": "*", "adequate": "+", "": " "}


def render(summary: Summary, *, with_notes: bool = True) -> str:
    lines = [*(summary.notes if with_notes else ()), headline(summary)]
    found = tables(summary)
    for each in found:
        lines += ["", each.title, *_table(each)]
    if found:
        lines += ["", *_marks(found), *legend(summary)]
    lines += bullets("Findings", (each for each in summary.findings if each.kind != "caution"))
    lines += bullets("Cautions", (each for each in summary.findings if each.kind == "caution"))
    return "\n".join(printable(line.rstrip()) for line in lines)


def bullets(title: str, findings: Iterable[Finding]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        WIDTH, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
    )
    lines = [line for finding in findings for line in wrapper.wrap(printable(finding.sentence))]
    return ["", title, *lines] if lines else []


def _table(found: Table) -> Iterator[str]:
    keys = [text_column(" ", map(_MARKS.__getitem__, found.marks)), *found.columns[: found.keys]]
    yield from table(keys, found.columns[found.keys :], found.sections or [None] * len(found.marks))
    yield from (f"  {note}" for note in found.notes)


def _marks(found: list[Table]) -> list[str]:
    used = {mark for each in found for mark in each.marks}
    if "adequate" in used:
        return [
            "* is the best candidate, and + the simplest that is as good, to within what one data set shows."
        ]
    return ["* is the best candidate."] * ("best" in used)
