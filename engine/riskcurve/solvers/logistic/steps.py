"""Gradient steps from zero on (sum of log losses + ridge |w|²) / n, each followed by a proximal step."""

import math
from typing import NamedTuple

from riskcurve.arrays import Bools, Floats, integer
from riskcurve.compute.kernel import helper, kernel
from riskcurve.solvers.active_set import zeros
from riskcurve.solvers.logistic.likelihood import (
    NO,
    YES,
    Objective,
    Problem,
    Rows,
    add_ridge,
    blank_problem,
    evaluate,
    penalised_loss,
    read_problem,
    unknowns_of,
    write,
)
from riskcurve.solvers.proximal import CompiledPenalty, prox
from riskcurve.solvers.trail import STEPS_AT_ONCE, Kept, Schedule, record, record_start

# The rows of the vectors that follow the trail.
_BEST, _GRADIENT, _ERRORS = range(STEPS_AT_ONCE + 1, STEPS_AT_ONCE + 4)


class Runs(NamedTuple):
    """One run for each pair of ridge and lam."""

    factors: Floats  # (problems, runs): the rate over n
    risky: Bools  # (problems, runs): whether that could diverge
    ridges: Floats
    lams: Floats
    penalty: CompiledPenalty
    schedule: Schedule


@kernel
def descend(rows: Rows, monitor: Rows, runs: Runs, coef: Floats, stopped: Floats, diverged: Bools) -> None:
    """A fit has diverged if its steps have left the objective higher than it was at zero."""
    _, width, outputs, _ = coef.shape
    problem = blank_problem(rows[0].shape[1], width - 1, outputs)
    watched = blank_problem(monitor[0].shape[1], width - 1, outputs)
    count, size = len(runs.schedule[0]), unknowns_of(problem)
    vectors, weights = zeros(integer(_ERRORS + 1), size), zeros(size, count)
    for s in range(len(coef)):
        read_problem(problem, rows, s)
        read_problem(watched, monitor, s)
        for run in range(len(runs.lams)):
            objective, first = Objective(runs.penalty, runs.ridges[run], runs.lams[run]), run * count
            kept, flags = (vectors[_BEST], weights, stopped[s, first:]), diverged[s, first:]
            flags[:count].fill(runs.risky[s, run])
            _run((problem, watched), objective, runs.factors[s, run], runs.schedule, vectors, kept, flags)
            for c in range(count):
                for u in range(size):
                    vectors[_BEST, u] = weights[u, c]
                write(problem, vectors[_BEST], first + c, coef[s])


@helper
def _run(
    problems: tuple[Problem, Problem],
    objective: Objective,
    factor: float,
    schedule: Schedule,
    vectors: Floats,
    kept: Kept,
    suspect: Bools,
) -> None:
    """Clears the flags of the candidates that did not diverge."""
    (problem, watched), (wanted, places, patience) = problems, schedule
    trail, gradient, errors = vectors[:_BEST], vectors[_GRADIENT], vectors[_ERRORS]
    ceiling = problem.squares[0] * math.log(max(len(problem.scores), 2)) * (1 + 1e-9)
    trail.fill(0.0)
    progress = record_start(schedule, evaluate(watched, trail[0], errors[:0], YES), kept)
    step = checked = integer(0)
    while checked < len(wanted):
        _advance(problem, objective, factor, trail, gradient)
        for t in range(STEPS_AT_ONCE if patience else 0):
            errors[t] = evaluate(watched, trail[t + 1], errors[:0], YES)
        progress = record(trail, unknowns_of(problem), step, schedule, errors, kept, progress)
        while checked < progress[0]:
            place, t = places[checked], min(wanted[checked] - step, STEPS_AT_ONCE)
            if suspect[place]:
                suspect[place] = (
                    t > 0 and not penalised_loss(problem, objective, trail[t], gradient) <= ceiling
                )
            checked += 1
        step += STEPS_AT_ONCE


@helper
def _advance(problem: Problem, objective: Objective, factor: float, trail: Floats, gradient: Floats) -> None:
    size, width = unknowns_of(problem), len(problem.squares)
    for t in range(STEPS_AT_ONCE):
        old, new = trail[t], trail[t + 1]
        evaluate(problem, old, gradient, NO)
        add_ridge(problem, objective.ridge, old, gradient)
        for u in range(size):
            new[u] = old[u] - factor * gradient[u]
        for first in range(0, size if objective.lam else 0, width):
            for u in range(first + 1, first + width):
                new[u] = prox(objective.penalty, new[u], factor, objective.lam)
