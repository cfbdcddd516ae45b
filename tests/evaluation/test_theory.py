"""Simulations against closed forms, and error bars against the spread over seeds."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import riskcurve
from riskcurve.evaluation.plan import Plan
from riskcurve.study.load import load_study

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.3}
GAUSSIAN = {"source": "linear", "features": 3, "sigma": 1.0}
# The same law, but its risk comes from test points.
SAMPLED = {"source": "function", "truth": "x1 + x2 + x3", "inputs": "normal", "sigma": 1.0, "test_points": 32}


def run(data, model, replicates, **top):
    return riskcurve.run({"data": data, "models": {"m": model}} | top, replicates=replicates)["m"]


def within(group, name, expected):
    assert np.all(np.abs(group[name] - expected) <= 4.5 * group[f"{name}_se"]), (group[name], expected)


def least_squares_risk(n, p=3):
    return (n + 1) * (n - 2) / (n * (n - p - 2))


@pytest.mark.parametrize("data", [GAUSSIAN, SAMPLED])
def test_least_squares(data):
    schemes = {"loo": {"scheme": "loo"}, "cv": {"scheme": "kfold", "folds": [2, 5], "repeats": 2}}
    m = run(data | {"n": 30}, {"family": "linear"}, 8000, validation=schemes)
    within(m, "risk", least_squares_risk(30))
    within(m, "variance", least_squares_risk(30) - 1)
    within(m, "bias2", 0)
    within(m, "train_error", 26 / 30)
    within(m["loo"], "error", least_squares_risk(29))
    within(m["cv"], "error", least_squares_risk(np.array([15, 24])))
    assert_allclose(m["bias2"] + m["variance"] + m["noise"], m["risk"], rtol=1e-12)


def test_the_smallest_norm_fit_with_too_few_rows():
    data = {"source": "linear", "features": 30, "sigma": 1.0, "n": 10}
    m = run(data, {"family": "linear", "intercept": False, "standardize": False}, 4000)
    within(m, "risk", 30 * (1 - 10 / 30) + 10 / (30 - 10 - 1) + 1)
    within(m, "bias2", 30 * (1 - 10 / 30) ** 2)


@pytest.mark.parametrize("data", [GAUSSIAN, SAMPLED])
def test_error_bars_match_the_spread_over_seeds(data):
    runs = [run(data | {"n": 40}, {"family": "linear", "terms": 2}, 300, seed=seed) for seed in range(50)]
    for name in ("risk", "bias2", "variance", "train_error"):
        claimed = np.sqrt(np.mean([one[f"{name}_se"] ** 2 for one in runs]))
        assert 0.7 < np.std([one[name] for one in runs], ddof=1) / claimed < 1.35, name


def test_a_table_gives_a_variance_only_from_disjoint_sets():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((2000, 3)), columns=["a", "b", "c"])
    table["y"] = table.sum(axis=1) + rng.standard_normal(2000)
    m = run(
        {"source": "table", "path": table, "target": "y", "n": [50, 900, 1500]}, {"family": "linear"}, 601
    )
    assert_allclose(m["variance"][:2], least_squares_risk(np.array([50, 900])) - 1, rtol=0.2)
    assert_allclose((m["variance"] + m["bias2_plus_noise"])[:2], m["risk"][:2])
    assert np.isnan(m["variance"][2])
    assert_allclose(m["test_se"][2], np.sqrt(2 / 500), rtol=0.2)


@pytest.mark.parametrize("data", [GAUSSIAN, SAMPLED])
def test_one_replicate_has_no_spread(data):
    m = run(data | {"n": 20}, {"family": "linear"}, 1, validation={"cv": {"scheme": "kfold"}})
    assert np.isnan([m[name] for name in ("bias2", "variance", "risk_se", "cv/error_se")]).all()
    assert np.isfinite([m["risk"], m["cv/fold_se"]]).all()


@pytest.mark.parametrize("family", ["linear", "polynomial", "rbf", "random_features"])
@pytest.mark.parametrize("data", [SINE, GAUSSIAN])
def test_one_row_predicts_its_target(family, data):
    m = run(data | {"n": [1, 2]}, {"family": family}, 40)
    assert np.all(m["train_error"] < 1e-20) and np.isfinite(m["risk"]).all()


def test_what_is_kept_agrees_with_the_means():
    top = {
        "keep": ["coef", "curves", "replicates"],
        "validation": {"cv": {"scheme": "kfold", "folds": [3, 4]}},
    }
    m = run(
        SINE | {"n": [20, 30]},
        {"family": "polynomial", "standardize": [True, False], "degree": [1, 3]},
        1500,
        **top,
    )
    assert m["cv/replicate_error"].dims == ("n", "standardize", "degree", "cv_folds", "replicate")
    assert_allclose(m["cv/replicate_error"].mean("replicate"), m["cv/error"])
    assert_allclose(m["replicate_risk"].std("replicate", ddof=1) / 1500**0.5, m["risk_se"])
    first = m["replicate_risk"].isel(replicate=slice(1024))
    assert_allclose(m["risk_quantile"].sel(quantile=0.75), first.quantile(0.75, "replicate"))
    powers = xr.DataArray(np.arange(4), dims="term")
    xr.testing.assert_allclose((m["coef"] * m["point"] ** powers).sum("term"), m["fit_mean"])
    assert_allclose(m["fit_variance"].integrate("point") / 6, m["variance"], rtol=0.01)
    assert_allclose(m["true_mean"].sel(n=20), np.sin(m["point"]), atol=1e-15)
    one = m.sel(n=20, standardize=True, degree=3)
    own = np.polyfit(one["sample_x"][:20, 0], one["sample_y"][:20], 3)
    assert_allclose(one["sample_fit"][0], np.polyval(own, m["point"]), atol=1e-9)


def test_another_model_changes_nothing():
    study = {"data": SINE | {"n": 25}, "validation": {"cv": {"scheme": "kfold"}}}
    waves, slow = {"family": "random_features"}, {"family": "rbf", "terms": 60, "ridge": {"lam": 0.1}}
    alone = riskcurve.run(study | {"models": {"m": waves}}, replicates=300)
    crowded = riskcurve.run(study | {"models": {"slow": slow, "m": waves}}, replicates=300)
    for group in ("m", "m/cv"):
        xr.testing.assert_allclose(alone[group].to_dataset(), crowded[group].to_dataset(), rtol=1e-9)


@pytest.mark.parametrize("n", [12, 45], ids=["pairs", "most rows"])
def test_a_tables_risk_is_the_loss_on_the_groups_that_a_set_leaves_untouched(n):
    rng = np.random.default_rng(0)
    x, y, group = rng.standard_normal(60), rng.standard_normal(60), rng.integers(25, size=60)
    table = pd.DataFrame({"x": x, "y": y, "group": group})
    data = {"source": "table", "path": table, "target": "y", "group_column": "group", "n": n}
    study = {"data": data, "models": {"m": {"family": "linear"}}, "keep": ["replicates"], "replicates": 10}
    drawn = Plan(load_study(study)).cell(0).setup.population.draw(0, np.arange(10)).origin
    expected = []
    for rows in drawn:
        misses = np.polyval(np.polyfit(x[rows], y[rows], 1), x) - y
        expected.append(np.mean(misses[~np.isin(group, group[rows])] ** 2))
    np.testing.assert_allclose(riskcurve.run(study | {"seed": 0})["m/replicate_risk"], expected)
