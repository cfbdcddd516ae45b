"""All that `show` says of a result file, as plain data."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from riskcurve.analysis.axes import Grid, Point, spread
from riskcurve.analysis.choices import Choice, among_models, within_model
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.picks import Picks, criterion, find
from riskcurve.analysis.rows import Row, rows
from riskcurve.analysis.slicing import choose
from riskcurve.analysis.stored import StoredModel
from riskcurve.store.format import DONE, FAILED, MESSAGE, REASON, StopReason
from riskcurve.store.reading import open_result

MAX_CELLS = 12
MAX_CANDIDATES = 25
_MAX_ROWS = 100  # of a model, unless that would leave fewer than _MIN_CANDIDATES a cell
_MIN_CANDIDATES = 7


@dataclass(frozen=True)
class Trouble:
    """Over the whole sweep, and not only the rows shown."""

    kind: str  # "failed" or "unconverged"
    candidates: int  # counted once in each cell
    largest_share: float
    message: str


@dataclass(frozen=True)
class ModelSummary:
    name: str
    family: str
    candidates: int
    best_by: str | None
    rows: list[Row]
    findings: list[Picks]
    choices: list[Choice]
    troubles: list[Trouble]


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
    models: list[ModelSummary]
    selection: list[Choice]  # among the models
    findings: list[Finding]


def findings(path: Path, select: Iterable[str] = ()) -> list[Finding]:
    """A result's conclusions, the most important first. `select` holds NAME=VALUE words."""
    return summarise(path, select).findings


def summarise(path: Path, select: Iterable[str] = ()) -> Summary:
    """The findings, and the figures behind them. `tables.tables` lays the figures out."""
    with open_result(path) as file:
        choose(file, select)
        done, reasons = np.asarray(file[DONE]), np.asarray(file[REASON].asstr()[()])
        models = [StoredModel(node, done.ndim) for node in file.values() if "family" in node.attrs]
        finite_data = any("test_se" in model.group for model in models)
        started = np.flatnonzero(done)
        cells = list(map(Grid.of(file[DONE]).point, started[spread(len(started), MAX_CELLS)]))
        selection = file.get("selection", {})
        return Summary(
            source=file.attrs["source"],
            task=file.attrs["task"],
            loss=file.attrs["loss"],
            finite_data=finite_data,
            notes=file.attrs["notes"].splitlines(),
            replicates=json.loads(file.attrs["study"])["replicates"],
            fewest_done=int(done.min()),
            most_done=int(done.max()),
            cells=done.size,
            stop_reasons={reason.value: int((reasons == reason.value).sum()) for reason in StopReason},
            models=[_model(model, cells, finite_data) for model in models],
            selection=[choice for cell in cells for choice in among_models(selection, cell, finite_data)],
            findings=[],
        )


def _model(model: StoredModel, cells: list[Point], finite_data: bool) -> ModelSummary:
    limit = min(MAX_CANDIDATES, max(_MIN_CANDIDATES, _MAX_ROWS // max(len(cells), 1)))
    by = criterion(model, cells)
    findings = {cell: find(model, by, cell) if by else None for cell in cells}
    return ModelSummary(
        name=model.name,
        family=model.group.attrs["family"],
        candidates=model.candidates.size,
        best_by=by.key if by else None,
        rows=[row for cell in cells for row in rows(model, cell, findings[cell], limit, finite_data)],
        findings=[finding for finding in findings.values() if finding],
        choices=[choice for cell in cells for choice in within_model(model, cell, finite_data)],
        troubles=[trouble for kind in (FAILED, "unconverged") if (trouble := _trouble(model, kind))],
    )


def _trouble(model: StoredModel, kind: str) -> Trouble | None:
    groups = [model.group, *model.subgroups.values()]
    for dataset in (group[kind] for group in groups if kind in group):
        shares = np.asarray(dataset)
        if (affected := shares[shares > 0]).size:
            message = dataset.attrs.get(MESSAGE, b"").decode(errors="replace")
            return Trouble(kind, affected.size, float(affected.max()), message)
    return None
