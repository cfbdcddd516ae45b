"""A diagnosis from start to finish."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskcurve.analysis.summary import findings
from riskcurve.diagnosis.answers import Answer, answers
from riskcurve.diagnosis.design import design
from riskcurve.diagnosis.folder import REPORT, RESULT, STUDY, TABLE, check_place, furnished
from riskcurve.diagnosis.study_text import study_text
from riskcurve.diagnosis.survey import Survey
from riskcurve.errors import InputError, SettingError
from riskcurve.sweep.choice import thread_count, workers_for
from riskcurve.sweep.run import Progress, run_plan

_CHOSEN = {"source", "path", "n", "test_path"}

# Told the notes and the amount of work once the input is known to be good. It surrounds the run.
Watch = Callable[[list[str], int], AbstractContextManager[Progress | None]]


@dataclass(frozen=True)
class Request:
    table: Any  # a path or a DataFrame
    settings: Mapping[str, Any]  # those of the `table` source; None leaves one to its default
    folder: Path
    loss: str | None = None
    seed: int = 0
    threads: int | None = None
    overwrite: bool = False


def run_diagnosis(request: Request, watch: Watch, *, with_report: bool = True) -> tuple[Path, list[Answer]]:
    """Writes the study, the result and the report. A folder that holds the same study is resumed.

    Returns the result's path, and what it says.
    """
    folder, threads = request.folder, thread_count(request.threads)
    check_place(folder)
    for key in request.settings.keys() & _CHOSEN:
        raise InputError(f"{key}: a diagnosis does not take this. Set it in the study.toml that one writes.")
    with tempfile.TemporaryDirectory(prefix="riskcurve-") as scratch, _in_own_words():
        path, drafts = _locate(request.table, folder, Path(scratch))
        given = {key: value for key, value in request.settings.items() if value is not None}
        survey = Survey({"source": "table", "path": path, **given}, folder.absolute(), drafts)
        chosen = design(survey, request.seed, request.loss)
        plan = survey.plan(chosen.document)
        drafts = {**drafts, STUDY: _draft(Path(scratch, STUDY), study_text(chosen))}
        with (
            furnished(folder, drafts, request.overwrite),
            watch([*plan.notes, *chosen.notes], plan.cells * plan.replicates) as progress,
        ):
            workers = workers_for(plan, threads)
            run_plan(plan, folder / RESULT, workers, overwrite=request.overwrite, progress=progress)
    if with_report:
        from riskcurve.analysis.report import write_report  # Matplotlib is slow to import

        write_report(folder / RESULT, folder / REPORT)
    return folder / RESULT, answers(findings(folder / RESULT))


def _locate(table: Any, folder: Path, scratch: Path) -> tuple[str, dict[str, Path]]:
    """The table's path as the study gives it, and the draft of that file if it is yet to be written."""
    if isinstance(table, str | os.PathLike):
        return _named(Path(table), folder), {}
    if not hasattr(table, "to_csv") or not hasattr(table, "columns"):
        raise InputError(f"table: expected a path or a pandas DataFrame, not a {type(table).__name__}.")
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.columns]
    table.set_axis(names, axis="columns").to_csv(scratch / TABLE, index=False)
    return TABLE, {TABLE: scratch / TABLE}


def _named(table: Path, folder: Path) -> str:
    """Relative for a table within the folder, so that the two can move together."""
    place = Path(os.path.realpath(table.expanduser().parent), table.name)
    if place.is_dir():
        raise InputError(f"{table} is a folder. Name the table's file.")
    if place.parent == folder.resolve() and place.name in (STUDY, RESULT, REPORT):
        raise InputError(f"{table} is a name that the output needs. Use another folder.")
    inside = place.is_relative_to(folder.resolve())
    return str(place.relative_to(folder.resolve()) if inside else place)


def _draft(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


@contextlib.contextmanager
def _in_own_words() -> Iterator[None]:
    """The user wrote no [data] table, so a message must not name one."""
    try:
        yield
    except SettingError as error:
        raise SettingError(error.key.removeprefix("data."), error.problem) from None
