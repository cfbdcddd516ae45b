"""What the command costs from start to finish: time, memory, and the wait for the compiler."""

import os
import sys

from measuring import call, example, peak_megabytes, run_command, time_ratio

DEMO = example("bias-variance")


def test_a_small_study_takes_under_twice_the_imports(benchmark, tmp_path):
    study = run_command(DEMO, tmp_path, "--replicates", "100")
    imports = [sys.executable, "-c", "import numba, h5py, scipy.linalg"]
    assert time_ratio(benchmark, lambda: call(study), lambda: call(imports)) <= 2


def test_the_demo_needs_under_300_mb(tmp_path):
    demo = run_command(DEMO, tmp_path)
    call(demo)  # so that the kernels are compiled
    assert peak_megabytes(demo) < 300


def test_the_first_run_says_that_it_compiles_and_takes_under_15_seconds(benchmark, tmp_path):
    demo = run_command(DEMO, tmp_path)
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    first = benchmark.pedantic(call, (demo,), options)
    assert "Compiling" in first.stderr and "Compiling" not in call(demo, **options).stderr
    assert benchmark.stats["min"] < 15
