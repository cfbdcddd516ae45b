"""Least squares polynomials of every degree in one input, by a three-term recurrence: O(rows × degree)."""

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    lane_array,
    lane_numbers,
    load,
    load_some,
    padded,
    scratch,
    splat,
    sqrt,
    store,
    store_some,
    total,
    transpose,
    where,
)
from riskcurve.compute.matrices import eight
from riskcurve.contracts.family import Fits
from riskcurve.contracts.sets import HeldOut, Splits, TrainingSets
from riskcurve.data.scaling import CONSTANT, NO_WEIGHTS
from riskcurve.solvers.leave_one_out import leave_one_out
from riskcurve.solvers.solution import Leverage

# With u = (x - centre) * gain, p[0] = 1 and p[k + 1] = (u - A[k]) p[k] - B[k] p[k - 1]. The fit of degree d
# is the sum of COEF[k] p[k] up to d. NORM is the sum of p[k]² over the rows, and RSS the residuals'.
_A, _B, _COEF, _NORM, _RSS = range(5)
_U, _RESIDUAL, _FIRST, _EVEN, _ODD = range(5)
_MOST_DRIFT = 1e-10


class OrthogonalFits(Fits):
    """`unsafe` marks sets with too few distinct inputs, or where rounding undid the orthogonality."""

    def __init__(self, sets: TrainingSets, degrees: Ints) -> None:
        self._sets, self._degrees = sets, degrees
        count = len(sets)
        self._frame, self._table = np.empty((count, 2)), np.empty((count, 5, degrees.max() + 1))
        self.unsafe = np.zeros(count, np.bool_)
        weights = NO_WEIGHTS if sets.weights is None else sets.weights
        _fit(sets.x[..., 0], sets.y, weights, self._frame, self._table, self.unsafe)

    def predict(self, x: Floats) -> Floats:
        return self._evaluate(x, leverage=False)

    def train_error(self) -> Floats:
        return self._table[:, _RSS].take(self._degrees, axis=1) / self._table[:, _NORM, :1]

    def held_out(self, splits: Splits) -> HeldOut | None:
        if len(splits.held) > len(splits) or splits.train is not None:
            return None
        return leave_one_out(splits, self._sets.y, self._at_rows)

    def coefficients(self) -> Floats:
        count, _, terms = self._table.shape
        centre, gain = self._frame.T[..., None]
        before, now, fits = (
            np.zeros((count, terms)),
            np.zeros((count, terms)),
            np.empty((count, terms, terms)),
        )
        now[:, 0] = 1
        for k in range(terms):
            a, b, coef = self._table[:, :3, k].T[..., None]
            fits[..., k] = coef * now
            before, now = now, gain * np.roll(now, 1, axis=1) - (gain * centre + a) * now - b * before
        return fits.cumsum(axis=2).take(self._degrees, axis=2)

    def dof(self) -> Floats:
        return np.tile(self._degrees + 1.0, (len(self._table), 1))

    def _at_rows(self, rows: slice) -> tuple[Floats, Leverage]:
        x = np.ascontiguousarray(self._sets.x[:, rows])
        return self.predict(x), Leverage(
            self._evaluate(x, leverage=True), np.zeros(x.shape[:2]), np.full(len(x), 1e-13)
        )

    def _evaluate(self, x: Floats, leverage: bool) -> Floats:
        out = np.empty((len(self._table), x.shape[1], len(self._degrees)))
        amounts = 1 / self._table[:, _NORM] if leverage else np.ascontiguousarray(self._table[:, _COEF])
        _evaluate(x[..., 0], self._frame, self._table, amounts, self._degrees, leverage, out)
        return out


@kernel
def _fit(x: Floats, y: Floats, weights: Floats, frame: Floats, table: Floats, unsafe: Bools) -> None:
    # Several sets take each step in turn, so that none waits for its own sums.
    work = scratch((max(min(8, 600 // x.shape[1]), 1), 5, padded(x.shape[1])))
    for first in range(0, len(x), len(work)):
        last = min(first + len(work), len(x))
        for s in range(first, last):
            _start(x, y, weights, s, work[s - first], frame, table[s])
        for k in range(table.shape[2]):
            for s in range(first, last):
                unsafe[s] |= not _step(work[s - first], table[s], k)


@helper
def _start(x: Floats, y: Floats, weights: Floats, s: int, work: Floats, frame: Floats, table: Floats) -> None:
    rows = x.shape[1]
    mass = x_sum = y_sum = squares = splat(0.0)
    for i in range(0, rows, LANES):
        weight = (
            load_some(weights, (s, i), rows - i)
            if weights.size
            else where(lane_numbers() < rows - i, 1.0, 0.0)
        )
        gap, root = load_some(x, (s, i), rows - i) - x[s, 0], sqrt(weight) if weights.size else weight
        target = load_some(y, (s, i), rows - i)
        mass, x_sum, y_sum = mass + weight, x_sum + gap * weight, y_sum + (target - y[s, 0]) * weight
        squares += gap * gap * weight
        store(work, (_RESIDUAL, i), target * root)
        store(work, (_FIRST, i), root)
        store(work, (_EVEN, i), root)
        store(work, (_ODD, i), splat(0.0))
    norm = total(mass)
    centre, spread = x[s, 0] + total(x_sum) / norm, (total(squares) / norm) ** 0.5
    gain = 1 / spread if spread > CONSTANT * abs(centre) else 0.0
    mean = splat(0.0)
    for i in range(0, rows, LANES):
        u, root = (load_some(x, (s, i), rows - i) - centre) * gain, load(work, (_FIRST, i))
        mean += u * root * root
        store(work, (_U, i), u)
    frame[s, 0], frame[s, 1] = centre, gain
    table[_A, 0], table[_B, 0] = total(mean) / norm, 0.0
    table[_COEF, 0], table[_NORM, 0] = y[s, 0] + total(y_sum) / norm, norm


@inline
def _step(work: Floats, table: Floats, k: int) -> bool:
    """Takes p[k] out of the residual, and makes p[k + 1]. Returns whether that is sound."""
    now, other = _EVEN + (k & 1), _ODD - (k & 1)
    a, b, coef = table[_A, k], table[_B, k], table[_COEF, k]
    rss = norm = moment = overlap = drift = splat(0.0)
    for i in range(0, work.shape[1], LANES):
        u, p = load(work, (_U, i)), load(work, (now, i))
        residual, new = load(work, (_RESIDUAL, i)) - p * coef, (u - a) * p - load(work, (other, i)) * b
        store(work, (_RESIDUAL, i), residual)
        store(work, (other, i), new)
        rss, norm, moment = rss + residual * residual, norm + new * new, moment + u * new * new
        overlap, drift = overlap + residual * new, drift + load(work, (_FIRST, i)) * new
    table[_RSS, k] = total(rss)
    if k + 1 == table.shape[1]:
        return True
    size = total(norm)
    inverse, ratio = 1 / size, size / table[_NORM, k]
    table[_A, k + 1], table[_B, k + 1] = total(moment) * inverse, ratio
    table[_COEF, k + 1], table[_NORM, k + 1] = total(overlap) * inverse, size
    # Orthogonality is lost towards single rows, and that shows in the overlap with the constant.
    return bool(
        ratio > 1e-12 and total(drift) ** 2 * inverse < _MOST_DRIFT**2 * max(1.0, table[_NORM, 0] / 100)
    )


@kernel
def _evaluate(
    x: Floats, frame: Floats, table: Floats, amounts: Floats, degrees: Ints, square: bool, out: Floats
) -> None:
    """Sums each amount times p[k], or its square, up to each degree."""
    sets, points, candidates = out.shape
    sums, wanted = lane_array((table.shape[2],)), lane_array((candidates,))
    for s in range(sets):
        for i in range(0, points, LANES):
            u = (load_some(x, (s if len(x) > 1 else 0, i), points - i) - frame[s, 0]) * frame[s, 1]
            before, now, value = splat(0.0), splat(1.0), splat(0.0)
            for k in range(len(sums)):
                value += (now * now if square else now) * amounts[s, k]
                sums[k] = value
                before, now = now, (u - table[s, _A, k]) * now - before * table[s, _B, k]
            for c in range(candidates):
                wanted[c] = sums[degrees[c]]
            for c in range(0, candidates, LANES):
                rows = transpose(eight(wanted, c, candidates))
                for k in range(LANES):
                    if i + k < points:
                        store_some(out, (s, i + k, c), rows[k], candidates - c)
