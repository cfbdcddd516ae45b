"""Trees against a twin in exact arithmetic, and against scikit-learn where nothing ties."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import local_twins as twins
import naive
from riskcurve_plugins.families.tree.family import Tree

TREE = Tree()


@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([1, 2, 5, 12, 25]),
    columns=st.integers(1, 3),
    levels=st.sampled_from([1, 2, 4, 12]),
    classes=st.sampled_from([0, 2, 4]),
    weighted=st.booleans(),
    min_leaf=st.sampled_from([[1], [3, 2], [30]]),
    depth=st.sampled_from([None, [0], [4, 1, 2]]),
    leaves=st.sampled_from([None, [1], [7, 2, 4]]),
)
def test_ties_fall_alike_in_any_order_and_units(
    seed, rows, columns, levels, classes, weighted, min_leaf, depth, leaves
):
    x, y, new, weights = twins.gridded(seed, rows, columns, levels, classes, weighted)
    candidates = itertools.product(min_leaf, depth or [None], leaves or [None])
    expected = np.stack([twins.tree(x, y, new, classes, weights, *limits) for limits in candidates], axis=2)
    x, y, new, weights = twins.disguised(seed, x, y, new, weights)
    y, expected = (classes - 1 - y, expected[:, ::-1]) if classes else (y / 10 + 7, expected / 10 + 7)
    found = twins.predict(TREE, x, y, new, classes, weights, min_leaf=min_leaf, depth=depth, leaves=leaves)
    assert_allclose(found, expected, atol=1e-13)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(("depth", "leaves"), [([2, 4], None), (None, [3, 14]), ([3, 5], [6, 12])])
def test_larger_trees_equal_scikit_learns(classes, depth, leaves):
    rng = np.random.default_rng(0)
    x, new = rng.standard_normal((2, 2000, 4)).astype(np.float32)
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.standard_normal(2000)
    y = np.digitize(y, [-0.5, 0.5]) if classes else y
    found = twins.predict(TREE, x, y, new, classes, min_leaf=[20], depth=depth, leaves=leaves)
    for i, (deepest, most) in enumerate(itertools.product(depth or [None], leaves or [None])):
        kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
        peer = kind(max_depth=deepest, max_leaf_nodes=most, min_samples_leaf=20, random_state=0).fit(x, y)
        assert_allclose(found[..., i], peer.predict_proba(new) if classes else peer.predict(new)[:, None])


def test_a_study_equals_refitting():
    x, y, new, _ = twins.gridded(0, 20, 2, 6, 0, False)
    fold, test = np.arange(20) % 3, (new, np.zeros(len(new)))

    def twin(x, y, new):
        return twins.tree(x, y, new, 0, np.ones(len(y), int), 2, 2, 3)[:, 0]

    model = {"family": "tree", "leaves": [5, 3], "depth": [2, 9], "min_leaf": [1, 2]}
    result = naive.run_table(x, y.astype(float), model, fold, test)
    naive.assert_matches(result.sel(leaves=3, depth=2, min_leaf=2), twin, x, y, fold, test)


def test_a_split_that_gains_nothing_can_lead_to_one_that_does():
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(twins.predict(TREE, x, y, x, min_leaf=[1], depth=[1, 2])[:, 0].T, [[0.5] * 4, y])


def test_values_that_differ_by_rounding_are_not_split():
    x = [[0.3], [0.1 + 0.2]]
    assert (twins.predict(TREE, x, [0, 1], x, min_leaf=[1]) == 0.5).all()


def test_a_full_tree_remembers_every_row_exactly():
    x, y = np.random.default_rng(0).standard_normal((2, 500, 1))
    assert_array_equal(twins.predict(TREE, x, y[:, 0], x, min_leaf=[1])[:, 0], y)


def test_copies_that_share_a_rows_weight_count_as_that_row():
    x, y, new, _ = twins.gridded(0, 40, 2, 50, 3, False)
    copied = twins.predict(
        TREE, np.tile(x, (7, 1)), np.tile(y, 7), new, 3, np.full(280, 1 / 7), min_leaf=[1, 3]
    )
    assert_array_equal(copied, twins.predict(TREE, x, y, new, 3, min_leaf=[1, 3]))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_the_order_of_the_columns_changes_nothing(levels, classes):
    x, y, new, _ = twins.gridded(0, 60, 8, levels, classes, False)
    order, new = np.random.default_rng(0).permutation(8), np.tile(new, (30, 1))
    new = np.random.default_rng(1).permuted(new, axis=0)
    found = twins.predict(TREE, x[:, order], y, new[:, order], classes, min_leaf=[1, 2])
    assert_allclose(found, twins.predict(TREE, x, y, new, classes, min_leaf=[1, 2]), atol=1e-13)


def test_tied_columns_are_split_equally_often():
    # Each column parts the classes perfectly, and each new point is high in one column.
    y = np.tile(np.arange(12) % 2, (3000, 1))
    x = np.random.default_rng(0).random((3000, 12, 3)) + 2 * y[..., None]
    found = twins.fit(TREE, x, y, 2, min_leaf=[1]).predict(3 * np.eye(3)[None])
    assert_allclose(found[:, :, 1, 0].mean(axis=0), 1 / 3, atol=0.03)
