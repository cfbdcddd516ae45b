"""What each column holds: numbers, dates or labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskcurve.plugin import Bools, Floats, Ints
from riskcurve_plugins.sources.table.cells import Cells, Grid
from riskcurve_plugins.sources.table.dates import is_date, read_dates
from riskcurve_plugins.sources.table.numbers import Written, decimal_marks, is_currency, read_number
from riskcurve_plugins.sources.table.words import DASHES, MISSING, is_no_number, listed, quote, spell

_FEW_LEVELS = 10


@dataclass(frozen=True)
class Column:
    name: str
    cells: Cells
    values: Floats  # numbers, or places in `levels`; NaN where missing
    levels: Sequence[str] | None = None  # in order; None for numbers
    note: str = ""  # what to tell the user, if the column is used
    problem: str = ""  # why it cannot be an input; it is then read as labels
    date_order: str = ""


class _Unreadable(Exception):
    """The first of the marked cells cannot be read."""

    def __init__(self, cells: Bools, why: str) -> None:
        self.row, self.why = int(np.argmax(cells)), why


class ColumnReader:
    """Reads the columns of one grid, each with what the others show about the decimal mark."""

    def __init__(self, grid: Grid, decimal: str | None) -> None:
        self._grid = grid
        self._given = decimal
        marks = set().union(*map(decimal_marks, grid.columns))
        # A point is a decimal point unless something speaks against it, as semicolons do.
        self._points_are_decimal = marks == {"."} or (not marks and grid.separator != ";")
        self._usual = "".join(marks) if len(marks) == 1 else ""

    def read(self, name: str, cells: Cells, like: Column | None = None) -> Column:
        """With `like`, the column must be of the same kind as that one."""
        if like and like.levels is not None:
            return as_labels(name, cells)
        try:
            column = self._as_numbers(name, cells, like)
            if column and (infinite := np.isinf(column.values)).any():
                raise _Unreadable(infinite, "is not finite. Correct it, or leave the cell empty")
        except _Unreadable as error:
            place = f"{self._grid.label}, row {self._grid.rows[error.row]}, column {quote(name)}"
            return replace(
                as_labels(name, cells), problem=f"{place}: {quote(cells.text(error.row))} {error.why}."
            )
        return column or as_labels(name, cells)

    def _as_numbers(self, name: str, cells: Cells, like: Column | None) -> Column | None:
        if not cells.words:
            return Column(name, cells, cells.numbers)
        present = np.array([not is_no_number(word) for word in cells.words])
        written = [read_number(word) for word in cells.words]
        dated = np.array([is_date(word) for word in cells.words])
        if dated.any() and _is_most(cells, dated, present, with_plain=False):
            return _as_dates(name, cells, present, like)
        unit = _usual_unit(cells, written)
        fitting = np.array([_fits(number, unit) for number in written])
        if not like and not _is_most(cells, fitting, present, with_plain=True):
            _check_units(cells, written)
            return None
        stray = cells.by_word(present & ~fitting, _needs_unit(unit) & (np.abs(cells.numbers) > 0))
        if stray.any():
            kind = f"a number in {unit}" if unit else "a number"
            fix = "Correct it, leave the cell empty, or `drop` the column"
            raise _Unreadable(stray, f"is not {kind}, unlike the rest of the column. {fix}")
        note = f"Read {quote(name)} as numbers in {unit}{', so that 100 % is 1' * (unit == '%')}."
        return Column(name, cells, self._values(cells, written), note=note if unit else "")

    def _values(self, cells: Cells, written: list[Written | None]) -> Floats:
        own = decimal_marks(cells)
        mark = self._given or cells.decimal or (min(own) if own else self._usual)
        if not mark:
            unsure = [
                number is not None and number.is_ambiguous and ("," in word or not self._points_are_decimal)
                for word, number in zip(cells.words, written, strict=True)
            ]
            if any(unsure):
                why = 'may have a decimal mark or a thousands mark. Set decimal = "." or decimal = ","'
                raise _Unreadable(cells.by_word(unsure, False), why)
        mark = mark or "."
        if any(clash := [number is not None and mark not in number.values for number in written]):
            why = f"does not have the column's decimal mark, {mark!r}. Use one mark throughout"
            raise _Unreadable(cells.by_word(clash, False), why)
        return cells.by_word([number.values[mark] if number else np.nan for number in written], cells.numbers)


def as_labels(name: str, cells: Cells) -> Column:
    """Any column as labels. Spellings that differ in letter case alone are one label."""
    numeric = ~np.isnan(cells.numbers)
    numbers, places = np.unique(cells.numbers[numeric], return_inverse=True)
    missing = MISSING.difference(DASHES) if "+" in cells.words else MISSING
    spellings = {spell(number): spell(number) for number in numbers}
    merged = []
    for word in sorted(set(cells.words) - missing):
        if (first := spellings.setdefault(word.casefold(), word)) != word:
            merged.append(f"{quote(word)} as {quote(first)}")
    keys = sorted(spellings)
    place = {key: i for i, key in enumerate(keys)}
    values = np.array(
        cells.by_word([np.nan if w in missing else place[w.casefold()] for w in cells.words], np.nan)
    )
    values[numeric] = np.array([place[spell(number)] for number in numbers])[places]
    note = f"In {quote(name)}, read {listed(merged)}." if merged else ""
    return Column(name, cells, values, [spellings[key] for key in keys], note)


def levels_in(column: Column, rows: Ints | slice) -> tuple[list[str], Ints]:
    """The distinct values in these rows, in order and as labels, and each row's place among them."""
    used, codes = np.unique(column.values[rows], return_inverse=True)
    return [spell(v) if column.levels is None else column.levels[int(v)] for v in used.tolist()], codes


def _is_most(cells: Cells, marked: Bools, present: Bools, *, with_plain: bool) -> bool:
    """Whether the marked words, with or without the plain numbers, are most of the cells or of the values."""
    plain = ~np.isnan(cells.numbers)
    count = np.count_nonzero(cells.by_word(marked, plain & with_plain))
    if count and 2 * count >= np.count_nonzero(cells.by_word(present, plain)):
        return True
    distinct = len(np.unique(cells.numbers[plain]))
    kinds = int(marked.sum()) + distinct * with_plain
    return kinds > 2 and 2 * kinds > int(present.sum()) + distinct


def _usual_unit(cells: Cells, written: list[Written | None]) -> str:
    units = Counter(number.unit for number in written if number and number.unit)
    if not units:
        return ""
    unit = units.most_common(1)[0][0]
    if is_currency(unit):
        return unit
    # 3G, 4G and 5G are labels.
    if len(unit) == 1 and unit.isupper() and units[unit] < _FEW_LEVELS:
        return ""
    count = np.count_nonzero(
        cells.by_word([bool(number and number.unit == unit) for number in written], False)
    )
    return unit if units[unit] > 1 and 2 * count > np.count_nonzero(cells.filled()) else ""


def _needs_unit(unit: str) -> bool:
    """Sheets often show a currency in some rows only, but 7 among percentages could be either."""
    return bool(unit) and not is_currency(unit)


def _fits(number: Written | None, unit: str) -> bool:
    return number is not None and (number.unit == unit or not (number.unit or _needs_unit(unit)))


def _check_units(cells: Cells, written: list[Written | None]) -> None:
    """Refuses measurements in a few different units, which would pass for labels."""
    units = Counter(number.unit for number in written if number)
    are_codes = all(unit.isupper() for unit in units) and 2 * len(written) < len(cells.numbers)  # 1A to 3D
    if len(units) <= 4 and not are_codes and units.total() >= max(_FEW_LEVELS, 0.9 * len(written)):
        usual = units.most_common(1)[0][0]
        odd = cells.by_word([bool(number and number.unit != usual) for number in written], False)
        raise _Unreadable(odd, f"is in another unit than {quote(usual)}. Use one unit, or `drop` the column")


def _as_dates(name: str, cells: Cells, present: Bools, like: Column | None) -> Column:
    readings = {order: np.array(days, np.float64) for order, days in read_dates(cells.words).items()}
    fewest = min(np.isnan(days).sum() for days in readings.values())
    orders = [order for order, days in readings.items() if np.isnan(days).sum() == fewest]
    if like and like.date_order in orders:
        orders = [like.date_order]
    days = readings[orders[0]]
    if (stray := cells.by_word(present & np.isnan(days), ~np.isnan(cells.numbers))).any():
        raise _Unreadable(
            stray, "is not a date like the rest of the column. Correct it, or `drop` the column"
        )
    if (unsure := present & (days != readings[orders[-1]])).any():
        why = "may have the day or the month first. Write the dates as 2024-01-31, or `drop` the column"
        raise _Unreadable(cells.by_word(unsure, False), why)
    note = f"Read {quote(name)} as dates or times, counted in days."
    return Column(
        name, cells, cells.by_word(days, np.nan), note=note, date_order=orders[0] * (len(orders) == 1)
    )
