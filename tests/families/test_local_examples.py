"""The bundled studies of neighbours and trees show what their first lines say."""

import tomllib
from importlib.resources import files

from numpy.testing import assert_allclose

import riskcurve


def example(name):
    study = tomllib.loads((files("riskcurve_cli") / "examples" / f"{name}.toml").read_text())
    return riskcurve.run(study, replicates=300)


def test_the_memoriser_has_no_training_error_and_the_highest_risk():
    knn = example("memoriser")["neighbours"]
    one = knn.sel(k=1)
    assert one["train_error"] == 0 and knn["risk"].idxmax("k") == 1
    assert_allclose(one["risk"], 2 * one["noise"], rtol=0.04)
    assert knn["risk"].min() < 0.6 * one["risk"]
    assert_allclose(knn["loo/error"], knn["risk"], rtol=0.05)


def test_a_tree_is_best_at_a_middling_depth_unless_its_leaves_are_large():
    tree = example("tree-depth")["tree"]
    free, large = tree.sel(min_leaf=1), tree.sel(min_leaf=10)
    assert 3 <= free["risk"].idxmin("depth") <= 6
    assert free["risk"][[0, -1]].min() > 1.3 * free["risk"].min()
    assert free["bias2"][1] > free["variance"][1] and free["bias2"][-1] < free["variance"][-1]
    assert (free["train_error"].diff("depth") < 0).all()
    assert large["risk"][-1] < 1.05 * large["risk"].min()
