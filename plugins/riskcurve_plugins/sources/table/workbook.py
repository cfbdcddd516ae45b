"""Spreadsheets: xlsx, xls, xlsb and ods."""

import datetime
from pathlib import Path
from typing import Any

import python_calamine

from riskcurve.plugin import InputError, SettingError, suggest
from riskcurve_plugins.sources.table.cells import Cell, Grid, check_size
from riskcurve_plugins.sources.table.header import HEAD_ROWS, best_header, gather, headers_in, missing_target
from riskcurve_plugins.sources.table.words import fold, listed, quote


def read_workbook(path: Path, label: str, target: str, sheet: str | int | None) -> Grid:
    try:
        with path.open("rb") as file, python_calamine.CalamineWorkbook.from_filelike(file) as book:
            return _read(book, label, target, sheet)
    except python_calamine.CalamineError as error:
        problem = f"{label} cannot be read as a workbook: {error}. Save it again as .xlsx or CSV."
        raise InputError(problem) from None


def _read(book: Any, label: str, target: str, wanted: str | int | None) -> Grid:
    names = book.sheet_names if wanted is None else [_sheet_name(book.sheet_names, wanted, label)]
    sheets = {name: _open_sheet(book, name) for name in names}
    heads = {name: _rows(*sheet, label, HEAD_ROWS) for name, sheet in sheets.items()}
    likely = {name: best_header(headers_in(head, None)) for name, head in heads.items()}
    found = {name: header for name in names if (header := best_header(headers_in(heads[name], target)))}
    if not found:
        raise missing_target(label, target, best_header(filter(None, likely.values())))
    # A sheet that describes the columns names the target too, but not in its own first row.
    name = max(found, key=lambda name: (found[name].fits, found[name] == likely[name]))
    header, (sheet, merged) = found[name], sheets[name]
    if len(book.sheet_names) > 1:
        label = f"{label}, sheet {quote(name)}"
    rows = _rows(sheet, merged, label)[header.row + 1 :]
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


def _open_sheet(book: Any, name: str) -> tuple[Any, list[Any]]:
    """The sheet, and its merged ranges where the format keeps them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except python_calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: Any, merged: list[Any], label: str, count: int | None = None) -> list[list[Cell]]:
    check_size(label, sheet.height, sheet.width)
    rows = [[_cell_of(value) for value in row] for row in sheet.to_python(nrows=count)]
    # A cell that is merged downwards holds for each of its rows.
    for (top, left), (bottom, _) in merged if rows else ():
        top, bottom, left = top - sheet.start[0], bottom - sheet.start[0], left - sheet.start[1]
        if top >= 0 and 0 <= left < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _cell_of(value: Any) -> Cell:
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    return float(value) if type(value) in (int, float) else str(value)
