"""Sources of classes: their probabilities against Bayes' rule, and their draws against those."""

import functools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from riskcurve.plugin import ClassNoise, Context, SettingError, Streams
from riskcurve_plugins.sources.function import Function
from riskcurve_plugins.sources.glyphs import Glyphs
from riskcurve_plugins.sources.mixture import Mixture
from riskcurve_plugins.sources.shapes import Blobs, Circles, Moons


@functools.cache
def cell(source, n=50, **settings):
    return source().open(source.Settings(n=n, **settings), Context(Path()))


def probes(population, count):
    return population.probe(Streams.of(5, np.arange(count)))


CASES = {
    "function": (Function, {"probability": "1 / (1 + exp(x1 - 2 * x2))", "inputs": "normal", "features": 9}),
    "circles": (Circles, {}),
    "moons": (Moons, {"sigma": 0.4, "share": 0.8, "features": 9}),
    "blobs": (Blobs, {"classes": 5, "share": 0.1, "distance": 2.0}),
    "line": (Blobs, {"features": 1}),
    "glyphs": (Glyphs, {"sigma": 0.8}),
}


@pytest.fixture(params=CASES)
def population(request):
    source, settings = CASES[request.param]
    return cell(source, **settings)


def truth_at(population, x):
    if hasattr(population, "mixture"):
        return population.mixture.probabilities(x)
    return special.expit((2 * x[..., 1:2] - x[..., :1]) * [-1, 1])


def assert_mean(values, expected, slack=0.0):
    """Along the first axis, whose entries are independent."""
    assert np.all(np.abs(values.mean(0) - expected) <= 4.5 * stats.sem(values) + slack)


def test_labels_follow_the_probabilities(population):
    sets = population.draw(1, np.arange(400))
    truth = truth_at(population, sets.x).reshape(-1, sets.classes)
    surprise = np.eye(sets.classes)[sets.y.astype(int).ravel()] - truth
    for weight in (1, truth, sets.x[..., :1].reshape(-1, 1)):
        assert_mean(surprise * weight, 0)
    assert_mean(truth.argmax(1) != sets.y.ravel(), population.noise.error)


def test_test_points_follow_the_law_of_the_rows(population):
    probe, rows = probes(population, 100), population.draw(1, np.arange(1000)).x
    assert_allclose(probe.truth, truth_at(population, probe.x), atol=1e-14)
    for column in (0, -1):
        assert stats.ks_2samp(probe.x[..., column].ravel(), rows[..., column].ravel()).pvalue > 1e-4
    found = [ClassNoise.of(truth) for truth in probe.truth]
    for part in ("disagreement", "error", "entropy"):
        assert_mean(np.array([getattr(own, part) for own in found]), getattr(population.noise, part), 2e-5)


@pytest.mark.parametrize("source", [Circles, Moons, Blobs])
def test_test_points_are_steadier_than_independent_ones(source):
    share = probes(cell(source), 50).truth[..., 0]
    assert share.mean(1).var() < 0.15 * share.var() / 512


def test_a_set_depends_on_its_number_alone_and_grows_with_n():
    for source, settings in CASES.values():
        few, many = cell(source, 7, **settings), cell(source, **settings)
        alone, among = few.draw(3, np.array([4])), many.draw(3, np.arange(6))
        assert_array_equal(alone.x[0], among.x[4, :7])
        assert_array_equal(alone.y[0], among.y[4, :7])


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5), st.integers(1, 11), st.integers(1, 150))
def test_the_posterior_equals_its_slow_twin(counts, inputs, points):
    rng = np.random.default_rng(points)
    classes = {str(k): rng.normal(size=(count, inputs)) for k, count in enumerate(counts)}
    x = rng.normal(size=(points, inputs + 1)) * 2
    densities = np.stack(
        [stats.norm.pdf(x[:, None, :inputs], own, 0.7).prod(2).mean(1) for own in classes.values()], axis=1
    )
    densities *= [0.3] + [0.7 / (len(counts) - 1)] * (len(counts) - 1)
    expected = densities / densities.sum(1, keepdims=True)
    assert_allclose(Mixture(classes, 0.7, 0.3).probabilities(x), expected, atol=1e-13)


def test_circles_are_rice_laws_in_the_radius():
    circles = cell(Circles)
    outer, inner = (stats.rice(radius / 0.2, scale=0.2).pdf for radius in (1, 0.5))
    curve = circles.curve()
    radius = np.hypot(*curve.x.T) + 1e-9
    assert_allclose(curve.truth[:, 1], inner(radius) / (inner(radius) + outer(radius)), atol=1e-9)
    error = integrate.quad(lambda r: min(inner(r), outer(r)) / 2, 0, 3, points=[0.75])[0]
    assert circles.noise.error == pytest.approx(error, abs=2e-5)


@pytest.mark.parametrize("features", [1, 2, 30])
def test_two_blobs_have_the_normal_tail_as_their_error(features):
    blobs = cell(Blobs, classes=2, features=features, distance=2.0)
    assert blobs.noise.error == pytest.approx(stats.norm.cdf(-1), abs=1e-5)


@pytest.mark.parametrize("source", [Blobs, Glyphs])
def test_without_noise_the_class_is_certain(source):
    assert cell(source, sigma=0.0).noise.error == 0
    assert set(np.unique(probes(cell(source, sigma=0.0), 1).truth)) == {0, 1}


@pytest.mark.parametrize("source", [Circles, Moons, Blobs])
def test_the_curve_is_a_grid_that_holds_the_rows(source):
    x, rows = cell(source).curve().x, cell(source).draw(0, np.arange(20)).x
    assert len(np.unique(x[:, 0])) * len(np.unique(x[:, 1])) == len(x)
    assert ((rows > x.min(0)) & (rows < x.max(0))).mean() > 0.995


def test_a_flip_swaps_b_and_d_and_half_a_turn_6_and_9():
    glyphs = cell(Glyphs)
    assert glyphs.shape.classes == ("b", "d", "6", "9")
    b, d, six, nine = glyphs.mixture.centres.reshape(4, 9, 8, 8)
    assert {image.tobytes() for image in b[:, :, ::-1]} == {image.tobytes() for image in d}
    assert {image.tobytes() for image in six[:, ::-1, ::-1]} == {image.tobytes() for image in nine}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"probability": "x"}, (1 / 3, 1 / 4, 1 / 2)),
        ({"probability": 0.5, "inputs": "grid"}, (1 / 2, 1 / 2, math.log(2))),
        ({"probability": "x > 0.3", "features": 3}, (0, 0, 0)),
        ({"probability": "sin(x)^2 + cos(x)^2"}, (0, 0, 0)),
        ({"probability": "abs(x) / 2", "test_low": -2.0, "test_high": 2.0}, (1 / 3, 1 / 4, 1 / 2)),
        ({"probability": "max(x1, x2)^2"}, (1 / 3, 1 / 4, 1 / 2)),
    ],
)
def test_the_noise_of_a_probability(settings, expected):
    noise = cell(Function, **settings).noise
    accuracy = 1e-5 if "x2" in str(settings["probability"]) else 1e-9
    assert_allclose([noise.disagreement, noise.error, noise.entropy], expected, atol=accuracy)


@pytest.mark.parametrize(
    ("source", "settings", "key", "words"),
    [
        (Function, {}, "truth", "or probability"),
        (Function, {"probability": 1.2}, "probability", "outside 0 to 1"),
        (Function, {"probability": "x", "low": -0.001}, "probability", "outside 0 to 1"),
        (Function, {"probability": "x", "test_high": 2.0}, "probability", "at x = "),
        (Function, {"probability": "0.5 + x / 10", "inputs": "normal"}, "probability", "outside 0 to 1"),
        (Function, {"probability": "1.01 * x1 * x2 * x3 * x4"}, "probability", "outside 0 to 1"),
        (Function, {"probability": "sqrt(x - 0.5)"}, "probability", "finite"),
        (Function, {"probability": "x", "truth": "x"}, "truth", "Remove one"),
        (Function, {"probability": "x", "sigma": 0.3}, "sigma", "Remove one"),
        (Glyphs, {"symbols": "bz"}, "symbols", "'z'"),
        (Glyphs, {"symbols": "bb"}, "symbols", "each once"),
        (Glyphs, {"size": 9}, "size", "even"),
        (Glyphs, {"shift": 2}, "shift", "size = 10"),
    ],
)
def test_bad_settings_are_refused_by_name(source, settings, key, words):
    with pytest.raises(SettingError, match=words) as refusal:
        cell(source, **settings)
    assert refusal.value.key == key
