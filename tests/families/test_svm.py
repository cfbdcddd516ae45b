import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, SVR

import riskcurve
from riskcurve.plugin import Path, Status, Streams, TrainingSets
from riskcurve_plugins.families.kernels.margin import Machines, solve_machines
from riskcurve_plugins.families.kernels.svm import SupportVectorMachine

KERNELS = {
    "rbf": {"kernel": "rbf", "gamma": 0.5},
    "linear": {"kernel": "linear"},
    "polynomial": {"kernel": "poly", "gamma": 0.5, "coef0": 1, "degree": 3},
}


def draw(rows, classes=0, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    y = x[:, 0] + np.sin(2 * x[:, -1]) + 0.5 * rng.standard_normal(rows)
    return x, (y.argsort().argsort() * classes // rows).astype(float) if classes else y


def fit(x, y, lams=None, classes=0, weights=None, **settings):
    x, y = np.array(x, float, ndmin=3), np.array(y, float, ndmin=2)
    weights = None if weights is None else weights[None]
    own = SupportVectorMachine.Settings(**{"standardize": False, "bandwidth": 1.0} | settings)
    sets = TrainingSets(x, y, Streams.of(0, np.arange(len(x))), classes, weights)
    return SupportVectorMachine().fit_path(sets, Path(own, {"ridge": np.array(lams)} if lams else {}))


@given(
    st.integers(2, 80),
    st.integers(0, 3),
    st.sampled_from([None, 0.0, 0.3]),
    st.booleans(),
    st.integers(0, 99),
)
def test_the_duality_gap_closes(rows, degree, epsilon, repeated, seed):
    """An epsilon of None stands for classes, and degree 0 for the Gaussian kernel."""
    x, y = draw(rows, 2 * (epsilon is None), seed=seed)
    x, w = x.round() if repeated else x, np.random.default_rng(seed).uniform(0.2, 2, rows)
    y, low, high = (2 * y - 1, w * (y - 1), w * y) if epsilon is None else (y, -w, w)
    costs, tube = np.array([3.0, 1e-3, 1e4, 0.2]), np.array([epsilon or 0.0])
    machines = Machines(x[None], y[None], low[None], high[None], costs[None], tube, np.array([1e-6]))
    found = solve_machines((degree, np.array([0.5]), 1.0), machines)
    gram = (1 + x @ x.T / 2) ** degree if degree else np.exp(-cdist(x, x, "sqeuclidean") / 2)
    assert (found.violations < 1e-5).all()
    for cost, a, intercept in zip(costs, found.coef[0].T, found.intercepts[0], strict=True):
        assert (a >= cost * low).all() and (a <= cost * high).all() and abs(a.sum()) < 1e-9 * cost
        f = gram @ a + intercept
        losses = np.maximum(1 - y * f if epsilon is None else np.abs(y - f) - epsilon, 0)
        gap = a @ gram @ a + cost * w @ losses - y @ a + tube[0] * np.abs(a).sum()
        assert abs(gap) < 2e-6 * cost * rows


@pytest.mark.parametrize("kernel", KERNELS)
def test_numbers_match_libsvm(kernel):
    (x, y), points, lams = draw(90), draw(40, seed=1)[0], [0.3, 100.0, 0.05]
    weights = np.random.default_rng(0).uniform(0.5, 2, 90)
    found = fit(x + 1, 5 * y, lams, weights=weights, kernel=kernel, epsilon=0.4).predict(points[None] + 1)[0]
    for lam, own in zip(lams, found.T, strict=True):
        peer = SVR(C=0.5 / lam, epsilon=0.4, tol=1e-9, **KERNELS[kernel]).fit(x + 1, 5 * y, weights)
        assert_allclose(own, peer.predict(points + 1), atol=5e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [2, 5])
def test_classes_match_libsvm(kernel, classes):
    (x, y), points, lams = draw(120, classes), draw(300, seed=1)[0], [0.1, 1.0, 100.0]
    found = fit(x, y, lams, classes, kernel=kernel).predict(points[None])[0]
    for c, lam in enumerate(lams):
        peer = SVC(C=0.5 / lam, tol=1e-9, break_ties=True, **KERNELS[kernel]).fit(x, y)
        assert_array_equal(found[..., c], np.eye(classes)[peer.predict(points).astype(int)])


def test_the_defaults_for_classes_are_those_of_scikit_learn():
    x, y = draw(100, 2, 3)
    found = fit(x * [1, 50, 0.1] + 7, y, None, 2, standardize=True, bandwidth=None)
    z = (x - x.mean(0)) / x.std(0)
    assert_array_equal(found.predict(x[None] * [1, 50, 0.1] + 7)[0, :, 1, 0], SVC().fit(z, y).predict(z))


def test_the_defaults_for_numbers_follow_the_units_of_the_target():
    x, y = draw(100)
    assert_allclose(fit(x, 1e6 * y + 5).predict(x[None]), 1e6 * fit(x, y).predict(x[None]) + 5, atol=10)


def test_names_order_and_absent_classes_change_nothing():
    (x, y), points, lams = draw(80, 4), draw(500, seed=1)[0][None], [0.01, 1.0, 1e3]
    names, order = np.array([5, 0, 3, 2]), np.random.default_rng(0).permutation(80)
    renamed = fit(x[order], names[y.astype(int)][order], lams, 6).predict(points)
    assert_array_equal(renamed[:, :, names], fit(x, y, lams, 4).predict(points))


def test_a_fit_does_not_depend_on_its_batch():
    x, y = map(np.array, zip(*(draw(50, 2 + seed % 2, seed=seed) for seed in range(3)), strict=True))
    together = fit(x, y, [0.1, 1.0], 3)._sums(x)[2, :, :2, :2]
    assert_array_equal(together, fit(x[2], y[2], [0.1, 1.0], 3)._sums(x[2:])[0, :, :2, :2])


@pytest.mark.parametrize("classes", [0, 2])
def test_linear_coefficients_are_in_the_units_of_the_columns(classes):
    x, y = draw(70, classes)
    x = x * [10, 0.1] + [100, -3]
    z, peer = (x - x.mean(0)) / x.std(0), SVC() if classes else SVR(epsilon=0.2)
    peer.set_params(kernel="linear", tol=1e-9).fit(z, y)
    coef = fit(x, y, [0.5], classes, kernel="linear", standardize=True, epsilon=0.2).coefficients()[0, :, 0]
    assert_allclose(coef[0] + x @ coef[1:], z @ peer.coef_[0] + peer.intercept_, atol=1e-4)


def test_no_penalty_minimises_the_hinge_loss_and_reports_separable_classes():
    x, y = draw(100, 2)
    fits, signed = fit(x, y, [0.0], 2, kernel="linear"), (2 * y - 1)[:, None] * np.c_[np.ones(100), x]
    bounds = [(None, None)] * 3 + [(0, None)] * 100
    least = linprog(np.r_[0, 0, 0, np.ones(100)], -np.c_[signed, np.eye(100)], -np.ones(100), bounds=bounds)
    assert_allclose(np.maximum(1 - signed @ fits.coefficients()[0, :, 0], 0).sum(), least.fun, rtol=1e-5)
    assert not fits.status.any()
    assert fit(x, x[:, 0] > 0, [0.0, 1e-4], 2, kernel="linear").status.tolist() == [[Status.UNCONVERGED, 0]]


@pytest.mark.parametrize("kernel", KERNELS)
def test_hard_cases(kernel):
    x, lams = draw(6)[0], [0.0, 0.5, 1e6]
    assert_allclose(fit(x[:1], [4], lams, kernel=kernel).predict(x[None]), 4)
    assert_allclose(fit(x, np.full(6, 0.1), lams, kernel=kernel, epsilon=0.0).predict(x[None]), 0.1)
    # Rows that cannot be told apart give the majority, or a shared vote.
    for labels, share in (([0, 1, 1, 1, 0, 1], 1), ([0, 1, 1, 0, 0, 1], 0.5)):
        alike = fit(np.ones((6, 2)), labels, lams, 2, kernel=kernel, standardize=True, bandwidth=None)
        assert_array_equal(alike.predict(x[None])[0, :, 1], share)


def test_a_kernel_that_overflows_fails_that_model_alone():
    model = {"family": "svm", "kernel": "polynomial", "degree": [1, 100], "bandwidth": 1e-3}
    data = {"source": "function", "truth": "x", "n": 20}
    found = riskcurve.run({"replicates": 2, "data": data, "models": {"m": model}})["m"]
    assert found["failed"].values.tolist() == [0, 1] and np.isfinite(found["risk"][0])
