"""Solves (A + lam I) w = b for a whole path of lam, from one reduction of A to tridiagonal form."""

from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Bools, Floats
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import LANES, LaneArray, lane_array, load, load_some, splat, store, store_some
from riskcurve.compute.matrices import SET, multiply, pack, products, row_dot, unpack
from riskcurve.solvers.triangular import dot, fits_lanes, reflector


@dataclass(frozen=True)
class Tridiagonal:
    """A = Q'TQ, for a stack of symmetric matrices."""

    bands: Floats  # (problems, 2, size): T's diagonal, and the entry to the left of it
    rotation: Floats  # Q: (problems, size, size)

    @staticmethod
    def of(matrices: Floats, size: int) -> "Tridiagonal":
        """From the lower triangle of `matrices[:, :size, :size]`."""
        bands = np.zeros((len(matrices), 2, size))
        if fits_lanes(len(matrices), size):
            rotation = np.empty((len(matrices), size, size))
            _reduce(matrices, bands, rotation)
            return Tridiagonal(bands, rotation)
        finite = np.isfinite(matrices[:, :size, :size].sum(axis=(1, 2), keepdims=True))
        values, vectors = np.linalg.eigh(np.where(finite, matrices[:, :size, :size], 0))
        bands[:, 0] = np.where(finite[:, 0], values, np.nan)
        return Tridiagonal(bands, np.ascontiguousarray(vectors.swapaxes(1, 2)))

    def conditioned(self, lam: float, limit: float) -> Bools:
        """Whether the condition number of A + lam I is surely under the limit."""
        under = np.ones(len(self.bands), np.bool_)
        _bound(self.bands, lam, limit, under)
        return under

    def solve(self, right: Floats, lams: Floats) -> Floats:
        """(problems, size, lams), for (problems, size) right-hand sides."""
        out = np.empty((*right.shape, len(lams)))
        _solve(self.bands, self.rotation, np.ascontiguousarray(right), lams, self._work(lams), out)
        return out

    def quadratic(self, vectors: Floats, lams: Floats) -> Floats:
        """v'(A + lam I)⁻¹v for each row v of (problems or 1, rows, size) vectors, as (problems, rows, lams)."""
        rotated = products(vectors, self.rotation.swapaxes(1, 2))
        out = np.empty((*rotated.shape[:2], len(lams)))
        _quadratic(self.bands, rotated, lams, self._work(lams), out)
        return out

    def _work(self, lams: Floats) -> Floats:
        return np.empty((3, self.bands.shape[2], -(-len(lams) // LANES) * LANES))


@kernel
def _reduce(matrices: Floats, bands: Floats, rotation: Floats) -> None:
    size = rotation.shape[1]
    a, q, side = lane_array((size, size)), lane_array((size, size)), lane_array((4, size))
    for first in range(0, len(matrices), LANES):
        for i in range(size):
            pack(matrices, first, i, i + 1, a[i])
        _reflect_rows(a, side[0], side[1], side[2], side[3])
        _gather_reflections(a, side[2], q)
        for i in range(size):
            unpack(q[i], size, rotation, first, i)
        for i in range(2):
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
    diagonal[0], left[0] = a[0, 0], splat(0.0)


@helper
def _gather_reflections(a: LaneArray, taus: LaneArray, q: LaneArray) -> None:
    """Row i of Q is unit vector i, taken through the reflections after i."""
    size = len(a)
    for i in range(size):
        for j in range(size):
            q[i, j] = splat(1.0 if i == j else 0.0)
    for m in range(1, size):
        v = a[m]
        for i in range(m):
            row = q[i]
            amount = dot(row, v, 0, m) * taus[m]
            for j in range(m):
                row[j] -= amount * v[j]


@kernel
def _bound(bands: Floats, lam: float, limit: float, under: Bools) -> None:
    size = bands.shape[2]
    for s in range(len(bands)):
        largest = lam
        for i in range(size):
            right = bands[s, 1, i + 1] if i + 1 < size else 0.0
            largest = max(largest, lam + bands[s, 0, i] + abs(bands[s, 1, i]) + abs(right))
        # Every eigenvalue is above the floor exactly when every pivot of the shifted matrix is positive.
        pivot = 1.0
        for i in range(size):
            pivot = bands[s, 0, i] + lam - largest / limit - bands[s, 1, i] ** 2 / pivot
            under[s] &= pivot > 0


@helper
def _factorise(bands: Floats, lams: Floats, ratios: Floats, inverses: Floats) -> None:
    """T + lam I = LDL'. Gives L's band, and the reciprocals of D."""
    for i in range(bands.shape[1]):
        for c in range(0, len(lams), LANES):
            ratio = load(inverses, (i - 1, c)) * bands[1, i] if i else splat(0.0)
            store(ratios, (i, c), ratio)
            store(
                inverses,
                (i, c),
                1.0 / (load_some(lams, c, len(lams) - c) + bands[0, i] - ratio * bands[1, i]),
            )


@kernel
def _solve(bands: Floats, rotation: Floats, right: Floats, lams: Floats, work: Floats, out: Floats) -> None:
    size, (ratios, inverses, w) = right.shape[1], (work[0], work[1], work[2])
    for s in range(len(bands)):
        _factorise(bands[s], lams, ratios, inverses)
        for i in range(size):
            rotated = row_dot(rotation[s, i], right[s])
            for c in range(0, len(lams), LANES):
                store(
                    w, (i, c), rotated - load(ratios, (i, c)) * load(w, (i - 1, c)) if i else splat(rotated)
                )
        for i in range(size - 1, -1, -1):
            for c in range(0, len(lams), LANES):
                value = load(w, (i, c)) * load(inverses, (i, c))
                store(
                    w,
                    (i, c),
                    value - load(ratios, (i + 1, c)) * load(w, (i + 1, c)) if i + 1 < size else value,
                )
        multiply(rotation[s].T, w, out[s], SET)


@kernel
def _quadratic(bands: Floats, rotated: Floats, lams: Floats, work: Floats, out: Floats) -> None:
    (problems, rows, size), ratios, inverses = rotated.shape, work[0], work[1]
    for s in range(problems):
        _factorise(bands[s], lams, ratios, inverses)
        # Four rows at a time, since each step waits on the last.
        for i in range(0, rows, 4):
            at = i, min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
            for c in range(0, len(lams), LANES):
                t0 = t1 = t2 = t3 = s0 = s1 = s2 = s3 = splat(0.0)
                for j in range(size):
                    ratio, inverse = load(ratios, (j, c)), load(inverses, (j, c))
                    t0, t1 = rotated[s, at[0], j] - ratio * t0, rotated[s, at[1], j] - ratio * t1
                    t2, t3 = rotated[s, at[2], j] - ratio * t2, rotated[s, at[3], j] - ratio * t3
                    s0, s1 = s0 + t0 * t0 * inverse, s1 + t1 * t1 * inverse
                    s2, s3 = s2 + t2 * t2 * inverse, s3 + t3 * t3 * inverse
                sums = s0, s1, s2, s3
                for k in range(4):
                    store_some(out, (s, at[k], c), sums[k], len(lams) - c)
