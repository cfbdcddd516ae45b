"""A million rows load within twice the time of pandas."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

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


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def test_load_time(benchmark, path):
    peer = min(seconds(pd.read_csv, path) for _ in range(5))
    assert benchmark.pedantic(load, (path,), rounds=5).shape.rows == ROWS
    benchmark.extra_info["pandas_seconds"] = peer
    print(f"\n{benchmark.stats['min']:.2f} s; pandas {peer:.2f} s")
    assert benchmark.stats["min"] <= 2 * peer
