"""Newton's method on eight small two-class problems at once, one in each lane, along a path of ridges.

A step that changes no row's log odds by more than d changes no row's curvature by more than a factor
exp(d). That bounds the error left by the last step, so the loss itself is never needed. There are no
safeguards: a problem that does not settle gets NaN, and is left to `newton`.
"""

import math
from typing import NamedTuple

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.elementary import exp
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    LaneArray,
    Lanes,
    lane,
    lane_array,
    mask_bits,
    maximum,
    splat,
    sqrt,
    where,
)
from riskcurve.compute.matrices import pack
from riskcurve.solvers.logistic.guesses import KNOWN, guess_weights
from riskcurve.solvers.logistic.likelihood import Rows, slopes

_MOST_TERMS, _MOST_VALUES = 20, 8192  # beyond these, eight problems outgrow the cache
_MOST_STEPS = 20
_TOLERANCE = 5e-7  # of the bound on the error in the log odds, which is some 100 times the error
_STALE = 0.03  # the change in the log odds after which the Hessian is measured again
_LEAST_PIVOT = 1e-7  # the share of a term's curvature that must be new

_SIGN, _WEIGHT, _MISS, _BEND = range(4)  # the rows of `tags`
_W, _STEP, _REACH, _PAST = range(4)  # and of `vectors`; the latest solutions start at the last


class _Eight(NamedTuple):
    terms: LaneArray  # (rows, 1 + terms): ones, and then the framed terms. Rows come in fours
    tags: LaneArray  # (4, rows)
    vectors: LaneArray
    hessian: LaneArray
    factor: LaneArray  # Cholesky's, with the diagonal inverted


def fits_in_lanes(rows: int, terms: int, outputs: int) -> bool:
    return outputs == 1 and terms <= _MOST_TERMS and rows * (terms + 1) <= _MOST_VALUES


def small_paths(rows: Rows, order: Ints, ridges: Floats) -> Floats:
    """(problems, 1 + terms, 1, candidates) coefficients. The ridges fall, and go to the places in `order`."""
    z, shift, gain, labels, weights = rows
    coef = np.empty((len(z), shift.shape[1] + 1, 1, len(order)))
    frames, tags = np.stack([shift, gain], axis=1), np.stack([1 - 2 * labels, weights], axis=1)
    _paths((z, frames, tags), order, ridges, guess_weights(tuple(ridges.tolist())), coef)
    return coef


@kernel
def _paths(given: tuple[Floats, ...], order: Ints, ridges: Floats, guesses: Floats, coef: Floats) -> None:
    rows, width = (given[0].shape[1] + 3) // 4 * 4, coef.shape[1]
    vectors, square = lane_array((_PAST + KNOWN, width)), (width, width)
    eight = _Eight(
        lane_array((rows, width)), lane_array((4, rows)), vectors, lane_array(square), lane_array(square)
    )
    for first in range(0, len(coef), LANES):
        _read(eight, given, first)
        for c in range(len(order)):
            for j in range(width if c else 0):
                guess = splat(0.0)
                for place in range(min(c, KNOWN)):
                    guess += vectors[_PAST + place, j] * guesses[c, place]
                vectors[_W, j] = guess
            _minimise(eight, ridges[c])
            for j in range(width):
                vectors[_PAST + c % KNOWN, j] = vectors[_W, j]
                for s in range(first, min(first + LANES, len(coef))):
                    coef[s, j, 0, order[c]] = lane(vectors[_W, j], s - first)


@helper
def _read(eight: _Eight, given: tuple[Floats, ...], first: int) -> None:
    """Also starts at 0, and finds each term's reach: its largest size."""
    (z, frames, marks), (terms, tags, vectors, _, _) = given, eight
    rows, width = z.shape[1], terms.shape[1]
    for k in range(2):
        pack(frames, first, k, width - 1, vectors[_PAST + k])
        pack(marks, first, k, rows, tags[k])
    for j in range(width):
        vectors[_W, j], vectors[_REACH, j] = splat(0.0), splat(0.0 if j else 1.0)
    for i in range(len(terms)):
        if i >= rows:
            tags[_SIGN, i] = tags[_WEIGHT, i] = splat(0.0)
        pack(z, first, min(i, rows - 1), width - 1, terms[i])
        for j in range(width - 1, 0, -1):
            value = (terms[i, j - 1] - vectors[_PAST, j - 1]) * vectors[_PAST + 1, j - 1]
            terms[i, j] = where(tags[_WEIGHT, i] > 0.0, value, 0.0)
            vectors[_REACH, j] = maximum(abs(terms[i, j]), vectors[_REACH, j])
        terms[i, 0] = splat(1.0)


@inline
def _minimise(eight: _Eight, ridge: float) -> None:
    """Each lane takes the steps that it would take alone."""
    vectors, drift = eight.vectors, splat(math.inf)
    active = drift > 0.0
    for _ in range(_MOST_STEPS):
        _measure_rows(eight.terms, vectors[_W], eight.tags)
        renew = active & (drift > _STALE)
        _sum_rows(eight, ridge, mask_bits(renew) != 0)
        if mask_bits(renew):
            _factorise(eight.hessian, renew, eight.factor)
        _solve(eight.factor, vectors[_STEP])
        change = splat(0.0)
        for j in range(vectors.shape[1]):
            change += abs(vectors[_STEP, j]) * vectors[_REACH, j]
            vectors[_W, j] -= where(active, vectors[_STEP, j], 0.0)
        drift = where(renew, 0.0, drift) + change
        active &= (drift - change * 0.5) * change > _TOLERANCE
        if not mask_bits(active):
            return
    vectors[_W, 0] = where(active, math.nan, vectors[_W, 0])


@inline
def _measure_rows(terms: LaneArray, w: LaneArray, tags: LaneArray) -> None:
    """The first and second derivatives of each row's loss."""
    for i in range(0, len(terms), 4):
        s0 = s1 = s2 = s3 = w[0]
        for j in range(1, len(w)):
            s0, s1 = s0 + terms[i, j] * w[j], s1 + terms[i + 1, j] * w[j]
            s2, s3 = s2 + terms[i + 2, j] * w[j], s3 + terms[i + 3, j] * w[j]
        tags[_MISS, i], tags[_MISS, i + 1], tags[_MISS, i + 2], tags[_MISS, i + 3] = s0, s1, s2, s3
    for i in range(len(terms)):
        tags[_BEND, i] = exp(-abs(tags[_MISS, i]))
    for i in range(len(terms)):
        miss, bend = slopes(tags[_MISS, i], tags[_BEND, i], tags[_SIGN, i])
        tags[_MISS, i], tags[_BEND, i] = miss * tags[_WEIGHT, i], bend * tags[_WEIGHT, i]


@inline
def _sum_rows(eight: _Eight, ridge: float, with_hessian: bool) -> None:
    """Leaves the gradient in the place of the step."""
    terms, tags, vectors, hessian, _ = eight
    width = len(hessian)
    for j in range(width):
        bend = 2 * ridge if j else 0.0
        vectors[_STEP, j] = vectors[_W, j] * bend
        for k in range(j):
            hessian[j, k] = splat(0.0)
        hessian[j, j] = where(vectors[_REACH, j] > 0.0, bend, 1.0)
    for i in range(0, len(terms), 4):
        misses, bends = _four(tags.T, i, _MISS), _four(tags.T, i, _BEND)
        for j in range(width):
            own = _four(terms, i, j)
            vectors[_STEP, j] = _add_products(vectors[_STEP, j], own, misses)
            weighted = own[0] * bends[0], own[1] * bends[1], own[2] * bends[2], own[3] * bends[3]
            for k in range(j + 1 if with_hessian else 0):
                hessian[j, k] = _add_products(hessian[j, k], weighted, _four(terms, i, k))


@inline
def _four(values: LaneArray, i: int, j: int) -> tuple[Lanes, ...]:
    return values[i, j], values[i + 1, j], values[i + 2, j], values[i + 3, j]


@inline
def _add_products(start: Lanes, a: tuple[Lanes, ...], b: tuple[Lanes, ...]) -> Lanes:
    return start + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inline
def _factorise(hessian: LaneArray, wanted: Lanes, factor: LaneArray) -> None:
    """In the wanted lanes only. Terms that are nearly dependent give NaN."""
    for j in range(len(factor)):
        for k in range(j + 1):
            rest = hessian[j, k]
            for m in range(k):
                rest -= factor[j, m] * factor[k, m]
            if k < j:
                rest *= factor[k, k]
            else:
                rest = where(rest > hessian[j, j] * _LEAST_PIVOT, 1.0 / sqrt(rest), math.nan)
            factor[j, k] = where(wanted, rest, factor[j, k])


@inline
def _solve(factor: LaneArray, vector: LaneArray) -> None:
    for j in range(len(vector)):
        rest = vector[j]
        for k in range(j):
            rest -= factor[j, k] * vector[k]
        vector[j] = rest * factor[j, j]
    for j in range(len(vector) - 1, -1, -1):
        rest = vector[j]
        for k in range(j + 1, len(vector)):
            rest -= factor[k, j] * vector[k]
        vector[j] = rest * factor[j, j]
