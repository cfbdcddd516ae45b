"""Logistic ridge paths: eight small problems at once, the 0-1 shortcut, and terms of very different sizes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logistic_cases import batch, data, fit, gradient
from riskcurve.contracts.source import ClassNoise, Probe
from riskcurve.evaluation.fitted import Fitted, Piece
from riskcurve.evaluation.guarded import Guarded
from riskcurve.evaluation.losses import Loss, LossSums
from riskcurve.evaluation.truth import Truth
from riskcurve.plugin import Path, Status
from riskcurve.solvers.logistic import paths
from riskcurve.solvers.logistic.guesses import KNOWN, guess_weights
from riskcurve_plugins.families.logistic import Logistic

RIDGES = np.geomspace(30, 1e-6, 25)


def stack(count, *shape, **options):
    every = (data(*shape, seed=seed, **options) for seed in range(count))
    return (np.stack(part) for part in zip(*every, strict=True))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(3, 120), st.integers(1, 20), st.sampled_from([[0], [1, 1, 0.5, 30], RIDGES]))
def test_eight_at_once_agree_with_one_at_a_time(rows, columns, ridges):
    sets = batch(*stack(11, rows, columns), weights=np.random.default_rng(0).uniform(0.1, 2, (11, rows)))
    together = fit(sets, ridges)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "fits_in_lanes", lambda *shape: False)
        apart = fit(sets, ridges)
    assert_array_equal(together.status, apart.status)
    assert_allclose(together.predict(sets.x), apart.predict(sets.x), atol=1e-6)


def test_a_lane_does_not_feel_its_neighbours():
    x, y = stack(10, 40, 3)
    y[1], x[2, :, 1], x[3, :, 0] = x[1, :, 0] > 0, x[2, :, 0], 7.0
    found = fit(batch(x, y), [0, 3, 0.1, 1]).coefficients()
    for s in range(10):
        assert_array_equal(fit(batch(x[s], y[s]), [0, 3, 0.1, 1]).coefficients()[0], found[s])


def test_guesses_are_exact_for_a_polynomial_in_the_log_of_the_ridge():
    ridges = np.geomspace(10, 0.1, 12)
    values, weights = np.log(ridges) ** 3 + 1, guess_weights(tuple(ridges))
    for c in range(4, 12):
        earlier = np.arange(max(c - KNOWN, 0), c)
        assert weights[c, earlier % KNOWN] @ values[earlier] == pytest.approx(values[c])


def test_the_lead_scores_as_the_probabilities_do():
    x, y = stack(3, 30, 2)
    y[0] = np.arange(30) % 2  # ties at degree 0
    sets, axes = batch(x, y), {"degree": np.array([0, 1, 2]), "ridge": np.array([0.1, 1, 10])}
    path = Path(Logistic.Settings(), axes)
    fits, shares = Guarded(Logistic().fit_path, sets, path), np.random.default_rng(0).dirichlet([1, 1], 30)
    fitted, probe = (
        Fitted([Piece(np.arange(3), fits)], sets, path),
        Probe(x[:1], shares[None], np.full(30, 1 / 30)),
    )
    truth, slots = Truth(Loss.ZERO_ONE, ClassNoise.of(shares)), np.zeros(3, np.int64)

    def scores():
        losses, sums = LossSums(Loss.ZERO_ONE, 3, 9), truth.new_sums(probe, 1, 9)
        losses.add_sets(fitted.lead_or_predict(x), sets.y)
        return losses.mean(), truth.risk(fitted, probe, slots, slots, sums), sums[..., :9]

    assert fitted.lead_or_predict(x).shape[2] == 1
    quick, fits.whole.lead = scores(), lambda x: None
    for found, expected in zip(quick, scores(), strict=True):
        assert_array_equal(found, expected)


def scaled_gradients(fits, x, y, ridges):
    """For each ridge, the largest slope of the mean loss, in standard units of the columns."""
    coef = fits.coefficients()[0].reshape(-1, x.shape[1] + 1, len(ridges)).T
    slopes = np.array([gradient(x, y, w) for w in coef])
    slopes[:, 1:] += 2 * ridges[:, None, None] * coef[:, 1:]
    return np.max(np.abs(slopes) / np.sqrt(np.r_[1, 1 + np.mean(x**2, axis=0)])[:, None], axis=(1, 2)) / len(
        x
    )


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("ridges", [RIDGES, RIDGES[::6], RIDGES[::24]], ids=["close", "apart", "ends"])
def test_columns_of_very_different_sizes_converge(classes, ridges):
    """Few rows are separable, so their curvature vanishes, and a step that expects little can be vast."""
    for seed in range(60):
        x, y = data(classes + seed % 3, 8, classes, seed)
        x = (x > 1) * 10.0 ** np.random.default_rng(seed).integers(-4, 7, 8)
        fits = fit(batch(x, y), ridges)
        assert fits.status is None
        assert scaled_gradients(fits, x, y, ridges).max() < 1e-6


def test_a_fit_that_rounding_blurs_is_optimal_or_flagged():
    """Log odds reach 1e10, where the Hessian cannot hold both a far row's curvature and the others'."""
    met, gradients = [], []
    for seed in range(900, 905):
        x, y = data(50, 1, 5, seed=seed)
        x = np.exp(x) ** np.arange(1, 7)
        fits = fit(batch(x, y), RIDGES)
        met.extend(np.ones(len(RIDGES), bool) if fits.status is None else fits.status[0] == Status.OK)
        gradients.extend(scaled_gradients(fits, x, y, RIDGES))
    assert np.mean(met) > 0.5 and np.max(np.compress(met, gradients)) < 1e-6
