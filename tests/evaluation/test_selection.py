"""Selection rules, criteria, the bootstrap and input noise, against their definitions."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import naive
import riskcurve
from riskcurve.evaluation.selection import select
from riskcurve.plugin import Streams, TrainingSets
from riskcurve_plugins.schemes.bootstrap import Bootstrap632, BootstrapSettings

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.3, "n": 40}
KFOLD = {"cv": {"scheme": "kfold"}}


def table(rows=30, columns=4):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns)) * np.arange(1, columns + 1)
    return x, x[:, 0] + rng.standard_normal(rows)


@given(st.integers(0, 999), st.integers(1, 12))
def test_rules_equal_a_search_in_order_of_simplicity(seed, candidates):
    rng = np.random.default_rng(seed)
    error, fold_se, risk = rng.integers(0, 6, (3, 1, 1, candidates)) / 4
    order = rng.permutation(candidates)
    found = select(error, fold_se, risk[0], order)
    error, fold_se, risk = error[0, 0], fold_se[0, 0], risk[0, 0]
    lowest = order[error[order].argmin()]
    picks = [lowest, next(c for c in order if error[c] <= error[lowest] + fold_se[lowest])]
    assert list(found["chosen"][0].argmax(axis=1)) == picks
    assert_allclose(found["regret"].ravel(), risk[picks] - risk.min())
    assert_allclose(found["hit_rate"].ravel(), risk[picks] == risk.min())
    assert_allclose(found["optimism"].ravel(), risk[picks] - error[picks])


def test_ties_go_to_the_simpler_end_of_each_axis():
    x, _ = table()
    model = {"family": "linear", "terms": [3, 1, 2], "ridge": {"lam": [1.0, 5.0, 2.0]}}
    chosen = naive.run_table(x, np.ones(30), model)["loo/chosen"]
    assert np.all(chosen.sel(terms=1, ridge_lam=5.0) == 1)


def test_the_choice_among_models_agrees_with_the_replicates():
    models = {"a": {"family": "polynomial", "degree": [1, 3]}, "b": {"family": "rbf", "terms": [3, 5, 8]}}
    validation = KFOLD | {"aic": {"scheme": "aic"}}
    study = {"data": SINE, "models": models, "validation": validation, "keep": ["replicates"]}
    result = riskcurve.run(study, replicates=300)
    risk, error = (
        np.vstack([result[f"{m}/{name}"] for m in "ab"]) for name in ("replicate_risk", "cv/replicate_error")
    )
    pick, found = error.argmin(axis=0), result["selection/cv"]
    assert_allclose(found["chosen"], [np.mean(pick < 2), np.mean(pick >= 2)])
    assert_allclose(found["regret"], np.mean(risk[pick, np.arange(300)] - risk.min(axis=0)))
    assert list(result["selection"].children) == ["cv"]


@pytest.mark.parametrize(("rows", "columns"), [(30, 4), (8, 12)])
def test_criteria_use_the_trace_of_the_smoother(rows, columns):
    x, y = table(rows, columns)
    schemes = {name: {"scheme": name} for name in ("gcv", "aic", "bic")}
    result = naive.run_table(x, y, {"family": "linear", "ridge": {"lam": [0.5, 7.0]}}, validation=schemes)
    twin = naive.linear_model(partial(naive.ridge, lam=7.0))
    dof, error = np.trace([twin(x, unit, x) for unit in np.eye(rows)]), np.mean((twin(x, y, x) - y) ** 2)
    deviance = rows * (np.log(2 * np.pi * error) + 1)
    assert_allclose(result["gcv/error"][1], error / (1 - dof / rows) ** 2)
    assert_allclose(result["aic/score"][1], deviance + 2 * dof)
    assert_allclose(result["bic/score"][1], deviance + np.log(rows) * dof)


def test_a_criterion_never_picks_a_fit_that_interpolates():
    x, y = table(5, 1)
    result = naive.run_table(
        x, y, {"family": "polynomial", "degree": [1, 4, 6]}, validation={"aic": {"scheme": "aic"}}
    )
    assert np.all(result["aic/chosen"].sel(degree=1) == 1)


def test_a_scheme_that_a_model_cannot_serve_is_skipped_aloud(caplog):
    x, y = table()
    result = naive.run_table(
        x, y, {"family": "linear", "input_noise": {}}, validation={"gcv": {"scheme": "gcv"}}
    )
    assert not result.children and "gcv is skipped for model m" in caplog.text


def test_the_bootstrap_of_a_mean():
    x, y = table(12)
    validation = {"boot": {"scheme": "bootstrap632", "repeats": 200}}
    boot = naive.run_table(x, y, {"family": "linear", "terms": 0}, validation=validation, replicates=100)[
        "boot"
    ]
    # A row that is left out meets the mean of twelve draws from the other eleven.
    left_out = np.mean(
        [(y[i] - rest.mean()) ** 2 + rest.var() / 12 for i in range(12) for rest in [np.delete(y, i)]]
    )
    assert abs(boot["error"] - (0.632 * left_out + 0.368 * y.var())) < 4 * boot["error_se"]


def test_the_bootstrap_keeps_groups_together():
    groups = np.array([[0, 0, 0, 5, 5, 9, 2, 2]])
    sets = TrainingSets(np.zeros((1, 8, 1)), np.zeros((1, 8)), Streams.of(0, np.arange(1)), groups=groups)
    splits = Bootstrap632().splits(BootstrapSettings(repeats=100), sets, None)
    for train, held in zip(splits.train, np.split(splits.held, splits.offsets[1:-1]), strict=True):
        assert set(groups[0, held]) == set(groups[0]) - set(groups[0, train]) != set()


@pytest.mark.parametrize("settings", [{}, {"standardize": False}, {"intercept": False}])
def test_input_noise_tends_to_ridge(settings):
    x, y = table()
    run = partial(
        naive.run_table, x + 1, y, fold=np.arange(30) % 3, validation={}, keep=["coef"], replicates=16
    )
    noisy = run(
        {"family": "linear", "input_noise": {"sd": 0.5, "copies": 2000}, "ridge": {"lam": 3.0}} | settings
    )
    ridge = run({"family": "linear", "ridge": {"lam": 3.0 + 30 * 0.5**2}} | settings)
    assert_allclose(noisy["coef"], ridge["coef"], atol=0.004)
    assert_allclose(noisy["train_error"], ridge["train_error"], rtol=0.003)
