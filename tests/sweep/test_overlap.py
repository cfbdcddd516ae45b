"""Nothing in the engine makes threads take turns."""

import itertools
import threading

import pytest

import riskcurve
from riskcurve.solvers import design, linear_family
from riskcurve_plugins.families.kernels import covariance

RIDGES = {"lam": [0.1, 1, 10]}


@pytest.mark.parametrize(
    ("family", "module", "step"),
    [
        ("linear", design, "_sum_products"),
        ("linear", linear_family, "mean_squared_residuals"),
        ("gaussian_process", covariance, "_reduce"),
    ],
)
def test_two_threads_can_be_in_one_step_at_once(monkeypatch, family, module, step):
    meeting, calls, original = threading.Barrier(2, timeout=30), itertools.count(), getattr(module, step)

    def wait_for_the_other(*arguments):
        if next(calls) < 2:
            meeting.wait()
        return original(*arguments)

    monkeypatch.setattr(module, step, wait_for_the_other)
    data = {"source": "linear", "features": 3, "n": 30}
    riskcurve.run(
        {"data": data, "models": {"m": {"family": family, "ridge": RIDGES}}},
        replicates=8000 if module is covariance else 200_000,
        threads=2,
    )
    assert next(calls) >= 2 and not meeting.broken
