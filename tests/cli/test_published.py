"""The examples that repeat published experiments find the published facts."""

from importlib.resources import files

import numpy as np
from numpy.testing import assert_allclose

import riskcurve


def run(name, replicates, *overrides):
    study = files("riskcurve_cli") / "examples" / f"{name}.toml"
    return riskcurve.run(study, replicates=replicates, overrides=overrides)


def excess(model):
    return model["risk"] - model["noise"]


def test_double_descent_follows_its_limit_and_ridge_removes_the_peak():
    result = run("double-descent", 100)
    plain, g = excess(result["smallest_norm"]), 100 / result["n"]
    limit = np.where(g < 1, g / (1 - g), 4 * (1 - 1 / g) + 1 / (g - 1))
    away = abs(result["n"] - 100) >= 20  # nearer the peak, 100 inputs are too few for the limit
    assert_allclose(plain[away], limit[away], rtol=0.12)
    assert plain.idxmax("n") in (95, 105) and plain.max() > 4 * plain.sel(n=50)
    ridge = excess(result["tuned_ridge"])
    assert (ridge.diff("n") < 0).all() and (ridge < plain).all()


def test_descent_stays_within_1_69_times_ridge():
    result = run("descent-vs-ridge", 300)
    descent, ridge = result["descent"], result["ridge"]
    assert_allclose(0.002 * descent["early_stopping_steps"].values * ridge["ridge_lam"].values, 100)
    ratio = excess(descent).values / excess(ridge).values
    assert 1.1 < ratio.max() < 1.69


def test_zero_one_loss_favours_more_neighbours_than_squared_loss():
    squared, zero_one = (run("knn-losses", 200, f"loss={loss}")["knn/risk"] for loss in ("brier", "zero_one"))
    assert squared.idxmin("k") < zero_one.idxmin("k")
    assert squared.sel(k=21) > squared.sel(k=7) and zero_one.sel(k=21) < zero_one.sel(k=7)
    assert squared.sel(k=1) > 1.5 * squared.min()


def test_bias_rises_and_variance_falls_with_the_penalty():
    bumps = run("basis-ridge", 1000)["bumps"]
    assert (bumps["bias2"].diff("ridge_lam") > 0).all() and (bumps["variance"].diff("ridge_lam") < 0).all()
    assert 0 < bumps["risk"].argmin("ridge_lam") < bumps["risk"].size - 1


def test_leave_one_out_keeps_picking_too_many_terms():
    nested = run("cv-inconsistency", 400)["nested"]
    loo, most = (
        nested[name]["chosen"].sel(rule="min", terms=slice(3, 5)).sum("terms") for name in nested.children
    )
    assert (loo > 0.18).all()
    assert most[-1] < 0.04 and most[-1] < most[0] / 2
