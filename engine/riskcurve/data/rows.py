"""Picks rows out of batches of training sets."""

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.contracts.sets import Splits, TrainingSets


def take_rows(x: Floats, owner: Ints, rows: Ints) -> Floats:
    """`x[owner[:, None], rows]` for (sets, rows, columns) x, several times faster."""
    out = np.empty((*rows.shape, x.shape[2]))
    _take(x, owner, rows, out)
    return out


def subsets(sets: TrainingSets, owner: Ints, rows: Ints, *, repeated: bool = False) -> TrainingSets:
    """For each entry of `owner`, a new set made of those rows of that set. A row's repeats are a group."""

    def pick(values: Array | None) -> Array | None:
        return None if values is None else values[owner[:, None], rows]

    x, y = take_rows(sets.x, owner, rows), take_rows(sets.y[..., None], owner, rows)[..., 0]
    groups = rows if repeated and sets.groups is None else pick(sets.groups)
    return TrainingSets(
        x, y, sets.streams.take(owner), sets.classes, pick(sets.weights), groups, pick(sets.origin)
    )


def held_places(splits: Splits, chosen: Ints) -> Ints:
    """The places in `splits.held` of the chosen splits, which are all of one size."""
    size = splits.offsets[chosen[0] + 1] - splits.offsets[chosen[0]]
    return np.asarray(splits.offsets[chosen, None] + np.arange(size))


def held_targets(y: Floats, splits: Splits) -> Floats:
    """The target of each row in `splits.held`."""
    out = np.empty(len(splits.held))
    _take_held(y, splits.owner, splits.offsets, splits.held, out)
    return out


def training_rows(splits: Splits, chosen: Ints, rows: int) -> Ints:
    """The training rows of the chosen splits, which are all of one size, out of sets of `rows` rows."""
    if splits.train is not None:
        return splits.train[chosen]
    size = splits.offsets[chosen[0] + 1] - splits.offsets[chosen[0]]
    out = np.empty((len(chosen), rows - size), np.int64)
    _complement(splits.held, splits.offsets, chosen, np.ones(rows, np.int64), np.empty(rows, np.int64), out)
    return out


@kernel
def _take(x: Floats, owner: Ints, rows: Ints, out: Floats) -> None:
    for s in range(len(owner)):
        source = x[owner[s]]
        if x.shape[2] == 1:
            for i in range(rows.shape[1]):
                out[s, i, 0] = source[rows[s, i], 0]
            continue
        for i in range(rows.shape[1]):
            row = rows[s, i]
            for j in range(x.shape[2]):
                out[s, i, j] = source[row, j]


@kernel
def _take_held(y: Floats, owner: Ints, offsets: Ints, held: Ints, out: Floats) -> None:
    for s in range(len(owner)):
        for place in range(offsets[s], offsets[s + 1]):
            out[place] = y[owner[s], held[place]]


@kernel
def _complement(held: Ints, offsets: Ints, chosen: Ints, free: Ints, found: Ints, out: Ints) -> None:
    for s in range(len(chosen)):
        for place in range(offsets[chosen[s]], offsets[chosen[s] + 1]):
            free[held[place]] = 0
        count = 0
        for row in range(len(free)):
            found[count] = row  # written before it is known to count, to spare a branch
            count += free[row]
            free[row] = 1
        for i in range(out.shape[1]):
            out[s, i] = found[i]
