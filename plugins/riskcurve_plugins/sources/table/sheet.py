"""A table that has been read: its columns by name, and which of them only identify rows."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from riskcurve.plugin import Array, InputError, SettingError
from riskcurve_plugins.sources.table.cells import Grid, no_such_column
from riskcurve_plugins.sources.table.columns import Column, ColumnReader
from riskcurve_plugins.sources.table.rows import data_rows
from riskcurve_plugins.sources.table.words import fold, quote, tidy

_is_placeholder = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?").fullmatch
_has_id_name = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_\d])"
    r"|^(row[ ._]?(names?|num(ber)?|no|id)?|index|idx|obs|no\.?|nr\.?|#)$"
    r"|^(sample|case|record|serial|subject|patient|customer|user)[ ._]?(id|no\.?|nr\.?|number|#)$)"
    r"|[a-z]I[dD]$"
).search
_MANY_LEVELS = 20


class Sheet:
    def __init__(self, grid: Grid, decimal: str | None) -> None:
        with np.errstate(all="ignore"):  # sums of cells that are not finite, which are refused later
            grid = data_rows(grid)
        self.label, self.rows, self.notes = grid.label, grid.rows, grid.notes
        self.reader = ColumnReader(grid, decimal)
        self._given_names = grid.names
        names = _unique([name or f"column {j + 1}" for j, name in enumerate(grid.names)])
        self.columns = [self.reader.read(*pair) for pair in zip(names, grid.columns, strict=True)]
        self.unnamed = {name for name, given in zip(names, grid.names, strict=True) if _is_placeholder(given)}
        self._by_key: dict[str, list[int]] = {}
        for j, name in enumerate(names):
            for key in {fold(name), fold(grid.names[j])} - {""}:
                self._by_key.setdefault(key, []).append(j)

    def has(self, name: str) -> bool:
        return fold(name) in self._by_key

    def find(self, name: str, key: str | None) -> Column:
        """The column of this name. `key` is the setting to blame where there is not exactly one."""
        found = self._by_key.get(fold(name), [])
        if len(found) > 1:
            found = [j for j in found if self._given_names[j] == tidy(name)] or found
        # Columns of one name are told apart by their order, but the target must be beyond doubt.
        if len(found) == 1 or (found and key != "target"):
            return self.columns[found[0]]
        problem = no_such_column(self.label, name, (column.name for column in self.columns))
        if found:
            problem = f"{self.label} has {len(found)} columns named {quote(name)}. Rename all but one."
        raise InputError(problem) if key is None else SettingError(key, problem)

    def is_identifier(self, column: Column) -> bool:
        if self._is_index(column):
            return True
        if column.levels is None or column.problem:
            return self.is_named_id(column) and self._is_distinct(column)
        counts = self._counts(column)
        mostly_once = 2 * np.count_nonzero(counts == 1) > counts.sum()
        return len(counts) > 2 and (mostly_once or len(counts) > max(_MANY_LEVELS, counts.sum() / 2))

    def is_named_id(self, column: Column) -> bool:
        """An `index` with fractions is a measurement."""
        return bool(_has_id_name(column.name)) and not (column.values % 1 > 0).any()

    @functools.cached_property
    def content(self) -> list[Column]:
        """The columns in which copies of a row agree: all but the row numbers."""
        return [column for column in self.columns if not self._is_row_number(column)]

    def _is_index(self, column: Column) -> bool:
        """A first column with no name. Each trip through pandas adds another."""
        return column.name in self.unnamed and (
            column is self.columns[0] or column.name.startswith("Unnamed")
        )

    def _is_row_number(self, column: Column) -> bool:
        if self._is_index(column):
            return True
        if column.levels is not None or not self.is_named_id(column):
            return False
        return bool((np.diff(column.values) > 0).all() or (np.diff(np.sort(column.values)) == 1).all())

    def _is_distinct(self, column: Column) -> bool:
        return self._is_row_number(column) or bool((self._counts(column) == 1).all())

    def _counts(self, column: Column) -> Array:
        """How often each value occurs, where copies of a row count once."""
        values = column.values[self._originals]
        return np.unique(values[~np.isnan(values)], return_counts=True)[1]

    @functools.cached_property
    def _originals(self) -> Array | slice:
        if self.is_mostly_repeats or not self.repeats:
            return slice(None)
        return np.unique(self.row_hashes, return_index=True)[1]

    @functools.cached_property
    def row_hashes(self) -> Array:
        return hash_rows(self.content, len(self.rows))

    @functools.cached_property
    def repeats(self) -> int:
        """The rows that are copies of an earlier one."""
        # A few columns usually show that there are none.
        return count_repeats(hash_rows(self.content[:5], len(self.rows))) and count_repeats(self.row_hashes)

    @property
    def is_mostly_repeats(self) -> bool:
        return 2 * self.repeats > len(self.rows)


def hash_rows(columns: Iterable[Column], rows: int) -> Array:
    """64 bits for each row, the same in any file. A collision would only join two rows in a group."""
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        missing = np.isnan(column.values)
        if column.levels:
            keys = [
                hashlib.sha256(level.casefold().encode(errors="replace")).digest()[:8]
                for level in column.levels
            ]
            bits = np.frombuffer(b"".join(keys), np.uint64)[
                np.where(missing, 0, column.values).astype(np.int64)
            ]
        else:
            bits = (column.values + 0.0).view(np.uint64)  # the sum turns -0 into 0
        bits[missing] = 1
        hashes ^= bits
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def count_repeats(hashes: Array) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
