"""The rows of linear problems, their centring and scaling, and their sums of products."""

import math
from dataclasses import dataclass, replace

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, load, load_some, padded, scratch, store, store_some
from riskcurve.compute.matrices import ADD_LOWER, SET, multiply, multiply_onto
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.data.scaling import CONSTANT, NO_WEIGHTS, scaling_of
from riskcurve.lazy import lazy
from riskcurve.solvers.basis import Basis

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
        _predict(z, self.shift, self.gain, self.offset, coef, owner, offsets, rows, out)


@dataclass(frozen=True)
class Moments:
    """All that most solvers need of a problem."""

    gram: Floats  # (problems, terms + 1, terms + 1): the lower triangle of products; the target is last
    mass: Floats  # (problems,): the sum of the row weights
    frame: Frame
    held: Floats  # as `gram`, of the rows that are held out; empty unless asked for


@dataclass(frozen=True)
class Design:
    z: Floats  # (problems, rows, terms)
    y: Floats
    weights: Floats | None
    intercept: bool
    standardize: bool
    frame: Frame
    blur: Floats | None = None  # (problems, terms): rounding that the terms inherit, in units of their own
    monitor: tuple[Floats, Floats] | None = None  # the unframed terms and targets of rows set aside

    @staticmethod
    def of(sets: TrainingSets, basis: Basis) -> "Design":
        z, blur = basis.expand(sets.x), basis.blur()
        scaling = scaling_of(z, sets.weights, centre=basis.intercept)
        varies = scaling.gain > 0
        if blur is not None:
            # The square of a balanced two-level input is constant but for rounding, which scaling blows up.
            varies &= 4 * CONSTANT * (1 + blur) * np.maximum(np.abs(scaling.shift), 1) * scaling.gain < 1
        offset = scaling_of(sets.y[..., None], sets.weights, centre=basis.intercept).shift[:, 0]
        frame = Frame(
            scaling.shift, np.where(varies, scaling.gain if basis.standardize else 1.0, 0.0), offset
        )
        monitor = None if sets.monitor is None else (basis.expand(sets.monitor.x), sets.monitor.y)
        return Design(z, sets.y, sets.weights, basis.intercept, basis.standardize, frame, blur, monitor)

    def __len__(self) -> int:
        return len(self.z)

    @property
    def rank(self) -> int:
        """The most terms that the rows can determine."""
        return int(self.z.shape[1]) - self.intercept

    def take(self, members: Ints | slice) -> "Design":
        weights, blur = (None if part is None else part[members] for part in (self.weights, self.blur))
        monitor = self.monitor and (self.monitor[0][members], self.monitor[1][members])
        z, y, frame = self.z[members], self.y[members], self.frame.take(members)
        return replace(self, z=z, y=y, weights=weights, frame=frame, blur=blur, monitor=monitor)

    @property
    def mass(self) -> Floats:
        return (
            np.full(len(self), float(self.z.shape[1])) if self.weights is None else self.weights.sum(axis=1)
        )

    def leading(self, terms: int) -> "Design":
        z, shift, gain = (
            np.ascontiguousarray(part[..., :terms]) for part in (self.z, self.frame.shift, self.frame.gain)
        )
        blur = None if self.blur is None else self.blur[:, :terms]
        return replace(self, z=z, frame=Frame(shift, gain, self.frame.offset), blur=blur)

    def rows(self, which: slice = slice(None)) -> Floats:
        """(problems, rows, terms + 2): the framed terms, the target and 1, times the root of the weight."""
        start, stop, _ = which.indices(self.z.shape[1])
        shape = len(self), stop - start, self.z.shape[2] + 2
        out = np.empty(math.prod(shape) + LANES)[:-LANES].reshape(shape)
        _fill_rows(self._parts, start, out)
        return out

    @lazy
    def moments(self) -> Moments:
        nothing = np.zeros(len(self) + 1, np.int64)
        return self.without(Splits(np.arange(len(self)), nothing[1:], nothing, nothing[:0]))[0]

    def without(self, splits: Splits, *, with_held: bool = False) -> tuple[Moments, Bools]:
        """Each split's training rows, centred and scaled afresh; and where that lost too many digits."""
        count, width = len(splits), self.z.shape[2] + 1
        gram, held = np.empty((count, width, width)), np.empty((count * with_held, width, width))
        mass, frame, unsafe = np.empty(count), self.frame.take(splits.owner), np.zeros(count, np.bool_)
        listed = splits.owner, splits.offsets, splits.held, False
        if splits.train is not None:
            listed = splits.owner, np.arange(count + 1) * splits.train.shape[1], splits.train.ravel(), True
        out = gram, held, mass, frame.shift, frame.gain, frame.offset, unsafe
        _downdate(self._parts, self._products, listed, self.intercept, self.standardize, out)
        return Moments(gram, mass, frame, held), unsafe

    @property
    def _parts(self) -> tuple[Floats, ...]:
        weights = NO_WEIGHTS if self.weights is None else self.weights
        return self.z, self.y, weights, self.frame.shift, self.frame.gain, self.frame.offset

    @lazy
    def _products(self) -> Floats:
        width = self.z.shape[2] + 2
        out = np.zeros((len(self), width, width))
        _sum_products(self._parts, out)
        return out


@inline
def frame_row(
    z: Floats, s: int, i: int, shift: Floats, gain: Floats, p: int, root: float, out: Floats, k: int
) -> None:
    """Writes whole vectors, so `out` needs room after the row."""
    terms = z.shape[2]
    for j in range(0, terms, LANES):
        left = terms - j
        centred = load_some(z, (s, i, j), left) - load_some(shift, (p, j), left)
        store(out, (k, j), centred * load_some(gain, (p, j), left) * root)


@inline
def _fill_row(parts: tuple[Floats, ...], s: int, i: int, out: Floats, k: int) -> None:
    z, y, weights, shift, gain, offset = parts
    root = weights[s, i] ** 0.5 if weights.size else 1.0
    frame_row(z, s, i, shift, gain, s, root, out, k)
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
def _sum_products(parts: tuple[Floats, ...], out: Floats) -> None:
    rows, width = parts[0].shape[1], out.shape[1]
    work = scratch((_ROWS_AT_ONCE, padded(width)))
    for s in range(len(out)):
        for start in range(0, rows, len(work)):
            count = min(len(work), rows - start)
            for k in range(count):
                _fill_row(parts, s, start + k, work, k)
            _add_products(work[:count], out[s])


@kernel
def _downdate(
    parts: tuple[Floats, ...],
    whole: Floats,
    splits: tuple[Ints, Ints, Ints, bool],
    centre: bool,
    scale: bool,
    out: tuple[Floats, Floats, Floats, Floats, Floats, Floats, Bools],
) -> None:
    """The listed rows are those that go or, if `staying`, those that stay."""
    owner, offsets, listed, staying = splits
    gram, held, mass, shift, gain, offset, unsafe = out
    terms, one = shift.shape[1], shift.shape[1] + 1
    rows, gone = scratch((_ROWS_AT_ONCE, padded(one + 1))), scratch((one + 1, padded(one + 1)))
    moves = scratch((2, padded(one)))
    for p in range(len(owner)):
        s = owner[p]
        gone.fill(0.0)
        for start in range(offsets[p], offsets[p + 1], len(rows)):
            count = min(len(rows), offsets[p + 1] - start)
            for k in range(count):
                _fill_row(parts, s, listed[start + k], rows, k)
            _add_products(rows[:count], gone)
        for i in range(len(gone) if staying else 0):
            for j in range(i + 1):
                gone[i, j] = whole[s, i, j] - gone[i, j]
        left = mass[p] = whole[s, one, one] - gone[one, one]
        for j in range(one):
            moves[0, j] = (whole[s, one, j] - gone[one, j]) / left if centre else 0.0
            moves[1, j] = 1.0
        for j in range(terms):
            if whole[s, j, j] > 0:
                squares = whole[s, j, j] - gone[j, j] - left * moves[0, j] ** 2
                unsafe[p] |= not squares > _LEAST_SHARE_LEFT * whole[s, j, j]
                shift[p, j] += moves[0, j] / gain[p, j]
                moves[1, j] = (left / squares) ** 0.5 if scale else 1.0
                gain[p, j] *= moves[1, j]
        offset[p] += moves[0, terms]
        _recentre(whole[s], gone, left, moves, gram[p])
        if len(held):
            _reframe(gone, moves, held[p])


@helper
def _recentre(whole: Floats, gone: Floats, mass: float, moves: Floats, gram: Floats) -> None:
    """`moves` holds each column's new mean, and the factor that rescales it."""
    for i in range(len(gram)):
        for j in range(0, i + 1, LANES):
            count = i + 1 - j
            value = load_some(whole, (i, j), count) - load(gone, (i, j))
            value -= load(moves, (0, j)) * (mass * moves[0, i])
            store_some(gram, (i, j), value * load(moves, (1, j)) * moves[1, i], count)


@helper
def _reframe(sums: Floats, moves: Floats, gram: Floats) -> None:
    """As `_recentre`, for rows whose own means are not the new ones."""
    one = len(gram)
    for i in range(one):
        rest = sums[one, i] - sums[one, one] * moves[0, i]
        for j in range(0, i + 1, LANES):
            value = load(sums, (i, j)) - load(sums, (one, j)) * moves[0, i] - load(moves, (0, j)) * rest
            store_some(gram, (i, j), value * load(moves, (1, j)) * moves[1, i], i + 1 - j)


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
    out: Floats,
) -> None:
    work = scratch((_ROWS_AT_ONCE, padded(z.shape[2])))
    for p in range(len(owner)):
        for start in range(offsets[p], offsets[p + 1], len(work)):
            count = min(len(work), offsets[p + 1] - start)
            for k in range(count):
                row = rows[start + k] if len(rows) else start + k - offsets[p]
                frame_row(z, owner[p], row, shift, gain, p, 1.0, work, k)
            multiply_onto(work, coef[p], out[start : start + count], SET, offset[p])
