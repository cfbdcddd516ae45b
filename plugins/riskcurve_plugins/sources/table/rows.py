"""Rows that are not data: empty ones, units, totals, notes and the header over again."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riskcurve.plugin import Bools, Floats, InputError
from riskcurve_plugins.sources.table.cells import Cells, Grid
from riskcurve_plugins.sources.table.dates import is_date
from riskcurve_plugins.sources.table.numbers import decimal_marks, read_number
from riskcurve_plugins.sources.table.words import is_no_number, listed

_TOTAL = (
    r"(grand |sub-?)?totals?|sum|(gesamt|zwischen)?summe|gesamt|insgesamt|totale|totaal|summa|合计|合計|итого"
)
_STATISTIC = r"average|avg|mean|median|min(imum)?|max(imum)?|count|s\.?d|st(an)?d(ard)?\.? ?(dev(iation)?)?"
_is_total = re.compile(rf"({_TOTAL})\W*", re.IGNORECASE).fullmatch
_is_summary = re.compile(
    rf"(.+ )?({_TOTAL})\b.*|({_STATISTIC}|mittelwert|overall|all)\W*", re.IGNORECASE
).fullmatch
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


def _filled(grid: Grid) -> Floats:
    return sum((cells.filled() for cells in grid.columns), np.zeros(len(grid.rows)))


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
    labelled, found = np.zeros((2, len(grid.rows)), bool)
    values = [numbers for cells in grid.columns if (numbers := _rough_numbers(cells)) is not None]
    for cells in grid.columns:
        labelled |= cells.by_word([bool(_is_summary(word)) for word in cells.words], False)
    start, body = 0, ~labelled
    for row in np.flatnonzero(labelled).tolist():
        found[row] = row - start > 1 and _agrees([(v[row], np.nansum(v[start:row])) for v in values], 1)
        start = row + 1
    for row in _labelled_ends(labelled):
        found[row] |= _says_total(grid, row) or _is_statistic(values, row, body)
    if not found.any():
        found[-1] = _is_bare_total(values)
    return found


def _is_bare_total(values: list[Floats]) -> bool:
    """Whether the last row holds sums. One sum, or the sum of a few numbers, may be chance."""
    summed = [v for v in values if np.count_nonzero(v[:-1]) >= 4]
    return _agrees([(v[-1], np.nansum(v[:-1])) for v in summed], 2)


def _labelled_ends(labelled: Bools) -> Iterator[int]:
    if labelled[0]:
        yield 0
    for row in range(len(labelled) - 1, max(len(labelled) - _EDGE, 0), -1):
        if not labelled[row]:
            return
        yield row


def _says_total(grid: Grid, row: int) -> bool:
    """Whether the row has a label that no ordinary row could have."""
    for cells in grid.columns:
        if _is_summary(word := cells.word(row)) and cells.codes is not None:
            alone = np.count_nonzero(cells.codes == cells.codes[row]) == 1
            if alone and (_is_total(word) or (row > 0 and _has_number(cells, 0))):
                return True
    return False


def _is_statistic(values: list[Floats], row: int, body: Bools) -> bool:
    known = [(v[row], rest) for v in values if len(rest := v[body & ~np.isnan(v)]) > 2]
    statistics = (np.sum, np.mean, np.median, np.min, np.max, len, np.std, lambda rest: np.std(rest, ddof=1))
    return any(_agrees([(value, of(rest)) for value, rest in known], 1) for of in statistics)


def _agrees(pairs: list[tuple[float, float]], least: int) -> bool:
    """Whether most of a row's numbers, and `least` at least, are what was worked out, as displayed."""
    shown = [(value, result) for value, result in pairs if not np.isnan(value) and (value or result)]
    agreeing = sum(abs(value - result) <= 2e-3 * abs(result) for value, result in shown)
    return agreeing >= least and 2 * agreeing > len(shown)


def _rough_numbers(cells: Cells) -> Floats | None:
    """The numbers in a column, by its likeliest decimal mark."""
    if not cells.words:
        return cells.numbers
    written = [read_number(word) for word in cells.words]
    if not any(written) and np.isnan(cells.numbers).all():
        return None
    mark = "," if decimal_marks(cells) == {","} else "."
    return cells.by_word([w.values.get(mark, np.nan) if w else np.nan for w in written], cells.numbers)
