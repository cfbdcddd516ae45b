from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection

from riskcurve.data import dealing
from riskcurve.plugin import (
    Streams,
    TrainingSets,
    given_splits,
    holdout_splits,
    kfold_splits,
    leave_one_out_splits,
)

LABELS = st.lists(st.integers(0, 3), min_size=4, max_size=60).map(np.array)
GROUPS = st.lists(st.integers(0, 15), min_size=4, max_size=60).filter(lambda g: len(set(g)) > 3).map(np.array)


def batch(rows, count=3, classes=None, groups=None):
    y = np.zeros((count, rows)) + (0 if classes is None else classes)
    groups = None if groups is None else np.tile(groups, (count, 1))
    streams = Streams.of(0, np.arange(count))
    return TrainingSets(np.zeros((count, rows, 1)), y, streams, 0 if classes is None else 4, groups=groups)


def rounds(splits):
    """For each set and repeat, the sorted rows of each split."""
    found = {}
    for s, rows in enumerate(np.split(splits.held, splits.offsets[1:-1])):
        assert len(rows)
        found.setdefault((splits.owner[s], splits.repeat[s]), []).append(sorted(rows.tolist()))
    assert list(found) == sorted(found) and splits.offsets[-1] == len(splits.held)
    return list(found.values())


def assert_partition(folds, rows):
    assert sorted(row for fold in folds for row in fold) == list(range(rows))


def assert_whole(groups, held):
    assert not set(groups[held]) & set(np.delete(groups, held))


@given(LABELS, st.integers(2, 4), st.booleans(), st.booleans())
def test_folds_are_even_in_size_and_in_each_class(classes, count, shuffle, stratify):
    sets = batch(len(classes), classes=classes)
    found = rounds(kfold_splits(sets, count, repeats=2, shuffle=shuffle, stratify=stratify))
    assert len(found) == 6
    for folds in found:
        assert_partition(folds, len(classes))
        shares = np.array([np.bincount(classes[fold], minlength=4) for fold in folds])
        assert len(folds) == count and np.ptp(shares.sum(1)) <= 1
        assert not stratify or np.ptp(shares, axis=0).max() <= 1


def test_unshuffled_folds_are_scikit_learns():
    classes = np.random.default_rng(0).integers(0, 4, 53)
    for sets, peer in [
        (batch(53), model_selection.KFold(5)),
        (batch(53, groups=np.arange(53)), model_selection.KFold(5)),
        (batch(53, classes=classes), model_selection.StratifiedKFold(5)),
    ]:
        expected = [held.tolist() for _, held in peer.split(classes, classes)]
        assert rounds(kfold_splits(sets, 5, shuffle=False)) == [expected] * 3


@given(GROUPS, st.integers(2, 4), st.booleans(), st.booleans())
def test_folds_keep_groups_whole(groups, count, shuffle, classify):
    classes = np.arange(len(groups)) % 3 if classify else None
    sets = batch(len(groups), classes=classes, groups=groups * 10**15)
    for folds in rounds(kfold_splits(sets, count, shuffle=shuffle)):
        assert len(folds) == count
        assert_partition(folds, len(groups))
        assert not shuffle or np.ptp([len(fold) for fold in folds]) <= np.bincount(groups).max()
        for fold in folds:
            assert_whole(groups, fold)


def test_groups_go_to_the_lightest_fold():
    groups = np.repeat(np.arange(30), np.random.default_rng(0).integers(1, 6, 30))
    sets = batch(len(groups), groups=groups)
    order = sets.streams.permutation(len(groups))
    queue = dealing.line_up(order, dealing.first_rows(sets.groups), 0 * order, large_first=False)
    for rows, labels in zip(order, dealing.deal(queue, 7, in_runs=False), strict=True):
        loads = np.zeros(7)
        for row in (row for row in rows if row == 0 or groups[row] != groups[row - 1]):
            assert set(labels[groups == groups[row]]) == {loads.argmin()}
            loads[loads.argmin()] += np.sum(groups == groups[row])


def test_small_groups_even_out_a_large_one():
    sets = batch(100, 20, groups=np.maximum(np.arange(100), 19))
    assert set(np.diff(kfold_splits(sets, 5).offsets)) == {20}


def test_groups_are_stratified_by_their_majority():
    classes = np.array([[0, 1, 1]] * 4 + [[0, 0, 0]] * 8).ravel()
    for folds in rounds(kfold_splits(batch(36, 20, classes, np.arange(36) // 3), 4)):
        assert [classes[fold].sum() for fold in folds] == [2] * 4


@given(LABELS, st.floats(0.2, 0.8), st.booleans())
def test_a_holdout_takes_its_share_of_rows_and_of_each_class(classes, fraction, stratify):
    rows = len(classes)
    for (held,) in rounds(
        holdout_splits(batch(rows, classes=classes), fraction, repeats=2, stratify=stratify)
    ):
        assert len(set(held)) == len(held) == round(fraction * rows)
        excess = (
            np.bincount(classes[held], minlength=4) - np.bincount(classes, minlength=4) * len(held) / rows
        )
        assert not stratify or np.abs(excess).max() < 1


@given(GROUPS, st.floats(0.01, 0.99))
def test_a_holdout_keeps_groups_whole_and_some_on_each_side(groups, fraction):
    found = rounds(holdout_splits(batch(len(groups), groups=groups), fraction))
    assert len(found) == 3
    for (held,) in found:
        assert_whole(groups, held)
        assert len(held) < len(groups)
        assert abs(len(held) - fraction * len(groups)) <= np.bincount(groups).max() + 0.5


@pytest.mark.parametrize(
    "kind",
    [{}, {"classes": np.arange(60) % 7 // 3}, {"groups": np.arange(60) // 3 * 3 + np.arange(60) % 3 // 2}],
)
def test_every_row_is_held_out_about_equally_often(kind):
    splits = holdout_splits(batch(60, 10_000, **kind), 0.25)
    assert_allclose(np.bincount(splits.held) / 10_000, 0.25, atol=0.025)


@given(LABELS)
def test_splits_ignore_class_numbers_and_the_rest_of_the_batch(classes):
    sets = batch(len(classes), classes=classes, groups=np.maximum(np.arange(len(classes)), len(classes) // 3))
    renamed = replace(sets, y=(sets.y + 1) % 4, groups=1000 - sets.groups).take(np.array([2]))
    for split in (lambda s: kfold_splits(s, 2), lambda s: holdout_splits(s, 0.3)):
        assert rounds(split(renamed)) == rounds(split(sets))[2:]


def test_repeats_differ_and_more_extend_fewer():
    once, twice = (rounds(kfold_splits(batch(30), 3, repeats=repeats)) for repeats in (1, 2))
    assert twice[::2] == once and twice[0] != twice[1] != twice[2]


@given(GROUPS)
def test_leave_one_out(groups):
    rows = len(groups)
    assert rounds(leave_one_out_splits(batch(rows))) == [[[row] for row in range(rows)]] * 3
    expected = [np.flatnonzero(groups == group).tolist() for group in dict.fromkeys(groups)]
    assert rounds(leave_one_out_splits(batch(rows, groups=groups))) == [expected] * 3


def test_given_folds_skip_absent_ones_and_follow_a_groups_first_row():
    folds = np.array([[9, 2, 9, 4], [2, 9, 9, 2]])
    assert rounds(given_splits(batch(4, 2), folds)) == [[[0, 2], [1], [3]], [[0, 3], [1, 2]]]
    grouped = batch(4, 2, groups=np.array([7, 5, 6, 5]))
    assert rounds(given_splits(grouped, folds)) == [[[0, 2], [1, 3]], [[0], [1, 2, 3]]]


def test_a_million_rows_in_half_a_million_folds():
    rows = np.arange(10**6)
    splits = kfold_splits(batch(len(rows), 1, rows % 4, rows // 2 << 20), len(rows) // 2)
    assert_array_equal(np.diff(splits.offsets), 2)
