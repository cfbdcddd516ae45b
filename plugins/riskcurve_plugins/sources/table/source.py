"""The plugin: it reads a table, and opens a sample of it for each cell."""

import hashlib
import threading
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from riskcurve.plugin import API_VERSION, Context, SettingError, Source, suggest
from riskcurve_plugins.sources.table.dataset import Dataset
from riskcurve_plugins.sources.table.formats import read_file, read_frame
from riskcurve_plugins.sources.table.preparation import Preparation
from riskcurve_plugins.sources.table.sample import TableSample
from riskcurve_plugins.sources.table.settings import Reading, TableSettings
from riskcurve_plugins.sources.table.sheet import Sheet

_FINGERPRINTS = {"path": "table_sha256", "test_path": "test_table_sha256"}
_KEPT_CELLS = 2_000_000  # a larger sheet is read again for other settings, rather than held


class Table(Source):
    """Rows of a CSV or other text file, a workbook, a Parquet file or a DataFrame."""

    api_version = API_VERSION
    Settings = TableSettings
    examples = (
        {"path": "example.csv", "target": "y"},
        {"path": "example.csv", "target": "kind", "group_column": "site", "n": 6},
    )

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # A DataFrame is known by its id, so it is held: no other can then take that id.
        self._frames: list[Any] = []
        self._sheets: dict[Hashable, Sheet] = {}
        self._datasets: dict[Hashable, Dataset] = {}
        self._digests: dict[str, set[str]] = {}
        self._untested: set[int] = set()

    def open(self, settings: TableSettings, context: Context) -> TableSample:
        key = (context, *(_identity(value) for name, value in vars(settings).items() if name != "n"))
        with self._lock:
            if key not in self._datasets:
                self._datasets[key] = Dataset(lambda: self._prepare(settings, context))
            sample = TableSample(self._datasets[key], settings.n)
            if settings.n is not None and sample.test_x is None:
                self._untested.add(settings.n)
        return sample

    def notes(self) -> list[str]:
        notes = list(dict.fromkeys(note for data in self._datasets.values() for note in data.notes))
        if self._untested:
            notes.append(
                f"From n = {min(self._untested):,}, too few rows are left to test on, so there is no risk."
            )
        return notes

    def fingerprints(self) -> Mapping[str, str]:
        return {name: _combined(digests) for name, digests in self._digests.items()}

    def _prepare(self, settings: TableSettings, context: Context) -> Preparation:
        sheet = self._read("path", settings, context)
        test = None if settings.test_path is None else self._read("test_path", settings, context)
        return Preparation(sheet, test, settings, context.reserved)

    def _read(self, setting: str, settings: TableSettings, context: Context) -> Sheet:
        location = getattr(settings, setting)
        name = settings.sheet if setting == "path" else None
        reading = Reading(settings.target, name, settings.decimal, settings.encoding)
        key = (setting, context.folder, _identity(location), reading)
        if key in self._sheets:
            return self._sheets[key]
        if isinstance(location, str):
            try:
                grid, digest = read_file(_existing_file(setting, context, location), reading)
            except OSError as error:
                raise SettingError(setting, f"cannot read {location}: {error.strerror or error}.") from None
        else:
            grid, digest = read_frame(location, f"the {'test ' * (setting != 'path')}DataFrame")
            self._frames.append(location)
        self._digests.setdefault(_FINGERPRINTS[setting], set()).add(digest)
        sheet = Sheet(grid, settings.decimal)
        if len(sheet.rows) * len(sheet.columns) <= _KEPT_CELLS:
            self._sheets[key] = sheet
        return sheet


def _existing_file(setting: str, context: Context, location: str) -> Path:
    try:
        path = context.locate(location)
        if path.is_file():
            return path
        files = sorted(file.name for file in path.parent.glob("*") if file.is_file())
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingError(setting, f"cannot look for {location!r}: {error}.") from None
    hint = suggest(path.name, files) if files else "Paths are relative to the study file."
    raise SettingError(setting, f"there is no file {location!r} in {context.folder}. {hint}")


def _identity(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(value)
    return value if isinstance(value, str | int | None) else ("DataFrame", id(value))


def _combined(digests: set[str]) -> str:
    """One table's own SHA-256, or one for all where the path is an axis."""
    joined = "".join(sorted(digests))
    return joined if len(digests) == 1 else hashlib.sha256(joined.encode()).hexdigest()
