"""Each bundled study shows what its first line says."""

import tomllib

import numpy as np
from click.testing import CliRunner
from numpy.testing import assert_allclose

import riskcurve
from riskcurve_cli.main import commands


def example(name, replicates=500):
    assert name in CliRunner().invoke(commands, ["example"]).stdout
    study = tomllib.loads(CliRunner().invoke(commands, ["example", name]).stdout)
    return riskcurve.run(study, replicates=replicates)


def test_the_bias_variance_example_has_a_minimum():
    poly = example("bias-variance")["poly"]
    assert 3 <= poly["risk"].idxmin("degree") <= 6
    assert poly["bias2"][1] > poly["variance"][1] and poly["bias2"][-1] < poly["variance"][-1]


def test_the_learning_curves_example_favours_ridge_on_few_rows():
    result = example("learning-curves")
    assert (result["least_squares/risk"].diff("n") < 0).all()
    assert result["ridge/risk"][0] < 0.7 * result["least_squares/risk"][0]


def test_one_se_prefers_a_simpler_degree_than_the_minimum():
    poly = example("polynomial-cv")["poly"]
    assert poly["risk"].idxmin("degree") == 5
    assert poly["cv10/chosen"].idxmax("degree").to_series().to_dict() == {"min": 5, "one_se": 3}


def test_the_ridge_path_runs_from_overfit_to_underfit():
    ridge = example("ridge-path")["ridge"]
    assert (np.diff(ridge["train_error"]) > 0).all() and (np.diff(ridge["variance"]) < 0).all()
    assert ridge["bias2"][0] < 0.1 * ridge["variance"][0] and ridge["bias2"][-1] > 10 * ridge["variance"][-1]
    assert ridge["risk"][[0, -1]].min() > 1.1 * ridge["risk"].min()


def test_the_lasso_makes_zeros_and_ridge_does_not():
    result = example("lasso-vs-ridge", 200)
    lasso = result["lasso/selected_share"].sel(lasso_lam=32).drop_sel(term="intercept")
    assert lasso[:3].min() > 0.95 and lasso[3:].max() < 0.15
    assert (result["ridge/selected_share"] == 1).all()
    assert result["lasso/risk"].min() < 0.9 * result["ridge/risk"].min()
    assert result["selection/cv5/chosen"].sel(model="lasso") > 0.8


def test_stopping_early_does_about_as_well_as_ridge():
    result = example("early-stopping")
    descent = result["descent/risk"]
    assert descent[[0, -1]].min() > 1.4 * descent.min()
    assert_allclose(descent.min(), result["ridge/risk"].min(), rtol=0.05)
    assert 5 < result["patient/stopped_step"] < 100
    assert descent.min() < result["patient/risk"] < 0.7 * descent[-1]


def test_input_noise_equals_ridge():
    result = example("input-noise", 100)
    assert_allclose(25 * result["noisy/input_noise_sd"] ** 2, result["ridge/ridge_lam"])
    for name in ("risk", "train_error"):
        assert_allclose(result["noisy"][name], result["ridge"][name], rtol=0.01)


def test_bic_and_one_se_find_the_true_size_most_often():
    nested = example("selection-rules")["nested"]

    def found(validation, rule="min"):
        return nested[validation]["chosen"].sel(terms=4, rule=rule)

    assert min(found("bic"), found("cv10", "one_se")) > 0.9
    assert found("holdout") < min(found("aic"), found("cv10")) <= max(found("aic"), found("cv10")) < 0.8
