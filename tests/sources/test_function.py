from pathlib import Path

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from riskcurve.plugin import Context, SettingError, Streams
from riskcurve_plugins.sources.function import Function


def opened(source=None, **settings):
    settings = Function.Settings(**{"truth": "sin(x)", "n": 20, **settings})
    return (source or Function()).open(settings, Context(Path()))


def drawn(count=3, **settings):
    return opened(**settings).draw(1, np.arange(count))


@pytest.mark.parametrize("inputs", ["uniform", "normal"])
@pytest.mark.parametrize("noise_law", ["normal", "laplace", "student"])
def test_more_rows_extend_fewer_and_sigma_only_rescales(inputs, noise_law):
    common = {"truth": "x1 * x3", "inputs": inputs, "noise_law": noise_law}
    small, large, loud = drawn(n=7, **common), drawn(n=40, **common), drawn(n=7, sigma=3, **common)
    assert_array_equal(small.x, large.x[:, :7])
    assert_array_equal(small.y, large.y[:, :7])
    truth = small.x[..., 0] * small.x[..., 2]
    assert_allclose(loud.y - truth, 3 * (small.y - truth), atol=1e-14)
    assert_array_equal(opened(n=7, **common).draw(1, np.array([2])).y[0], small.y[2])


@pytest.mark.parametrize(
    ("settings", "law"),
    [
        ({}, stats.norm()),
        ({"noise_law": "laplace"}, stats.laplace(scale=0.5**0.5)),
        ({"noise_law": "student"}, stats.t(5, scale=0.6**0.5)),
        ({"noise_law": "student", "degrees_of_freedom": 2.5}, stats.t(2.5, scale=0.2**0.5)),
    ],
)
def test_noise_follows_its_law_with_sigma_as_standard_deviation(settings, law):
    sets = drawn(1000, truth=0, sigma="1 + x", n=100, **settings)
    assert law.std() == pytest.approx(1)
    assert stats.kstest((sets.y / (1 + sets.x[..., 0])).ravel(), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("settings", "training", "test"),
    [
        ({}, stats.uniform(), stats.uniform()),
        ({"low": -1, "high": 2, "test_high": 5}, stats.uniform(-1, 3), stats.uniform(-1, 6)),
        ({"inputs": "normal"}, stats.norm(), stats.norm()),
        ({"inputs": "normal", "low": 0, "high": 6}, stats.norm(3, 3**0.5), stats.norm(3, 3**0.5)),
        ({"inputs": "normal", "test_low": 1, "test_high": 3}, stats.norm(), stats.uniform(1, 2)),
    ],
)
def test_inputs_follow_their_laws(settings, training, test):
    population = opened(features=10, test_points=3, **settings)
    assert stats.kstest(population.draw(0, np.arange(200)).x.ravel(), training.cdf).pvalue > 1e-3
    points = population.probe(Streams.of(0, np.arange(4000))).x
    for point, column in [(0, 0), (2, 1), (1, 7), (1, 9)]:
        assert stats.kstest(points[:, point, column], test.cdf).pvalue > 1e-3


def test_grids():
    assert_allclose(drawn(inputs="grid", high=6, n=25).x[..., 0], np.tile(np.linspace(0, 6, 25), (3, 1)))
    assert drawn(inputs="grid", truth="x2", n=4).x[0].tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert drawn(inputs="grid", n=1).x.shape == (3, 1, 1)


@pytest.mark.parametrize("settings", [{}, {"truth": "x"}, {"truth": 2}, {"truth": "x2"}, {"inputs": "grid"}])
def test_arrays_are_ready_for_kernels(settings):
    population = opened(**settings)
    sets, curve = population.draw(0, np.arange(2)), population.curve()
    probes = filter(None, [population.probe(sets.streams), population.exact_probe(2)])
    arrays = [sets.x, sets.y, curve.x, curve.truth, *(a for p in probes for a in (p.x, p.truth, p.weights))]
    assert all(a.flags.c_contiguous and a.flags.writeable and a.dtype == np.float64 for a in arrays)
    assert not np.shares_memory(sets.x, sets.y)


@pytest.mark.parametrize(
    ("settings", "noise", "tolerance"),
    [
        ({"sigma": 0.3}, 0.3**2, 0),
        ({"sigma": "0.5"}, 0.25, 1e-14),
        ({"sigma": "x", "test_high": 3}, 3, 1e-12),
        ({"sigma": "x3 > 0.3"}, 0.7, 1e-11),
        ({"sigma": "exp(x)", "inputs": "normal"}, np.exp(2), 1e-12),
        ({"sigma": "x1 + x20"}, 7 / 6, 1e-7),
    ],
)
def test_noise_is_the_mean_variance_over_the_test_law(settings, noise, tolerance):
    assert_allclose(opened(**settings).noise, noise, rtol=tolerance)


@pytest.mark.parametrize(
    ("truth", "function", "breaks"),
    [
        ("sin(6 * x)", lambda x: mpmath.sin(6 * x), []),
        ("abs(x - 0.3)", lambda x: abs(x - 0.3), [0.3]),
        ("x > 0.500001", lambda x: x > 0.500001, [0.500001]),
        ("log(x)", mpmath.log, []),
        ("log(1 - x)", lambda x: mpmath.log(1 - x), []),
        ("sqrt(x)", mpmath.sqrt, []),
        ("sin(200 * x)", lambda x: mpmath.sin(200 * x), np.arange(1, 20) / 20),
    ],
)
def test_the_exact_probe_gives_a_polynomial_its_risk(truth, function, breaks):
    fit = np.polynomial.Polynomial([0.2, -1, 3, 0.5, -2])
    probe = opened(truth=truth).exact_probe(4)
    risk = probe.weights @ (fit(probe.x[0, :, 0]) - probe.truth[0, :, 0]) ** 2 + probe.floor
    expected = mpmath.quad(lambda x: (fit(float(x)) - function(x)) ** 2, [0, *breaks, 1])
    assert probe.x.shape == (1, 5, 1)
    assert_allclose(risk, float(expected), rtol=1e-10)


@pytest.mark.parametrize("degree", [0, 1, 10, 60])
def test_the_exact_probe_under_a_normal_law(degree):
    """exp(a x) has squared Hermite coefficients exp(a²) a^(2k) / k!, and a step has a known mean."""
    probe = opened(truth="exp(2 * x)", inputs="normal").exact_probe(degree)
    assert_allclose(probe.floor, np.exp(8) * stats.poisson(4).sf(degree), rtol=1e-10, atol=1e-20)
    step = opened(truth="x > 0.7", inputs="normal").exact_probe(degree)
    moments = step.weights @ step.truth[0, :, 0], step.weights @ step.truth[0, :, 0] ** 2 + step.floor
    assert_allclose(moments, stats.norm.sf(0.7), rtol=1e-10)


def test_a_jump_or_a_pole_is_told_apart_wherever_it_falls():
    for at in np.random.default_rng(0).uniform(size=100):
        assert_allclose(opened(truth=f"x > {at}").exact_probe(0).floor, at * (1 - at), rtol=1e-10)
        opened(truth=f"log(abs(x - {at}))")
        with pytest.raises(SettingError, match="pole"):
            opened(truth=f"1 / (x - {at})")


def test_a_tiny_floor_is_not_lost_to_rounding():
    """The floor is the square of the first Legendre term left out."""
    probe = opened(truth="5 + 1e-9 * (3 * x^2 - 1) / 2", low=-1).exact_probe(1)
    assert_allclose(probe.floor, 1e-18 / 5, rtol=1e-5)
    assert opened(high=6).exact_probe(200).floor < 1e-26


def test_there_is_no_exact_probe_where_it_would_be_wrong():
    assert opened(truth="sin(1 / x)").exact_probe(3) is None
    assert opened(truth="x1 + x2").exact_probe(1) is None
    assert opened(truth="exp(x^2 / 4)", inputs="normal").exact_probe(1) is None
    assert opened().exact_probe(201) is None


def test_cells_share_their_exact_probe():
    source = Function()
    assert opened(source, n=5).exact_probe(3) is opened(source, n=9, sigma=2).exact_probe(3)


def test_curves():
    curve = opened(truth="log(x)", test_high=2).curve()
    assert_allclose(curve.x[:, 0], np.linspace(0, 2, 201))
    assert np.isnan(curve.truth[0, 0])
    assert_allclose(curve.truth[1:], np.log(curve.x[1:]))
    assert opened(truth="x2").curve().x.shape == (41 * 41, 2)
    assert_array_equal(opened(truth="x3").curve().truth[:, 0], opened(features=3).curve().x[:, 2])
    assert opened().shape.columns == ("x",) and opened(sigma="x2").shape.columns == ("x1", "x2")


@pytest.mark.parametrize(
    "settings",
    [
        {"truth": "log(x)"},
        {"truth": "x^-0.25"},
        {"truth": "sin(x) / x", "low": -1},
        {"truth": "log(abs(x))", "inputs": "normal"},
        {"truth": "x > 0.9999999"},
        {"truth": "1 / (1e-8 + (x - 0.3)^2)"},
        {"truth": "1 / sqrt(x1^2 + x2^2 + x3^2)", "low": -1},
        {"truth": "sin(x)", "low": 1e9, "high": 1e9 + 1},
        {"n": 10**8},
    ],
)
def test_awkward_but_sound_settings_are_accepted(settings):
    assert np.isfinite(opened(**settings).probe(Streams.of(0, np.arange(2))).truth).all()


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"truth": "sinn(x)"}, "truth"),
        ({"truth": "x0"}, "truth"),
        ({"truth": "x100001"}, "truth"),
        ({"truth": "log(x - 3)", "high": 6}, "truth"),
        ({"truth": "sqrt(x - 1e-7)"}, "truth"),
        ({"truth": "sqrt(1 - x)", "test_high": 1.01}, "truth"),
        ({"truth": "log(x)", "inputs": "grid"}, "truth"),
        ({"truth": "log(x + 5)", "inputs": "normal"}, "truth"),
        ({"truth": "1 / x"}, "truth"),
        ({"truth": "1 / sqrt(x)"}, "truth"),
        ({"truth": "x1 + 1 / (x2 - 0.3)"}, "truth"),
        ({"truth": "tan(x)", "high": 6}, "truth"),
        ({"truth": "exp(500 * x)"}, "truth"),
        ({"sigma": -1}, "sigma"),
        ({"sigma": "x - 0.01"}, "sigma"),
        ({"sigma": "1 / 0"}, "sigma"),
        ({"truth": "x3", "features": 2}, "features"),
        ({"low": 1}, "low"),
        ({"low": 2, "high": 1}, "high"),
        ({"high": 1e300}, "high"),
        ({"test_low": 1}, "test_low"),
        ({"inputs": "normal", "high": 2}, "high"),
        ({"inputs": "normal", "test_low": 2}, "test_low"),
        ({"inputs": "grid", "features": 2}, "n"),
        ({"n": 10**8, "features": 21}, "n"),
        ({"test_points": 10**6, "features": 101}, "test_points"),
    ],
)
def test_refusals_name_the_key(settings, key):
    with pytest.raises(SettingError) as refusal:
        opened(**settings)
    assert refusal.value.key == key


def test_a_draw_names_the_key_for_what_the_check_missed():
    population = opened(truth="sqrt(abs(x - 0.3) - 1e-5)", n=10**6)
    with pytest.raises(SettingError, match=r"^truth: .* not finite at x = 0.[23]"):
        population.draw(0, np.arange(1))
