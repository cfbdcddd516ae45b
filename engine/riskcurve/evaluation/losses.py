"""Losses of predictions against observed targets, summed over runs of rows."""

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, splat, store_some

_ALL_ROWS = np.empty(0, np.bool_)


class LossSums:
    """For each unit and candidate, sums over the unit's folds of rows."""

    def __init__(self, units: int, candidates: int) -> None:
        self._sums = np.zeros((3, units, candidates))  # of loss, of loss², of rows × fold mean²
        self._counts = np.zeros((2, units, 1))  # of rows, of folds

    def add(self, predictions: Floats, y: Floats, offsets: Ints, unit: Ints, mask: Bools = _ALL_ROWS) -> None:
        """Fold f is rows `offsets[f]:offsets[f + 1]` of the (rows, outputs, candidates) predictions."""
        _add_folds(predictions, y, mask, offsets, unit, self._sums, self._counts)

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


@kernel
def _add_folds(
    predictions: Floats, y: Floats, mask: Bools, offsets: Ints, unit: Ints, sums: Floats, counts: Floats
) -> None:
    candidates = predictions.shape[2]
    for f in range(len(unit)):
        start, stop, u = offsets[f], offsets[f + 1], unit[f]
        rows = stop - start
        for i in range(start, stop if len(mask) else start):
            rows -= not mask[i]
        if rows == 0:
            continue
        counts[0, u, 0] += rows
        counts[1, u, 0] += 1
        share = 1 / rows
        for c in range(0, candidates, LANES):
            left = candidates - c
            first = second = splat(0.0)
            for i in range(start, stop):
                if len(mask) == 0 or mask[i]:
                    miss = load_some(predictions, (i, 0, c), left) - y[i]
                    loss = miss * miss
                    first += loss
                    second += loss * loss
            parts = (first, second, first * first * share)
            for k in range(3):
                store_some(sums, (k, u, c), load_some(sums, (k, u, c), left) + parts[k], left)
