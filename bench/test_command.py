"""What the command costs from start to finish: time, memory, and the wait for the compiler."""

import os
import sys

import pytest
from figures import record
from measuring import call, example, peak_megabytes, run_command, time_ratio

DEMO = example("bias-variance")


def test_a_small_study_takes_under_twice_the_imports(benchmark, tmp_path):
    study = run_command(DEMO, tmp_path, "--replicates", "100")
    imports = [sys.executable, "-c", "import numba, h5py, scipy.linalg"]
    ratio = time_ratio(benchmark, lambda: call(study), lambda: call(imports), rounds=3)
    record("Command: `bias-variance`, 100 replicates", benchmark.stats["min"], "s")
    record("Command: that, over importing Numba, h5py and SciPy", ratio, "×", most=2)


@pytest.mark.parametrize("name", ["bias-variance", "ridge-path", "lasso-vs-ridge", "tree-depth"])
def test_an_example_from_start_to_finish(benchmark, tmp_path, name):
    command = run_command(example(name), tmp_path, "--threads", "1")
    benchmark.pedantic(call, (command,), rounds=2)
    record(f"Command: the example `{name}`, one thread", benchmark.stats["min"], "s")


def test_the_demo_needs_under_300_mb(tmp_path):
    demo = run_command(DEMO, tmp_path)
    call(demo)  # so that the kernels are compiled
    record("Command: peak memory of `bias-variance`", peak_megabytes(demo), "MB", most=300)


def test_the_first_run_says_that_it_compiles_and_takes_under_15_seconds(benchmark, tmp_path):
    demo = run_command(DEMO, tmp_path)
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    first = benchmark.pedantic(call, (demo,), options)
    assert "Compiling" in first.stderr and "Compiling" not in call(demo, **options).stderr
    record("Command: first run of `bias-variance`, which compiles", benchmark.stats["min"], "s", most=15)
