"""Solves with A + lam I for a path of lam, where A is a weighted Gaussian kernel matrix."""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Floats, Ints, gaussian_block, helper, kernel, lanes, lazy
from riskcurve_plugins.families.kernels import band, cholesky, shifted
from riskcurve_plugins.families.kernels.similarity import by_column
from riskcurve_plugins.families.kernels.tiles import AREA, SIDE, blocks, clear, entry, place, row, set_row

# A reduction to a band costs as much as four Cholesky factors, and serves every lam.
FEW_LAMS = 2
# What is left of a matrix is rounding error once its trace has fallen to this share.
_ROUNDING = 2.0**-49


class Points(NamedTuple):
    """A[i, j] is roots[i] × roots[j] × exp(-gamma |x[i] - x[j]|²)."""

    x: Floats  # (sets, rows, columns)
    centres: Floats  # the same, as (sets, columns, rows)
    gammas: Floats  # (sets,)
    roots: Floats  # (sets, rows)


class Reduction(NamedTuple):
    """What `band.reduce` leaves, for each set."""

    tiles: Floats
    turns: Floats
    bands: Floats
    reflections: Ints


class Covariance:
    def __init__(self, x: Floats, gammas: Floats, roots: Floats, lams: Floats) -> None:
        self.points, self.lams = Points(x, by_column(x), gammas, roots), lams

    @lazy
    def reduction(self) -> Reduction:
        return Reduction(*_reduce(self.points, self.lams.min() / 100))

    def solve(self, right: Floats) -> tuple[Floats, Floats]:
        """For (sets, rows) vectors: the solutions as (sets, rows, lams), and the log determinants."""
        out, log_det = np.empty((*right.shape, len(self.lams))), np.empty((len(right), len(self.lams)))
        if len(self.lams) <= FEW_LAMS:
            _solve_each(self.points, self.lams, right, out, log_det)
        else:
            _solve_path(self.reduction, self.lams, right, out, log_det)
        return out, log_det

    def inverse_trace(self) -> Floats:
        """(sets, lams)."""
        out = np.empty((len(self.points.x), len(self.lams)))
        _inverse_trace(self.reduction.bands, self.points.x.shape[1], self.lams, out)
        return out


@helper
def _fill(points: Points, s: int, strip: Floats, a: Floats) -> None:
    x, roots = points.x[s], points.roots[s]
    for i in range(blocks(len(x))):
        first, stop = SIDE * i, min(SIDE * (i + 1), len(x))
        gaussian_block(x[first:stop], points.centres[s], -points.gammas[s], stop, strip)
        for j in range(i + 1):
            left = stop - SIDE * j
            scales = lanes.load_some(roots, SIDE * j, left)
            for r in range(SIDE):
                value = lanes.splat(0.0)
                if first + r < stop:
                    value = lanes.load_some(strip, (r, SIDE * j), left) * scales * roots[first + r]
                # Products of entries that change nothing would be subnormal, which is slow.
                lanes.store(a, (place(i, j), SIDE * r), lanes.where(value < 1e-40, 0.0, value))


@helper
def _spread(vector: Floats, tall: Floats) -> None:
    for i in range(SIDE * len(tall)):
        set_row(tall, i, lanes.splat(vector[i] if i < len(vector) else 0.0))


@kernel
def _solve_each(points: Points, lams: Floats, right: Floats, out: Floats, log_det: Floats) -> None:
    sets, rows = right.shape
    count = blocks(rows)
    a, x = lanes.scratch((place(count, 0), AREA)), lanes.scratch((count, AREA))
    strip = lanes.scratch((SIDE, SIDE * count))
    for s in range(sets):
        for c in range(len(lams)):
            _fill(points, s, strip, a)
            log_det[s, c] = cholesky.factorise(a, rows, lams[c], x)
            _spread(right[s], x)
            cholesky.solve(a, rows, x)
            for i in range(rows):
                out[s, i, c] = entry(x, i, 0)


@kernel
def _reduce(points: Points, most_dropped: float) -> tuple[Floats, Floats, Floats, Ints]:
    sets, rows = points.roots.shape
    count = blocks(rows)
    tiles, turns = lanes.scratch((sets, place(count, 0), AREA)), lanes.scratch((sets, count, AREA))
    bands, reflections = np.zeros((sets, SIDE * count, SIDE + 1)), np.empty(sets, np.int64)
    strip, work = lanes.scratch((SIDE, SIDE * count)), lanes.scratch((band.WORK, count, AREA))
    for s in range(sets):
        _fill(points, s, strip, tiles[s])
        trace = 0.0
        for root in points.roots[s]:
            trace += root * root
        reflections[s] = band.reduce(tiles[s], min(_ROUNDING * trace, most_dropped), turns[s], bands[s], work)
    return tiles, turns, bands, reflections


@kernel
def _solve_path(reduction: Reduction, lams: Floats, right: Floats, out: Floats, log_det: Floats) -> None:
    sets, rows = right.shape
    work, factor = lanes.scratch((3, blocks(rows), AREA)), lanes.lane_array((rows, SIDE + 1))
    rotated, x, spare = work[0], work[1], work[2, 0]
    for s in range(sets):
        tiles, turns = reduction.tiles[s], reduction.turns[s, : reduction.reflections[s]]
        _spread(right[s], rotated)
        band.rotate(tiles, turns, band.FORWARD, rotated, spare)
        for c in range(0, len(lams), SIDE):
            left = len(lams) - c
            lanes.store_some(log_det, (s, c), shifted.factorise(reduction.bands[s], lams[c:], factor), left)
            for i in range(SIDE * len(x)):
                set_row(x, i, row(rotated, i))
            shifted.forward(factor, x)
            shifted.backward(factor, x)
            band.rotate(tiles, turns, band.BACK, x, spare)
            for i in range(rows):
                lanes.store_some(out, (s, i, c), row(x, i), left)


@kernel
def _inverse_trace(bands: Floats, rows: int, lams: Floats, out: Floats) -> None:
    """The sum of squares of the inverse factor, a column at a time."""
    x, factor = lanes.scratch((blocks(rows), AREA)), lanes.lane_array((rows, SIDE + 1))
    for s in range(len(bands)):
        for c in range(0, len(lams), SIDE):
            shifted.factorise(bands[s], lams[c:], factor)
            trace = lanes.splat(0.0)
            for i in range(rows):
                clear(x[: blocks(rows - i)])
                set_row(x, 0, lanes.splat(1.0))
                trace += shifted.forward(factor[i:], x)
            lanes.store_some(out, (s, c), trace, len(lams) - c)
