"""Solves (A + lam I) w = b for a whole path of lam, from one reduction of A to tridiagonal form."""

import math
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.elementary import exp
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    LaneArray,
    lane,
    lane_array,
    lane_numbers,
    load,
    load_some,
    padded,
    scratch,
    splat,
    store,
    store_some,
    where,
)
from riskcurve.compute.matrices import SET, multiply, pack, unpack
from riskcurve.solvers.triangular import dot, fits_lanes, reflector


@dataclass(frozen=True)
class Tridiagonal:
    """A = Q'TQ, for a stack of symmetric matrices. Q is a product of reflections I - tau v v'.

    A is reduced with b as a last row, so that Qb is 0 in all but its last entry.
    """

    bands: Floats  # (problems, 3, size + 1): for each row, the diagonal, the entry to the left of it, and tau
    vectors: Floats  # (problems, size + 1, size + 1): each row's v, to the left of the diagonal

    @staticmethod
    def of(matrices: Floats, size: int) -> "Tridiagonal":
        """A is the lower triangle of `matrices[:, :size, :size]`, and b is `matrices[:, -1, :size]`."""
        count, rows = len(matrices), [*range(size), -1]
        bands, vectors = np.zeros((count, 3, size + 1)), np.empty((count, size + 1, size + 1))
        if fits_lanes(count, size):
            _reduce(matrices, bands, vectors)
            return Tridiagonal(bands, vectors)
        from scipy.linalg import lapack

        for matrix, own, turns in zip(matrices, bands, vectors, strict=True):
            bordered = matrix[rows, : size + 1]
            turns.T[:], own[0], own[1, 1:], own[2, 1:], _ = lapack.dsytrd(bordered.T, lwork=64 * size)
            np.fill_diagonal(turns[1:], 1)
        return Tridiagonal(bands, vectors)

    def condition(self, lam: float, limit: float) -> Floats:
        """A bound on the condition number of A + lam I, or infinity if that is above the limit."""
        out = np.empty(len(self.bands))
        _bound(self.bands, lam, limit, out)
        return out

    def solve(self, lams: Floats) -> Floats:
        """(problems, size, lams)."""
        out = np.empty((len(self.bands), self.bands.shape[2] - 1, len(lams)))
        _solve(self.bands, self.vectors, lams, out)
        return out

    def quadratic(self, vectors: Floats, lams: Floats) -> Floats:
        """v'(A + lam I)⁻¹v for each row v of (problems or 1, rows, size), as (problems, rows, lams)."""
        out = np.empty((len(self.bands), vectors.shape[1], len(lams)))
        _quadratic(self.bands, self.vectors, vectors, lams, out)
        return out


@kernel
def _reduce(matrices: Floats, bands: Floats, vectors: Floats) -> None:
    size = vectors.shape[1]
    a, side = lane_array((size, size)), lane_array((4, size))
    for first in range(0, len(matrices), LANES):
        for i in range(size):
            pack(matrices, first, i if i + 1 < size else matrices.shape[1] - 1, i + 1, a[i])
        _reflect_rows(a, side[0], side[1], side[2], side[3])
        for i in range(size):
            unpack(a[i], i, vectors, first, i)
        for i in range(3):
            unpack(side[i], size, bands, first, i)


@helper
def _reflect_rows(a: LaneArray, diagonal: LaneArray, left: LaneArray, taus: LaneArray, p: LaneArray) -> None:
    """From the last row up. Each row of `a` ends up holding the vector of its reflection."""
    for m in range(len(a) - 1, 0, -1):
        v = a[m]
        diagonal[m] = v[m]
        left[m], v[m - 1], tau = reflector(v[m - 1], dot(v, v, 0, m - 1))
        taus[m] = tau
        for i in range(m):
            row, own = a[i], v[i]
            across = row[i] * own
            for j in range(i):
                across += row[j] * v[j]
                p[j] += row[j] * own
            p[i] = across
        half = dot(p, v, 0, m) * tau * 0.5
        for i in range(m):
            row, own = a[i], v[i]
            push = p[i] = (p[i] - half * own) * tau
            for j in range(i + 1):
                row[j] = row[j] - own * p[j] - push * v[j]
    diagonal[0], left[0], taus[0] = a[0, 0], splat(0.0), splat(0.0)


@helper
def _rotate_back(bands: Floats, vectors: Floats, w: Floats) -> None:
    """Multiplies the padded columns of `w` by Q'."""
    c = 0
    while c < w.shape[1]:
        if w.shape[1] - c > 2 * LANES:
            _rotate_columns(bands, vectors, w, c, 4)
        else:
            _rotate_columns(bands, vectors, w, c, 2)
        c += 4 * LANES


@inline
def _rotate_columns(bands: Floats, vectors: Floats, w: Floats, c: int, width: int) -> None:
    """Up to four vectors of columns. One past the end repeats the last, which does no harm."""
    last = w.shape[1] - LANES
    c1, c2, c3 = min(c + LANES, last), min(c + 2 * LANES, last), min(c + 3 * LANES, last)
    s0 = s1 = s2 = s3 = splat(0.0)
    # One pass applies reflection m, and takes the products that the next one needs.
    for m in range(1, len(w) + 1):
        tau, ahead = bands[2, m], min(m + 1, len(w))
        a0, a1, a2, a3 = s0 * tau, s1 * tau, s2 * tau, s3 * tau
        s0 = s1 = s2 = s3 = splat(0.0)
        for j in range(ahead):
            v, following = vectors[m, j] if j < m else 0.0, vectors[ahead, j]
            w0, w1 = load(w, (j, c)) - a0 * v, load(w, (j, c1)) - a1 * v
            s0, s1 = s0 + w0 * following, s1 + w1 * following
            if width > 2:
                w2, w3 = load(w, (j, c2)) - a2 * v, load(w, (j, c3)) - a3 * v
                s2, s3 = s2 + w2 * following, s3 + w3 * following
                store(w, (j, c2), w2)
                store(w, (j, c3), w3)
            store(w, (j, c), w0)
            store(w, (j, c1), w1)


@kernel
def _bound(bands: Floats, lam: float, limit: float, out: Floats) -> None:
    """Tries eight bounds at once, each a few times the one before."""
    size, bounds = bands.shape[2] - 1, exp((lane_numbers() + 1.0) * (math.log(limit) / LANES))
    for s in range(len(bands)):
        largest = lam
        for i in range(size):
            right = bands[s, 1, i + 1] if i + 1 < size else 0.0
            largest = max(largest, lam + bands[s, 0, i] + abs(bands[s, 1, i]) + abs(right))
        # Every eigenvalue is above a floor exactly when every pivot of the shifted matrix is positive.
        shift, pivot, held = lam - largest / bounds, splat(1.0), bounds
        for i in range(size):
            pivot = shift + bands[s, 0, i] - bands[s, 1, i] ** 2 / pivot
            held = where(pivot > 0.0, held, math.inf)
        out[s] = math.inf
        for k in range(LANES):
            out[s] = min(out[s], lane(held, k))


@helper
def _factorise(bands: Floats, lams: Floats, ratios: Floats, inverses: Floats) -> None:
    """T + lam I = LDL'. Gives L's band, and the reciprocals of D."""
    for i in range(len(ratios)):
        for c in range(0, len(lams), LANES):
            ratio = load(inverses, (i - 1, c)) * bands[1, i] if i else splat(0.0)
            store(ratios, (i, c), ratio)
            store(
                inverses,
                (i, c),
                1.0 / (load_some(lams, c, len(lams) - c) + bands[0, i] - ratio * bands[1, i]),
            )


@kernel
def _solve(bands: Floats, vectors: Floats, lams: Floats, out: Floats) -> None:
    _, size, count = out.shape
    work = scratch((2, size, padded(count)))
    ratios, w = work[0], work[1]
    for s in range(len(bands)):
        _factorise(bands[s], lams, ratios, w)
        for c in range(0, count, LANES):
            value = load(w, (size - 1, c)) * bands[s, 1, size]
            for i in range(size - 1, -1, -1):
                store(w, (i, c), value)
                value *= -load(ratios, (i, c))
        _rotate_back(bands[s], vectors[s], w)
        for i in range(size):
            for c in range(0, count, LANES):
                store_some(out, (s, i, c), load(w, (i, c)), count - c)


@kernel
def _quadratic(bands: Floats, vectors: Floats, rows: Floats, lams: Floats, out: Floats) -> None:
    size = bands.shape[2] - 1
    work, turn, rotated = (
        scratch((2, size, padded(len(lams)))),
        scratch((size, padded(size))),
        scratch((64, padded(size))),
    )
    for s in range(len(bands)):
        _factorise(bands[s], lams, work[0], work[1])
        turn.fill(0.0)
        for i in range(size):
            turn[i, i] = 1.0
        _rotate_back(bands[s], vectors[s], turn)
        for start in range(0, out.shape[1], len(rotated)):
            part = out[s, start : start + len(rotated)]
            multiply(rows[min(s, len(rows) - 1), start:], turn, rotated[: len(part)], SET)
            _weigh(rotated, work[0], work[1], part)


@helper
def _weigh(rotated: Floats, ratios: Floats, inverses: Floats, out: Floats) -> None:
    """Four rows at a time, since each step waits on the last."""
    rows, count = out.shape
    for i in range(0, rows, 4):
        at = i, min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
        for c in range(0, count, LANES):
            t0 = t1 = t2 = t3 = s0 = s1 = s2 = s3 = splat(0.0)
            for j in range(len(ratios)):
                ratio, inverse = load(ratios, (j, c)), load(inverses, (j, c))
                t0, t1 = rotated[at[0], j] - ratio * t0, rotated[at[1], j] - ratio * t1
                t2, t3 = rotated[at[2], j] - ratio * t2, rotated[at[3], j] - ratio * t3
                s0, s1 = s0 + t0 * t0 * inverse, s1 + t1 * t1 * inverse
                s2, s3 = s2 + t2 * t2 * inverse, s3 + t3 * t3 * inverse
            sums = s0, s1, s2, s3
            for k in range(4):
                store_some(out, (at[k], c), sums[k], count - c)
