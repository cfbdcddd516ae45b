"""The figures that `show` prints, read with h5py alone and a cell at a time."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.store.format import DONE, FAILED, MESSAGE, REASON, StopReason
from riskcurve.store.reading import open_result

MAX_CELLS = 12
MAX_CANDIDATES = 25
_MAX_ROWS = 100  # of a model, unless that would leave fewer than _MIN_CANDIDATES a cell
_MIN_CANDIDATES = 7
_MEASURES = ("risk", "bias2", "bias2_plus_noise", "variance", "noise", "train_error")

Label = int | float | bool | str


@dataclass(frozen=True)
class Figure:
    value: float | None  # None where it is not known, or not finite
    se: float | None
    heavy_tail: bool
    median: float | None


@dataclass(frozen=True)
class Row:
    cell: dict[str, Label]
    candidate: dict[str, Label]
    best: bool
    figures: dict[str, Figure]  # by path within the model: "risk", "cv10/error"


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


def summarise(path: Path) -> Summary:
    with open_result(path) as file:
        done, reasons = np.asarray(file[DONE]), np.asarray(file[REASON].asstr()[()])
        groups = {name: node for name, node in file.items() if "family" in node.attrs}
        finite_data = any("test_se" in group for group in groups.values())
        started = np.flatnonzero(done)
        cells = [np.unravel_index(cell, done.shape) for cell in started[_spread(len(started), MAX_CELLS)]]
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
            models=[_Model(group, done.ndim, finite_data).summary(cells) for group in groups.values()],
        )


class _Model:
    def __init__(self, group: h5py.Group, cell_axes: int, finite_data: bool) -> None:
        self._group = group
        self._finite_data = finite_data
        self._validations = [name for name, node in group.items() if isinstance(node, h5py.Group)]
        scales = _scales(group["train_error"])
        self._cell_scales, self._scales = scales[:cell_axes], scales[cell_axes:]
        self._shape = tuple(len(scale) for scale in self._scales)
        self._columns = {name: (name, ()) for name in _MEASURES if name in group}
        for name in self._validations:
            self._add_validation(name, len(scales))

    def _add_validation(self, name: str, model_axes: int) -> None:
        """A validation with axes of its own gets a column for each of a few of its settings."""
        path = f"{name}/{'error' if 'error' in self._group[name] else 'score'}"
        scales = _scales(self._group[path])[model_axes:]
        shape = tuple(len(scale) for scale in scales)
        for flat in _spread(math.prod(shape), 4):
            index = np.unravel_index(flat, shape)
            settings = ",".join(
                f"{key.removeprefix(f'{name}_')}={label}" for key, label in _labels(scales, index).items()
            )
            self._columns[f"{path}[{settings}]" if settings else path] = (path, index)

    def summary(self, cells: list[tuple[Any, ...]]) -> ModelSummary:
        limit = min(MAX_CANDIDATES, max(_MIN_CANDIDATES, _MAX_ROWS // max(len(cells), 1)))
        judges = [key for key, (path, _) in self._columns.items() if path == "risk" or "/" in path]
        best_by = next(
            (key for key in judges if any(self._best(key, cell) is not None for cell in cells)), None
        )
        return ModelSummary(
            name=self._group.name.lstrip("/"),
            family=self._group.attrs["family"],
            candidates=math.prod(self._shape),
            best_by=best_by,
            rows=[row for cell in cells for row in self._rows(cell, best_by, limit)],
            troubles=[trouble for kind in (FAILED, "unconverged") if (trouble := self._trouble(kind))],
        )

    def _rows(self, cell: tuple[Any, ...], best_by: str | None, limit: int) -> list[Row]:
        count = math.prod(self._shape)
        best = self._best(best_by, cell) if best_by and count > 1 else None
        shown = _spread(count, limit)
        if best is not None:
            shown = np.union1d(shown, [best])
        columns = {key: self._figures(*column, cell, shown) for key, column in self._columns.items()}
        place = _labels(self._cell_scales, cell)
        return [
            Row(
                place,
                _labels(self._scales, np.unravel_index(candidate, self._shape)),
                bool(candidate == best),
                {key: figures[row] for key, figures in columns.items()},
            )
            for row, candidate in enumerate(shown)
        ]

    def _best(self, key: str, cell: tuple[Any, ...]) -> int | None:
        """The candidate with the lowest value. Ties go to the simpler, earlier axes first."""
        path, index = self._columns[key]
        values = self._read(path, cell, index)
        if not np.isfinite(values).any():
            return None
        tied = np.flatnonzero(values == np.nanmin(values))
        if len(tied) == 1:
            return int(tied[0])
        places = zip(self._scales, np.unravel_index(tied, self._shape), strict=True)
        ranks = [np.array(json.loads(scale.attrs["simplicity"]))[place] for scale, place in places]
        return int(tied[np.lexsort(ranks[::-1])[0]])

    def _figures(self, path: str, index: tuple[Any, ...], cell: tuple[Any, ...], shown: Ints) -> list[Figure]:
        folder = path[: path.rfind("/") + 1]
        if not self._finite_data:
            se = f"{path}_se"
        else:
            se = {"risk": "test_se", f"{folder}error": f"{folder}fold_se"}.get(path, "")
        values, errors = (self._read(name, cell, index)[shown] for name in (path, se))
        heavy, medians = np.zeros(len(shown), bool), np.full(len(shown), np.nan)
        if path in ("risk", f"{folder}error"):
            heavy = self._read(f"{folder}heavy_tail", cell, index)[shown] == 1
            if (quantiles := f"{path}_quantile") in self._group:
                middle = _scales(self._group[quantiles])[-1][()].tolist().index(0.5)
                medians = self._read(quantiles, cell, (*index, middle))[shown]
        return [
            Figure(_finite(value), _finite(error), bool(flag), _finite(median))
            for value, error, flag, median in zip(values, errors, heavy, medians, strict=True)
        ]

    def _read(self, path: str, cell: tuple[Any, ...], index: tuple[Any, ...]) -> Array:
        """A value for each candidate: NaN if the variable is absent, the same if it has no model axes."""
        values = self._group[path][(*cell, ..., *index)] if path and path in self._group else np.nan
        return np.broadcast_to(values, self._shape).ravel()

    def _trouble(self, kind: str) -> Trouble | None:
        groups = [self._group, *(self._group[name] for name in self._validations)]
        for dataset in (group[kind] for group in groups if kind in group):
            shares = np.asarray(dataset)
            if (affected := shares[shares > 0]).size:
                message = dataset.attrs.get(MESSAGE, b"").decode(errors="replace")
                return Trouble(kind, affected.size, float(affected.max()), message)
        return None


def _scales(dataset: h5py.Dataset) -> list[h5py.Dataset]:
    return [axis[0] for axis in dataset.dims]


def _labels(scales: list[h5py.Dataset], index: tuple[Any, ...]) -> dict[str, Label]:
    return {scale.attrs["NAME"].decode(): _label(scale, at) for scale, at in zip(scales, index, strict=True)}


def _label(scale: h5py.Dataset, index: int) -> Label:
    stored = scale[index]
    if isinstance(stored, bytes):
        return stored.decode()
    if stored.dtype == np.int8:
        return bool(stored)
    return stored.item() if np.isfinite(stored) else str(stored)


def _spread(count: int, limit: int) -> Ints:
    """At most `limit` indices below `count`, evenly spaced and with both ends."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(np.int64)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
