"""Writes a result as a table for other programs."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from riskcurve.analysis.records import Block, Kind, Records
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.saving import check_destination, replacing
from riskcurve.analysis.writers import WRITERS
from riskcurve.errors import InputError, suggest
from riskcurve.store.reading import open_result


def export(path: Path, output: Path, select: Sequence[str] = (), columns: Iterable[str] = ()) -> None:
    """A row for each model, cell and candidate. `columns` names the variables to keep; by default, all."""
    write = WRITERS.get(output.suffix.lower())
    if write is None:
        raise InputError(f"{output}: the name must end in one of {', '.join(WRITERS)}.")
    with open_result(path) as file:
        kinds = _chosen(Records(StoredResult(file, select)), list(columns))
        tables = [digest for name, digest in file.attrs.items() if name.endswith("_sha256")]
    check_destination(output, path)
    if tables and output.is_file() and _sha256(output) in tables:
        raise InputError(f"{output} is the table that the study was run on. Choose another -o.")
    with replacing(output) as draft:
        write(draft, kinds, _blocks(path, select))


def _blocks(path: Path, select: Sequence[str]) -> Iterator[Block]:
    """Opened in here, so that a full disk is not taken for damage to the result."""
    with open_result(path) as file:
        yield from Records(StoredResult(file, select)).blocks()


def _chosen(records: Records, names: list[str]) -> Mapping[str, Kind]:
    for name in names:
        if name not in records.columns:
            raise InputError(f"--columns {name}: there is no such column. {suggest(name, records.columns)}")
    return {name: records.columns[name] for name in ([*records.keys, *names] if names else records.columns)}


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
