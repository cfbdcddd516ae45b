"""Best subsets against trying every one."""

import itertools
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import naive
import riskcurve
from riskcurve.errors import InputError


def objective(z, y, subset, lam):
    w = naive.ridge(z[:, subset], y, lam)
    return np.sum((y - z[:, subset] @ w) ** 2) + lam * w @ w


def slow_subset(z, y, size, lam, search):
    columns, error = range(z.shape[1]), partial(objective, z, y, lam=lam)
    if search == "exact":
        subset = min(map(list, itertools.combinations(columns, size)), key=error)
    else:
        subset = []
        for _ in range(size):
            subset = min(([*subset, j] for j in columns if j not in subset), key=error)
    w = np.zeros(z.shape[1])
    w[subset] = naive.ridge(z[:, subset], y, lam)
    return w


def problem(seed, rows, columns):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows + 5, columns)) + 2 * rng.standard_normal((rows + 5, 1))
    y = x @ rng.standard_normal(columns) + 2 * rng.standard_normal(rows + 5)
    return x[:rows], y[:rows], np.arange(rows) % 3, (x[rows:], y[rows:])


@given(
    seed=st.integers(0, 999),
    rows=st.integers(12, 18),
    columns=st.integers(1, 6),
    lam=st.sampled_from([0.0, 3.0]),
    search=st.sampled_from(["exact", "forward"]),
    flaw=st.sampled_from([None, "constant", "repeated"]),
)
def test_every_scheme_equals_refitting(seed, rows, columns, lam, search, flaw):
    x, y, fold, test = problem(seed, rows, columns)
    for part in (x, test[0]) if flaw else ():
        part[:, -1] = 1.5 if flaw == "constant" else part[:, 0]
    sizes = sorted({0, columns // 2, columns - 1, columns}, reverse=True)
    model = {"family": "best_subset", "terms": sizes, "search": search, "ridge": {"lam": lam}}
    result = naive.run_table(x, y, model, fold, test)
    for size in sizes:
        twin = naive.linear_model(partial(slow_subset, size=size, lam=lam, search=search))
        naive.assert_matches(result.sel(terms=size), twin, x, y, fold, test, 1e-7)


@pytest.mark.parametrize(
    ("rows", "columns", "sizes"),
    [(40, 12, list(range(13))), (40, 13, [6]), (9, 14, [1, 2, 3, 4]), (8, 10, [6, 7, 9, 10]), (2, 3, [1, 2])],
)
def test_the_search_is_exact(rows, columns, sizes):
    x, y, _, test = problem(rows, rows, columns)
    x[:, 2] = x[:, 0] - x[:, 1]
    result = naive.run_table(x, y, {"family": "best_subset", "terms": sizes}, np.arange(rows) % 2, test)
    (z,) = naive.standardise(x)
    fits = [slow_subset(z, y - y.mean(), size, 0.0, "exact") for size in sizes]
    assert_allclose(result["train_error"], [np.var(y - z @ w) for w in fits], atol=1e-12, rtol=1e-9)


def study(features, **model):
    data = {"source": "linear", "features": features, "nonzero": 3, "sigma": 0.5, "n": 200}
    return {"keep": ["coef"], "data": data, "models": {"m": {"family": "best_subset", **model}}}


def test_strong_signals_are_found_and_cost_a_degree_of_freedom_each():
    found = riskcurve.run(
        study(15, terms=3, ridge={"lam": [0, 1e-9]}) | {"validation": {"v": {"scheme": "gcv"}}}, replicates=20
    )["m"]
    assert_allclose(found["selected_share"], [[1] * 4 + [0] * 12] * 2)
    assert_allclose(found["v/error"], found["train_error"] / (1 - 4 / 200) ** 2)


def test_a_hopeless_search_is_refused():
    with pytest.raises(InputError, match="forward"):
        riskcurve.run(study(100, terms=40))
    assert riskcurve.run(study(100, terms=40, search="forward"), replicates=2)["m/risk"] > 0.25
