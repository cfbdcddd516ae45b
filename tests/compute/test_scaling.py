import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from riskcurve.data.scaling import scaled, scaling_of


def inputs(columns=3):
    return np.random.default_rng(0).normal(2, 3, (2, 13, columns))


@pytest.mark.parametrize("columns", [1, 8, 11])
@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_scaling_matches_numpy(columns, centre, weighted):
    x = inputs(columns)
    weights = np.random.default_rng(1).uniform(size=(2, 13)) if weighted else None
    spread = np.broadcast_to(weights[..., None], x.shape) if weighted else None
    mean = np.average(x, 1, spread, keepdims=True) * centre
    sd = np.sqrt(np.average((x - mean) ** 2, 1, spread, keepdims=True))
    scaling = scaling_of(x, weights, centre=centre)
    assert_allclose(scaled(x, scaling), (x - mean) / sd, atol=1e-14)
    assert_allclose(scaled(x[:1], scaling), (x[:1] - mean) / sd, atol=1e-14)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    x = inputs()
    assert_allclose(scaled(x * unit, scaling_of(x * unit)), scaled(x, scaling_of(x)), atol=1e-14)


def test_columns_that_are_constant_to_within_rounding_become_zero():
    x = np.array([[[0.1, 0.0, 0.3, 1e9], [0.1, 0.0, 0.1 + 0.2, 1e9 + 1e-3]] * 3])
    assert_array_equal(scaling_of(x).gain[0] == 0, [True, True, True, False])
    assert_array_equal(scaled(x, scaling_of(x))[..., :3], 0)
