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


def test_a_quadratic_boundary_is_best_for_circles():
    model = example("circles", 200)["logistic"]
    risk, variance = model["risk"].to_series(), model["variance"].to_series()
    assert risk.idxmin() == 2 and risk[1] > 0.45 and risk[2] < model["bayes_risk"].max() + 0.03
    assert variance[8] > 1.5 * variance[2] and model["train_error"].idxmin("degree") > 2
    assert not model["unconverged"].any()


def test_width_overfits_unless_a_penalty_holds_it_back():
    result = example("network-size", 24)
    plain, ridge = result["plain"], result["ridge"]
    assert plain["risk"].idxmin("width") in (4, 8)
    assert plain["risk"][[0, -1]].min() > 2 * plain["risk"].min()
    assert plain["bias2"][0] > plain["variance"][0] and plain["bias2"][-1] < plain["variance"][-1]
    assert ridge["risk"][-1] < 1.1 * plain["risk"].min()


def test_both_schemes_find_a_bandwidth_between_overfit_and_underfit():
    process = example("kernel-bandwidth", 200)["process"]
    risk, bias2, variance = process["risk"], process["bias2"], process["variance"]
    assert risk[[0, -1]].min() > 1.5 * risk.min()
    assert variance[0] > bias2[0] and bias2[-1] > 10 * variance[-1]
    for scheme in ("evidence", "loo"):
        assert process[scheme]["chosen_risk"].sel(rule="min") < 1.1 * risk.min()


def test_the_memoriser_has_no_training_error_and_the_highest_risk():
    knn = example("memoriser", 300)["neighbours"]
    one = knn.sel(k=1)
    assert one["train_error"] == 0 and knn["risk"].idxmax("k") == 1
    assert_allclose(one["risk"], 2 * one["noise"], rtol=0.04)
    assert knn["risk"].min() < 0.6 * one["risk"]
    assert_allclose(knn["loo/error"], knn["risk"], rtol=0.05)


def test_a_tree_is_best_at_a_middling_depth_unless_its_leaves_are_large():
    tree = example("tree-depth", 300)["tree"]
    free, large = tree.sel(min_leaf=1), tree.sel(min_leaf=10)
    assert 3 <= free["risk"].idxmin("depth") <= 6
    assert free["risk"][[0, -1]].min() > 1.3 * free["risk"].min()
    assert free["bias2"][1] > free["variance"][1] and free["bias2"][-1] < free["variance"][-1]
    assert (free["train_error"].diff("depth") < 0).all()
    assert large["risk"][-1] < 1.05 * large["risk"].min()


def test_augmentation_helps_until_it_changes_the_class():
    result = example("augmentation", 32)
    plain, cropped = result["cropped/risk"].values
    assert cropped < 0.5 * plain
    # Half of the rows are b or d, and a flip leaves a guess between them.
    assert result["flipped/risk"][1] > 0.25 > 2 * result["flipped/risk"][0]
    rotated = result["rotated/risk"]
    assert rotated.sel(augment_rotate=15) < plain < 0.5 * rotated.sel(augment_rotate=180)


def test_cross_validation_does_not_see_a_shift():
    poly = example("distribution-shift")["poly"]
    error, risk = poly["cv10/error"].values, poly["risk"]
    assert_allclose(error, error[[0, 0, 0]])
    assert_allclose(error[0].min(), risk[0].min(), rtol=0.05)
    assert risk[-1].min() > 5 * error[-1].min()
    assert risk.idxmin("degree").values.tolist() == [5, 3, 1]
