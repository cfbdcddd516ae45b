"""Kills the real command at random moments. RISKCURVE_KILLS sets how many times."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import xarray as xr

import riskcurve

COMMAND = str(Path(sys.executable).with_name("riskcurve"))
KILLS = int(os.environ.get("RISKCURVE_KILLS", 4))
STUDY = """
[data]
source = "function"
truth = "sin(x)"
sigma = 0.3
n = [200, 300, 400]

[models.m]
family = "polynomial"
degree = [1, 3]

[validation.v]
scheme = "kfold"
"""


def test_kills_at_random_moments_lose_nothing(tmp_path):
    study, out, lock = tmp_path / "study.toml", tmp_path / "out.h5", tmp_path / ".out.h5.lock"
    study.write_text(STUDY)
    before, rng = riskcurve.run(study, out, replicates=101)["replicates_done"], random.Random(KILLS)
    for kill in range(KILLS):
        # A new number of replicates extends the file, and the same one resumes it.
        words = [COMMAND, "run", study, "-o", out, "--quiet", "--replicates", str(10**11 + kill // 2)]
        lock.unlink(missing_ok=True)
        with subprocess.Popen([*words, "--threads", str(1 + kill % 2)]) as process:
            while not lock.exists():
                assert process.poll() is None
                time.sleep(0.001)
            # Early, while the file is being copied; or about when it is saved.
            time.sleep(rng.choice([rng.uniform(0, 0.04), rng.uniform(0.98, 1.15), rng.uniform(0, 2.2)]))
            process.kill()
        after = riskcurve.load(out)["replicates_done"]
        assert (after >= before).all()
        before = after
    replicates = int(before.max()) + 77
    resumed = riskcurve.run(study, out, replicates=replicates)
    xr.testing.assert_identical(resumed, riskcurve.run(study, replicates=replicates))
