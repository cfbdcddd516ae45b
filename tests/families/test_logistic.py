"""Logistic regression, against its optimality conditions and slow twins."""

import math

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from logistic_cases import batch, chances, data, fit, gradient, table
from riskcurve.plugin import Penalty, Status
from riskcurve_plugins.regularizers.penalties import ElasticNet


class OutsideNet(ElasticNet):
    """Takes the general solver."""

    def l1_share(self, settings):
        return None


class Count(Penalty):
    """The number of coefficients in use, which is not even continuous."""

    @staticmethod
    @numba.njit
    def value(w, lam, parameters):
        return lam if w else 0.0

    @staticmethod
    @numba.njit
    def prox(z, step, lam, parameters):
        return z if z * z > 2 * step * lam else 0.0


def assert_optimal(x, y, w, ridge, lasso=0.0, weights=1.0):
    slope = gradient(x, y, w, weights)
    slope[1:] += 2 * ridge * w[1:] + lasso * np.sign(w[1:])
    allowed = np.r_[0 * w[:1], lasso * (w[1:] == 0)]
    assert np.max(np.abs(slope) - allowed) < 1e-7 * len(x)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(5, 90), st.integers(1, 60), st.integers(2, 4), st.sampled_from([0, 0.3, 1]), st.booleans())
def test_every_fit_on_a_path_is_optimal(rows, columns, classes, share, copies):
    x, y = data(rows, columns, classes, seed=rows, signal=2)
    x = np.c_[x, x[:, 0], np.ones(rows)] if copies else x
    weights, lams = np.random.default_rng(1).uniform(0.1, 2, rows), [1.0, 1e-4, 300.0, 0.02, 5.0]
    fits = fit(batch(x, y, weights=weights), [0, 0.5], lams, share=share)
    assert fits.status is None
    for c, (ridge, lam) in enumerate((ridge, lam) for ridge in (0, 0.5) for lam in lams):
        w = table(fits, x, c)
        assert_optimal(x, y, w, ridge + lam * (1 - share), lam * share, weights)
        assert_allclose(fits.predict(x[None])[0, ..., c], chances(x, w), atol=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("ridge", [0, 0.7])
def test_it_is_scikit_learns_model(classes, ridge):
    x, y = data(150, 4, classes)
    strength = 1 / (2 * ridge) if ridge else np.inf
    reference = LogisticRegression(C=strength, solver="newton-cg", tol=1e-11).fit(x, y)
    fits = fit(batch(x, y), [ridge])
    assert fits.status is None
    assert_allclose(table(fits, x), np.c_[reference.intercept_, reference.coef_].T, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_plugins_penalty_gives_what_the_exact_solver_does(classes):
    x, y = data(70, 12, classes)
    exact, general = (
        fit(batch(x, y), lam=[8, 1, 0.01], share=0.8, penalty=penalty).coefficients()
        for penalty in (ElasticNet(), OutsideNet())
    )
    assert_allclose(general, exact, atol=1e-7)
    assert_array_equal(general == 0, exact == 0)
    assert (exact == 0).any()


def test_a_penalty_that_is_not_convex_reaches_a_local_minimum():
    x, y = data(300, 8, signal=2)
    fits = fit(batch(x, y), lam=[3], share=1, penalty=Count())
    w = table(fits, x)
    assert fits.status is None and 0 < np.count_nonzero(w[1:]) <= 3
    assert_allclose(gradient(x, y, w)[w != 0], 0, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("columns", [1, 6, 100])
def test_separable_classes_are_unconverged_but_classified(classes, columns):
    x, _ = data(40, columns)
    y = np.argsort(np.argsort(x[:, 0])) * classes // 40
    fits = fit(batch(x, y), [0, 1e-8])
    assert fits.status.tolist() == [[Status.UNCONVERGED, Status.OK]]
    assert np.isfinite(fits.coefficients()).all()
    assert fits.predict(x[None])[0, np.arange(40), y, 0].min() > 0.999


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("rows", "columns"), [(60, 2), (600, 30), (20_000, 3)])
def test_a_level_seen_in_one_class_is_separation_too(classes, rows, columns):
    x, y = data(rows, columns, classes)
    level = np.arange(rows) == 0
    fits, rest = fit(batch(np.c_[x, level], y)), fit(batch(x[1:], y[1:]))
    assert fits.status == Status.UNCONVERGED and rest.status is None
    assert_allclose(fits.predict(np.c_[x, level][None])[0, 1:], rest.predict(x[None, 1:])[0], atol=1e-6)


def test_a_far_row_is_not_separation():
    x, y = data(100, 2)
    x[0], y[0] = 1e5 * table(fit(batch(x, y)), x)[1:, 0], 1
    fits = fit(batch(x, y), standardize=True)
    assert fits.status is None
    assert_allclose(table(fits, x), table(fit(batch(x[1:], y[1:])), x), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_dependent_columns_get_the_smallest_norm(classes):
    x, y = data(200, 3, classes)
    mix = np.c_[np.eye(3), [1, 0, 0], [2, -1, 0], [0, 0, 0]]
    wide, plain = fit(batch(x @ mix + 7, y)), fit(batch(x, y))
    assert wide.status is None
    assert_allclose(table(wide, x @ mix)[1:], np.linalg.pinv(mix) @ table(plain, x)[1:], atol=1e-8)
    assert (table(wide, x @ mix)[-1] == 0).all()
    assert_allclose([wide.dof(), plain.dof()], 4 * (classes - 1))


@pytest.mark.parametrize("present", [[0, 3], [1, 2, 3]])
def test_absent_classes_get_no_probability_and_change_nothing(present):
    x, y = data(classes=len(present))
    found = fit(batch(x, np.array(present)[y], 4), [1.0]).predict(x[None])
    assert_allclose(found[:, :, present], fit(batch(x, y), [1.0]).predict(x[None]), atol=1e-12)
    assert not np.delete(found, present, axis=2).any()


@pytest.mark.parametrize("options", [{}, {"ridge": [0.1]}, {"lam": [0.5], "share": 1}, {"steps": [30]}])
def test_labels_units_and_batches_do_not_matter(options):
    x, y = (np.stack(part) for part in zip(*(data(90, 2, 3, seed) for seed in range(5)), strict=True))
    x[1, :, 1], y[2] = x[1, :, 0], y[2] // 2
    options |= {"degree": [2, 0, 1], "standardize": True}
    found = fit(batch(x, y), **options).predict(x)
    for s in range(5):
        assert_array_equal(fit(batch(x[s], y[s], 3), **options).predict(x[s, None])[0], found[s])
    moved = x * [1e4, 1e-3] + [0, 5]
    assert_allclose(fit(batch(moved, 2 - y), **options).predict(moved)[:, :, ::-1], found, atol=1e-6)


def test_degrees_are_the_monomials_in_the_users_units():
    x, y = data(300, 1)
    coef = fit(batch(x, y), degree=[0, 3], standardize=True).coefficients()[0]
    assert_allclose(coef[:, 0], [math.log(y.mean() / (1 - y.mean())), 0, 0, 0], atol=1e-9)
    assert_optimal(x ** [1, 2, 3], y, coef[:, 1:], 0)


@pytest.mark.parametrize("columns", [4, 70])
def test_degrees_of_freedom_are_the_trace_of_the_smoother(columns):
    x, y = data(30, columns)
    fits = fit(batch(x, y), [0.4], [0, 1.5], share=0.5)
    for c, ridge in enumerate([0.4, 1.15]):
        w = table(fits, x, c)
        z = np.c_[np.ones(30), x][:, w[:, 0] != 0]
        hessian = z.T * chances(x, w).prod(axis=1) @ z
        bent = hessian + 2 * ridge * np.diag(np.arange(len(hessian)) > 0)
        assert_allclose(fits.dof()[0, c], np.trace(np.linalg.solve(bent, hessian)), rtol=1e-8)


def slow_descent(x, y, steps, rate, ridge, lasso):
    w = [np.zeros((x.shape[1] + 1, 1 if y.max() == 1 else y.max() + 1))]
    for _ in range(steps):
        new = w[-1] - rate / len(x) * gradient(x, y, w[-1])
        new[1:] -= rate / len(x) * 2 * ridge * w[-1][1:]
        new[1:] = np.sign(new[1:]) * np.maximum(np.abs(new[1:]) - rate / len(x) * lasso, 0)
        w.append(new)
    return w


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rate", [None, 0.3])
def test_steps_are_those_of_the_slow_twin(classes, rate):
    x, y = data(50, 6, classes)
    x, steps = x - x.mean(axis=0), [19, 0, 1, 8]
    fits = fit(batch(x, y), [0.5], [2], share=1, steps=steps, rate=rate)
    safe = 50 / (np.linalg.norm(x, 2) ** 2 / (4 if classes == 2 else 2) + 1)
    twin = slow_descent(x, y, 19, rate or safe, 0.5, 2)
    assert_allclose([table(fits, x, c) for c in range(4)], [twin[step] for step in steps], atol=1e-10)


def test_patience_returns_the_best_weights():
    x, y = data(70, 8, 3, seed=1)
    x -= x[:40].mean(axis=0)
    sets = batch(x[:40], y[:40], monitor=batch(x[40:], y[40:], 3))
    fits, twin = fit(sets, steps=[3, 900], rate=0.2, patience=5), slow_descent(x[:40], y[:40], 200, 0.2, 0, 0)
    best = np.argmin([-np.log(chances(x[40:], w)[np.arange(30), y[40:]]).sum() for w in twin])
    assert 3 < best < 190 and fits.stopped_step.tolist() == [[3, best]]
    assert_allclose(table(fits, x, 1), twin[best], atol=1e-10)


@pytest.mark.parametrize("ridge", [0, 5])
@pytest.mark.parametrize("patience", [None, 4])
def test_a_rate_that_diverges_fails(ridge, patience):
    x, y = data(signal=0.3)
    sets = batch(x, y, monitor=patience and batch(x, y))
    fits = fit(sets, [ridge], steps=[0, 500], rate=200.0, patience=patience)
    assert fits.status.tolist() == [[Status.OK, Status.FAILED]] and "Lower the rate" in fits.message
