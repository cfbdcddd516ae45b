"""Rows that are not data: empty ones, units, totals, notes and the header over again."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskcurve.plugin import Bools, Floats, InputError, Ints
from riskcurve_plugins.sources.table.cells import Cells, Grid
from riskcurve_plugins.sources.table.dates import is_date
from riskcurve_plugins.sources.table.numbers import decimal_marks, read_number
from riskcurve_plugins.sources.table.words import is_no_number, listed

_TOTAL = r"(grand |sub-?)?totals?|sum|(gesamt|zwischen)?summe|(ins)?gesamt|totale|totaal|合计|合計|итого"
_STATISTIC = (
    r"average|avg|mean|mittelwert|median|min(imum)?|max(imum)?|count|sd|st(d|dev|d\.? dev)|overall|all"
)
_is_total = re.compile(rf"({_TOTAL})\W*", re.IGNORECASE).fullmatch
_mentions_total = re.compile(rf"\b({_TOTAL})\b", re.IGNORECASE).search
_is_statistic = re.compile(rf"({_STATISTIC})\W*", re.IGNORECASE).fullmatch
_STATISTICS: Sequence[Callable[[Floats], Any]] = (
    np.sum,
    np.mean,
    np.median,
    np.min,
    np.max,
    len,
    np.std,
    functools.partial(np.std, ddof=1),
)
_EDGE = 20  # rows at either end that may be something other than data


def data_rows(grid: Grid) -> Grid:
    """The grid without empty columns that have no name, and without rows that are not data."""
    kept = [j for j, name in enumerate(grid.names) if name or grid.columns[j].filled().any()]
    grid = replace(grid, names=[grid.names[j] for j in kept], columns=[grid.columns[j] for j in kept])
    grid = _without(grid, _filled(grid) == 0)
    for what, find in (
        ("the header again", _repeated_headers),
        ("notes", _notes),
        ("units", _units),
        ("totals", _totals),
    ):
        if len(grid.rows) and (found := find(grid)).any():
            numbers = [str(row) for row in grid.rows[found]]
            grid.notes.append(f"Not read as data ({what}): row{'s' * (len(numbers) > 1)} {listed(numbers)}.")
            grid = _without(grid, found)
    if not len(grid.rows):
        raise InputError(f"{grid.label} has no rows of data below its header.")
    return grid


def _without(grid: Grid, rows: Bools) -> Grid:
    return grid.take(~rows) if rows.any() else grid


def _filled(grid: Grid) -> Ints:
    counts = np.zeros(len(grid.rows), np.int64)
    for cells in grid.columns:
        counts += cells.filled()
    return counts


def _repeated_headers(grid: Grid) -> Bools:
    found = np.ones(len(grid.rows), bool)
    for name, cells in zip(grid.names, grid.columns, strict=True):
        if name and found.any():
            found &= cells.by_word([word == name for word in cells.words], False)
    return found


def _notes(grid: Grid) -> Bools:
    """Rows with one word, in the first column, that come last or start with #."""
    first = grid.columns[0]
    if len(grid.columns) == 1 or not first.words:
        return np.zeros(len(grid.rows), bool)
    alone: Bools = first.by_word([not _is_value(word) for word in first.words], False) & (_filled(grid) == 1)
    last = np.logical_and.accumulate(alone[::-1])[::-1]
    return alone & (last | first.by_word([word.startswith("#") for word in first.words], False))


def _is_value(word: str) -> bool:
    return is_no_number(word) or read_number(word) is not None or is_date(word)


def _units(grid: Grid) -> Bools:
    """Rows just below the header that have words, and no number, where the other rows have numbers."""
    found = np.zeros(len(grid.rows), bool)
    below = range(1, min(len(grid.rows), _EDGE))
    numeric = [c for c in grid.columns if 2 * sum(_has_number(c, row) for row in below) > len(below)]
    for row in range(min(3, len(below))):
        words = sum(bool(c.word(row)) and not _is_value(c.word(row)) for c in numeric)
        others = sum(bool(cells.word(row)) for cells in grid.columns) - words
        # One word beside ordinary labels is a stray word.
        is_stray = words == 1 and others > 0 and len(numeric) == 1
        if not words or is_stray or any(_has_number(cells, row) for cells in numeric):
            break
        found[row] = True
    return found


def _has_number(cells: Cells, row: int) -> bool:
    word = cells.word(row)
    return read_number(word) is not None or is_date(word) if word else not np.isnan(cells.numbers[row])


def _totals(grid: Grid) -> Bools:
    """Rows that sum up others. A label alone does not make one, since "total" may be a level."""
    values = [numbers for cells in grid.columns if (numbers := _rough_numbers(cells)) is not None]
    totals, statistics = _labelled(grid, _mentions_total), _labelled(grid, _is_statistic)
    found = _subtotals(values, totals)
    labelled = totals | statistics
    for row in _labelled_ends(labelled):
        found[row] |= _is_summary(grid, row, values, ~labelled)
    if not found.any():
        # With no label, one sum, or the sum of a few numbers, may be chance.
        sums = [(v[-1], _sum(v[:-1])) for v in values if np.count_nonzero(v[:-1] != 0) >= 4]
        found[-1] = _agrees(sums, least=2)
    return found


def _sum(values: Floats) -> float:
    total = values.sum()
    return float(np.nansum(values) if np.isnan(total) else total)  # nansum makes a copy


def _labelled(grid: Grid, matches: Callable[[str], object]) -> Bools:
    found = np.zeros(len(grid.rows), bool)
    for cells in grid.columns:
        if any(marked := [bool(matches(word)) for word in cells.words]):
            found |= cells.by_word(marked, False)
    return found


def _subtotals(values: list[Floats], labelled: Bools) -> Bools:
    """The labelled rows, if each sums the run of rows above it. A few that do so are chance."""
    found, start = np.zeros(len(labelled), bool), 0
    for row in np.flatnonzero(labelled).tolist():
        if row > start:
            found[row] = _agrees([(v[row], _sum(v[start:row])) for v in values])
            if not found[row]:
                return np.zeros_like(found)
        start = row + 1
    return found


def _labelled_ends(labelled: Bools) -> Iterator[int]:
    if labelled[0]:
        yield 0
    for row in range(len(labelled) - 1, max(len(labelled) - _EDGE, 0), -1):
        if not labelled[row]:
            return
        yield row


def _is_summary(grid: Grid, row: int, values: list[Floats], body: Bools) -> bool:
    """Whether a row has a label of its own that is beyond doubt, or that its numbers bear out."""
    for cells in grid.columns:
        word = cells.word(row)
        if not (_mentions_total(word) or _is_statistic(word)):
            continue
        is_unique = np.count_nonzero(cells.by_word([other == word for other in cells.words], False)) == 1
        if is_unique and (_is_total(word) or (row > 0 and _has_number(cells, 0))):
            return True
        known = [(v[row], rest) for v in values if len(rest := v[body & ~np.isnan(v)]) > 2]
        candidates = _STATISTICS if is_unique and _is_statistic(word) else (np.sum,)
        if any(_agrees([(value, of(rest)) for value, rest in known]) for of in candidates):
            return True
    return False


def _agrees(pairs: Sequence[tuple[Any, Any]], least: int = 1) -> bool:
    """Whether most of a row's numbers, and `least` at least, are what was worked out, as displayed."""
    shown = [(value, result) for value, result in pairs if not np.isnan(value) and (value or result)]
    agreeing = sum(abs(value - result) <= 2e-3 * abs(result) for value, result in shown)
    return bool(agreeing >= least and 2 * agreeing > len(shown))


def _rough_numbers(cells: Cells) -> Floats | None:
    """The numbers in a column, by its likeliest decimal mark."""
    if not cells.words:
        return cells.numbers
    written = [read_number(word) for word in cells.words]
    if not any(written) and np.isnan(cells.numbers).all():
        return None
    mark = "," if decimal_marks(cells) == {","} else "."
    return cells.by_word([w.values.get(mark, np.nan) if w else np.nan for w in written], cells.numbers)
