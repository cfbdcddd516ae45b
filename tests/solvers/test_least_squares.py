"""Least squares and ridge, through every solver and shortcut, against refitting by the SVD."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import naive


def problem(seed, rows, columns, flaw=None):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows + 7, columns)) + rng.standard_normal(columns)
    y = np.sin(x[:, 0]) + x.sum(1) + rng.standard_normal(rows + 7)
    if flaw == "constant":
        x[:, -1] = 0.1
    elif flaw == "repeated":
        x[:, -1] = x[:, 0]
    elif flaw == "one-hot":
        x[:, -3:] = np.eye(3)[rng.integers(3, size=rows + 7)][:, -columns:]
    elif flaw == "lone":
        x[:, -1] = np.arange(rows + 7) == 1
    elif flaw == "outlier":
        x[0, 0] = 300
    return x[:rows], y[:rows], np.arange(rows) % 3, (x[rows:], y[rows:])


@given(
    seed=st.integers(0, 999),
    rows=st.integers(3, 24),
    columns=st.integers(1, 19),
    flaw=st.sampled_from([None, "constant", "repeated", "one-hot", "lone", "outlier"]),
    lams=st.sampled_from([[0.0], [0.5], [0.0, 2.0], list(np.geomspace(0.01, 100, 9))]),
    standardize=st.booleans(),
    intercept=st.booleans(),
    nested=st.booleans(),
)
def test_linear_equals_refitting(seed, rows, columns, flaw, lams, standardize, intercept, nested):
    x, y, fold, test = problem(seed, rows, columns, flaw)
    terms = sorted({0, columns // 2, columns}, reverse=True) if nested else [columns]
    settings = {"standardize": standardize, "intercept": intercept}
    model = {"family": "linear", "ridge": {"lam": lams}, "terms": terms} | settings
    result = naive.run_table(x, y, model, fold, test)
    for size in terms:
        for lam in {lams[0], lams[-1]}:
            twin = naive.linear_model(partial(naive.ridge, lam=lam), terms=size, **settings)
            naive.assert_matches(result.sel(terms=size, ridge_lam=lam), twin, x, y, fold, test, 1e-7)


@given(
    seed=st.integers(0, 999),
    rows=st.integers(3, 30),
    columns=st.integers(1, 3),
    lam=st.sampled_from([0.0, 0.3]),
    standardize=st.booleans(),
    coarse=st.booleans(),
)
def test_polynomial_equals_refitting(seed, rows, columns, lam, standardize, coarse):
    x, y, fold, test = problem(seed, rows, columns)
    x = x.round() if coarse else x
    model = {"family": "polynomial", "degree": [3, 0, 1], "ridge": {"lam": lam}, "standardize": standardize}
    result = naive.run_table(x, y, model, fold, test)
    for degree in model["degree"]:
        twin = naive.linear_model(partial(naive.ridge, lam=lam), degree=degree, standardize=standardize)
        naive.assert_matches(result.sel(degree=degree), twin, x, y, fold, test, 1e-6)


@pytest.mark.parametrize(
    ("rows", "columns", "flaw"), [(150, 70, None), (150, 70, "repeated"), (70, 150, None)]
)
@pytest.mark.parametrize("lams", [[0.0], [0.0, 0.1, 1.0, 10.0, 30.0, 100.0]])
def test_large_matrices(rows, columns, flaw, lams):
    x, y, fold, test = problem(0, rows, columns, flaw)
    model = {"family": "linear", "ridge": {"lam": lams}, "standardize": False}
    result = naive.run_table(x, y, model, fold, test).sel(ridge_lam=lams[-1])
    twin = naive.linear_model(partial(naive.ridge, lam=lams[-1]), standardize=False)
    naive.assert_matches(result, twin, x, y, fold, test)


@pytest.mark.parametrize("lam", [0.0, 1e-10, 1e-6, 1.0])
def test_a_high_degree_keeps_its_digits(lam):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 6, (60, 1))
    y = np.sin(x[:, 0]) + 0.3 * rng.standard_normal(60)
    result = naive.run_table(
        x, y, {"family": "polynomial", "degree": 15, "ridge": {"lam": lam}}, validation={}
    )
    fitted = naive.linear_model(partial(naive.exact_ridge, lam=lam), degree=15)(x, y, x)
    assert_allclose(result["train_error"], np.mean((fitted - y) ** 2), rtol=1e-9)


@pytest.mark.parametrize("model", [{"family": "linear"}, {"family": "linear", "standardize": False}])
def test_units_and_origin_do_not_matter(model):
    x, y, fold, _ = problem(2, 30, 4)
    plain = naive.run_table(x, y, model, fold)
    moved = naive.run_table(x * [1e-12, 1e12, 1, 1] + [0, 0, 1e5, 0], y, model, fold)
    for name in ("train_error", "loo/error", "cv/error"):
        assert_allclose(moved[name], plain[name], rtol=1e-9)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("lam", [0.0, 2.0])
def test_coefficients_are_in_the_units_of_the_columns(columns, lam):
    x, y, _, _ = problem(3, 50, columns)
    x = 3 * x + 5
    model = {"family": "polynomial", "degree": [1, 3], "ridge": {"lam": lam}}
    result = naive.run_table(x, y, model, validation={}, keep=["coef"])
    terms = np.c_[np.ones(50), naive.monomials(x, 3)]
    for degree in (1, 3):
        twin = naive.linear_model(partial(naive.ridge, lam=lam), degree=degree)
        assert_allclose(terms @ result["coef"].sel(degree=degree).values, twin(x, y, x), atol=1e-9)
    assert list(result["term"].values[[0, 1, -1]]) == ["intercept", "x1", f"x{columns}^3"]
    assert result["selected_share"].sel(degree=1).sum() == 1 + columns


def test_bumps_equal_refitting():
    x, y, fold, test = problem(4, 25, 1)

    def twin(x, y, new):
        x, new = naive.standardise(x, new)
        centres = np.linspace(x.min(), x.max(), 6)
        z, new = (np.exp(-((part - centres) ** 2) / (2 * 0.7**2)) for part in (x, new))
        return naive.linear_model(partial(naive.ridge, lam=0.1), standardize=False)(z, y, new)

    model = {"family": "rbf", "terms": 6, "bandwidth": 0.7, "ridge": {"lam": 0.1}}
    naive.assert_matches(naive.run_table(x, y, model, fold, test), twin, x, y, fold, test)


def test_many_random_features_tend_to_kernel_ridge():
    x, y, _, (new, target) = problem(5, 30, 2)
    model = {"family": "random_features", "terms": [5, 20_000], "bandwidth": 1.5, "ridge": {"lam": 0.3}}
    result = naive.run_table(x, y, model, test=(new, target), validation={}, replicates=8)
    z, new = naive.standardise(x, new)
    near, far = (np.exp(-((part[:, None] - z) ** 2).sum(2) / (2 * 1.5**2)) for part in (z, new))
    bordered = np.block([[near + 0.3 * np.eye(30), np.ones((30, 1))], [np.ones(30), 0]])
    dual = np.linalg.solve(bordered, np.append(y, 0))
    assert_allclose(result["risk"][1], np.mean((far @ dual[:-1] + dual[-1] - target) ** 2), rtol=0.03)
