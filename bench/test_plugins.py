"""What it costs to be a plugin: an outside penalty, and scikit-learn estimators."""

import math
import os

import numpy as np
import pytest
from figures import record
from measuring import time_ratio
from numba import njit
from sklearn.linear_model import Ridge, lasso_path
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import riskcurve
from riskcurve.plugin import Penalty
from riskcurve_plugins.regularizers.penalties import Lasso

ROWS, COLUMNS, NONZERO, CORRELATION, FOLDS, TEST_POINTS = 100, 50, 5, 0.5, 10, 512
LAMS = np.geomspace(300, 3, 50)
TRUTH = (np.arange(COLUMNS) < NONZERO) * 1.0
COVARIANCE = CORRELATION ** np.abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))


class Outside(Penalty):
    api_version = 1

    @staticmethod
    @njit
    def value(w, lam, parameters):
        return lam * abs(w)

    @staticmethod
    @njit
    def prox(z, step, lam, parameters):
        return math.copysign(max(abs(z) - step * lam, 0.0), z)


class General(Lasso):
    """The built-in lasso, kept from its exact solver."""

    def l1_share(self, settings):
        return None


def run(model, replicates, columns=COLUMNS, threads=1, **options):
    data = {
        "source": "linear",
        "n": ROWS,
        "features": columns,
        "nonzero": NONZERO,
        "correlation": CORRELATION,
    }
    study = {"data": data, "models": {"m": model}, "validation": {"cv": {"scheme": "kfold", "folds": FOLDS}}}
    return riskcurve.run(study, replicates=replicates, threads=threads, **options)["m"]


def penalised(penalty, replicates):
    model = {"family": "linear", "standardize": False, "l1": {"lam": LAMS.tolist()}}
    return run(model, replicates, plugins={"l1": penalty})


def training_sets(replicates, columns=COLUMNS):
    rng, root = np.random.default_rng(0), np.linalg.cholesky(COVARIANCE[:columns, :columns]).T
    for _ in range(replicates):
        x = rng.standard_normal((ROWS, columns)) @ root
        yield x, x @ TRUTH[:columns] + rng.standard_normal(ROWS)


def folds():
    return [(np.arange(ROWS) % FOLDS != k, np.arange(ROWS) % FOLDS == k) for k in range(FOLDS)]


def peer_path(x, y):
    """Slopes and intercepts by scikit-learn's fastest route: a Gram matrix, and no input checks."""
    centre, level = x.mean(0), y.mean()
    x, y = np.asfortranarray(x - centre), y - level
    options = {"precompute": x.T @ x, "Xy": x.T @ y, "check_input": False}
    slopes = lasso_path(x, y, alphas=LAMS / (2 * len(y)), **options)[1]
    return slopes, level - centre @ slopes


@threadpool_limits.wrap(1)
def peer(replicates):
    risk, error, splits = 0, 0, folds()
    for x, y in training_sets(replicates):
        slopes, intercepts = peer_path(x, y)
        misses = slopes - TRUTH[:, None]
        risk += np.sum(misses * (COVARIANCE @ misses), 0) + intercepts**2 + 1
        for train, held in splits:
            slopes, intercepts = peer_path(x[train], y[train])
            error += np.sum((x[held] @ slopes + intercepts - y[held, None]) ** 2, 0) / ROWS
    return risk / replicates, error / replicates


def test_an_outside_lasso_is_within_1_2_times_of_the_built_in_one(benchmark):
    ratio = time_ratio(benchmark, lambda: penalised(Outside, 400), lambda: penalised(General, 400))
    record("Plugin: time of an outside lasso, over the built-in in the same solver", ratio, "×", most=1.2)


def test_an_outside_lasso_is_5_times_as_fast_as_scikit_learn(benchmark):
    ours = penalised(Outside, 200)
    np.testing.assert_allclose([ours["risk"], ours["cv/error"]], peer(200), rtol=0.08)
    ratio = time_ratio(benchmark, lambda: peer(200), lambda: penalised(Outside, 200), rounds=3)
    record("Plugin: speed of an outside lasso, against `lasso_path`", ratio, "×", least=5)


def estimated(estimator, name, values, replicates, threads=1):
    model = {"family": "sklearn", "estimator": estimator, "params": {name: values}}
    return run(model, replicates, columns=5, threads=threads)


@threadpool_limits.wrap(1)
def bare_loop(estimator, name, values, replicates):
    """The same fits and predictions, with no scaling, losses or statistics."""
    splits, test_x = folds(), np.random.default_rng(1).standard_normal((TEST_POINTS, 5))
    for seed, (x, y) in enumerate(training_sets(replicates, 5)):
        for params in ({name: value, "random_state": seed} for value in values):
            fit = estimator(**params).fit(x, y)
            fit.predict(x), fit.predict(test_x)
            for train, held in splits:
                estimator(**params).fit(x[train], y[train]).predict(x[held])


@pytest.mark.parametrize("work", [(DecisionTreeRegressor, "max_depth", [2, 6]), (Ridge, "alpha", [1.0, 9.0])])
def test_the_engine_adds_under_a_tenth_to_scikit_learn(benchmark, work):
    ratio = time_ratio(benchmark, lambda: estimated(*work, 200), lambda: bare_loop(*work, 200), rounds=3)
    record(f"Plugin: time of `{work[0].__name__}` in the engine, over a bare loop", ratio, "×", most=1.1)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_scikit_learn_gains_from_a_second_core(benchmark):
    work = DecisionTreeRegressor, "max_depth", [2, 6], 1500
    ratio = time_ratio(benchmark, lambda: estimated(*work, 1), lambda: estimated(*work, 2), rounds=1)
    record("Plugin: speed of scikit-learn trees on two cores, against one", ratio, "×", least=1.5)
