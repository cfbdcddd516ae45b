"""Spreadsheets: xlsx, xls, xlsb and ods."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from riskcurve.plugin import InputError, SettingError, suggest
from riskcurve_plugins.sources.table.cells import Cell, Grid, check_size
from riskcurve_plugins.sources.table.header import HEAD_ROWS, best_header, gather, headers_in, missing_target
from riskcurve_plugins.sources.table.words import fold, listed, quote


def read_workbook(path: Path, label: str, target: str, sheet: str | int | None) -> Grid:
    import python_calamine

    try:
        with path.open("rb") as file, python_calamine.CalamineWorkbook.from_filelike(file) as book:
            return _read(book, label, target, sheet)
    except python_calamine.CalamineError as error:
        problem = f"{label} cannot be read as a workbook: {error}. Save it again as .xlsx or CSV."
        raise InputError(problem) from None


def _read(book: Any, label: str, target: str, wanted: str | int | None) -> Grid:
    names = book.sheet_names if wanted is None else [_sheet_name(book.sheet_names, wanted, label)]
    sheets = {name: book.get_sheet_by_name(name) for name in names}
    heads = {name: list(_rows(sheet, label, HEAD_ROWS)) for name, sheet in sheets.items()}
    likely = {name: best_header(headers_in(head, None)) for name, head in heads.items()}
    found = {name: header for name in names if (header := best_header(headers_in(heads[name], target)))}
    if not found:
        raise missing_target(label, target, best_header(filter(None, likely.values())))
    # A sheet that describes the columns names the target too, but not in its own first row.
    name = max(found, key=lambda name: (found[name].fits, found[name] == likely[name]))
    header, sheet = found[name], sheets[name]
    if len(book.sheet_names) > 1:
        label = f"{label}, sheet {quote(name)}"
    rows = list(_rows(sheet, label))[header.row + 1 :]
    grid = gather(label, header.names, rows, sheet.start[0] + header.row + 2)
    if others := [quote(other) for other in found if other != name and found[other].fits]:
        grid.notes.append(f"Other sheets name the target too: {listed(others)}. Set `sheet` to read one.")
    return grid


def _sheet_name(names: list[str], wanted: str | int, label: str) -> str:
    for name in names:
        if fold(name) == fold(str(wanted)):
            return name
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    raise SettingError("sheet", f"{label} has no sheet {wanted!r}. {suggest(str(wanted), names)}")


def _rows(sheet: Any, label: str, count: int | None = None) -> Iterator[list[Cell]]:
    check_size(label, sheet.height, sheet.width)
    return ([_cell_of(value) for value in row] for row in sheet.to_python(nrows=count))


def _cell_of(value: Any) -> Cell:
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    return float(value) if type(value) in (int, float) else str(value)
