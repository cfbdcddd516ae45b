"""A summary as plain text."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from riskcurve.analysis import wording
from riskcurve.analysis.choices import Choice
from riskcurve.analysis.columns import HEAVY, WIDTH, figure_columns, label_columns, table, text_column
from riskcurve.analysis.rows import Row
from riskcurve.analysis.summary import ModelSummary, Summary
from riskcurve.analysis.text import printable

_BEST, _ADEQUATE = "*", "+"


@dataclass(frozen=True)
class Table:
    """Plain text, rounded for reading. It may hold the user's names: escape it."""

    title: str
    model: str | None
    headings: list[str]
    rows: list[list[str]]
    keys: int  # so many columns name the row, and the rest hold its figures
    marks: list[str]  # for each row: "best", "adequate" or ""
    notes: list[str]


def tables(summary: Summary) -> list[Table]:
    """Each model's candidates and choices, then the choice among models. `legend` explains them."""
    found = []
    for model in summary.models:
        if rows := model.rows:
            keys = label_columns([row.cell | row.candidate for row in rows])
            columns = [*keys, *figure_columns([row.figures for row in rows])]
            headings, *lines = ([" ".join(x.split()) for x in line] for line in zip(*columns, strict=True))
            marks = ["best" if row.best else "adequate" if row.simplest_adequate else "" for row in rows]
            found.append(Table(model.name, model.name, headings, lines, len(keys), marks, []))
    return found


def render(summary: Summary, *, with_notes: bool = True) -> str:
    lines = [*(summary.notes if with_notes else ()), wording.headline(summary)]
    for model in summary.models:
        if model.rows:
            lines += ["", *_model(model, summary.cells)]
    if summary.selection:
        lines += ["", "Choosing among the models", *_choices(summary.selection)]
    if any(model.rows for model in summary.models):
        lines += ["", *legend(summary)]
    return "\n".join(printable(line.rstrip()) for line in lines)


def _model(model: ModelSummary, cells: int) -> Iterator[str]:
    yield f"{model.name} ({model.family})"
    yield from _candidates(model)
    if len(model.rows) < (rows := cells * model.candidates):
        yield f"  {len(model.rows):,} of {rows:,} rows are shown; riskcurve.load reads them all."
    yield from (f"  {wording.trouble(trouble)}" for trouble in model.troubles)
    if model.findings:
        yield from ["", *_findings(model)]
    if model.choices:
        yield from ["", *_choices(model.choices)]


def _candidates(model: ModelSummary) -> Iterator[str]:
    rows = model.rows
    keys = [text_column(" ", map(_mark, rows)), *label_columns([row.cell | row.candidate for row in rows])]
    sections = [row.cell if model.candidates > 1 else None for row in rows]
    return table(keys, figure_columns([row.figures for row in rows]), sections)


def _mark(row: Row) -> str:
    return _BEST if row.best else _ADEQUATE if row.simplest_adequate else " "


def _findings(model: ModelSummary) -> Iterator[str]:
    assert model.best_by
    for finding in model.findings:
        yield from _bullet(_BEST, " ".join([wording.best(finding, model.best_by), *wording.edges(finding)]))
        if sentence := wording.simplest_adequate(finding, model.best_by):
            yield from _bullet(_ADEQUATE, sentence)


def _bullet(mark: str, text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=f"  {mark} ", subsequent_indent="    ")


def _choices(choices: list[Choice]) -> Iterator[str]:
    places = [each.cell | {"validation": each.validation, "rule": each.rule} for each in choices]
    keys = [text_column(" ", [""] * len(choices)), *label_columns(places)]
    values = [
        *label_columns([choice.pick for choice in choices], prefix="usual "),
        text_column("picked", (wording.percent(choice.share) for choice in choices)),
        *figure_columns([choice.figures for choice in choices]),
    ]
    return table(keys, values, [None] * len(choices))


def legend(summary: Summary) -> Iterator[str]:
    if summary.finite_data:
        yield "± is one standard error from the finite held-out rows; more replicates do not cut it."
    else:
        yield "± is one standard error of the simulation; more replicates cut it."
    rows = (row for model in summary.models for row in model.rows)
    if any(figure.heavy_tail for row in rows for figure in row.figures.values()):
        yield f"{HEAVY} heavy tail: a few wild fits rule the mean, so trust neither it nor its error."
    choices = [*summary.selection, *(choice for model in summary.models for choice in model.choices)]
    if any(figure.value is not None for choice in choices for figure in choice.figures.values()):
        yield "Regret is the pick's risk minus the best candidate's on the same training set."
        yield "Hit rate is how often the pick is that best. Optimism is its risk minus its validation error."
        if summary.finite_data:
            yield wording.REGRET_ON_A_TABLE
