"""A million rows load within twice the time of pandas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from figures import record
from measuring import processor_seconds, time_ratio

from riskcurve.plugin import Context
from riskcurve_plugins.sources.table import Table

ROWS, COLUMNS = 1_000_000, 20


@pytest.fixture(scope="module", params=[3, 17], ids=["3 decimals", "all digits"])
def path(request, tmp_path_factory):
    columns = np.random.default_rng(0).standard_normal((COLUMNS, ROWS)).round(request.param)
    file = tmp_path_factory.mktemp("tables") / "large.csv"
    pyarrow.csv.write_csv(pa.table(list(columns), [*(f"x{j}" for j in range(1, COLUMNS)), "y"]), file)
    yield file
    file.unlink()


def load(path):
    return Table().open(Table.Settings(path=path, target="y"), Context(Path()))


def test_load_time(benchmark, path):
    ratio = time_ratio(benchmark, lambda: load(path), lambda: pd.read_csv(path), rounds=3)
    name = f"Table: loading 10⁶ rows of {COLUMNS} numbers from a CSV of {path.stat().st_size / 1e6:.0f} MB"
    record(name, benchmark.stats["min"], "s")
    ours, theirs = (min(processor_seconds(read, path) for _ in range(3)) for read in (load, pd.read_csv))
    record(f"{name}, processor time over `pandas.read_csv`", ours / theirs, "×")
    record(f"{name}, over `pandas.read_csv`", ratio, "×", most=2)
