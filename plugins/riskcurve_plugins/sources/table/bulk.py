"""The fast way through a large, regular text file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from riskcurve.plugin import Floats
from riskcurve_plugins.sources.table.cells import Cells, CellsBuilder, Grid, check_size
from riskcurve_plugins.sources.table.header import holds_rows
from riskcurve_plugins.sources.table.numbers import decimal_marks
from riskcurve_plugins.sources.table.words import MISSING

_TEXT = pa.dictionary(pa.int32(), pa.string())


def read_like(start: Grid, path: Path, encoding: str, decimal: str | None) -> Grid | None:
    """The whole file, read as its start was, or None where a later row does not follow suit."""
    marks = set(decimal or "").union(*map(decimal_marks, start.columns))
    if len(marks) > 1 or not len(start.rows):
        return None
    mark = "".join(marks)
    types = [_type_of(cells, mark) for cells in start.columns]
    builders = [CellsBuilder("" if kind == _TEXT else mark) for kind in types]
    first, count = int(start.rows[0]), 0
    try:
        with _open(path, encoding, start, types, mark) as batches:
            for batch in batches:
                count += batch.num_rows
                check_size(start.label, count, len(types))
                for builder, column in zip(builders, batch.columns, strict=True):
                    if column.type != _TEXT:
                        builder.add_numbers(_numbers(column))
                        continue
                    words = column.dictionary.to_pylist()
                    if any(holds_rows(word, start.separator, len(types)) for word in words if "\n" in word):
                        return None
                    builder.add(words, np.from_dlpack(column.indices))
    except (pa.ArrowInvalid, UnicodeError):
        return None
    return replace(start, columns=[b.build() for b in builders], rows=np.arange(first, first + count))


def _type_of(cells: Cells, mark: str) -> Any:
    digits = (word.lstrip("-").replace(mark, "", 1) for word in cells.words if word not in MISSING)
    if not cells.filled().any() or not all(map(str.isdecimal, digits)):
        return _TEXT
    # While the decimal mark is unknown, only whole numbers are safe.
    return pa.float64() if mark else pa.int64()


def _open(path: Path, encoding: str, start: Grid, types: list[Any], mark: str) -> Any:
    names = [str(j) for j in range(len(types))]
    reading = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows_after_names=int(start.rows[0]) - 1,
        encoding="utf8" if encoding in ("ascii", "utf_8") else encoding,
        block_size=max(1 << 20, 4096 * len(types)),
        use_threads=False,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=start.separator, newlines_in_values=True, ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)),
        null_values=list(MISSING),
        decimal_point=mark or ".",
    )
    return pyarrow.csv.open_csv(pa.OSFile(str(path)), reading, parsing, converting)


def _numbers(column: Any) -> Floats:
    # `to_numpy` imports pandas, which takes longer than reading a few megabytes.
    values = column.to_numpy(zero_copy_only=False) if column.null_count else np.from_dlpack(column)
    return np.asarray(values, np.float64)
