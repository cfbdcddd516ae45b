import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from riskcurve.plugin import Streams
from riskcurve_plugins.sources import sobol

STREAMS = Streams.of(0, np.arange(400))


def plain_sobol(levels):
    """(points, inputs, levels) binary digits, straight from the definition."""
    directions = sobol.direction_numbers()[:, :levels] << np.arange(levels)[::-1]
    chosen = np.arange(2**levels)[:, None, None] >> np.arange(levels) & 1
    words = np.bitwise_xor.reduce(chosen * directions, axis=2)
    return words[..., None] >> np.arange(levels)[::-1] & 1


def test_direction_numbers_match_scipy():
    points = plain_sobol(12) @ 0.5 ** np.arange(1, 13)
    expected = stats.qmc.Sobol(8, scramble=False).random(2**12)
    assert sorted(points.tolist()) == sorted(expected.tolist())


def test_scrambling_matches_a_product_of_bit_matrices():
    streams, levels = STREAMS.take(slice(1)), 6
    bits = (streams.uniform(8, levels + 1)[0, ..., None] * 2.0 ** np.arange(1, 53)).astype(int) & 1
    points = sobol.uniform_points(streams, 50, 8, 0.0, 1.0)[0]
    for j in range(8):
        matrix = np.array([[0] * k + [1, *bits[j, k, : 51 - k]] for k in range(levels)])
        digits = (plain_sobol(levels)[:50, j] @ matrix + bits[j, -1]) % 2
        assert_array_equal(points[:, j], digits @ 0.5 ** np.arange(1, 53) + 2.0**-53)


def test_normal_points_are_box_and_mullers():
    u = sobol.uniform_points(STREAMS, 13, 2, 0.0, 1.0)
    expected = np.sqrt(-2 * np.log(u[..., 0])) * np.exp(2j * np.pi * u[..., 1])
    assert_allclose(
        sobol.normal_points(STREAMS, 13, 2, 1.0, 3.0) @ [1, 1j], 1 + 1j + 3 * expected, atol=1e-13
    )


@pytest.mark.parametrize(
    ("features", "integrand", "most"),
    [
        (1, lambda x: x[..., 0] ** 3, 1e-3),
        (3, lambda x: x.prod(-1), 0.05),
        (8, lambda x: x.sum(-1) ** 2 - 8 / 3, 0.5),
        (40, lambda x: x.sum(-1) ** 2 - 40 / 3, 1.2),
        (40, lambda x: x[..., 3] * x[..., 35], 1.2),
    ],
)
def test_means_are_unbiased_and_no_noisier_than_chance(features, integrand, most):
    values = integrand(sobol.uniform_points(STREAMS, 512, features, -1.0, 1.0))
    means = values.mean(1)
    assert abs(means.mean()) < 4 * stats.sem(means)
    assert means.var() < most * values.var() / 512


def test_a_stream_gets_the_same_points_in_any_batch():
    alone = sobol.normal_points(STREAMS.take(np.array([7])), 100, 11)
    assert_array_equal(alone[0], sobol.normal_points(STREAMS, 100, 11)[7])
