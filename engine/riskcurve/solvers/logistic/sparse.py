"""Minimises the sum of log losses + ridge |w|² + a penalty, by proximal Newton steps.

Each step solves a quadratic model on the unknowns that are in use or want to be, with the solvers of least
squares. Where no share of a step descends, as with a penalty that jumps, the model gets more curvature.
"""

import math

from riskcurve.arrays import Bools, Floats, Ints, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.matrices import add_scaled, row_dot
from riskcurve.solvers import coordinate, elastic
from riskcurve.solvers.active_set import read, workspace, zeros
from riskcurve.solvers.logistic.curvature import (
    MOST_UNKNOWNS,
    ROUNDING,
    Hessian,
    blank_hessian,
    choose,
    measure,
    stiffen,
)
from riskcurve.solvers.logistic.likelihood import (
    Objective,
    Problem,
    Rows,
    blank_problem,
    moves_far,
    penalised_loss,
    read_problem,
    start_at_prior,
    unknowns_of,
    write,
)
from riskcurve.solvers.proximal import CompiledPenalty, prox

# As shares of the objective: the curvature along the last step, and what one coefficient may yet gain.
_TOLERANCE, _OPTIMAL = 1e-14, 1e-11
_NEAR = 1e-4  # after a step that small, the Hessian serves once more
_MOST_STEPS, _LEAST_SHARE = 150, 1e-4
_FIRST_ENTRIES = 24  # unknowns that may enter at once, beyond as many as are in use

# Each candidate in the order of solving: its place in the output, how many lead up to it, ridge and lam.
Candidates = tuple[Ints, Ints, Floats, Floats]

_W, _GRADIENT, _TRIAL, _STEP, _MARKS, _PULL, _FOUND, _SPARE = range(8)


@kernel
def sparse_paths(
    rows: Rows,
    candidates: Candidates,
    penalty: CompiledPenalty,
    l1_share: float | None,
    coef: Floats,
    missed: Bools,
) -> None:
    """As `ridge_paths`. `l1_share` is None unless the penalty is an elastic net."""
    places, runs, ridges, lams = candidates
    problem = blank_problem(rows[0].shape[1], coef.shape[1] - 1, coef.shape[2])
    vectors = zeros(integer(_SPARE + 1), unknowns_of(problem))
    for s in range(len(coef)):
        read_problem(problem, rows, s)
        for c in range(len(places)):
            if not runs[c]:
                vectors.fill(0.0)
                start_at_prior(problem, vectors[_W])
            objective = Objective(penalty, ridges[c], lams[c])
            missed[s, places[c]] = not _minimise(problem, objective, l1_share, vectors)
            write(problem, vectors[_W], places[c], coef[s])


@kernel
def _minimise(problem: Problem, objective: Objective, l1_share: float | None, vectors: Floats) -> bool:
    w, step, outputs = vectors[_W], vectors[_STEP], len(problem.scores)
    model, (penalty, ridge, lam) = vectors[_FOUND], objective
    hessian, pivots = blank_hessian(outputs, outputs), zeros(outputs, outputs)
    present, floor, near = penalised_loss(problem, objective, w, vectors[_GRADIENT]), 0.0, False
    for _ in range(_MOST_STEPS):
        count, bar, worst = _mark(problem, objective, vectors)
        if count > MOST_UNKNOWNS:
            break
        fresh = not (near and _covers(hessian, vectors[_MARKS], bar, count))
        if fresh:
            hessian, pivots = blank_hessian(count + 1, outputs), zeros(outputs, count)
            choose(problem, vectors[_MARKS], bar, hessian)
            measure(problem, floor, hessian)
            stiffen(hessian)
            _eliminate_intercepts(hessian, pivots)
        _pose(problem, ridge, hessian, pivots, vectors, present)
        size = hessian.starts[-1]
        work = workspace(size, integer(0), size)
        read(work, hessian.lower, size)
        if l1_share is None:
            coordinate.start_from(work, size, model)
            coordinate.minimise(
                work, coordinate.Objective(penalty, size, 1.0, ridge, lam), model, vectors[_SPARE]
            )
        else:
            elastic.start_from(work, size, model)
            elastic.minimise(work, size, lam * l1_share / 2, ridge + lam * (1 - l1_share))
            model.fill(0.0)
            elastic.write(work, model)
        bend = _whole_step(hessian, pivots, vectors)
        if abs(bend) <= _TOLERANCE * present and not bar:
            # Under a bounded penalty, separable classes still have no minimum.
            far = moves_far(problem, step)
            add_scaled(step, 0.0 if far else 1.0, w)
            return worst <= _OPTIMAL * present and not (far and l1_share is None)
        present, share = _search(problem, objective, vectors, present)
        near = fresh and share == 1 and bend < _NEAR * present and not floor
        floor = floor / 8 if share else max(8 * floor, 1e-4 * present / problem.squares[0])
    return False


@helper
def _search(problem: Problem, objective: Objective, vectors: Floats, present: float) -> tuple[float, float]:
    """Takes as much of the step as descends. Returns the objective, and that share, which may be 0."""
    w, trial, share = vectors[_W], vectors[_TRIAL], 1.0
    while True:
        for u in range(len(w)):
            trial[u] = w[u] + share * vectors[_STEP, u] if share else w[u]
        found = penalised_loss(problem, objective, trial, vectors[_GRADIENT])
        if not share or found <= present * (1 + ROUNDING if share == 1 else 1 - ROUNDING):
            for u in range(len(w)):
                w[u] = trial[u]
            return found, share
        share = share / 3 if share > _LEAST_SHARE else 0.0


@helper
def _mark(problem: Problem, objective: Objective, vectors: Floats) -> tuple[int, float, float]:
    """Marks each unknown by what a safe proximal step on it would gain, or as infinite if it is in use.

    Returns how many to take, the mark that they exceed, and the largest gain.
    """
    w, marks, width = vectors[_W], vectors[_MARKS], len(problem.squares)
    used, worst = 0, 0.0
    for first in range(0, unknowns_of(problem), width):
        marks[first] = math.inf
        for u in range(first + 1, first + width):
            most, gain = problem.squares[u - first] / 4 + 2 * objective.ridge, 0.0
            if problem.squares[u - first]:
                moved = prox(objective.penalty, w[u] - vectors[_GRADIENT, u] / most, 1 / most, objective.lam)
                gain = most * (moved - w[u]) ** 2
            marks[u], used, worst = math.inf if w[u] else gain, used + (w[u] != 0), max(worst, gain)
    allowed, bar = 2 * used + len(problem.scores) + _FIRST_ENTRIES, 0.0
    count = _count_over(marks, bar)
    if count > allowed:
        # The bar falls until the next fall would let in too many.
        for mark in marks:
            bar = max(bar, mark / 2) if mark < math.inf else bar
        while _count_over(marks, bar / 2) <= allowed:
            bar /= 2
        count, bar = (count, 0.0) if _count_over(marks, bar) == count else (_count_over(marks, bar), bar)
    return count, bar, worst


@inline
def _count_over(marks: Floats, bar: float) -> int:
    count = 0
    for u in range(len(marks)):
        count += marks[u] > bar
    return count


@inline
def _covers(hessian: Hessian, marks: Floats, bar: float, count: int) -> bool:
    for m in range(hessian.starts[-1]):
        count -= marks[hessian.members[m]] > bar
    return count == 0


@helper
def _eliminate_intercepts(hessian: Hessian, pivots: Floats) -> None:
    """Leaves half the curvature that remains once intercepts follow at their best, and none in those.

    Each row of `pivots` is an intercept's column of the Cholesky factor. Of several, the last stays put.
    """
    lower, starts, count = hessian.lower, hessian.starts, hessian.starts[-1]
    for k in range(max(len(pivots) - 1, 1)):
        own = starts[k]
        gain = 1 / math.sqrt(lower[own, own]) if lower[own, own] > 0 else 0.0
        for m in range(count):
            pivots[k, m] = lower[max(m, own), min(m, own)] * gain
        for m in range(count):
            add_scaled(pivots[k], -pivots[k, m], lower[m, : m + 1])
    for own in starts[:-1]:
        for m in range(count):
            lower[max(m, own), min(m, own)] = 0.0
    for m in range(count):
        for j in range(m):
            lower[m, j] /= 2
        lower[m, m] = max(lower[m, m] / 2, 0.0)


@helper
def _pose(
    problem: Problem, ridge: float, hessian: Hessian, pivots: Floats, vectors: Floats, present: float
) -> None:
    """Writes the target of the least-squares model under the Hessian, and its starting point."""
    lower, members, count = hessian.lower, hessian.members, hessian.starts[-1]
    target, pull, start, width = lower[count, :count], vectors[_PULL], vectors[_FOUND], len(problem.squares)
    for m in range(count):
        start[m] = vectors[_W, members[m]] if members[m] % width else 0.0
        pull[m], target[m] = vectors[_GRADIENT, members[m]] - 2 * ridge * start[m], 0.0
    for k in range(len(pivots)):
        own = hessian.starts[k]
        share = pull[own] / pivots[k, own] if pivots[k, own] else 0.0
        add_scaled(pivots[k], -share, pull[:count])
        vectors[_STEP, members[own]] = share
    for m in range(count):
        add_scaled(lower[m], start[m], target[:m])
        target[m] += row_dot(start, lower[m, : m + 1])
    lower[count, count] = row_dot(start, target) + present
    add_scaled(pull, -0.5, target)
    for k in range(len(pivots)):
        pull[k] = vectors[_STEP, k * width]


@helper
def _whole_step(hessian: Hessian, pivots: Floats, vectors: Floats) -> float:
    """Fills the step. Returns the curvature along it."""
    members, count, change, bend = hessian.members, hessian.starts[-1], vectors[_SPARE], 0.0
    for m in range(count):
        change[m] = vectors[_FOUND, m] - vectors[_W, members[m]]
    for own in hessian.starts[:-1]:
        change[own] = 0.0
    for m in range(count):
        row = hessian.lower[m]
        bend += 2 * change[m] * (2 * row_dot(change, row[:m]) + row[m] * change[m])
    for k in range(len(pivots) - 1, -1, -1):
        own, share = hessian.starts[k], vectors[_PULL, k]
        if pivots[k, own]:
            change[own] = -(share + row_dot(change, pivots[k, :count])) / pivots[k, own]
            bend += share * share
    vectors[_STEP].fill(0.0)
    for m in range(count):
        vectors[_STEP, members[m]] = change[m]
    return bend
