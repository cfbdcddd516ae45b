"""Finding the header among titles and notes, and gathering the rows below it."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskcurve.plugin import InputError, SettingError
from riskcurve_plugins.sources.table.cells import Cell, CellsBuilder, Grid, check_size, no_such_column
from riskcurve_plugins.sources.table.words import fold, quote, spell, tidy

HEAD_ROWS = 500  # the header is looked for this far down
_ROWS_COMPARED = 9
_CELLS_AT_ONCE = 200_000
_is_numeral = re.compile(r"[-+.,\d]+([eE][-+]?\d+)?").fullmatch

Row = Sequence[Cell]


@dataclass(frozen=True)
class Header:
    """A row that could be the header."""

    row: int  # from 0
    names: list[str]
    fits: bool  # it names the columns that the rows below it fill, and no more than they have

    @property
    def named(self) -> int:
        return sum(map(bool, self.names))


def headers_in(head: Sequence[Row], target: str | None) -> Iterator[Header]:
    """The rows that hold the target's name, up to the first that fits. With no target, any row will do."""
    wanted = None if target is None else fold(target)
    for number, row in enumerate(head):
        names = [tidy(cell) if isinstance(cell, str) else spell(cell) for cell in row]
        if any(names) and (wanted is None or wanted in map(str.casefold, names)):
            header = Header(number, names, _fits(names, head[number + 1 :], wanted))
            yield header
            if header.fits:
                return


def best_header(headers: Iterable[Header]) -> Header | None:
    return max(headers, key=lambda header: (header.fits, header.named), default=None)


def missing_target(label: str, target: str, likely: Header | None) -> InputError:
    if likely is None:
        return InputError(f"{label} is empty.")
    if all(_is_numeral(name) for name in likely.names if name):
        problem = f"{label} has no header. Add a first row that names the columns, {quote(target)} too."
        return SettingError("target", problem)
    hint = "" if target.isascii() else " If these names look garbled, set `encoding`."
    return SettingError("target", no_such_column(label, target, likely.names) + hint)


def gather(label: str, names: Sequence[str], rows: Iterable[Row], first: int, separator: str = "") -> Grid:
    """The grid of `rows`, whose first has the number `first`."""
    check_size(label, 0, len(names))
    builders = [CellsBuilder() for _ in names]
    count = add_rows(builders, rows, label, first, separator)
    return Grid(label, names, [b.build() for b in builders], np.arange(first, first + count), separator)


def add_rows(
    builders: list[CellsBuilder], rows: Iterable[Row], label: str, first: int, separator: str
) -> int:
    """Deals the rows out to their columns, and counts them."""
    width, count, rows = len(builders), 0, iter(rows)
    while piece := list(itertools.islice(rows, max(_CELLS_AT_ONCE // width, 32))):
        for i, row in enumerate(piece):
            if len(row) != width:
                piece[i] = _to_width(row, width, f"{label}, row {first + count + i}", separator)
        for builder, cells in zip(builders, zip(*piece, strict=True), strict=True):
            builder.add(cells)
        count += len(piece)
        check_size(label, count, width)
    return count


def holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell has run on through later rows, as it does after a quote that is never closed."""
    rows = (line.split(None if separator == " " else separator) for line in cell.splitlines()[1:])
    return any(len(row) == width and _has_numeral(row) for row in rows)


def _has_numeral(row: Row) -> bool:
    return any(_is_numeral(str(cell).strip()) for cell in row)


def _is_filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _fits(names: list[str], below: Sequence[Row], target: str | None) -> bool:
    rows = list(itertools.islice((row for row in below if any(map(_is_filled, row))), _ROWS_COMPARED))
    if not rows or sum(map(bool, names)) < 2:
        return False
    # A title may have as many words as the table has columns, but the header follows it.
    if (
        any(fold(str(cell)) == target for cell in rows[0])
        and not _has_numeral(rows[0])
        and _has_numeral(rows[-1])
    ):
        return False
    width = statistics.median_high(map(len, rows))
    columns = itertools.zip_longest(*rows, fillvalue="")
    filled = [j for j, cells in enumerate(columns) if 2 * sum(map(_is_filled, cells)) > len(rows)]
    # The first column may hold row names, for which R leaves no room in the header.
    shifted = ["", *names] if filled and filled[-1] == len(names) else names
    return not any(shifted[width:]) and all(j < len(shifted) and shifted[j] for j in filled[1:])


def _to_width(row: Row, width: int, place: str, separator: str) -> Row:
    # A note has no numbers, and is told from data later, once it is one cell.
    is_note = str(row[0] if row else "").startswith("#") or not _has_numeral(row)
    too_long = any(map(_is_filled, row[width:]))
    # Between spaces an empty cell leaves no trace, so that the cells after it would shift.
    if too_long or (separator == " " and row):
        if is_note and (separator == " " or str(row[0]).startswith("#")):
            return [separator.join(map(str, row)), *[""] * (width - 1)]
        fix = f"Put quotes around a value that holds {separator!r}" if too_long else "Write NA in empty cells"
        raise InputError(f"{place} has {len(row)} cells, but the header has {width}. {fix}.")
    return [*row[:width], *[""] * (width - len(row))]
