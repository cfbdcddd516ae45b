"""Slow, obvious twins of the linear solvers, and a way to run small tables through the engine."""

import itertools

import mpmath
import numpy as np
import pandas as pd

import riskcurve


def standardise(train, *others, centre=True, scale=True):
    mean = train.mean(0) if centre else np.zeros(train.shape[1])
    constant = (np.ptp(train, axis=0) == 0) if centre else ~train.any(0)
    spread = np.sqrt(np.mean((train - mean) ** 2, axis=0)) if scale else 1.0
    gain = np.where(constant, 0, 1 / np.where(constant, 1, spread))
    return [(part - mean) * gain for part in (train, *others)]


def monomials(x, degree):
    factors = [
        f for d in range(1, degree + 1) for f in itertools.combinations_with_replacement(range(x.shape[1]), d)
    ]
    return np.array([x[:, f].prod(1) for f in factors]).reshape(len(factors), len(x)).T


def ridge(z, y, lam):
    """The smallest-norm minimiser of |y - zw|² + lam |w|²."""
    if not z.shape[1]:
        return np.zeros(0)
    u, s, vt = np.linalg.svd(z, full_matrices=False)
    real = s > 1e-12 * s.max()
    return vt[real].T @ (s[real] / (s[real] ** 2 + lam) * (u[:, real].T @ y))


def exact_ridge(z, y, lam):
    """At 80 digits, for a problem with one minimiser."""
    with mpmath.workdps(80):
        a, b = mpmath.matrix(z.tolist()), mpmath.matrix(y.tolist())
        return np.array(mpmath.lu_solve(a.T * a + lam * mpmath.eye(a.cols), a.T * b).tolist(), float)[:, 0]


def linear_model(solve, degree=None, terms=None, standardize=True, intercept=True):
    """A function from (x, y, new x) to predictions, where `solve` takes framed terms and target."""

    def fit_predict(x, y, new):
        x, new = x[:, :terms], new[:, :terms]
        if degree is not None:
            x, new = (monomials(part, degree) for part in (standardise(x, new) if standardize else (x, new)))
        z, new = standardise(x, new, centre=intercept, scale=standardize)
        offset = y.mean() * intercept
        return offset + new @ solve(z, y - offset)

    return fit_predict


def held_out(fit_predict, x, y, fold):
    predictions = np.empty(len(y))
    for held in (fold == k for k in np.unique(fold)):
        predictions[held] = fit_predict(x[~held], y[~held], x[held])
    return predictions


def run_table(x, y, model, fold=None, test=None, validation=None, replicates=1, data=None, **top):
    """The group of one model, with leave-one-out as `loo` and the given folds as `cv`."""

    def frame(x, y):
        return pd.DataFrame({f"x{j + 1}": column for j, column in enumerate(x.T)} | {"y": y})

    table = frame(x, y)
    source = {"source": "table", "path": table, "target": "y", "columns": list(table)[:-1]}
    source |= {"duplicates": "separate"} | ({"task": "regression"} if y.dtype.kind == "f" else {})
    if validation is None:
        validation = {"loo": {"scheme": "loo"}}
    if fold is not None:
        table["fold"] = fold
        validation = validation | {"cv": {"scheme": "kfold", "fold_column": "fold"}}
    if test is not None:
        source["test_path"] = frame(*test)
    study = {"data": source | (data or {}), "models": {"m": model}, "validation": validation} | top
    return riskcurve.run(study, replicates=replicates, threads=1)["m"]


def assert_matches(result, fit_predict, x, y, fold, test, rtol=1e-8):
    """One candidate's errors are those of refitting."""
    expected = {
        "train_error": fit_predict(x, y, x) - y,
        "risk": fit_predict(x, y, test[0]) - test[1],
        "loo/error": held_out(fit_predict, x, y, np.arange(len(y))) - y,
        "cv/error": held_out(fit_predict, x, y, fold) - y,
    }
    for name, misses in expected.items():
        np.testing.assert_allclose(result[name], np.mean(misses**2), rtol=rtol, atol=1e-13, err_msg=name)
