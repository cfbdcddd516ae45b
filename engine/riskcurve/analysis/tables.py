"""A summary's figures as rows of text, for any view to lay out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from riskcurve.analysis import wording
from riskcurve.analysis.choices import Choice
from riskcurve.analysis.columns import HEAVY, Column, figure_columns, label_columns, text_column
from riskcurve.analysis.summary import ModelSummary, Summary
from riskcurve.store.format import StopReason

_FLOORS = ("noise", "bayes_risk")
_LOSSES = {"squared": "squared error", "zero_one": "0-1 loss", "brier": "Brier loss", "log": "log loss"}


@dataclass(frozen=True)
class Table:
    """Plain text, rounded for reading. It may hold the user's names: escape it."""

    title: str
    model: str | None
    columns: list[Column]  # padded, so that decimal points line up in a fixed-width font
    keys: int  # so many columns name the row, and the rest hold its figures
    marks: list[str]  # for each row: "best", "adequate" or ""
    notes: list[str]
    sections: Sequence[object] = ()  # for each row: a gap belongs wherever this changes

    @property
    def headings(self) -> list[str]:
        return [column[0].strip() for column in self.columns]

    @property
    def rows(self) -> list[list[str]]:
        return [[" ".join(entry.split()) for entry in row] for row in zip(*self.columns, strict=True)][1:]


def headline(summary: Summary) -> str:
    done = wording.count(summary.most_done, "replicate")
    if summary.fewest_done < summary.most_done:
        done = f"{summary.fewest_done:,} to {done}"
    if summary.cells > 1:
        done += f" in each of {summary.cells:,} cells"
    loss = _LOSSES.get(summary.loss, summary.loss)
    line = f"{summary.task.capitalize()}, {summary.source} source, {loss}: {done}."
    if precise := summary.stop_reasons[StopReason.PRECISION]:
        line += f" {wording.count(precise, 'cell')} reached the precision asked for."
    if summary.stop_reasons[StopReason.UNFINISHED]:
        line += f" Unfinished: {summary.replicates:,} were asked for."
    return line


def tables(summary: Summary) -> list[Table]:
    """Each model's candidates and choices, then the choice among models. `legend` explains them."""
    found = []
    for model in summary.models:
        if model.rows:
            found.append(_candidates(model, summary.cells))
        if model.choices:
            found.append(_choices(f"What validation picks in {model.name}", model.name, model.choices))
    if summary.selection:
        found.append(_choices("What validation picks among the models", None, summary.selection))
    return found


def _candidates(model: ModelSummary, cells: int) -> Table:
    rows, notes = model.rows, []
    constant = [key for key in _FLOORS if len({row.figures.get(key) for row in rows}) == 1]
    floors = {key: rows[0].figures[key].value for key in constant if key in rows[0].figures}
    if known := [
        f"{wording.heading(key)} is {wording.plain(v)}" for key, v in floors.items() if v is not None
    ]:
        notes.append(f"Throughout, {wording.listed(known)}.")
    if len(rows) < (total := cells * model.candidates):
        notes.append(f"{len(rows):,} of {total:,} rows are shown. Narrow them with --select, or export all.")
    keys = label_columns([row.cell | row.candidate for row in rows])
    figures = [{key: figure for key, figure in row.figures.items() if key not in floors} for row in rows]
    return Table(
        title=model.name if model.name == model.family else f"{model.name} ({model.family})",
        model=model.name,
        columns=[*keys, *figure_columns(figures)],
        keys=len(keys),
        marks=["best" if row.best else "adequate" if row.simplest_adequate else "" for row in rows],
        notes=notes,
        sections=[row.cell if model.candidates > 1 else None for row in rows],
    )


def _choices(title: str, model: str | None, choices: list[Choice]) -> Table:
    keys = label_columns([each.cell | {"validation": each.validation, "rule": each.rule} for each in choices])
    values = [
        *label_columns([choice.pick for choice in choices], prefix="usual "),
        text_column("how often", (wording.percent(choice.share) for choice in choices)),
        *figure_columns([choice.figures for choice in choices]),
    ]
    return Table(title, model, [*keys, *values], len(keys), [""] * len(choices), [])


def legend(summary: Summary) -> Iterator[str]:
    if summary.finite_data:
        yield "± is one standard error, from the table's finite size; more replicates do not remove it."
    else:
        yield "± is one standard error of the simulation; more replicates cut it."
    rows = (row for model in summary.models for row in model.rows)
    if any(figure.heavy_tail for row in rows for figure in row.figures.values()):
        yield f"{HEAVY} heavy tail: a few wild fits rule the mean, so trust neither it nor its error."
    choices = [*summary.selection, *(choice for model in summary.models for choice in model.choices)]
    if any(choice.rule == "one_se" for choice in choices):
        yield "Rule min picks the lowest error, and one_se the simplest within one standard error of it."
    if any(figure.value is not None for choice in choices for figure in choice.figures.values()):
        yield "Regret is the pick's risk minus the best candidate's on the same training set."
        yield "Hit rate is how often the pick is that best. Optimism is its risk minus its validation error."
