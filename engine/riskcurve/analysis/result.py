"""An open result file, or a slice of one: its study, its cells and how sure each figure is."""

import json
import math
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np

from riskcurve.analysis.axes import Grid, Point, View
from riskcurve.analysis.slicing import choose
from riskcurve.analysis.stored import RISK, Measure, StoredModel
from riskcurve.arrays import Array
from riskcurve.store.format import DONE, REASON, StopReason


class StoredResult:
    def __init__(self, file: h5py.File, select: Iterable[str] = ()) -> None:
        self.file, self.part = file, choose(file, select)
        self.study: dict[str, Any] = json.loads(file.attrs["study"])
        self.loss: str = file.attrs["loss"]
        progress = View(file[DONE], self.part.shared)
        self.cells = Grid(progress.axes)
        self.done = progress.read()
        self.reasons = View(file[REASON], self.part.shared).read().astype(str)
        self.models = [
            StoredModel(file[name], self.done.ndim, self.part.of(name)) for name in self.part.models
        ]
        self.finite_data = any(Measure("test_se") in model for model in self.models)
        self._check()

    def _check(self) -> None:
        """Raises what the reader of a damaged file would: `open_result` words it."""
        counted = (self.done >= 0) & (self.done <= self.study["replicates"])
        if not (self.models and counted.all() and np.isin(self.reasons, list(StopReason)).all()):
            raise ValueError("its record of the work done makes no sense")

    @property
    def whole(self) -> bool:
        """Whether the slice has every candidate of every model."""
        return len(self.models) == len(self.study["models"]) and all(model.whole for model in self.models)

    def setting(self, name: str, cell: Point) -> Any:
        """A setting of the data, whether it is an axis or not."""
        return self.cells.labels(cell).get(name, self.study["data"].get(name))

    def independent_rows(self, cell: Point) -> int | None:
        """The rows behind a table's held-out figures, if each is a draw of its own from one population."""
        if self.setting("group_column", cell) or self.setting("test_path", cell):
            return None
        return int(self.file.attrs.get("table_rows", 0)) or None

    def uncertainty(self, model: StoredModel, measure: Measure, cell: Point) -> Array:
        """One standard error for each candidate. On a table, it counts the table's finite size."""
        if not self.finite_data:
            return model.read(measure.beside(f"{measure.name}_se"), cell)
        if measure == RISK:
            return self._risk_on_table(model, cell)
        if measure.name == "error":
            return model.read(measure.beside("fold_se"), cell)
        return np.full(model.candidates.size, np.nan)

    def _risk_on_table(self, model: StoredModel, cell: Point) -> Array:
        one_split = model.read(Measure("test_se"), cell)
        rows, n = self.independent_rows(cell), self.setting("n", cell)
        if rows and isinstance(n, int) and n < rows:
            # Between them the replicates test on every row, and not only on the few that one leaves out.
            whole_table = np.hypot(one_split * math.sqrt(1 - n / rows), model.read(Measure("risk_se"), cell))
            return np.asarray(np.fmin(one_split, whole_table))
        if self.setting("group_column", cell) and model.errors:
            # Folds hold whole groups, so only they see that the rows of a group err together.
            return np.asarray(np.fmax(one_split, model.read(model.errors[0].beside("fold_se"), cell)))
        return one_split
