"""Reads a table once, and learns what the choice of models and grids depends on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from riskcurve.contracts.source import Context
from riskcurve.errors import InputError, SettingError
from riskcurve.evaluation.plan import Plan
from riskcurve.study.load import build_study

_FEWEST_ROWS, _FEWEST_GROUPS = 10, 5
# The spread of a squared error is a fourth power of the target, which must fit in a float.
_WIDEST_RANGE = 1e70


class Survey:
    """Raises `InputError` for a table that no study could say anything about."""

    def __init__(self, data: Mapping[str, Any], folder: Path, copies: Mapping[str, Path]) -> None:
        """`data` is the study's [data] table without `n`. `copies` stand in for the files that it names."""
        self.data, self._folder, self._copies = data, folder, copies
        probe = build_study({"data": dict(data), "models": {"any": {"family": "linear"}}}, folder)
        self._source, self._settings = probe.data.source, probe.data.settings(0)
        self._context = Context(folder, files=dict(copies))
        table = self._source.open(self._settings, self._context)
        self.rows, self.width = table.shape.rows, len(table.shape.columns)
        self.classes = table.shape.classes
        whole = table.draw(0, np.zeros(1, np.int64))
        self._y = whole.y[0]
        self._group_sizes = np.bincount(np.arange(self.rows) if whole.groups is None else whole.groups[0])
        self._class_sizes = np.bincount(self._y.astype(np.int64)) if self.classes else np.zeros(1, np.int64)
        self._check_size()
        if self.classes:
            self._check_classes()
        else:
            self._check_numbers()
        if not (whole.x[0].min(axis=0) < whole.x[0].max(axis=0)).any():
            raise self._refusal("Every input is constant, so there is nothing to predict from.")

    @property
    def spread(self) -> float:
        """The standard deviation of a numeric target."""
        return float(self._y.std())

    @property
    def commonest_share(self) -> float:
        """0 for a numeric target."""
        return float(self._class_sizes.max() / self.rows)

    @property
    def groups(self) -> int:
        """A row that is in no group counts as one."""
        return len(self._group_sizes)

    @property
    def largest_group(self) -> int:
        return int(self._group_sizes.max())

    def classes_under(self, rows: int) -> list[str]:
        return [name for name, size in zip(self.classes, self._class_sizes, strict=False) if size < rows]

    def fewest_groups(self, n: int) -> int:
        """That a training set of n rows can hold."""
        return self._source.open(self._settings.model_copy(update={"n": n}), self._context).shape.groups or n

    def plan(self, document: dict[str, Any]) -> Plan:
        """The plan of a study of this table, which is not read again."""
        study = build_study(document, self._folder)
        return Plan(replace(study, data=replace(study.data, source=self._source)), self._copies)

    def _check_size(self) -> None:
        if self.rows < _FEWEST_ROWS:
            raise self._refusal(
                f"Training, choosing and testing need {_FEWEST_ROWS} usable rows, not {self.rows}."
            )
        if self.groups < _FEWEST_GROUPS:
            raise self._refusal(
                f"Training, choosing and testing need {_FEWEST_GROUPS} groups, not {self.groups}."
            )
        if 2 * self.largest_group > self.rows:
            raise self._refusal(
                f"One group holds {self.largest_group:,} of the rows, so a training set may hold no other. "
                "Use a group column with smaller groups."
            )

    def _check_classes(self) -> None:
        if 2 * len(self.classes) > self.rows:
            raise SettingError(
                "target",
                f"{self.data['target']!r} has {len(self.classes):,} classes in {self.rows:,} rows, too many "
                "to learn. Merge the rare ones, or use regression if they are numbers.",
            )

    def _check_numbers(self) -> None:
        name, low, high = self.data["target"], float(self._y.min()), float(self._y.max())
        if low == high:
            raise SettingError("target", f"{name!r} is {low:g} in every row. Use one that varies.")
        if not 1 / _WIDEST_RANGE < high - low < _WIDEST_RANGE:
            raise SettingError(
                "target",
                f"{name!r} runs from {low:g} to {high:g}, and its squared errors would not fit in a float. "
                "Rescale it.",
            )

    def _refusal(self, problem: str) -> InputError:
        """The notes tell of the rows and columns that were left out, which are often the cause."""
        return InputError(" ".join([problem, *self._source.notes()]))
