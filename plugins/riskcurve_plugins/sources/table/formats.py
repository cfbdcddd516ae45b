"""From a file or a DataFrame to a grid of cells."""

import decimal
import hashlib
import numbers
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from riskcurve.plugin import InputError, SettingError
from riskcurve_plugins.sources.table.cells import MAX_BYTES, Cell, Cells, CellsBuilder, Grid, check_size
from riskcurve_plugins.sources.table.delimited import read_delimited
from riskcurve_plugins.sources.table.settings import Reading
from riskcurve_plugins.sources.table.words import tidy
from riskcurve_plugins.sources.table.workbook import read_workbook

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_file(path: Path, reading: Reading) -> tuple[Grid, str]:
    """The grid and the file's SHA-256."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes. Use a part of it.")
    with path.open("rb") as file, ThreadPoolExecutor(1) as pool:
        digest = pool.submit(hashlib.file_digest, file, "sha256")
        return _read_format(path, reading), digest.result().hexdigest()


def read_frame(frame: Any, label: str) -> tuple[Grid, str]:
    """The grid of a pandas DataFrame, whose index is ignored, and a SHA-256 of its content."""
    grid = _grid_of(frame, label)
    digest = hashlib.sha256(repr(grid.names).encode())
    for cells in grid.columns:
        digest.update(cells.numbers.tobytes() + repr(cells.words).encode())
        digest.update(b"" if cells.codes is None else cells.codes.tobytes())
    return grid, digest.hexdigest()


def _read_format(path: Path, reading: Reading) -> Grid:
    """The content tells the format, since names often mislead."""
    with path.open("rb") as file:
        start = file.read(5)
    if start.startswith(_WORKBOOK_STARTS):
        return read_workbook(path, path.name, reading.target, reading.sheet)
    if reading.sheet is not None:
        raise SettingError(
            "sheet", f"{path.name} is not a workbook, so it has no sheets. Remove this setting."
        )
    return _read_parquet(path, path.name) if start == b"PAR1\x15" else read_delimited(path, reading)


def _read_parquet(path: Path, label: str) -> Grid:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{label} is Parquet, which needs pyarrow. Run `pip install pyarrow`.") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(label, file.metadata.num_rows, file.metadata.num_columns)
            return _grid_of(file.read().to_pandas(), label)
    except pyarrow.ArrowException as error:
        raise InputError(f"{label} cannot be read as Parquet: {error}") from None


def _grid_of(frame: Any, label: str) -> Grid:
    check_size(label, *frame.shape)
    names = [tidy(" ".join(map(str, name)) if isinstance(name, tuple) else str(name)) for name in frame]
    return Grid(label, names, [_cells_of(series) for _, series in frame.items()], np.arange(len(frame)) + 1)


def _cells_of(series: Any) -> Cells:
    if series.dtype.kind in "iuf":
        return Cells(series.to_numpy(np.float64, na_value=np.nan, copy=True))
    builder = CellsBuilder()
    builder.add(["" if gap else _cell_of(value) for value, gap in zip(series, series.isna(), strict=True)])
    return builder.build()


def _cell_of(value: Any) -> Cell:
    if isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(value, bool):
        return float(value)
    return float(value.total_seconds()) / 86_400 if hasattr(value, "total_seconds") else str(value)
