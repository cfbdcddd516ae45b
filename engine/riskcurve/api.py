"""Running studies and reading results from Python."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from riskcurve.store.reading import open_result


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
    from riskcurve.sweep.run import run_plan

    # Once glibc has freed a block this large, it stops handing each batch's arrays back to the system.
    np.empty(31 << 20, np.uint8)
    plan = Plan(load_study(study, replicates=replicates, overrides=overrides, plugins=plugins))
    for note in plan.notes:
        logging.getLogger("riskcurve").warning(note)
    with hold_libraries_to_one_thread(), tempfile.TemporaryDirectory(prefix="riskcurve-") as scratch:
        path = Path(scratch, "result.h5") if output is None else Path(output)
        run_plan(plan, path, workers_for(plan, threads, scheduler), overwrite=overwrite)
        return load(path)


def load(path: str | os.PathLike[str]) -> xr.DataTree:
    """Reads a whole result, finished or not, into memory."""
    with (
        open_result(Path(path)),
        Path(path).open("rb") as stream,
        xr.open_datatree(stream, engine="h5netcdf") as tree,
    ):
        return tree.load()
