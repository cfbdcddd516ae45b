"""A table's cells, before anything is decided about them."""

import io
import math
import mmap
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from riskcurve.plugin import Array, Bools, Floats, InputError, Ints, suggest
from riskcurve_plugins.sources.table.words import fold, quote, spell, tidy

MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 1_000_000_000
MAX_BYTES = 20_000_000_000

Cell = str | float

# A number that reads one way only, which 1.234 does not: its point may separate thousands.
_is_plain = re.compile(
    r" *[+-]?(?![1-9]\d{0,2}\.\d{3} *\Z)(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)? *", re.ASCII
).fullmatch


@dataclass(frozen=True)
class Cells:
    """One column. Each cell is a plain number, a word, or empty."""

    numbers: Floats  # NaN for a word or an empty cell
    codes: Array | None = None  # each cell's place in `words`, or -1; None where there are no words
    words: Sequence[str] = ()  # tidy, distinct, not empty, and each in some cell
    decimal: str = ""  # the decimal mark that the plain numbers were written with, if any

    def take(self, rows: Bools | Ints) -> "Cells":
        if self.codes is None:
            return replace(self, numbers=self.numbers[rows])
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        places = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        return Cells(self.numbers[rows], places, [self.words[code] for code in used], self.decimal)

    def by_word(self, values: Sequence[float] | Array, otherwise: float | Array) -> Array:
        """For each cell, the value that belongs to its word, or `otherwise` where it has none."""
        if self.codes is None or not self.words:
            return np.broadcast_to(otherwise, self.numbers.shape)
        return np.where(self.codes >= 0, np.asarray(values)[self.codes], otherwise)

    def word(self, row: int) -> str:
        return "" if self.codes is None or self.codes[row] < 0 else self.words[self.codes[row]]

    def text(self, row: int) -> str:
        return self.word(row) if np.isnan(self.numbers[row]) else spell(self.numbers[row])

    def filled(self) -> Bools:
        numeric: Bools = ~np.isnan(self.numbers)
        return numeric if self.codes is None else numeric | (self.codes >= 0)


class CellsBuilder:
    """Gathers a column piece by piece, and keeps no text for its plain numbers."""

    def __init__(self, decimal: str = "", room: int = 0) -> None:
        """Up to `room` numbers get pages of their own, which the system has back once they are freed."""
        self._numbers = mmap.mmap(-1, 8 * room, mmap.MAP_PRIVATE) if room else io.BytesIO()
        self._codes = array("i")
        self._words: dict[str, int] = {}
        self._decimal = decimal

    def add_numbers(self, numbers: Floats) -> None:
        held = self._numbers
        if isinstance(held, mmap.mmap) and held.tell() + numbers.nbytes > len(held):
            self._numbers = io.BytesIO()
            self._numbers.write(held[: held.tell()])
        self._numbers.write(np.ascontiguousarray(numbers).data)

    def add(self, cells: Sequence[Cell], order: Array | None = None) -> None:
        """Adds `cells`, or else `cells[i]` for each i in `order`."""
        numbers = np.array([float(c) if not isinstance(c, str) or _is_plain(c) else math.nan for c in cells])
        others = np.isnan(numbers)
        if not self._decimal and any("." in c for c in cells if isinstance(c, str) and _is_plain(c)):
            self._decimal = "."
        picked = slice(None) if order is None else order
        if others.any():
            codes = np.full(len(cells), -1, np.intc)
            codes[others] = [self._code(cells[i]) for i in np.flatnonzero(others).tolist()]
            self._pad_codes()
            self._codes.frombytes(codes[picked].tobytes())
        self.add_numbers(numbers[picked])

    def build(self) -> Cells:
        held = self._numbers.getbuffer() if isinstance(self._numbers, io.BytesIO) else self._numbers
        numbers = np.frombuffer(held, count=self._numbers.tell() // 8)
        if not self._words:
            return Cells(numbers, decimal=self._decimal)
        self._pad_codes()
        return Cells(numbers, np.frombuffer(self._codes, np.intc), list(self._words), self._decimal)

    def _code(self, cell: Cell) -> int:
        word = tidy(cell) if isinstance(cell, str) else ""
        return self._words.setdefault(word, len(self._words)) if word else -1

    def _pad_codes(self) -> None:
        self._codes.extend(array("i", [-1]) * (self._numbers.tell() // 8 - len(self._codes)))


@dataclass(frozen=True)
class Grid:
    """The cells below a table's header."""

    label: str  # how messages name the table
    names: Sequence[str]  # tidy; empty where a column has none
    columns: Sequence[Cells]
    rows: Ints  # each row's number, as a spreadsheet would show it
    separator: str = ""
    notes: list[str] = field(default_factory=list)

    def take(self, rows: Bools | Ints) -> "Grid":
        return replace(self, columns=[cells.take(rows) for cells in self.columns], rows=self.rows[rows])


def check_size(label: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{label} has more than {limit:,} {what}, which is the limit. Use a part of it.")


def no_such_column(label: str, name: str, names: Iterable[str]) -> str:
    return f"{label} has no column {quote(name)}. {suggest(fold(name), filter(None, names))}"
