from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import toeplitz

from riskcurve.plugin import Context, SettingError, Streams
from riskcurve_plugins.sources.linear import Linear


def opened(**settings):
    return Linear().open(Linear.Settings(**{"features": 4, "n": 20, **settings}), Context(Path()))


def covariance(correlation, features=4):
    return toeplitz(correlation ** np.arange(features))


@pytest.mark.parametrize("correlation", [0, 0.5, -0.9])
def test_draws_match_a_cholesky_factor(correlation):
    sets = opened(correlation=correlation, coefficients="1 / j", sigma=2).draw(3, np.arange(5))
    streams = Streams.of(3, np.arange(5))
    x = streams.role("inputs").normal(20, 4) @ np.linalg.cholesky(covariance(correlation)).T
    assert_allclose(sets.x, x, atol=1e-14)
    assert_allclose(sets.y, x @ (1 / np.arange(1, 5)) + 2 * streams.role("noise").normal(20), atol=1e-13)


def test_more_rows_extend_fewer():
    small, large = (opened(n=n, correlation=0.3).draw(0, np.arange(3)) for n in (1, 33))
    assert_array_equal(small.y, large.y[:, :1])


@pytest.mark.parametrize(
    ("settings", "coefficients"),
    [
        ({}, [1, 1, 1, 1]),
        ({"nonzero": 2}, [1, 1, 0, 0]),
        ({"nonzero": 9}, [1] * 4),
        ({"nonzero": 0}, [0] * 4),
    ],
)
def test_every_set_of_points_has_the_same_truth(settings, coefficients):
    population = opened(correlation=0.6, **settings)
    probes = population.probe(Streams.of(0, np.arange(2))), population.exact_probe(1), population.curve()
    for points in probes:
        assert_allclose(points.truth[..., 0], points.x @ coefficients, atol=1e-13)


@pytest.mark.parametrize("features", [1, 2, 30])
@pytest.mark.parametrize("correlation", [0, -0.7, 1])
def test_probes_have_the_mean_and_covariance_of_the_law(features, correlation):
    population = opened(features=features, correlation=correlation)
    exact = population.exact_probe(1).x[0]
    assert_allclose(exact.mean(0), 0, atol=1e-14)
    assert_allclose(exact.T @ exact / (features + 1), covariance(correlation, features), atol=1e-13)
    random = population.probe(Streams.of(0, np.arange(100))).x.reshape(-1, features)
    assert_allclose(random.T @ random / len(random), covariance(correlation, features), atol=0.03)
    assert population.exact_probe(2) is None


def test_snr_is_a_ratio_of_variances():
    coefficients = np.cos(np.arange(1, 5))
    noise = opened(correlation=0.6, coefficients="cos(j)", snr=4).noise
    assert_allclose(noise, coefficients @ covariance(0.6) @ coefficients / 4, rtol=1e-13)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"sigma": 1, "snr": 1}, "snr"),
        ({"nonzero": 0, "snr": 1}, "snr"),
        ({"nonzero": 1, "coefficients": "j"}, "coefficients"),
        ({"coefficients": "1 / (j - 2)"}, "coefficients"),
        ({"coefficients": "x"}, "coefficients"),
        ({"coefficients": "1e99"}, "coefficients"),
        ({"n": 10**6, "features": 10**5}, "n"),
    ],
)
def test_refusals_name_the_key(settings, key):
    with pytest.raises(SettingError) as refusal:
        opened(**settings)
    assert refusal.value.key == key
