"""Reading a result of a million candidates."""

import pytest
from figures import record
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
    return str(folder / "out.h5"), f"10⁶ candidates in {cells:,} cells"


def test_show_takes_under_three_seconds_and_a_few_screens(benchmark, result):
    path, name = result
    shown = benchmark.pedantic(call, ([COMMAND, "show", path],), rounds=3).stdout
    assert "of 1,000,000 rows" in shown and len(shown.splitlines()) < 300
    record(f"Show: {name}", benchmark.stats["min"], "s", most=3)


def test_export_needs_under_300_mb(result, tmp_path):
    path, name = result
    exports = ([COMMAND, "export", path, "-o", str(tmp_path / file)] for file in ("rows.csv", "rows.parquet"))
    record(f"Export: peak memory of {name}", max(map(peak_megabytes, exports)), "MB", most=300)
