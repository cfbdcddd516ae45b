"""From columns to numbers: one-hot inputs and numbered classes, by the training table's levels."""

from collections.abc import Sequence

import numpy as np

from riskcurve.plugin import Array, Floats, InputError, Ints, SettingError
from riskcurve_plugins.sources.table.cells import MAX_CELLS, MAX_COLUMNS
from riskcurve_plugins.sources.table.columns import Column, levels_in
from riskcurve_plugins.sources.table.words import quote

MAX_LEVELS = 1_000
_ROWS_AT_ONCE = 125_000


class InputCoding:
    def __init__(self, label: str, columns: Sequence[Column], rows: Ints) -> None:
        self.levels = [None if column.levels is None else _levels(label, column, rows) for column in columns]
        self.names: list[str] = []
        for column, levels in zip(columns, self.levels, strict=True):
            self.names += [column.name] if levels is None else [f"{column.name}={v}" for v in _coded(levels)]

    def matrix(self, label: str, columns: list[Column], rows: Ints) -> Floats:
        """A level that the training table lacks is 0 in each of its column's inputs.

        Empties `columns` as it goes, so that a large table is never held twice.
        """
        width = len(self.names)
        if width > MAX_COLUMNS or len(rows) * width > MAX_CELLS:
            raise InputError(
                f"{label} gives {len(rows):,} rows of {width:,} inputs. The limits are {MAX_COLUMNS:,} "
                f"inputs and {MAX_CELLS:,} numbers. Use `drop` on text columns that have many levels."
            )
        x, j = np.empty((len(rows), width)), 0
        parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE)]
        # Each part first holds its columns one after another, so that memory is touched as it is freed.
        for levels in self.levels:
            values = _inputs(columns.pop(0), rows, levels)
            for part in parts:
                x[part].reshape(width, -1)[j : j + len(values)] = values[:, part]
            j += len(values)
        for part in parts:
            x[part] = x[part].reshape(width, -1).T
        return x


def _inputs(column: Column, rows: Ints, levels: list[str] | None) -> Array:
    """(inputs, rows)"""
    values = column.values[None] if len(rows) == len(column.values) else column.values[None, rows]
    if levels is None:
        return values
    coded = _coded(levels)
    return np.equal(
        _match(column.levels or (), coded)[values.astype(np.int64)], np.arange(len(coded))[:, None]
    )


def classes_of(label: str, target: Column, rows: Ints, task: str | None) -> list[str]:
    """The target's classes in order, or none for regression."""
    if task == "regression":
        if target.levels is not None and not _is_boolean(target):
            problem = f"{quote(target.name)} holds text, such as {quote(target.levels[0])}, and not numbers."
            raise SettingError("task", f'{problem} Use "classification", or another target.')
        return []
    if task is None and target.levels is None and not np.isin(target.values[rows], (0, 1)).all():
        return []
    classes = _levels(label, target, rows)
    if len(classes) > 1:
        return classes
    if task is None and target.levels is None:
        return []
    problem = f"{quote(target.name)} is {quote(classes[0])} in every row of {label}. Use one that varies."
    raise SettingError("target", problem)


def targets(target: Column, rows: Ints, classes: Sequence[str]) -> Floats:
    """Numbers, or places in `classes` with -1 for any other class."""
    if classes or target.levels is not None:
        return places_in(target, rows, classes or ("false", "true")).astype(np.float64)
    return target.values[rows]


def places_in(column: Column, rows: Ints, known: Sequence[str]) -> Ints:
    """Each row's place among the known labels, or -1."""
    labels, codes = levels_in(column, rows)
    return _match(labels, known)[codes]


def _match(labels: Sequence[str], known: Sequence[str]) -> Ints:
    place = {label.casefold(): i for i, label in enumerate(known)}
    return np.array([place.get(label.casefold(), -1) for label in labels], np.int64)


def _levels(label: str, column: Column, rows: Ints) -> list[str]:
    levels = levels_in(column, rows)[0]
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{label}, column {quote(column.name)} has {len(levels):,} different labels, and the limit is "
            f"{MAX_LEVELS:,}. Merge the rare ones, or do without the column."
        )
    return levels


def _coded(levels: list[str]) -> list[str]:
    return levels[1:] if len(levels) == 2 else levels


def _is_boolean(column: Column) -> bool:
    return all(level.casefold() in ("false", "true") for level in column.levels or ())
