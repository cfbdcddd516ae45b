"""Losses of predictions against observed targets, summed over runs of rows."""

from enum import IntEnum

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.elementary import log
from riskcurve.compute.kernel import inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    Lanes,
    load,
    load_some,
    maximum,
    padded,
    scratch,
    splat,
    store,
    store_some,
    where,
)
from riskcurve.compute.matrices import add_scaled


class Loss(IntEnum):
    SQUARED = 0
    ZERO_ONE = 1  # classes that tie for the largest probability share the vote
    BRIER = 2
    LOG = 3


_ZERO_ONE, _BRIER = int(Loss.ZERO_ONE), int(Loss.BRIER)
_TIE = 1e-12
LEAST_PROBABILITY = 1e-15
RUN = 32  # rows of predictions that stay in the cache while each vector of candidates is read
_ALL_ROWS = np.empty(0, np.bool_)


class LossSums:
    """For each unit and candidate, sums over the unit's folds of rows."""

    def __init__(self, loss: Loss, units: int, candidates: int) -> None:
        self._loss = int(loss)
        self._sums = np.zeros((3, units, candidates))  # of loss, of loss², of rows × fold mean²
        self._counts = np.zeros((2, units, 1))  # of rows, of folds

    def add(self, predictions: Floats, y: Floats, offsets: Ints, unit: Ints, mask: Bools = _ALL_ROWS) -> None:
        """Fold f is rows `offsets[f]:offsets[f + 1]` of the (rows, outputs, candidates) predictions.

        Under the 0-1 loss, a single output is `Fits.lead`.
        """
        _add_folds(self._loss, predictions, y, mask, offsets, unit, self._sums, self._counts)

    def add_sets(self, predictions: Floats, y: Floats, mask: Bools | None = None) -> None:
        """One fold for each unit, from (units, rows, outputs, candidates) predictions."""
        units, rows = predictions.shape[:2]
        self.add(
            predictions.reshape(units * rows, *predictions.shape[2:]),
            np.broadcast_to(y, (units, rows)).flatten(),
            np.arange(units + 1) * rows,
            np.arange(units),
            _ALL_ROWS if mask is None else mask.flatten(),
        )

    def add_means(self, means: Floats, sizes: Ints, unit: Ints) -> None:
        """Every unit's folds, in order, by their (folds, candidates) mean losses. It leaves no `row_se`."""
        starts, sums = np.searchsorted(unit, np.arange(len(self.rows))), means * sizes[:, None]
        self._sums[0] += np.add.reduceat(sums, starts)
        self._sums[1] = np.nan
        self._sums[2] += np.add.reduceat(sums * means, starts)
        self._counts[..., 0] += np.bincount(unit, sizes), np.bincount(unit)

    @property
    def rows(self) -> Floats:
        return np.asarray(self._counts[0])

    def mean(self) -> Floats:
        return np.asarray(self._sums[0] / self.rows)

    def row_se(self) -> Floats:
        """The standard error of the mean, with the rows as independent."""
        return self._error(self._sums[1], self.rows)

    def fold_se(self) -> Floats:
        """The same with the folds as independent, or the rows where there is one fold."""
        folds = self._counts[1]
        if (folds > 1).all():
            return self._error(self._sums[2], folds)
        return np.where(folds > 1, self._error(self._sums[2], folds), self.row_se())

    def _error(self, squares: Floats, count: Floats) -> Floats:
        variance = np.maximum(squares / self.rows - self.mean() ** 2, 0)
        return np.asarray(np.sqrt(variance / np.where(count > 1, count - 1, np.nan)))


@inline
def _winning(predictions: Floats, i: int, c: int) -> tuple[Lanes, Lanes]:
    """The least probability that wins, and each winner's share of the vote, which is NaN after a NaN."""
    _, classes, candidates = predictions.shape
    largest = winners = splat(0.0)
    for k in range(classes):
        largest = maximum(largest, load_some(predictions, (i, k, c), candidates - c))
    for k in range(classes):
        value = load_some(predictions, (i, k, c), candidates - c)
        winners += where(value >= largest - _TIE, 1.0, value * 0.0)
    return largest - _TIE, 1.0 / winners


@inline
def vote(lead: Lanes) -> Lanes:
    """The share of the vote, by the same rule, for the one of two classes that leads by this much."""
    return where(lead > _TIE, 1.0, where(lead < -_TIE, 0.0, lead * 0.0 + 0.5))


@inline
def _class_loss(kind: int, predictions: Floats, i: int, c: int, label: int) -> Lanes:
    left = predictions.shape[2] - c
    if predictions.shape[1] == 1:
        return vote(load_some(predictions, (i, 0, c), left) * (1.0 - 2 * label))
    own = load_some(predictions, (i, label, c), left)
    if kind == _ZERO_ONE and predictions.shape[1] == 2:
        return vote(load_some(predictions, (i, 1 - label, c), left) - own)
    if kind == _ZERO_ONE:
        bar, share = _winning(predictions, i, c)
        return 1.0 - share * where(own >= bar, 1.0, 0.0)
    if kind == _BRIER:
        loss = splat(0.0)
        for k in range(predictions.shape[1]):
            miss = load_some(predictions, (i, k, c), left) - (1.0 if k == label else 0.0)
            loss += miss * miss
        return loss * 0.5
    return own * 0.0 - log(maximum(own, LEAST_PROBABILITY))


@inline
def _row_loss(kind: int, predictions: Floats, i: int, c: int, target: float) -> Lanes:
    if kind:
        return _class_loss(kind, predictions, i, c, int(target))
    miss = load_some(predictions, (i, 0, c), predictions.shape[2] - c) - target
    return miss * miss


def to_votes(predictions: Floats) -> None:
    """Turns (..., classes, candidates) probabilities into each class's share of the vote, in place."""
    _to_votes(predictions.reshape(-1, *predictions.shape[-2:]))


@kernel
def _to_votes(predictions: Floats) -> None:
    rows, classes, candidates = predictions.shape
    # Written back late, since a load that overlaps a recent partial store must wait for it.
    votes = scratch((2, classes, padded(candidates)))
    for i in range(rows + 2):
        for c in range(0, candidates, LANES):
            for k in range(classes if i >= 2 else 0):
                store_some(predictions, (i - 2, k, c), load(votes, (i & 1, k, c)), candidates - c)
            if i < rows:
                bar, share = _winning(predictions, i, c)
                for k in range(classes):
                    won = load_some(predictions, (i, k, c), candidates - c) >= bar
                    store(votes, (i & 1, k, c), share * where(won, 1.0, 0.0))


@kernel
def _add_folds(
    kind: int,
    predictions: Floats,
    y: Floats,
    mask: Bools,
    offsets: Ints,
    unit: Ints,
    sums: Floats,
    counts: Floats,
) -> None:
    candidates = predictions.shape[2]
    work = scratch((4, padded(candidates)))  # a unit's three sums, and the fold's own
    work.fill(0.0)
    rows = folds = 0
    for f in range(len(unit)):
        start, stop = offsets[f], offsets[f + 1]
        size = stop - start
        for i in range(start, stop if len(mask) else start):
            size -= not mask[i]
        share = 1 / size if size > 1 else 1.0
        for first in range(start, stop, RUN):
            for c in range(0, candidates, LANES):
                own, squares = load(work, (3, c)), load(work, (1, c))
                for i in range(first, min(first + RUN, stop)):
                    loss = _row_loss(kind, predictions, i, c, y[i])
                    loss = where(splat(mask[i]) > 0.0, loss, 0.0) if len(mask) else loss
                    own, squares = own + loss, squares + loss * loss
                if first + RUN >= stop:
                    store(work, (0, c), load(work, (0, c)) + own)
                    store(work, (2, c), load(work, (2, c)) + own * own * share)
                    own = splat(0.0)
                store(work, (3, c), own)
                store(work, (1, c), squares)
        rows, folds = rows + size, folds + (size > 0)
        if f + 1 == len(unit) or unit[f + 1] != unit[f]:
            counts[0, unit[f], 0] += rows
            counts[1, unit[f], 0] += folds
            rows = folds = 0
            for k in range(3):
                add_scaled(work[k], 1.0, sums[k, unit[f]])
            work.fill(0.0)
