"""Text files: cells between commas, semicolons, tabs, bars or spaces."""

import contextlib
import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from riskcurve.plugin import InputError
from riskcurve_plugins.sources.table.cells import Grid
from riskcurve_plugins.sources.table.header import (
    HEAD_ROWS,
    Header,
    best_header,
    gather,
    headers_in,
    holds_rows,
    missing_target,
)
from riskcurve_plugins.sources.table.settings import Reading

BULK_BYTES = 1 << 20  # below this, importing pandas takes longer than it saves
_SEPARATORS = (",", ";", "\t", "|", " ")
# The first that fits is taken. Guessing, even among these, takes some UTF-8 for Windows text.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: Header


def read_delimited(path: Path, reading: Reading) -> Grid:
    if path.stat().st_size > BULK_BYTES and (grid := _read_large(path, reading)):
        return grid
    data = path.read_bytes()
    return _split(data, reading.encoding or _encoding(data, path.name), path.name, reading.target)[0]


def _read_large(path: Path, reading: Reading) -> Grid | None:
    """The grid, or None where only the whole file can tell how to read it, or what is wrong with it."""
    from riskcurve_plugins.sources.table.bulk import BulkReader

    with path.open("rb") as file, contextlib.suppress(InputError, UnicodeError):
        lines = [*file.readlines(BULK_BYTES // 32), *itertools.islice(file, 30)]
        data = b"".join(lines)
        # Pieces are cut at line-feed bytes, which suits neither UTF-16 nor old Mac line ends.
        if b"\0" in data or data.count(b"\r") > data.count(b"\r\n"):
            return None
        encoding = reading.encoding or _encoding(data, path.name)
        start, layout = _split(data, encoding, path.name, reading.target)
        # Between spaces, pandas would pad a short row without a word.
        if layout.separator == " " or not len(start.rows):
            return None
        above = _rows(_lines(data, encoding, path.name), layout.separator)
        next(itertools.islice(above, layout.header.row, None))
        file.seek(sum(map(len, lines[: above.line_num])))
        reader = BulkReader(start, encoding, reading.decimal)
        return reader.read(file, lambda text: _whole_rows(io.StringIO(text, None), layout, path.name))
    return None


def _encoding(data: bytes, label: str) -> str:
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not matches:
        raise InputError(f"{label} is not text in a usual encoding. Set `encoding`, or save it as UTF-8 CSV.")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _lines(data: bytes, encoding: str, label: str) -> Iterator[str]:
    file = io.TextIOWrapper(io.BytesIO(data), encoding)
    try:
        yield file.readline().removeprefix("\ufeff")
        yield from file
    except UnicodeError:
        raise InputError(f"{label} is not text in {encoding}. Set `encoding` to its own.") from None


def _split(data: bytes, encoding: str, label: str, target: str) -> tuple[Grid, _Layout]:
    head = list(itertools.islice(_lines(data, encoding, label), HEAD_ROWS))
    layout = _find_layout(head, target)
    if layout is None:
        likely = _find_layout(head, None)
        raise missing_target(label, target, likely.header if likely else None)
    below = layout.header.row + 1
    names = layout.header.names
    if _has_row_names(head, layout):
        names = ["", *names]
    rows = itertools.islice(_whole_rows(_lines(data, encoding, label), layout, label), below, None)
    return gather(label, names, rows, below + 1, layout.separator), layout


def _rows(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head_rows(head: list[str], separator: str) -> list[list[str]]:
    """The rows as far as they can be split: with the wrong separator, a line may be too long a cell."""
    rows = []
    try:
        for row in _rows(head, separator):
            rows.append(row)
    except csv.Error:
        pass
    return rows


def _find_layout(head: list[str], target: str | None) -> _Layout | None:
    layouts = []
    for separator in _SEPARATORS:
        if header := best_header(headers_in(_head_rows(head, separator), target)):
            if header.fits:
                return _Layout(separator, header)
            layouts.append(_Layout(separator, header))
    # Any title can be split at its spaces, so they come last.
    return max(
        layouts,
        key=lambda layout: (layout.separator != " " and layout.header.named > 1, layout.header.named),
        default=None,
    )


def _has_row_names(head: list[str], layout: _Layout) -> bool:
    """Whether each row starts with a name for which the header has no cell, as R writes them."""
    rows = [row for row in _head_rows(head, layout.separator)[layout.header.row + 1 :] if row]
    if not rows or any(len(row) != len(layout.header.names) + 1 for row in rows):
        return False
    # Between commas, a cell too many is more often a decimal comma.
    plausible = layout.separator != "," or head[layout.header.row].startswith('"')
    return plausible and any(row[-1].strip() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _whole_rows(lines: Iterable[str], layout: _Layout, label: str) -> Iterator[list[str]]:
    """The rows, none of which has swallowed others."""
    reader, line = _rows(lines, layout.separator), 0
    try:
        for row in reader:
            spans_lines, start, line = reader.line_num > line + 1, line + 1, reader.line_num
            if spans_lines and any(
                holds_rows(cell, layout.separator, len(layout.header.names)) for cell in row
            ):
                raise InputError(f"{label}, line {start}: a quote is left open. Close it, or remove it.")
            yield row
    except csv.Error as error:
        raise InputError(f"{label}, line {line + 1}: {error}. Is a quote left open?") from None
