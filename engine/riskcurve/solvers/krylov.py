"""The steps x += rate (b - (A + ridge I) x) from zero, taken in the Lanczos basis of A and b.

There A is tridiagonal, and x spreads slowly to later coordinates. The basis grows only when a step would
carry more than rounding out of it, so a few dozen vectors serve thousands of steps, and every ridge.
"""

from typing import TypeAlias

import numpy as np

from riskcurve.arrays import Floats, Ints, integer
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import LANES, load, load_some, padded, scratch, splat, store, straddle
from riskcurve.compute.matrices import SET, add_scaled, multiply, row_dot, transpose_into
from riskcurve.solvers.matrix_vector import combine, fill_symmetric
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.trail import (
    STEPS_AT_ONCE,
    Kept,
    Monitor,
    Schedule,
    Watch,
    begin,
    kernel_arguments,
    review,
)

_ROUNDING = 2e-15

# A; the basis vectors as rows; the monitored rows as columns; and rows for the `_DIAGONAL` and the rest.
_Space: TypeAlias = tuple[Floats, Floats, Floats, Floats]
_DIAGONAL, _LEFT, _RIGHT_SIDE, _OVERLAPS, _EXCESS = range(5)


def krylov_descent(
    equations: NormalEquations, rates: Floats, ridges: Floats, steps: Ints, monitor: Monitor | None
) -> tuple[Floats, Floats]:
    """(problems, order, ridges × steps) unknowns, and the steps that they come from."""
    problems, candidates = len(equations), len(ridges) * len(steps)
    found, stopped = np.zeros((problems, equations.order, candidates)), np.zeros((problems, candidates))
    if equations.order:
        _descend(equations.gram, rates, ridges, *kernel_arguments(steps, monitor, problems), found, stopped)
    return found, stopped


@kernel
def _descend(
    gram: Floats,
    rates: Floats,
    ridges: Floats,
    schedule: Schedule,
    z: Floats,
    y: Floats,
    found: Floats,
    stopped: Floats,
) -> None:
    order, count, watched = found.shape[1], len(schedule[0]), padded(z.shape[1])
    width = padded(order)
    matrix, basis, bands = scratch((order, width)), scratch((width + 1, width)), scratch((5, width + LANES))
    columns, turned = scratch((order, watched)), scratch((width, watched))
    predictions, best, weights = scratch((STEPS_AT_ONCE, watched)), scratch((width,)), scratch((width, count))
    trail = scratch((STEPS_AT_ONCE + 1, width + LANES))  # a step reads past those in use, and finds zeros
    matrix.fill(0.0)
    columns.fill(0.0)
    space = matrix, basis, columns, bands
    for s in range(len(gram)):
        fill_symmetric(gram[s], matrix)
        transpose_into(z[s, :, :order], columns)
        _start(gram[s, -1, :order], basis, bands)
        built, watch = integer(0), (turned, y[s], predictions)
        for r in range(len(ridges)):
            first = r * count
            kept = best, weights, stopped[s, first : first + count]
            trail.fill(0.0)
            used, built = _run(space, built, rates[s, r], ridges[r], trail, schedule, watch, kept)
            multiply(basis.T, weights[:used], found[s, :, first : first + count], SET)


@helper
def _start(right_side: Floats, basis: Floats, bands: Floats) -> None:
    bands.fill(0.0)
    for j in range(0, basis.shape[1], LANES):
        store(basis, (0, j), load_some(right_side, j, len(right_side) - j))
    bands[_RIGHT_SIDE, 0] = _normalise(basis[0])


@helper
def _run(
    space: _Space,
    built: int,
    rate: float,
    ridge: float,
    trail: Floats,
    schedule: Schedule,
    watch: Watch,
    kept: Kept,
) -> tuple[int, int]:
    """Returns how many basis vectors this run used, and how many are now built."""
    bands, progress, step, used = space[3], begin(schedule, watch, kept), integer(0), integer(0)
    while progress[0] < len(schedule[0]):
        for t in range(STEPS_AT_ONCE):
            if not used or rate * bands[_LEFT, used] * abs(trail[t, used - 1]) > _ROUNDING * abs(trail[t, 0]):
                used += LANES
                if used > built:
                    _extend(space, built, watch[0])
                    built = used
            # Neighbours come from whole vectors, since a load across two recent stores waits for the cache.
            before, x = splat(0.0), load(trail, (t, 0))
            for j in range(0, used, LANES):
                after = load(trail, (t, j + LANES))
                push = load(bands, (_RIGHT_SIDE, j)) - (load(bands, (_DIAGONAL, j)) + ridge) * x
                push -= load(bands, (_LEFT, j)) * straddle(before, x, 7)
                push -= load(bands, (_LEFT, j + 1)) * straddle(x, after, 1)
                store(trail, (t + 1, j), x + push * rate)
                before, x = x, after
        progress = review(trail, used, step, schedule, watch, kept, progress)
        step += STEPS_AT_ONCE
    return used, built


@helper
def _extend(space: _Space, built: int, turned: Floats) -> None:
    """Eight more Lanczos steps, and the monitored rows' products with their vectors."""
    matrix, basis, columns, bands = space
    order = len(matrix)
    for k in range(built, built + LANES):
        ahead = basis[k + 1]
        if k < order:
            combine(matrix, basis[k, :order], ahead)
            bands[_DIAGONAL, k] = row_dot(basis[k], ahead)
        if k + 1 >= order:
            ahead.fill(0.0)
            continue
        add_scaled(basis[k], -bands[_DIAGONAL, k], ahead)
        add_scaled(basis[max(k - 1, 0)], -bands[_LEFT, k], ahead)
        # Rounding brings earlier vectors back, and the basis would then never be complete.
        for i in range(k + 1):
            bands[_OVERLAPS, i] = row_dot(basis[i], ahead)
        combine(basis, bands[_OVERLAPS, : k + 1], bands[_EXCESS, : len(ahead)])
        add_scaled(bands[_EXCESS], -1.0, ahead)
        bands[_LEFT, k + 1] = _normalise(ahead)
    multiply(basis[built:], columns, turned[built : built + LANES], SET)


@helper
def _normalise(vector: Floats) -> float:
    """Returns the length that it had."""
    length: float = row_dot(vector, vector) ** 0.5
    for j in range(0, len(vector), LANES):
        store(vector, j, load(vector, j) * (1 / length if length else 0.0))
    return length
