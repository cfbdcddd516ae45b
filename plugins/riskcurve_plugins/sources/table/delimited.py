"""Text files: cells between commas, semicolons, tabs, bars or spaces."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from riskcurve.plugin import InputError
from riskcurve_plugins.sources.table.cells import Grid
from riskcurve_plugins.sources.table.header import (
    HEAD_ROWS,
    Header,
    best_header,
    gather,
    headers_in,
    missing_target,
)

BULK_BYTES = 1 << 20  # below this, importing Arrow takes longer than it saves
_SEPARATORS = (",", ";", "\t", "|", " ")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: Header


def read_delimited(path: Path, label: str, target: str) -> Grid:
    if path.stat().st_size > BULK_BYTES and (grid := _read_regular(path, label, target)):
        return _with_closed_quotes(grid)
    data = path.read_bytes()
    return _with_closed_quotes(_split(data, _encoding(data, label), label, target))


def _read_regular(path: Path, label: str, target: str) -> Grid | None:
    """A large file whose start shows how to read the rest, or None for any other."""
    from riskcurve_plugins.sources.table.bulk import read_like

    with path.open("rb") as file:
        data = file.read(BULK_BYTES // 4)
    data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]
    try:
        encoding = _encoding(data, label)
        start = _split(data, encoding, label, target)
    except InputError:
        return None  # the cut may be to blame, and the whole file will tell
    # Arrow knows neither runs of spaces nor quotes that follow a space.
    if start.separator == " " or f'{start.separator} "' in data.decode(encoding):
        return None
    return read_like(start, path, encoding)


def _encoding(data: bytes, label: str) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError(f"{label} is not text. Save it as CSV in UTF-8, as .xlsx or as .parquet.")
    return match.encoding


def _split(data: bytes, encoding: str, label: str, target: str) -> Grid:
    def lines() -> Iterator[str]:
        file = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
        return itertools.chain([file.readline().removeprefix("\ufeff")], file)

    head = list(itertools.islice(lines(), HEAD_ROWS))
    layout = _find_layout(head, target)
    if layout is None:
        likely = _find_layout(head, None)
        raise missing_target(label, target, likely.header if likely else None)
    below = layout.header.row + 1
    names = layout.header.names
    if _has_row_names(head, layout):
        names = ["", *names]
    try:
        rows = itertools.islice(_rows(lines(), layout.separator), below, None)
        return gather(label, names, rows, below + 1, layout.separator)
    except csv.Error as error:
        raise InputError(f"{label} cannot be split into cells: {error}. Is a quote left open?") from None


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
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


def _with_closed_quotes(grid: Grid) -> Grid:
    """Refuses a cell that holds whole rows, which is what a quote that is never closed makes."""
    if grid.separator not in (",", ";", "|"):
        return grid
    number = re.compile(rf"[{grid.separator}] ?-?\d")
    for cells in grid.columns:
        for code, word in enumerate(cells.words):
            if word.count(grid.separator) >= 2 * len(grid.names) and len(number.findall(word)) > 1:
                row = grid.rows[cells.codes == code][0]
                raise InputError(f"{grid.label}, row {row}: a quote is left open. Close it, or remove it.")
    return grid
