"""scikit-learn estimators as families."""

import json

import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import riskcurve

LINE = {"source": "linear", "features": 3, "n": 24, "test_points": 4096}
BLOBS = {"source": "blobs", "classes": 3, "n": 30}


def run(estimator, data=LINE, beside=None, loss=None, **settings):
    models = {"m": {"family": "sklearn", "estimator": estimator, **settings}} | (
        {"b": beside} if beside else {}
    )
    study = {
        "data": data,
        "models": models,
        "validation": {"v": {"scheme": "kfold", "folds": 3}},
        "loss": loss,
    }
    return riskcurve.run(study, replicates=6, threads=1)


def test_parameters_are_axes_and_row_weights_are_passed_on():
    noise = {"input_noise": {"copies": 2}}
    result = run(
        Ridge,
        params={"alpha": [1.0, 9.0]},
        beside={"family": "linear", "ridge": {"lam": [1, 9]}} | noise,
        **noise,
    )
    assert result["m/risk"].dims == ("alpha",)
    assert_allclose(result["m/v/error"], result["b/v/error"], rtol=1e-9)
    assert json.loads(result.attrs["plugin_versions"])["library scikit-learn"] == sklearn.__version__


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_a_classifier_equals_the_built_in(loss):
    name = "sklearn.neighbors.KNeighborsClassifier"
    result = run(name, BLOBS, {"family": "knn", "k": 1}, loss, params={"n_neighbors": 1})
    for variable in ("risk", "variance", "v/error"):
        assert_allclose(result["m"][variable], result["b"][variable])


def test_the_engine_seeds_an_estimator():
    first, second = (run("sklearn.tree.ExtraTreeRegressor")["m/risk"] for _ in range(2))
    assert first == second


def test_a_convergence_warning_is_counted_and_a_bad_value_fails():
    result = run("sklearn.linear_model.Lasso", params={"max_iter": [1, 1000, -1], "alpha": 0.01})
    assert_allclose(result["m/unconverged"], [1, 0, 0])
    assert_allclose(result["m/failed"], [0, 0, 1])


@pytest.mark.parametrize(
    ("estimator", "options", "mention"),
    [
        ("collections.Counter", {}, "not an estimator class"),
        ("os.getcwd", {}, "not an estimator class"),
        ("sklearn.preprocessing.StandardScaler", {}, "not an estimator class"),
        ("sklearn.cluster.KMeans", {}, "neither"),
        ("pip.__main__.Main", {}, "dotted path"),
        ("sklearn.svm.SVRR", {}, "Did you mean 'SVR'"),
        ("no_such.Thing", {}, "cannot import no_such"),
        ("sklearn.svm.SVC", {}, "needs one for regression"),
        ("sklearn.svm.SVR", {"params": {"gama": 1}}, "params.gama.*Did you mean 'gamma'"),
        ("sklearn.svm.LinearSVC", {"data": BLOBS, "loss": "log"}, "no probabilities"),
        ("sklearn.neighbors.KNeighborsRegressor", {"input_noise": {}}, "no row weights"),
    ],
)
def test_refusals(estimator, options, mention):
    with pytest.raises(riskcurve.InputError, match=mention):
        run(estimator, **options)


def test_a_bad_value_fails_its_candidate_although_others_were_accepted():
    model = {"family": "sklearn", "estimator": "sklearn.linear_model.Ridge", "params": {"alpha": [1, -1]}}
    study = {"data": {"source": "linear", "features": 2, "n": 10}, "models": {"m": model}}
    assert riskcurve.run(study, replicates=6, threads=1)["m/failed"].values.tolist() == [0, 1]
