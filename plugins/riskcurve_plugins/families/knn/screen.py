"""Where boxes rule out too little: a matrix product estimates every distance, and so rules out most points.

The product is in single precision, with a bound on its error. Points that pass are measured again in
double precision, so the neighbours are exact.
"""

from typing import Any

import numpy as np

from riskcurve.plugin import Array, Floats, helper, inline
from riskcurve_plugins.families.knn.shortlist import Want, narrow
from riskcurve_plugins.families.unsigned import at

_STRIDE = 32
# Queries further out than this many times the points' own extent could overflow single precision.
_FAR = 1e15
_UNDERFLOW = 1e-30


class Screen:
    def __init__(self, points: Floats) -> None:
        self._centre = points.mean(axis=0)
        moved = points - self._centre
        self.unit = float(np.abs(moved).max()) or 1.0
        moved /= self.unit
        # An estimate is off by at most this share of the squared lengths of the point and the query.
        self.error = (points.shape[1] + 8) * 2.0**-22
        self._terms = np.empty((len(points), points.shape[1] + 2), np.float32)
        self._terms[:, :-2], self._terms[:, -2], self._terms[:, -1] = moved, _squares(moved), 1

    def estimate(self, queries: Floats, out: Array) -> Floats:
        """Fills (queries, points) squared distances and returns each query's margin, both over `unit`²."""
        moved = (queries - self._centre) / self.unit
        lengths = _squares(moved)
        near = lengths < _FAR**2
        terms = np.zeros((len(queries), moved.shape[1] + 2), np.float32)
        terms[near, :-2], terms[near, -2], terms[near, -1] = -2 * moved[near], 1, lengths[near]
        np.matmul(terms, self._terms.T, out=out[: len(queries)])
        # A point's squared length is at most twice the query's plus twice their squared distance.
        return np.where(near, 3 * self.error * lengths + _UNDERFLOW, np.inf)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


@helper
def sift(estimates: Array, want: Want, found: Floats) -> int:
    """Fills a shortlist from one query's estimates, and returns its size."""
    size: Any = np.int64(0)
    bound, full = np.inf, 4 * want.points + _STRIDE
    for start in range(0, len(estimates), _STRIDE):
        stop = min(start + _STRIDE, len(estimates))
        if stop - start == _STRIDE and not _any_within(estimates, start, np.float32(bound)):
            continue
        for i in range(start, stop):
            found[0, at(size)], found[1, at(size)] = estimates[at(i)], i
            size += estimates[at(i)] <= bound
        if size >= full:
            size, bound = narrow(found, size, want, bound)
            full = 2 * size
    return narrow(found, size, want, bound)[0]


@inline
def _any_within(estimates: Array, start: int, bound: np.float32) -> bool:
    hit = False
    for i in range(_STRIDE):
        hit |= estimates[at(start + i)] <= bound
    return hit
