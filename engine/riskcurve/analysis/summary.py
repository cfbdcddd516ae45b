"""All that `show` and the report say of a result file, as plain data."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from riskcurve.analysis.axes import Point, spread
from riskcurve.analysis.choices import Choice, among_models, within_model
from riskcurve.analysis.findings.conclusions import conclude
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.picks import Picks, criterion, find
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.rows import Row, rows
from riskcurve.analysis.stored import StoredModel
from riskcurve.store.format import StopReason
from riskcurve.store.reading import open_result

MAX_CELLS = 12
MAX_CANDIDATES = 25
_MAX_ROWS = 100  # in all, unless that would leave a model fewer than _MIN_CANDIDATES a cell
_MIN_CANDIDATES = 5
_MAX_CHOICE_CELLS = 4


@dataclass(frozen=True)
class ModelSummary:
    name: str
    family: str
    candidates: int
    best_by: str | None
    rows: list[Row]
    picks: list[Picks]
    choices: list[Choice]


@dataclass(frozen=True)
class Summary:
    source: str
    task: str
    loss: str
    finite_data: bool  # each `se` then comes from the number of rows, and not of replicates
    notes: list[str]
    replicates: int
    fewest_done: int
    most_done: int
    cells: int
    stop_reasons: dict[str, int]
    findings: list[Finding]
    models: list[ModelSummary]
    selection: list[Choice]  # among the models


def findings(path: str | os.PathLike[str], select: Iterable[str] = ()) -> list[Finding]:
    """A result's conclusions, the most important first. `select` holds NAME=VALUE words."""
    with open_result(Path(path)) as file:
        return conclude(StoredResult(file, select))


def summarise(path: Path, select: Iterable[str] = ()) -> Summary:
    """The findings, and the figures behind them. `tables.tables` lays the figures out."""
    with open_result(path) as file:
        result = StoredResult(file, select)
        started = np.flatnonzero(result.done)
        cells = list(map(result.cells.point, started[spread(len(started), MAX_CELLS)]))
        selection = [choice for cell in _few(cells) for choice in among_models(result, cell)]
        return Summary(
            source=file.attrs["source"],
            task=file.attrs["task"],
            loss=result.loss,
            finite_data=result.finite_data,
            notes=file.attrs["notes"].splitlines(),
            replicates=result.study["replicates"],
            fewest_done=int(result.done.min()),
            most_done=int(result.done.max()),
            cells=result.cells.size,
            stop_reasons={reason.value: int((result.reasons == reason.value).sum()) for reason in StopReason},
            findings=conclude(result),
            models=[_model(result, model, cells) for model in result.models],
            selection=_shown(result, selection),
        )


def _model(result: StoredResult, model: StoredModel, cells: list[Point]) -> ModelSummary:
    share = _MAX_ROWS // max(len(cells) * len(result.models), 1)
    limit = MAX_CANDIDATES if len(cells) == 1 else min(MAX_CANDIDATES, max(_MIN_CANDIDATES, share))
    by = criterion(model, cells)
    picks = {cell: find(model, by, cell) if by and model.candidates.size > 1 else None for cell in cells}
    return ModelSummary(
        name=model.name,
        family=model.family,
        candidates=model.candidates.size,
        best_by=by.key if by else None,
        rows=[row for cell in cells for row in rows(result, model, cell, picks[cell], limit)],
        picks=[found for found in picks.values() if found],
        choices=_shown(result, [each for cell in _few(cells) for each in within_model(result, model, cell)]),
    )


def _few(cells: list[Point]) -> list[Point]:
    return [cells[index] for index in spread(len(cells), _MAX_CHOICE_CELLS)]


def _shown(result: StoredResult, choices: list[Choice]) -> list[Choice]:
    """On a table, the Monte Carlo error would understate the doubt, so it is left out."""
    if not result.finite_data:
        return choices
    return [
        replace(choice, figures={name: replace(figure, se=None) for name, figure in choice.figures.items()})
        for choice in choices
    ]
