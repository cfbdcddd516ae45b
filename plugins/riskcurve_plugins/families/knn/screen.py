"""Where boxes rule out too little: a matrix product estimates every distance, and so rules out most points.

The product is in single precision, with a bound on its error. Points that pass are measured again in
double precision, so the neighbours are exact.
"""

from typing import Any

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, inline, kernel, matrices
from riskcurve_plugins.families.knn.shortlist import Want, narrow
from riskcurve_plugins.families.unsigned import at

_STRIDE = 32
_TILE = 1024  # points whose estimates stay in the cache
# Queries further out than this many times the points' own extent could overflow single precision.
_FAR = 1e15
_UNDERFLOW = 1e-30


class Screen:
    """Among many points, a group of neighbouring numbers shares its least estimate, which spares memory."""

    def __init__(self, points: Floats, corners: Floats, wanted: int) -> None:
        size, columns = points.shape
        self.group = _group_size(size, columns, wanted)
        self.groups = -(-size // self.group)
        self._centre = np.einsum("ij->j", points) / size
        self.unit = float(np.abs(corners - self._centre).max()) or 1.0
        # An estimate is off by at most this share of the squared lengths of the point and the query.
        self.error = (columns + 8) * 2.0**-22
        order = np.arange(size)
        if self.group > 1:
            # Within a tile, each group's first points come first, and then its second ones.
            tiles = np.arange(-(-size // _TILE) * _TILE).reshape(-1, _TILE // self.group, self.group)
            order = np.minimum(tiles.swapaxes(1, 2).ravel(), size - 1)
        self._terms = np.empty((len(order), columns + 2), np.float32)
        _fill_terms(points, order, self._centre, self.unit, self._terms)

    def estimate(self, queries: Floats, out: Array) -> Floats:
        """Fills (queries, groups) squared distances and returns each query's margin, both over `unit`²."""
        moved = (queries - self._centre) / self.unit
        lengths = np.einsum("ij,ij->i", moved, moved)
        near = lengths < _FAR**2
        terms = np.zeros((len(queries), moved.shape[1] + 2), np.float32)
        terms[near, :-2], terms[near, -2], terms[near, -1] = -2 * moved[near], 1, lengths[near]
        if self.group == 1:
            np.matmul(terms, self._terms.T, out=out[: len(queries)])
        else:
            tile = np.empty((len(queries), _TILE), np.float32)
            for start in range(0, len(self._terms), _TILE):
                np.matmul(terms, self._terms[start : start + _TILE].T, out=tile)
                _keep_least(tile, self.group, start // self.group, out)
        # A point's squared length is at most twice the query's plus twice their squared distance.
        return np.where(near, 3 * self.error * lengths + _UNDERFLOW, np.inf)


def _group_size(points: int, columns: int, wanted: int) -> int:
    """Every point of a group that passes is measured again, which must stay a small part of the work."""
    affordable = points / ((wanted + 3) * (50 + columns))
    return next((size for size in (16, 8, 4) if size <= affordable), 1)


@kernel
def _fill_terms(points: Floats, order: Ints, centre: Floats, unit: float, terms: Array) -> None:
    moved = np.empty(len(centre))
    for i in range(len(order)):
        point = points[order[i]]
        for j in range(len(centre)):
            terms[i, j] = moved[j] = (point[j] - centre[j]) / unit
        terms[i, -2], terms[i, -1] = matrices.row_dot(moved, moved), 1


@kernel
def _keep_least(tile: Array, group: int, first: int, out: Array) -> None:
    width = _TILE // group
    for q in range(len(tile)):
        own, least = tile[q], out[q, first : first + width]
        for i in range(len(least)):
            least[i] = np.inf
        for start in range(0, _TILE, 4 * width):
            for i in range(len(least)):
                near = _lower(own[at(start + i)], own[at(start + width + i)])
                far = _lower(own[at(start + 2 * width + i)], own[at(start + 3 * width + i)])
                least[i] = _lower(least[i], _lower(near, far))


@inline
def _lower(a: np.float32, b: np.float32) -> np.float32:
    return a if a < b else b


@helper
def spread_groups(found: Floats, size: int, group: int, points: int) -> int:
    """Turns a shortlist of groups into one of their points, not yet measured, and returns its size."""
    count = 0
    for i in range(size):
        found[2, i] = found[1, i] * group
    for i in range(size):
        for point in range(int(found[2, i]), min(int(found[2, i]) + group, points)):
            found[1, count] = point
            count += 1
    return count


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
