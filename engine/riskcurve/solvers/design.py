"""The rows of linear problems, their centring and scaling, and their sums of products."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, load_some, store_some
from riskcurve.compute.matrices import ADD, ADD_LOWER, multiply
from riskcurve.contracts.sets import Splits
from riskcurve.data.scaling import NO_WEIGHTS, scaling_of

_ROWS_AT_ONCE = 64
# Subtracting held rows loses digits in proportion to the share of a column's spread that they take.
_LEAST_SHARE_LEFT = 1e-3


@dataclass(frozen=True)
class Frame:
    """How each problem sees its terms and target: as (z - shift) * gain, and y - offset."""

    shift: Floats  # (problems, terms)
    gain: Floats  # (problems, terms); 0 for a constant term
    offset: Floats  # (problems,)

    def take(self, members: Ints | slice) -> "Frame":
        return Frame(self.shift[members], self.gain[members], self.offset[members])

    def predict(self, coef: Floats, z: Floats) -> Floats:
        """At (problems or 1, points, terms) z, for (problems, terms, candidates) coefficients."""
        problems, points = len(coef), z.shape[1]
        owner = np.arange(problems) if len(z) > 1 else np.zeros(problems, np.int64)
        out, offsets = np.empty((problems * points, coef.shape[2])), np.arange(problems + 1) * points
        self.predict_rows(coef, z, owner, offsets, owner[:0], out)
        return out.reshape(problems, points, -1)

    def predict_rows(
        self, coef: Floats, z: Floats, owner: Ints, offsets: Ints, rows: Ints, out: Floats
    ) -> None:
        """Problem p predicts rows `rows[offsets[p]:offsets[p + 1]]` of `z[owner[p]]`; with no `rows`, all."""
        work = np.empty((_ROWS_AT_ONCE, z.shape[2]))
        _predict(z, self.shift, self.gain, self.offset, coef, owner, offsets, rows, work, out)


@dataclass(frozen=True)
class Moments:
    """All that most solvers need of a problem."""

    gram: Floats  # (problems, terms + 1, terms + 1): products of the framed terms, and last the target
    mass: Floats  # (problems,): the sum of the row weights
    frame: Frame


@dataclass(frozen=True)
class Design:
    z: Floats  # (problems, rows, terms)
    y: Floats
    weights: Floats | None
    intercept: bool
    standardize: bool
    frame: Frame
    blur: Floats | None = None  # (problems, terms): rounding that the terms inherit, in units of their own

    @staticmethod
    def of(z: Floats, y: Floats, weights: Floats | None, intercept: bool, standardize: bool) -> "Design":
        scaling = scaling_of(z, weights, centre=intercept)
        gain = scaling.gain if standardize else (scaling.gain > 0).astype(np.float64)
        offset = scaling_of(y[..., None], weights, centre=intercept).shift[:, 0]
        return Design(z, y, weights, intercept, standardize, Frame(scaling.shift, gain, offset))

    def __len__(self) -> int:
        return len(self.z)

    @property
    def rank(self) -> int:
        """The most terms that the rows can determine."""
        return int(self.z.shape[1]) - self.intercept

    def take(self, members: Ints | slice) -> "Design":
        weights, blur = (None if part is None else part[members] for part in (self.weights, self.blur))
        frame = self.frame.take(members)
        return replace(self, z=self.z[members], y=self.y[members], weights=weights, frame=frame, blur=blur)

    @property
    def mass(self) -> Floats:
        return (
            np.full(len(self), float(self.z.shape[1])) if self.weights is None else self.weights.sum(axis=1)
        )

    def leading(self, terms: int) -> "Design":
        z, shift, gain = (
            np.ascontiguousarray(part[..., :terms]) for part in (self.z, self.frame.shift, self.frame.gain)
        )
        return replace(self, z=z, frame=Frame(shift, gain, self.frame.offset), blur=None)

    def rows(self, which: slice = slice(None)) -> Floats:
        """(problems, rows, terms + 2): the framed terms, the target and 1, times the root of the weight."""
        start, stop, _ = which.indices(self.z.shape[1])
        out = np.empty((len(self), stop - start, self.z.shape[2] + 2))
        _fill_rows(self._parts, start, out)
        return out

    @cached_property
    def moments(self) -> Moments:
        nothing = np.zeros(len(self) + 1, np.int64)
        return self.without(Splits(np.arange(len(self)), nothing[1:], nothing, nothing[:0]))[0]

    def without(self, splits: Splits) -> tuple[Moments, Bools]:
        """Each split's training rows, centred and scaled afresh; and where that lost too many digits."""
        count, terms = len(splits), self.z.shape[2]
        gram, mass = np.empty((count, terms + 1, terms + 1)), np.empty(count)
        frame, unsafe = self.frame.take(splits.owner), np.zeros(count, np.bool_)
        held = (splits.owner, splits.offsets, splits.held)
        work = (
            np.empty((_ROWS_AT_ONCE, terms + 2)),
            np.empty((terms + 2, terms + 2)),
            np.empty((2, terms + 1)),
        )
        out = gram, mass, frame.shift, frame.gain, frame.offset, unsafe
        _downdate(self._parts, self._products, held, self.intercept, self.standardize, work, out)
        return Moments(gram, mass, frame), unsafe

    @property
    def _parts(self) -> tuple[Floats, ...]:
        weights = NO_WEIGHTS if self.weights is None else self.weights
        return self.z, self.y, weights, self.frame.shift, self.frame.gain, self.frame.offset

    @cached_property
    def _products(self) -> Floats:
        width = self.z.shape[2] + 2
        out = np.zeros((len(self), width, width))
        _sum_products(self._parts, np.empty((_ROWS_AT_ONCE, width)), out)
        return out


@inline
def _frame_row(
    z: Floats, s: int, i: int, shift: Floats, gain: Floats, p: int, root: float, out: Floats, k: int
) -> None:
    terms = z.shape[2]
    for j in range(0, terms, LANES):
        left = terms - j
        centred = load_some(z, (s, i, j), left) - load_some(shift, (p, j), left)
        store_some(out, (k, j), centred * load_some(gain, (p, j), left) * root, left)


@inline
def _fill_row(parts: tuple[Floats, ...], s: int, i: int, out: Floats, k: int) -> None:
    z, y, weights, shift, gain, offset = parts
    root = weights[s, i] ** 0.5 if weights.size else 1.0
    _frame_row(z, s, i, shift, gain, s, root, out, k)
    out[k, z.shape[2]], out[k, z.shape[2] + 1] = (y[s, i] - offset[s]) * root, root


@kernel
def _fill_rows(parts: tuple[Floats, ...], start: int, out: Floats) -> None:
    for s in range(len(out)):
        rows = out[s]
        for i in range(len(rows)):
            _fill_row(parts, s, start + i, rows, i)


@helper
def _add_products(rows: Floats, out: Floats) -> None:
    multiply(rows.T, rows, out, ADD_LOWER)


@kernel
def _sum_products(parts: tuple[Floats, ...], work: Floats, out: Floats) -> None:
    rows, width = parts[0].shape[1], out.shape[1]
    for s in range(len(out)):
        for start in range(0, rows, len(work)):
            count = min(len(work), rows - start)
            for k in range(count):
                _fill_row(parts, s, start + k, work, k)
            _add_products(work[:count], out[s])
        for i in range(width):
            for j in range(i):
                out[s, j, i] = out[s, i, j]


@kernel
def _downdate(
    parts: tuple[Floats, ...],
    whole: Floats,
    splits: tuple[Ints, Ints, Ints],
    centre: bool,
    scale: bool,
    work: tuple[Floats, Floats, Floats],
    out: tuple[Floats, Floats, Floats, Floats, Floats, Bools],
) -> None:
    (owner, offsets, held), (rows, gone, moves) = splits, work
    gram, mass, shift, gain, offset, unsafe = out
    terms, one = shift.shape[1], shift.shape[1] + 1
    for p in range(len(owner)):
        s = owner[p]
        gone.fill(0.0)
        for start in range(offsets[p], offsets[p + 1], len(rows)):
            count = min(len(rows), offsets[p + 1] - start)
            for k in range(count):
                _fill_row(parts, s, held[start + k], rows, k)
            _add_products(rows[:count], gone)
        left = mass[p] = whole[s, one, one] - gone[one, one]
        for j in range(one):
            mean = (whole[s, one, j] - gone[one, j]) / left if centre else 0.0
            squares = whole[s, j, j] - gone[j, j] - left * mean * mean
            varies = j < terms and whole[s, j, j] > 0
            moves[0, j], moves[1, j] = mean, (left / squares) ** 0.5 if varies and scale else 1.0
            if varies:
                unsafe[p] |= not squares > _LEAST_SHARE_LEFT * whole[s, j, j]
                shift[p, j] += mean / gain[p, j]
                gain[p, j] *= moves[1, j]
        offset[p] += moves[0, terms]
        _recentre(whole[s], gone, left, moves, gram[p])


@helper
def _recentre(whole: Floats, gone: Floats, mass: float, moves: Floats, gram: Floats) -> None:
    """`moves` holds each column's new mean, and the factor that rescales it."""
    for i in range(len(gram)):
        for j in range(0, i + 1, LANES):
            count = i + 1 - j
            value = load_some(whole, (i, j), count) - load_some(gone, (i, j), count)
            value -= load_some(moves, (0, j), count) * (mass * moves[0, i])
            store_some(gram, (i, j), value * load_some(moves, (1, j), count) * moves[1, i], count)
    for i in range(len(gram)):
        for j in range(i):
            gram[j, i] = gram[i, j]


@kernel
def _predict(
    z: Floats,
    shift: Floats,
    gain: Floats,
    offset: Floats,
    coef: Floats,
    owner: Ints,
    offsets: Ints,
    rows: Ints,
    work: Floats,
    out: Floats,
) -> None:
    for p in range(len(owner)):
        for start in range(offsets[p], offsets[p + 1], len(work)):
            count = min(len(work), offsets[p + 1] - start)
            for k in range(count):
                row = rows[start + k] if len(rows) else start + k - offsets[p]
                _frame_row(z, owner[p], row, shift, gain, p, 1.0, work, k)
            part = out[start : start + count]
            part.fill(offset[p])
            multiply(work, coef[p], part, ADD)
