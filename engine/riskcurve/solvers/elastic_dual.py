"""The elastic net with more active terms than rows, by Newton's method on one number a row.

With θ = residual / ridge, the coefficients are Z'θ shrunk towards 0 by threshold / ridge, and θ minimises
ridge |θ|² / 2 - y'θ + |w|² / 2. The squared length of that function's gradient is the duality gap.
"""

import math
from typing import NamedTuple

from riskcurve.arrays import Bools, Floats, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, Lanes, load, maximum, minimum, splat, total
from riskcurve.compute.matrices import add_scaled, row_dot
from riskcurve.solvers.active_set import LENGTH, Work, factorise, read, refresh, restart, workspace, zeros
from riskcurve.solvers.elastic import Candidates
from riskcurve.solvers.inverse_factor import backward, forward, inverse_trace

_TOLERANCE = 1e-10  # of the fitted values, as a share of the target's length
_MOST_STEPS = 300
_NONE, _TWO = integer(0), integer(2)  # Numba would compile a callee again for each plain integer


class _Dual(NamedTuple):
    work: Work  # the rows
    curvature: Work  # its matrix sums the outer products of the `counted` terms
    counted: Floats
    scores: Floats  # Z'θ
    theta: Floats
    gap: Floats  # y - Zw - ridge θ


@kernel
def dual_paths(problems: Floats, candidates: Candidates, coef: Floats, missed: Bools, dof: Floats) -> None:
    """Solves again the `missed` candidates that have a ridge, each from the fit before it."""
    places, sizes, starts, units, ridges, lams = candidates
    rows, terms = problems.shape[1], coef.shape[1]
    by_term, by_row = zeros(_TWO, terms), zeros(_TWO, rows)
    work, curvature = workspace(terms, rows, _NONE), workspace(rows, _NONE, rows)
    dual = _Dual(work, curvature, by_term[0], by_term[1], by_row[0], by_row[1])
    for p in range(len(problems)):
        read(work, problems[p], terms)
        warm = False
        for c in range(len(places)):
            warm &= not starts[c]
            if not (missed[p, places[c]] and ridges[c] > 0):
                continue
            if not warm:
                before = c if starts[c] else c - 1
                _start(dual, sizes[c], coef[p, :, places[before]], ridges[before])
            cut = lams[c] / (2 * units[c] * ridges[c])
            warm = _minimise(dual, sizes[c], cut, ridges[c])
            if warm:
                missed[p, places[c]] = False
                for j in range(sizes[c]):
                    coef[p, j, places[c]] = _shrunk(dual.scores[j], cut)
            if warm and dof.size:
                _factorise(curvature, ridges[c])
                dof[p, places[c]] = rows - ridges[c] * inverse_trace(curvature.factor, rows, by_row[0, :0])


@inline
def _shrunk(score: float, cut: float) -> float:
    return score - min(max(score, -cut), cut)


@helper
def _start(dual: _Dual, size: int, coef: Floats, ridge: float) -> None:
    work, matrix = dual.work, dual.curvature.matrix
    restart(work, size)
    restart(dual.curvature, _NONE)
    for j in range(len(work.columns)):
        add_scaled(work.columns[j], -coef[j], work.residual)
    refresh(work, size)
    for j in range(len(dual.scores)):
        dual.counted[j], dual.scores[j] = 0.0, work.gradient[j] / ridge if j < size else 0.0
    for i in range(len(matrix)):
        dual.theta[i] = work.residual[i] / ridge
        for j in range(len(matrix)):
            matrix[i, j] = 0.0


@helper
def _minimise(dual: _Dual, size: int, cut: float, ridge: float) -> bool:
    work, factor, rows = dual.work, dual.curvature.factor, len(dual.curvature.matrix)
    step, half = work.residual, work.spare[0]  # `refresh` multiplies the first by Z'
    for _ in range(_MOST_STEPS):
        _measure(dual, size, cut, ridge)
        if math.sqrt(row_dot(dual.gap, dual.gap)) <= _TOLERANCE * work.state[LENGTH]:
            return True
        _factorise(dual.curvature, ridge)
        fall = forward(factor, rows, dual.gap, half)
        backward(factor, rows, half, step)
        refresh(work, size)
        for j in range(size, len(work.gradient)):
            work.gradient[j] = 0.0
        share = _search(dual.scores, work.gradient, cut, fall, ridge * row_dot(step, step))
        add_scaled(step, share, dual.theta)
        add_scaled(work.gradient, share, dual.scores)
    return False


@helper
def _measure(dual: _Dual, size: int, cut: float, ridge: float) -> None:
    """Brings the gap and the curvature up to date."""
    columns, matrix = dual.work.columns, dual.curvature.matrix
    for i in range(len(dual.gap)):
        dual.gap[i] = dual.work.target[i] - ridge * dual.theta[i]
    for j in range(size):
        coef = _shrunk(dual.scores[j], cut)
        if coef:
            add_scaled(columns[j], -coef, dual.gap[: len(matrix)])
        change = (coef != 0) - dual.counted[j]
        if change:
            dual.counted[j] += change
            for i in range(len(matrix)):
                add_scaled(columns[j], change * columns[j, i], matrix[i, : i + 1])


@helper
def _factorise(curvature: Work, ridge: float) -> None:
    for i in range(len(curvature.matrix)):
        curvature.norms[i] = math.sqrt(abs(curvature.matrix[i, i]) + ridge)
        factorise(curvature, i, i, ridge)


@inline
def _shrunk_lanes(scores: Lanes, cut: float) -> Lanes:
    return scores - minimum(maximum(scores, -cut), cut)


@helper
def _search(scores: Floats, change: Floats, cut: float, fall: float, bend: float) -> float:
    """The share of the step at which the slope, at first -fall, is about 0; or all of it."""
    low, high, share = 0.0, 1.0, 1.0
    for _ in range(60):
        rise = splat(0.0)
        for j in range(0, len(scores), LANES):
            old, moved = load(scores, j), load(change, j)
            rise += (_shrunk_lanes(old + moved * share, cut) - _shrunk_lanes(old, cut)) * moved
        slope = total(rise) + share * bend - fall
        if slope > 1e-6 * fall:
            high = share
        elif slope < -0.1 * fall and share < 1:
            low = share
        else:
            break
        share = (low + high) / 2
    return share
