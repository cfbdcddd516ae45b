"""The fast way through a large text file: pandas parses it as its first rows suggest."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from riskcurve_plugins.sources.table.cells import Cells, CellsBuilder, Grid, check_size
from riskcurve_plugins.sources.table.header import Row, add_rows, holds_rows
from riskcurve_plugins.sources.table.numbers import decimal_marks
from riskcurve_plugins.sources.table.words import MISSING

PIECE_BYTES = 1 << 22


class BulkReader:
    """Its methods give None where pandas cannot split the file as it split the start."""

    def __init__(self, start: Grid, encoding: str, decimal: str | None) -> None:
        self._start, self._encoding = start, encoding
        self._first = int(start.rows[0])
        marks = set(decimal or "").union(*map(decimal_marks, start.columns))
        self._mark = marks.pop() if len(marks) == 1 else ""
        self._is_numeric = [_is_numeric(cells, self._mark) for cells in start.columns]

    def read_whole(self, path: Path) -> Grid | None:
        """A regular file, on every core."""
        try:
            frame = self._parse(path, self._first - 1)
        except ValueError:
            return None
        check_size(self._start.label, *frame.shape)
        columns = []
        for numeric, (_, column) in zip(self._is_numeric, frame.items(), strict=True):
            if numeric:
                columns.append(Cells(column.to_numpy(), decimal=self._mark))
            else:
                columns.append(_add_text(CellsBuilder(), column).build())
        return self._grid(columns)

    def read_pieces(self, file: BinaryIO, split: Callable[[str], Iterable[Row]]) -> Grid | None:
        """The rest of a file with a few odd rows, such as a total. `split` takes their pieces."""
        start, count = self._start, 0
        builders = [CellsBuilder(self._mark * numeric) for numeric in self._is_numeric]
        # An empty first row fixes the width, so that a longer row is an error.
        blank = (start.separator * (len(builders) - 1) + "\n").encode()
        for piece in _pieces(file, max(PIECE_BYTES, 4096 * len(builders))):
            try:
                count += self._add(builders, self._parse(io.BytesIO(blank + piece), 0)[1:])
            except (pd.errors.ParserError, UnicodeError):
                return None
            except ValueError:
                rows = split(piece.decode(self._encoding))
                count += add_rows(builders, rows, start.label, self._first + count, start.separator)
            check_size(start.label, count, len(builders))
        return self._grid([builder.build() for builder in builders])

    def _parse(self, source: Path | BinaryIO, skipped: int) -> Any:
        """A DataFrame. Raises ValueError for rows that need the careful reader."""
        separator, numeric = self._start.separator, self._is_numeric
        frame = pd.read_csv(
            source,
            sep=separator,
            header=None,
            skiprows=skipped,
            encoding="utf-8" if self._encoding == "utf_8" else self._encoding,
            compression=None,
            decimal=self._mark or "\x01",  # with no mark known, only whole numbers pass
            dtype={j: np.float64 if numeric[j] else "category" for j in range(len(numeric))},
            na_values={j: MISSING for j in range(len(numeric)) if numeric[j]},
            keep_default_na=False,
            skipinitialspace=not all(numeric),  # it matters before quotes only, and is slow
            skip_blank_lines=False,
        )
        if frame.shape[1] != len(numeric):
            raise ValueError("the first row is not as wide as the header")
        words = (word for j in frame if not numeric[j] for word in frame[j].cat.categories)
        if any(holds_rows(word, separator, len(numeric)) for word in words):
            raise ValueError("a quote is left open")
        return frame

    def _add(self, builders: list[CellsBuilder], frame: Any) -> int:
        for builder, numeric, (_, column) in zip(builders, self._is_numeric, frame.items(), strict=True):
            if numeric:
                builder.add_numbers(column.to_numpy())
            else:
                _add_text(builder, column)
        return len(frame)

    def _grid(self, columns: list[Cells]) -> Grid:
        return replace(self._start, columns=columns, rows=np.arange(len(columns[0].numbers)) + self._first)


def _add_text(builder: CellsBuilder, column: Any) -> CellsBuilder:
    # A short row gives the code -1, which picks the last.
    builder.add([*column.cat.categories, ""], column.cat.codes.to_numpy())
    return builder


def _is_numeric(cells: Cells, mark: str) -> bool:
    digits = (word.lstrip("-").replace(mark, "", 1) for word in cells.words if word not in MISSING)
    has_number = not np.isnan(cells.numbers).all() or not MISSING.issuperset(cells.words)
    return has_number and cells.decimal in ("", mark) and all(map(str.isdecimal, digits))


def _pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Runs of whole rows: a line break between quotes ends none."""
    while piece := file.read(size) + file.readline():
        lines, quotes = [piece], piece.count(b'"')
        while quotes % 2 and (line := file.readline()):
            lines.append(line)
            quotes += line.count(b'"')
        yield b"".join(lines)
