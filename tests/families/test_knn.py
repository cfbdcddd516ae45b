"""Nearest neighbours against a twin in exact arithmetic, through every search and the shortcut."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import local_twins as twins
import naive
from riskcurve.plugin import Splits
from riskcurve_plugins.families.knn import screen
from riskcurve_plugins.families.knn.family import NearestNeighbours
from riskcurve_plugins.families.knn.index import Index
from riskcurve_plugins.families.knn.network import selection_network

KNN = NearestNeighbours()


@pytest.fixture(params=["boxes", "screen", "groups"])
def either_search(request, monkeypatch):
    monkeypatch.setattr(Index, "_boxes_are_slower", lambda index, boxes: request.param != "boxes")
    if request.param == "groups":
        monkeypatch.setattr(screen, "_group_size", lambda points, *_: 16 if points > 100 else 4)
    monkeypatch.setattr(Index, "_network_is_faster", lambda index: False)


@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([1, 2, 7, 32, 33, 90]),
    columns=st.integers(1, 10),
    levels=st.sampled_from([1, 2, 4, 30]),
    classes=st.sampled_from([0, 2, 4]),
    weighted=st.booleans(),
    standardize=st.booleans(),
)
def test_ties_are_shared_in_any_order_and_units(seed, rows, columns, levels, classes, weighted, standardize):
    x, y, new, weights = twins.gridded(seed, rows, columns, levels, classes, weighted)
    k = ([3, 1, 2, 8], [5, 70, 10**12], [1])[seed % 3]
    expected = twins.neighbours(x, y, new, classes, weights, standardize, k)
    x, y, new, weights = twins.disguised(seed, x, y, new, weights, same_units=not standardize)
    weights = weights if weighted else None
    assert_allclose(twins.predict(KNN, x, y, new, classes, weights, standardize, k=k), expected, atol=1e-13)


@pytest.mark.parametrize(("columns", "levels"), [(1, 5000), (2, 40), (3, 1000), (12, 2), (40, 100)])
@pytest.mark.parametrize("k", [[1], [2, 9, 30], [150, 400]])
def test_searches_of_many_rows_are_exact(either_search, columns, levels, k):
    x, y, new, weights = twins.gridded(columns, 3001, columns, levels, 0, False)
    x[0] = 300 * levels  # an outlier, beside which single precision cannot tell the others apart
    new[0] = -(10**3) * levels
    expected = twins.neighbours(x, y, new, 0, weights, False, k)
    assert_allclose(twins.predict(KNN, x / 10, y, new / 10, standardize=False, k=k), expected, atol=1e-13)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("rows", "levels", "held"), [(12, 3, 1), (30, 1000, 3), (400, 8, 1), (400, 99, 16)])
@pytest.mark.parametrize("columns", [1, 3])
def test_the_shortcut_equals_refitting(either_search, classes, standardize, rows, levels, held, columns):
    problems = [twins.gridded(seed, rows, columns, levels, classes, False)[:2] for seed in (1, 2)]
    x, y = map(np.array, zip(*problems, strict=True))
    x[0, :, -1] = np.arange(rows) == 0  # constant once that row is held out
    settings = {"classes": classes, "standardize": standardize, "k": [1, 2, 5, 20]}
    owner, rows_held = np.repeat([0, 1], 6), np.tile(np.arange(6 * held), 2)
    splits = Splits(owner, 0 * owner, np.arange(13) * held, rows_held)
    found = twins.fit(KNN, x, y, **settings).held_out(splits)
    assert found.refit.tolist() == [standardize] + [False] * 11
    for split in np.flatnonzero(~found.refit):
        own = slice(split * held, (split + 1) * held)
        s, out = owner[split], np.isin(np.arange(rows), rows_held[own])
        refit = twins.predict(KNN, x[s, ~out], y[s, ~out], x[s, out], **settings)
        assert_allclose(found.predictions[own].reshape(refit.shape), refit, atol=1e-12)


@given(size=st.integers(1, 300), wanted=st.integers(1, 310), seed=st.integers(0, 999))
def test_a_network_finds_the_smallest_in_order(size, wanted, seed):
    keys = np.random.default_rng(seed).permutation(size).tolist()
    pairs, places = selection_network(size, wanted)
    for a, b in pairs.tolist():
        keys[a], keys[b] = sorted((keys[a], keys[b]))
    assert [keys[place] for place in places] == list(range(min(size, wanted)))


def test_a_study_equals_refitting():
    rng = np.random.default_rng(0)
    x, y, fold = rng.standard_normal((70, 3)) * [1, 10, 0.1], rng.standard_normal(70), np.arange(60) % 3
    x[0, 1] = 1e4

    def twin(x, y, new):
        x, new = naive.standardise(x, new)
        return y[np.argsort(((new[:, None] - x) ** 2).sum(2))[:, :4]].mean(1)

    data = x[:60], y[:60]
    result = naive.run_table(*data, {"family": "knn", "k": [9, 4]}, fold, (x[60:], y[60:]))
    naive.assert_matches(result.sel(k=4), twin, *data, fold, (x[60:], y[60:]))


def test_a_constant_target_and_a_remembered_row_are_exact():
    x, _, new, _ = twins.gridded(0, 50, 2, 4, 0, False)
    assert (twins.predict(KNN, x, np.full(50, 0.1), new, k=[1, 3, 7, 99]) == 0.1).all()
    x, y = np.random.default_rng(0).standard_normal((2, 300, 1))
    assert_array_equal(twins.predict(KNN, x, y[:, 0], x, k=[1])[:, 0], y)


def test_a_large_constant_column_changes_nothing():
    x, y, new, _ = twins.gridded(0, 40, 2, 50, 0, False)
    wider = [np.c_[part, np.full(len(part), 1e18)] for part in (x, new)]
    found = twins.predict(KNN, wider[0], y, wider[1], standardize=False, k=[1, 6])
    assert_allclose(found, twins.predict(KNN, x, y, new, standardize=False, k=[1, 6]))


@pytest.mark.parametrize("classes", [0, 3])
def test_a_fit_does_not_depend_on_its_batch(either_search, classes):
    problems = [twins.gridded(seed, 300, 6, 5, classes, False)[:3] for seed in range(3)]
    x, y, new = (np.array(part, float) for part in zip(*problems, strict=True))
    together = twins.fit(KNN, x, y, classes, k=[1, 7]).predict(new)
    alone = twins.fit(KNN, x[1], y[1], classes, k=[1, 7]).predict(new[1:2, 4:])
    assert_array_equal(alone[0], together[1, 4:])


def test_copies_that_share_a_rows_weight_count_as_that_row():
    x, y, new, _ = twins.gridded(0, 40, 2, 50, 0, False)
    copied = twins.predict(KNN, np.tile(x, (7, 1)), np.tile(y, 7), new, 0, np.full(280, 1 / 7), k=[1, 6])
    assert_allclose(copied, twins.predict(KNN, x, y, new, k=[1, 6]), atol=1e-13)


def test_points_too_far_to_tell_rows_apart_get_the_mean(either_search):
    x, y, *_ = twins.gridded(0, 500, 3, 50, 0, False)
    assert_allclose(twins.predict(KNN, x, y, [[1e40, 0, 0], [1e300, 0, -1e300]], k=[3]), y.mean())
