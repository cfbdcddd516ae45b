"""The fast way through a large text file: pandas parses it as its first rows suggest."""

import io
import os
from collections import deque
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
_MOST_THREADS = 4


class BulkReader:
    """It gives None where pandas cannot split the file as it split the start."""

    def __init__(self, start: Grid, encoding: str, decimal: str | None) -> None:
        self._start, self._encoding = start, encoding
        self._first = int(start.rows[0])
        marks = set(decimal or "").union(*map(decimal_marks, start.columns))
        self._mark = marks.pop() if len(marks) == 1 else ""
        self._is_numeric = [_is_numeric(cells, self._mark) for cells in start.columns]

    def read(self, file: BinaryIO, split: Callable[[str], Iterable[Row]]) -> Grid | None:
        """The rest of the file. `split` takes the pieces that hold an odd row, such as a total."""
        start, count = self._start, 0
        # Only the pages that are written take memory. A cell has a byte or more, unless its row is short.
        room = os.fstat(file.fileno()).st_size // len(start.names) + 1
        builders = [CellsBuilder(self._mark * numeric, room) for numeric in self._is_numeric]
        for piece, parsed in _ahead(self._parse, _pieces(file, max(PIECE_BYTES, 4096 * len(builders)))):
            try:
                count += self._add(builders, parsed.result())
            except (pd.errors.ParserError, UnicodeError):
                return None
            except ValueError:
                rows = split(piece.decode(self._encoding))
                count += add_rows(builders, rows, start.label, self._first + count, start.separator)
            check_size(start.label, count, len(builders))
        columns = [builder.build() for builder in builders]
        return replace(start, columns=columns, rows=np.arange(count) + self._first)

    def _parse(self, piece: bytes) -> Any:
        """A DataFrame. Raises ValueError for rows that need the careful reader."""
        separator, numeric = self._start.separator, self._is_numeric
        # An empty first row fixes the width, so that a longer row is an error.
        blank = (separator * (len(numeric) - 1) + "\n").encode()
        frame = pd.read_csv(
            io.BytesIO(blank + piece),
            sep=separator,
            header=None,
            low_memory=False,
            encoding="utf-8" if self._encoding == "utf_8" else self._encoding,
            compression=None,
            decimal=self._mark or "\x01",  # with no mark known, only whole numbers pass
            dtype={j: np.float64 if numeric[j] else "category" for j in range(len(numeric))},
            # pandas prepares each column's marks anew, unless all share them.
            na_values=MISSING if all(numeric) else {j: MISSING for j in range(len(numeric)) if numeric[j]},
            keep_default_na=False,
            skipinitialspace=not all(numeric),  # it matters before quotes only, and is slow
            skip_blank_lines=False,
        )
        words = (word for j in frame if not numeric[j] for word in frame[j].cat.categories)
        if any(holds_rows(word, separator, len(numeric)) for word in words):
            raise ValueError("a quote is left open")
        return frame[1:]

    def _add(self, builders: list[CellsBuilder], frame: Any) -> int:
        for builder, numeric, (_, column) in zip(builders, self._is_numeric, frame.items(), strict=True):
            if numeric:
                builder.add_numbers(column.to_numpy())
            else:
                # A short row gives the code -1, which picks the last.
                builder.add([*column.cat.categories, ""], column.cat.codes.to_numpy())
        return len(frame)


def _ahead(parse: Callable[[bytes], Any], pieces: Iterable[bytes]) -> Iterator[tuple[bytes, Future[Any]]]:
    """Parses a few pieces at once. The whole file in one call would take three times its memory."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    waiting: deque[tuple[bytes, Future[Any]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in pieces:
            waiting.append((piece, pool.submit(parse, piece)))
            if len(waiting) > threads:
                yield waiting.popleft()
        yield from waiting


def _is_numeric(cells: Cells, mark: str) -> bool:
    digits = (word.lstrip("-").replace(mark, "", 1) for word in cells.words if word not in MISSING)
    has_number = not np.isnan(cells.numbers).all() or not MISSING.issuperset(cells.words)
    return has_number and cells.decimal in ("", mark) and all(map(str.isdecimal, digits))


def _pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Runs of whole rows: a line break between quotes ends none."""
    while piece := file.read(size) + file.readline():
        lines, quotes = [piece], piece.count(b'"') if b'"' in piece else 0  # searching is faster
        while quotes % 2 and (line := file.readline()):
            lines.append(line)
            quotes += line.count(b'"')
        yield b"".join(lines)
