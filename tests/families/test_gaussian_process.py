import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

import riskcurve
from riskcurve.plugin import InputError, Path, Splits, Streams, TrainingSets
from riskcurve_plugins.families.kernels.gaussian_process import GaussianProcess

PATHS = st.sampled_from([[0.3], [1e-3, 2.0], [5.0, 1e-4, 0.1], list(np.geomspace(1e-3, 10, 11))])


def draw(rows, columns=2, sets=2):
    rng = np.random.default_rng(rows)
    x = rng.standard_normal((sets, rows, columns))
    return x, 3 + np.sin(2 * x[..., 0]) + 0.3 * rng.standard_normal((sets, rows))


def fit(x, y, lams, bandwidth=1.0, weights=None):
    path = Path(GaussianProcess.Settings(bandwidth=bandwidth, standardize=False), {"ridge": np.array(lams)})
    sets = TrainingSets(x, y, Streams.of(0, np.arange(len(x))), weights=weights)
    return GaussianProcess().fit_path(sets, path)


def gaussian(a, b, bandwidth=1.0):
    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * bandwidth**2))


def smoother(x, points, lam, bandwidth=1.0, weights=None):
    """The matrix that takes targets to predictions."""
    weights = np.ones(len(x)) if weights is None else weights
    mean = weights / weights.sum()
    covariance = gaussian(x, x, bandwidth) + np.diag(lam / weights)
    return gaussian(points, x, bandwidth) @ np.linalg.solve(covariance, np.eye(len(x)) - mean) + mean


def run(x, y, model, **validation):
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    data = {"source": "table", "path": table, "target": "y", "task": "regression"}
    models = {"m": {"family": "gaussian_process"} | model}
    return riskcurve.run({"replicates": 1, "data": data, "models": models, "validation": validation})["m"]


@given(st.integers(1, 90), st.integers(1, 4), PATHS, st.sampled_from([0.02, 0.7, 20.0]), st.booleans())
def test_fits_match_dense_algebra(rows, columns, lams, bandwidth, weighted):
    x, y = draw(rows, columns)
    weights = np.random.default_rng(1).uniform(0.2, 3, y.shape) if weighted else np.ones_like(y)
    fits, points = fit(x, y, lams, bandwidth, weights if weighted else None), draw(19, columns, 1)[0]
    for c, lam in enumerate(lams):
        expected = smoother(x[1], points[0], lam, bandwidth, weights[1]) @ y[1]
        assert_allclose(fits.predict(points)[1, :, c], expected, atol=1e-8)
        hat = smoother(x[1], x[1], lam, bandwidth, weights[1])
        assert_allclose(fits.dof()[1, c], np.trace(hat), rtol=1e-8)
        if not weighted:
            assert_allclose(fits.train_error()[1, c], np.mean((hat @ y[1] - y[1]) ** 2), 1e-8, 1e-20)


@pytest.mark.parametrize("lams", [[0.2], [0.01, 0.2, 3.0]])
def test_the_marginal_likelihood_is_the_largest_over_the_signal_variance(lams):
    x, y = draw(45)
    for lam, found in zip(lams, fit(x, y, lams).marginal_likelihood()[0], strict=True):
        covariance, centred = gaussian(x[0], x[0]) + lam * np.eye(45), y[0] - y[0].mean()
        best = centred @ np.linalg.solve(covariance, centred) / 45
        logs = [multivariate_normal(cov=best * k * covariance).logpdf(centred) for k in (1, 0.99, 1.01)]
        assert_allclose(found, max(logs), rtol=1e-10)


def test_a_kernel_of_low_rank_stops_the_reduction_and_loses_nothing():
    (x, y), lams = draw(300, 1), [1e-4, 1e-2, 1.0]
    fits = fit(x, y, lams)
    assert fits._covariance.reduction.reflections.max() < 10
    for c, lam in enumerate(lams):
        assert_allclose(fits.predict(x)[0, :, c], smoother(x[0], x[0], lam) @ y[0], atol=1e-8)


@given(st.integers(2, 70), PATHS, st.integers(1, 3))
def test_held_out_rows_match_refitting(rows, lams, size):
    (x, y), size = draw(rows, sets=3), max(min(size, rows // 20), 1)
    held = np.random.default_rng(0).permutation(rows)[: 2 * size].reshape(2, size)
    splits = Splits(np.array([0, 2]), np.zeros(2, int), size * np.arange(3), held.ravel())
    found = fit(x, y, lams).held_out(splits)
    assert not found.refit.any()
    for s, out, predictions in zip(splits.owner, held, found.predictions.reshape(2, size, -1), strict=True):
        rest = np.delete(np.arange(rows), out)
        expected = [smoother(x[s, rest], x[s, out], lam) @ y[s, rest] for lam in lams]
        assert_allclose(predictions.T, expected, atol=1e-8)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("bandwidth", [0.8, None])
def test_leave_one_out_equals_refitting_whatever_the_fold_changes(standardize, bandwidth):
    (x,), (y,) = draw(25, sets=1)
    misses = []
    for i in range(25):
        rest = np.arange(25) != i
        z = x / x[rest].std(0) if standardize else x
        width = bandwidth or np.sqrt(z[rest].var(0).sum() / 2)
        misses.append(smoother(z[rest], z[[i]], 0.1, width) @ y[rest] - y[i])
    model = {"standardize": standardize} | ({"bandwidth": bandwidth} if bandwidth else {})
    assert_allclose(run(x, y, model, v={"scheme": "loo"})["v/error"], np.mean(np.square(misses)), rtol=1e-10)


@pytest.mark.parametrize("lams", [[0.0], [0.0, 0.1, 1.0]])
def test_no_noise_interpolates_and_averages_repeated_rows(lams):
    x, y = np.array([[[0.0], [1.0], [1.0], [3.0]]]), np.array([[1.0, 2.0, 4.0, -1.0]])
    assert_allclose(fit(x, y, lams).predict(x)[0, :, 0], [1, 3, 3, -1], atol=1e-4)


def test_a_constant_target_and_constant_columns_give_the_mean():
    x, y = draw(30)
    flat = fit(x, np.full_like(y, 0.1), [0.0, 0.1, 1.0])
    assert (flat.predict(x) == 0.1).all() and np.isfinite(flat.marginal_likelihood()).all()
    assert_allclose(fit(0 * x, y, [0.1], None).predict(0 * x)[0], y[0].mean())


@pytest.mark.parametrize("lams", [[0.2], [0.01, 0.2, 3.0]])
def test_a_fit_does_not_depend_on_its_batch(lams):
    x, y = draw(77, sets=5)
    assert_array_equal(fit(x, y, lams).predict(x)[3:4], fit(x[3:4], y[3:4], lams).predict(x[3:4]))


def test_the_scheme_stores_minus_twice_the_log_likelihood():
    x, y = draw(40, sets=1)
    model = {"bandwidth": [0.1, 1.0, 10.0], "standardize": False}
    evidence = run(x[0], y[0], model, v={"scheme": "marginal_likelihood"})["v"]
    assert_allclose(evidence["score"][1], -2 * fit(x, y, [0.1]).marginal_likelihood()[0, 0])
    assert evidence["chosen"].sel(bandwidth=1.0, rule="min") == 1


@pytest.mark.parametrize("family", ["gaussian_process", "svm"])
def test_a_kernel_matrix_too_large_for_memory_is_refused(family):
    study = {"data": {"source": "function", "truth": "x", "n": 200_000}, "models": {"m": {"family": family}}}
    with pytest.raises(InputError, match=f"models.m.family: '{family}' .* memory .* 20,000 rows"):
        riskcurve.run(study)
