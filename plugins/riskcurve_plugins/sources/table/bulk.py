"""The fast way through a large text file: pandas parses it in pieces, as its first rows suggest."""

import collections
import io
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from riskcurve_plugins.sources.table.cells import Cells, CellsBuilder, Grid, check_size
from riskcurve_plugins.sources.table.header import Row, add_rows, holds_rows
from riskcurve_plugins.sources.table.numbers import decimal_marks
from riskcurve_plugins.sources.table.words import MISSING

PIECE_BYTES = 1 << 22
_THREADS = min(os.cpu_count() or 1, 4)


class BulkReader:
    def __init__(self, start: Grid, encoding: str, decimal: str | None) -> None:
        self._start, self._encoding = start, encoding
        marks = set(decimal or "").union(*map(decimal_marks, start.columns))
        self._mark = marks.pop() if len(marks) == 1 else ""
        self._is_numeric = [_is_numeric(cells, self._mark) for cells in start.columns]

    def read(self, file: BinaryIO, rows: int, split: Callable[[str], Iterable[Row]]) -> Grid | None:
        """The grid of about `rows` rows that follow, or None where the file cannot be cut into pieces."""
        start, count, first = self._start, 0, int(self._start.rows[0])
        builders = [CellsBuilder(self._mark * numeric, rows) for numeric in self._is_numeric]
        try:
            for piece, frame in self._parsed(file):
                if frame is None:
                    below = split(piece.decode(self._encoding))
                    count += add_rows(builders, below, start.label, first + count, start.separator)
                else:
                    count += self._add(builders, frame)
                check_size(start.label, count, len(builders))
        except (pd.errors.ParserError, UnicodeError):
            return None
        return replace(start, columns=[b.build() for b in builders], rows=np.arange(first, first + count))

    def _parsed(self, file: BinaryIO) -> Iterator[tuple[bytes, Any]]:
        # Left to itself, pandas holds the whole file and two copies of its numbers at once.
        waiting: collections.deque[tuple[bytes, Future[Any]]] = collections.deque()
        pieces = _pieces(file, max(PIECE_BYTES, 4096 * len(self._is_numeric)))
        with ThreadPoolExecutor(_THREADS) as pool:
            while (piece := next(pieces, None)) or waiting:
                if piece:
                    waiting.append((piece, pool.submit(self._parse, piece)))
                if not piece or len(waiting) > _THREADS:
                    oldest, frame = waiting.popleft()
                    yield oldest, frame.result()

    def _parse(self, piece: bytes) -> Any:
        """A DataFrame, or None for a piece that needs the careful reader."""
        separator, width = self._start.separator, len(self._is_numeric)
        # An empty first row fixes the width, so that a longer row is an error.
        blank = (separator * (width - 1) + "\n").encode()
        try:
            frame = pd.read_csv(
                io.BytesIO(blank + piece),
                sep=separator,
                header=None,
                encoding="utf-8" if self._encoding == "utf_8" else self._encoding,
                decimal=self._mark or "\x01",  # with no mark known, only whole numbers pass
                dtype={
                    j: np.float64 if numeric else "category" for j, numeric in enumerate(self._is_numeric)
                },
                na_values={j: MISSING for j, numeric in enumerate(self._is_numeric) if numeric},
                keep_default_na=False,
                skipinitialspace=b" " in piece,  # it slows the parser by a third
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError:
            raise
        except ValueError:
            return None
        texts = (frame[j].cat.categories for j, numeric in enumerate(self._is_numeric) if not numeric)
        runs_on = b'"' in piece and any(
            holds_rows(word, separator, width) for words in texts for word in words
        )
        return None if runs_on else frame

    def _add(self, builders: list[CellsBuilder], frame: Any) -> int:
        for builder, numeric, (_, column) in zip(builders, self._is_numeric, frame.items(), strict=True):
            if numeric:
                builder.add_numbers(column.to_numpy()[1:])
            else:
                builder.add([*column.cat.categories, ""], column.cat.codes.to_numpy()[1:])
        return len(frame) - 1


def _is_numeric(cells: Cells, mark: str) -> bool:
    digits = (word.lstrip("-").replace(mark, "", 1) for word in cells.words if word not in MISSING)
    has_number = not np.isnan(cells.numbers).all() or not MISSING.issuperset(cells.words)
    return has_number and cells.decimal in ("", mark) and all(map(str.isdecimal, digits))


def _pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Runs of whole rows: a line break between quotes ends none."""
    while piece := file.read(size) + file.readline():
        lines, quotes = [piece], piece.count(b'"') if b'"' in piece else 0
        while quotes % 2 and (line := file.readline()):
            lines.append(line)
            quotes += line.count(b'"')
        yield b"".join(lines)
