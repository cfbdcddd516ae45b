"""Gradient steps from zero on the squared error and the ridge, each followed by a penalty's proximal step."""

from typing import TypeAlias

import numpy as np

from riskcurve.arrays import Floats, Ints, integer
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import padded, scratch
from riskcurve.compute.matrices import add_scaled, transpose_into
from riskcurve.solvers.matrix_vector import combine, fill_symmetric
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.proximal import CompiledPenalty, prox
from riskcurve.solvers.trail import STEPS_AT_ONCE, Monitor, Schedule, begin, kernel_arguments, review

# Z'Z and no rows, or Z' and Z; room for their products with the weights; and Z'y.
_Problem: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]


def proximal_descent(
    equations: NormalEquations,
    rates: Floats,
    ridges: Floats,
    penalty: CompiledPenalty,
    lams: Floats,
    unit: float,
    steps: Ints,
    monitor: Monitor | None,
) -> tuple[Floats, Floats]:
    """(problems, size, ridges × lams × steps) weights, and the steps that they come from.

    The penalty sees each weight divided by `unit`.
    """
    problems, candidates = len(equations), len(ridges) * len(lams) * len(steps)
    right_side = np.ascontiguousarray(
        equations.weights(equations.gram[:, -1, : equations.order, None])[..., 0]
    )
    size = right_side.shape[1]
    rows = np.empty((problems, 0, size)) if equations.rows is None else np.ascontiguousarray(equations.rows)
    found, stopped = np.empty((problems, size, candidates)), np.empty((problems, candidates))
    data, settings = (equations.gram, rows, right_side), (rates, ridges, lams, float(unit))
    _descend(data, settings, penalty, *kernel_arguments(steps, monitor, problems), found, stopped)
    return found, stopped


@kernel
def _descend(
    data: tuple[Floats, Floats, Floats],
    settings: tuple[Floats, Floats, Floats, float],
    penalty: CompiledPenalty,
    schedule: Schedule,
    z: Floats,
    y: Floats,
    found: Floats,
    stopped: Floats,
) -> None:
    gram, rows, right_side = data
    rates, ridges, lams, unit = settings
    size, count, watched = found.shape[1], len(schedule[0]), padded(z.shape[1])
    width, between = padded(size), padded(rows.shape[1] or size)
    first, second = scratch((size, between)), scratch((rows.shape[1], width))
    middle, gradient = scratch((between,)), scratch((width,))
    columns, predictions = scratch((size, watched)), scratch((STEPS_AT_ONCE, watched))
    trail, best, weights = scratch((STEPS_AT_ONCE + 1, width)), scratch((width,)), scratch((size, count))
    columns.fill(0.0)
    for s in range(len(found)):
        _lay_out(gram[s], rows[s], first, second)
        transpose_into(z[s, :, :size], columns)
        problem, watch = (first, second, middle, gradient, right_side[s]), (columns, y[s], predictions)
        for run in range(len(ridges) * len(lams)):
            r, start = run // len(lams), run * count
            kept = best, weights, stopped[s, start : start + count]
            trail.fill(0.0)
            progress, step = begin(schedule, watch, kept), integer(0)
            while progress[0] < count:
                _advance(problem, rates[s, r], ridges[r], penalty, lams[run % len(lams)], unit, trail)
                progress = review(trail, size, step, schedule, watch, kept, progress)
                step += STEPS_AT_ONCE
            for j in range(size):
                for c in range(count):
                    found[s, j, start + c] = weights[j, c]


@helper
def _lay_out(gram: Floats, rows: Floats, first: Floats, second: Floats) -> None:
    first.fill(0.0)
    second.fill(0.0)
    if not len(rows):
        fill_symmetric(gram, first)
    transpose_into(rows, first)
    for i in range(len(rows)):
        add_scaled(rows[i], 1.0, second[i, : rows.shape[1]])


@helper
def _advance(
    problem: _Problem,
    rate: float,
    ridge: float,
    penalty: CompiledPenalty,
    lam: float,
    unit: float,
    trail: Floats,
) -> None:
    first, second, middle, gradient, right_side = problem
    # The objective is halved, which cancels the 2 in the gradient but not in the penalty.
    inverse, step = 1 / unit, rate / (2 * unit * unit)
    for t in range(STEPS_AT_ONCE):
        combine(first, trail[t, : len(first)], middle if len(second) else gradient)
        if len(second):
            combine(second, middle[: len(second)], gradient)
        for j in range(len(first)):
            moved = trail[t, j] + rate * (right_side[j] - gradient[j] - ridge * trail[t, j])
            trail[t + 1, j] = unit * prox(penalty, moved * inverse, step, lam)
