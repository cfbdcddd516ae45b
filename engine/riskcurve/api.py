"""Running studies and reading results from Python."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from riskcurve.diagnosis.answers import Diagnosis
from riskcurve.store.reading import open_result

if TYPE_CHECKING:
    from riskcurve.analysis.figures.output import Figures


def run(
    study: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str] | None = None,
    *,
    replicates: int | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    overrides: Sequence[str] = (),
    plugins: Mapping[str, type] | None = None,
) -> xr.DataTree:
    """Runs a study, given as the path of its file or as a dict, and returns the result.

    An `output` that holds the same study is resumed or extended. With none, no file is kept.
    `overrides` are KEY=VALUE strings, as for --set. Notes on the study go to the "riskcurve" logger.
    `scheduler` is a Dask scheduler's address, or a `Client`. `plugins` names classes that no package holds.
    """
    # Imported here so that `load` does not wait for Numba.
    from riskcurve.evaluation.plan import Plan
    from riskcurve.study.load import load_study
    from riskcurve.sweep.choice import workers_for
    from riskcurve.sweep.job import hold_libraries_to_one_thread
    from riskcurve.sweep.memory import expect_large_arrays
    from riskcurve.sweep.run import run_plan

    expect_large_arrays()
    plan = Plan(load_study(study, replicates=replicates, overrides=overrides, plugins=plugins))
    _log(plan.notes)
    with hold_libraries_to_one_thread(), tempfile.TemporaryDirectory(prefix="riskcurve-") as scratch:
        path = Path(scratch, "result.h5") if output is None else Path(output)
        run_plan(plan, path, workers_for(plan, threads, scheduler), overwrite=overwrite)
        return load(path)


def diagnose(
    table: Any,
    target: str,
    output: str | os.PathLike[str] | None = None,
    *,
    loss: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Diagnosis:
    """Says which model suits a table, how complex, how good, and whether more rows would help.

    `table` is a path or a DataFrame, and `settings` are those of the `table` source, such as `drop`.
    The folder `output` gets study.toml, result.h5 and report.html. With none, no file is kept.
    """
    from riskcurve.diagnosis.run import Request, run_diagnosis
    from riskcurve.sweep.job import hold_libraries_to_one_thread
    from riskcurve.sweep.memory import expect_large_arrays

    def watch(notes: Sequence[str], _: int) -> contextlib.nullcontext[None]:
        _log(notes)
        return contextlib.nullcontext()

    expect_large_arrays()
    with hold_libraries_to_one_thread(), tempfile.TemporaryDirectory(prefix="riskcurve-") as scratch:
        folder = Path(scratch if output is None else output)
        request = Request(table, {"target": target, **settings}, folder, loss, seed, threads, overwrite)
        result, answers = run_diagnosis(request, watch, with_report=output is not None)
        return Diagnosis(answers, load(result))


def load(path: str | os.PathLike[str]) -> xr.DataTree:
    """Reads a whole result, finished or not, into memory."""
    with (
        open_result(Path(path)),
        Path(path).open("rb") as stream,
        xr.open_datatree(stream, engine="h5netcdf") as tree,
    ):
        return tree.load()


def _log(notes: Sequence[str]) -> None:
    for note in notes:
        logging.getLogger("riskcurve").warning(note)


def plot(
    result: xr.DataTree | str | os.PathLike[str], select: Mapping[str, Any] | Sequence[str] = ()
) -> "Figures":
    """Every Matplotlib figure that fits a result or a result file, in a dict by name.

    `select` keeps a slice: {"n": 100, "degree": [1, 3], "model": "poly"}, or NAME=VALUE strings as for
    --select. What the figures leave out goes to the "riskcurve" logger.
    """
    from riskcurve.analysis.figures.output import draw

    if isinstance(select, Mapping):
        select = [f"{name}={value}" for name, values in select.items() for value in np.ravel(values).tolist()]
    figures, omissions = draw(result, [select] if isinstance(select, str) else select)
    for omission in omissions:
        logging.getLogger("riskcurve").warning(omission)
    return figures
