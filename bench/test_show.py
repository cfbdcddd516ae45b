"""Reading a result of a million candidates."""

import pytest
from measuring import COMMAND, call, peak_megabytes, run_command

STUDY = """
replicates = 2
[data]
source = "function"
truth = "sin(x)"
n = {{ from = 30, to = {last_n} }}
[models.shrunk]
family = "polynomial"
degree = {{ from = 1, to = 5 }}
ridge.lam = {{ from = 1e-6, to = 1e2, count = {penalties}, scale = "log" }}
"""


@pytest.fixture(scope="module", params=[4, 2000], ids="{} cells".format)
def result(request, tmp_path_factory):
    folder, cells = tmp_path_factory.mktemp("million"), request.param
    (folder / "study.toml").write_text(STUDY.format(last_n=29 + cells, penalties=200_000 // cells))
    call(run_command(folder / "study.toml", folder, "--quiet"))
    return str(folder / "out.h5")


def test_show_takes_under_three_seconds_and_a_few_screens(benchmark, result):
    shown = benchmark.pedantic(call, ([COMMAND, "show", result],), rounds=3).stdout
    assert "of 1,000,000 rows" in shown and len(shown.splitlines()) < 300
    assert benchmark.stats["min"] < 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_needs_under_300_mb(benchmark, result, tmp_path, suffix):
    export = [COMMAND, "export", result, "-o", str(tmp_path / f"rows.{suffix}")]
    assert benchmark.pedantic(peak_megabytes, (export,)) < 300
