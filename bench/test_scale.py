"""Massive sweeps: memory, and how time grows with cells and replicates."""

import numpy as np
import pandas as pd
import pytest
from figures import record
from measuring import call, peak_megabytes, run_command, time_ratio

SINE = """
[data]
source = "function"
truth = "sin(x)"
low = 0
high = 6
n = 50
sigma = {sigma}

[models.m]
family = "polynomial"
degree = {{ from = 1, to = 10 }}
{penalty}
"""
PENALTY = 'ridge.lam = { from = 1e-3, to = 1e2, count = 10, scale = "log" }'
TABLE = """
[data]
source = "table"
path = "table.csv"
target = "y"

[models.m]
family = "linear"
ridge.lam = { from = 1e-2, to = 1e4, count = 20, scale = "log" }

[validation.cv10]
scheme = "kfold"
folds = 10
"""


def sweep(folder, cells, replicates, penalty=PENALTY):
    study = folder / f"{cells}.toml"
    sigma = f"{{ from = 0.1, to = 1, count = {cells} }}" if cells > 1 else 0.3
    study.write_text(SINE.format(sigma=sigma, penalty=penalty))
    return run_command(study, folder, "--quiet", "--replicates", str(replicates))


@pytest.mark.long
@pytest.mark.parametrize(
    ("cells", "replicates", "penalty"), [(1, 10**8, ""), (10**4, 100, PENALTY)], ids=["long", "wide"]
)
def test_a_massive_sweep_needs_under_500_mb(tmp_path, cells, replicates, penalty):
    call(sweep(tmp_path, 1, 100, penalty))
    megabytes = peak_megabytes(sweep(tmp_path, cells, replicates, penalty))
    record(
        f"Scale: peak memory of {cells:,} × {replicates:,} (cells × replicates)", megabytes, "MB", most=500
    )


@pytest.mark.long
def test_many_short_cells_cost_at_most_three_times_one_long_cell(benchmark, tmp_path):
    many, one = sweep(tmp_path, 10**4, 100), sweep(tmp_path, 1, 10**6)
    ratio = time_ratio(benchmark, lambda: call(many), lambda: call(one), rounds=1)
    record("Scale: time of 10,000 × 100, over 1 × 1,000,000", ratio, "×", most=3)


@pytest.mark.long
@pytest.mark.parametrize(("small", "large"), [((500, 100), (5000, 100)), ((1, 200_000), (1, 2_000_000))])
def test_ten_times_the_work_costs_at_most_eleven_times_the_time(benchmark, tmp_path, small, large):
    name = "Scale: time of {:,} × {:,}, over {:,} × {:,}".format(*large, *small)
    small, large = sweep(tmp_path, *small), sweep(tmp_path, *large)
    record(name, time_ratio(benchmark, lambda: call(large), lambda: call(small), rounds=1), "×", most=11)


@pytest.mark.long
def test_a_million_rows_need_under_500_mb(tmp_path):
    values = np.random.default_rng(0).standard_normal((10**6, 20)).round(6)
    pd.DataFrame(values, columns=[*"abcdefghijklmnopqrs", "y"]).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "study.toml").write_text(TABLE)
    command = run_command(tmp_path / "study.toml", tmp_path, "--quiet")
    call(command)
    record(
        "Scale: peak memory of ridge and kfold on 10⁶ rows of 20 numbers",
        peak_megabytes(command),
        "MB",
        most=500,
    )
