"""A million rows load within twice the time of pandas, in little more memory than two copies of them."""

import subprocess
import sys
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

# The peak of a new process is read from /proc: `getrusage` would report its parent's.
GROWTH = """
import pathlib, re, sys
from riskcurve.plugin import Context
from riskcurve_plugins.sources.table import Table

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])

before = peak()
Table().open(Table.Settings(path=sys.argv[1], target="y"), Context(pathlib.Path()))
print(peak() - before)
"""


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
    peer = min(seconds(pd.read_csv, path) for _ in range(2))
    assert benchmark.pedantic(load, (path,), rounds=2).shape.rows == ROWS
    benchmark.extra_info["pandas_seconds"] = peer
    print(f"\n{benchmark.stats['min']:.2f} s; pandas {peer:.2f} s")
    assert benchmark.stats["min"] <= 2 * peer


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory(path):
    copies = int(subprocess.check_output([sys.executable, "-c", GROWTH, path])) / (8 * ROWS * COLUMNS)
    print(f"\n{copies:.2f} times the matrix")
    assert copies < 2.75
