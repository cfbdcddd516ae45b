import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_array_max_ulp

from riskcurve.compute import elementary, lanes
from riskcurve.compute.kernel import kernel

UNIFORM = np.random.default_rng(0).uniform(-1, 1, 80_000)


@kernel
def _exp_or_log(x, logarithm, out):
    for i in range(0, len(x), lanes.LANES):
        value = lanes.load_some(x, i, len(x) - i)
        lanes.store_some(out, i, elementary.log(value) if logarithm else elementary.exp(value), len(x) - i)
    return out


@pytest.mark.parametrize("scale", [1e-8, 1, 700])
def test_exp_and_log_are_within_rounding(scale):
    x = UNIFORM * scale
    assert_array_max_ulp(_exp_or_log(x, False, np.empty_like(x)), np.exp(x), 2)
    assert_array_max_ulp(_exp_or_log(np.exp(x), True, np.empty_like(x)), np.log(np.exp(x)), 3)


def test_exp_at_the_extremes():
    x = np.array([-np.inf, -800, 0, 800, np.inf, np.nan])
    assert_array_equal(_exp_or_log(x, False, np.empty_like(x)), [0, 0, 1, np.inf, np.inf, np.nan])


@pytest.mark.parametrize(
    "x", [*(UNIFORM * scale for scale in (1e-200, 7, 1e4, 2e9, 1e300)), np.arange(9999) * np.pi / 2]
)
def test_sin_and_cos_are_within_rounding(x):
    assert_array_max_ulp(elementary.array_sin(x), np.sin(x), 3)
    assert_array_max_ulp(elementary.array_cos(x), np.cos(x), 3)


def test_sin_keeps_shapes_and_passes_on_what_is_not_a_number():
    strided = UNIFORM[:30].reshape(5, 6).T[::2]
    assert_array_max_ulp(elementary.array_sin(strided), np.sin(strided), 3)
    assert np.isnan(elementary.array_sin(np.array([np.nan, np.inf, -np.inf]))).all()
