"""Splits of training sets that never divide a group, and that keep each class's share.

Callers check that a split is possible: at least two rows or groups, and no more folds than those.
Randomness comes from `sets.streams`. More repeats start with the same splits as fewer.
"""

import numpy as np

from riskcurve.arrays import Ints
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.data import dealing


def kfold_splits(
    sets: TrainingSets, folds: int, *, repeats: int = 1, shuffle: bool = True, stratify: bool = True
) -> Splits:
    """Each repeat holds out every row once. Without shuffling, a fold is a run of rows of each class."""
    order = _shuffled(sets, repeats) if shuffle else np.tile(_row_numbers(sets), (len(sets) * repeats, 1))
    if _rows_are_alike(sets, stratify):
        size, larger = divmod(order.shape[1], folds)
        return _in_runs(order, size + (np.arange(folds) < larger), repeats)
    queue = _queue(sets, order, stratify, large_first=shuffle)
    labels = dealing.deal(queue, folds, in_runs=not shuffle)
    return _by_label(labels, folds, repeats)


def holdout_splits(sets: TrainingSets, fraction: float, *, repeats: int = 1, stratify: bool = True) -> Splits:
    """Each repeat sets `held_rows` rows aside, or about that many in whole groups.

    At least one row or group falls on either side. With one repeat, split s belongs to set s.
    """
    order = _shuffled(sets, repeats)
    rows = order.shape[1]
    held = min(max(held_rows(fraction, rows), 1), rows - 1)
    if _rows_are_alike(sets, stratify):
        return _in_runs(order[:, :held], np.array([held]), repeats)
    labels = dealing.set_aside(_queue(sets, order, stratify, large_first=False), held)
    return _by_label(labels, 1, repeats)


def held_rows(fraction: float, rows: int) -> int:
    return round(fraction * rows)


def leave_one_out_splits(sets: TrainingSets) -> Splits:
    """One split for each row, or for each group, in order of appearance."""
    numbers = _row_numbers(sets)
    if sets.groups is None:
        return _in_runs(np.tile(numbers, (len(sets), 1)), np.ones_like(numbers), 1)
    return _by_label(_leaders(sets), len(numbers), 1)


def given_splits(sets: TrainingSets, folds: Ints) -> Splits:
    """One split for each value in a set's row of `folds`. A group goes where its first row does."""
    labels = dealing.first_rows(np.take_along_axis(folds, _leaders(sets), axis=1))
    return _by_label(labels, min(int(folds.max()) + 1, folds.shape[1]), 1)


def _rows_are_alike(sets: TrainingSets, stratify: bool) -> bool:
    return sets.groups is None and not (stratify and sets.classes)


def _row_numbers(sets: TrainingSets) -> Ints:
    return np.arange(sets.y.shape[1])


def _shuffled(sets: TrainingSets, repeats: int) -> Ints:
    """(sets × repeats, rows)"""
    owner, repeat = _owners_and_repeats(len(sets), repeats, 1)
    return sets.streams.take(owner).branch(repeat).permutation(sets.y.shape[1])


def _owners_and_repeats(sets: int, repeats: int, folds: int) -> tuple[Ints, Ints]:
    return np.arange(sets).repeat(repeats * folds), np.tile(np.arange(repeats).repeat(folds), sets)


def _leaders(sets: TrainingSets) -> Ints:
    """(sets, rows): the first row of each row's group."""
    if sets.groups is None:
        return np.tile(_row_numbers(sets), (len(sets), 1))
    return dealing.first_rows(sets.groups)


def _queue(sets: TrainingSets, order: Ints, stratify: bool, large_first: bool) -> dealing.Queue:
    classes = sets.y.astype(np.int64) if stratify and sets.classes else np.zeros(sets.y.shape, np.int64)
    return dealing.line_up(order, _leaders(sets), classes, large_first)


def _in_runs(held: Ints, sizes: Ints, repeats: int) -> Splits:
    """Cuts each row of `held` into splits of these sizes."""
    owner, repeat = _owners_and_repeats(len(held) // repeats, repeats, len(sizes))
    offsets = np.zeros(len(owner) + 1, np.int64)
    starts = np.arange(len(held))[:, None] * held.shape[1]
    np.add(starts, sizes.cumsum(), out=offsets[1:].reshape(len(held), len(sizes)))
    return Splits(owner, repeat, offsets, held.ravel())


def _by_label(labels: Ints, most_folds: int, repeats: int) -> Splits:
    rounds, offsets, held = dealing.collect(labels, most_folds)
    return Splits(rounds // repeats, rounds % repeats, offsets, held)
