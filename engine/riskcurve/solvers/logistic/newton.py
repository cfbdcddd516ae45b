"""Minimises the sum of log losses + ridge |w|², along a path of falling ridges.

Steps are those of L-BFGS, built on the latest factor of the Hessian, or on a diagonal before there is one.
The factor is renewed whenever the steps since the last have cost as much as that does. So small problems
get nearly Newton's method, and large, easy ones never form a Hessian.
"""

import math
from typing import NamedTuple

from riskcurve.arrays import Bools, Floats, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, load, padded, splat, store, total
from riskcurve.solvers.active_set import zeros
from riskcurve.solvers.inverse_factor import backward, dot, forward
from riskcurve.solvers.logistic.curvature import (
    MOST_UNKNOWNS,
    ROUNDING,
    Hessian,
    add_to_diagonal,
    blank_hessian,
    choose,
    invert,
    measure,
    stiffen,
)
from riskcurve.solvers.logistic.likelihood import (
    WEIGHT,
    YES,
    Candidates,
    Problem,
    Rows,
    add_ridge,
    blank_problem,
    evaluate,
    moves_far,
    read_problem,
    row_curvature,
    start_at_prior,
    unknowns_of,
    write,
)

# A step's gain is twice what it expects to take off the objective. These are shares of the objective.
_TOLERANCE = 1e-15  # of the gain that is left after the last step
_LAST_STEP, _LAST_NEWTON_STEP = 1e-11, 1e-9  # of that step's own gain
_UNPENALISED_TOLERANCE = 1e-13
_SMALL = 1e-4  # a step that the slope at its end can judge, which saves the logarithms
_SEPARATED = 1e-4  # the loss, in units of the lightest row's weight, at which separable classes are left
_LEAST_PIVOT = 2e-15
_MOST_STEPS, _MEMORY = 5000, 12
_CHEAP = 4  # a factor that costs fewer steps than this is made at once
_KNOWN = 7  # solutions on the path that guess the next

# The rows of `_Search.vectors`; the latest solutions start at the last. Numba would compile `_add` once for
# each plain integer.
_W, _GRADIENT, _STEP, _TRIAL, _NEXT_GRADIENT, _DIAGONAL, _HALF, _SPARE, _PAST = map(integer, range(9))
# The places in `_Search.state`: whether there is a factor, the steps since, its scale, and the objective.
_FACTORED, _AGE, _SCALE, _VALUE = range(4)


class _Search(NamedTuple):
    vectors: Floats
    moves: Floats  # the latest steps
    changes: Floats  # and what they did to the gradient
    numbers: Floats  # (2, memory): 1 / the product of each such pair, and room
    state: Floats
    factor: Floats
    patience: float  # the steps that cost as much as a factor


@kernel
def ridge_paths(rows: Rows, candidates: Candidates, coef: Floats, missed: Bools) -> None:
    """Fills (problems, 1 + terms, outputs, candidates) `coef`, and (problems, candidates) `missed`."""
    places, runs, ridges, _ = candidates
    count, width, outputs = rows[0].shape[1], coef.shape[1], coef.shape[2]
    problem, unknowns = blank_problem(count, width - 1, outputs), width * outputs
    size, memory = unknowns if unknowns <= MOST_UNKNOWNS else 0, integer(_MEMORY)
    patience = 1.2 + size / 10 + size * size / (6 * count + 200) if size else math.inf
    hessian, numbers = blank_hessian(size, outputs), zeros(integer(3), memory)
    vectors, moves, changes = (
        zeros(_PAST + _KNOWN, unknowns),
        zeros(memory, unknowns),
        zeros(memory, unknowns),
    )
    search = _Search(vectors, moves, changes, numbers, numbers[2], zeros(size, size), patience)
    choose(problem, vectors[_W], -1.0, hessian)
    logs = zeros(integer(1), len(ridges))[0]
    for c in range(len(ridges)):
        logs[c] = math.log(ridges[c])
    for s in range(len(coef)):
        read_problem(problem, rows, s)
        for c in range(len(places)):
            if runs[c]:
                _extrapolate(vectors, logs[c - min(runs[c], _KNOWN) : c + 1])
            else:
                _restart(problem, search)
            missed[s, places[c]] = not _minimise(problem, search, hessian, ridges[c], runs[c] > 1)
            write(problem, vectors[_W], places[c], coef[s])


@inline
def _restart(problem: Problem, search: _Search) -> None:
    search.vectors.fill(0.0)
    search.state.fill(0.0)
    start_at_prior(problem, search.vectors[_W])


@inline
def _extrapolate(vectors: Floats, logs: Floats) -> None:
    """A polynomial in log(ridge) through the latest solutions guesses the one for the last of `logs`."""
    known = len(logs) - 1
    for i in range(known - 1, -1, -1):
        _add(vectors, _PAST + i, 0.0, vectors, _PAST + i - 1 if i else _W, 1.0)
    for i in range(known):
        weight = 1.0
        for j in range(known):
            if j != i:
                weight *= (logs[known] - logs[j]) / (logs[i] - logs[j])
        _add(vectors, _W, 1.0 if i else 0.0, vectors, _PAST + known - 1 - i, weight)


@inline
def _add(out: Floats, row: int, kept: float, source: Floats, other: int, factor: float) -> None:
    """`out[row] = kept * out[row] + factor * source[other]`."""
    for u in range(0, out.shape[1], LANES):
        old = load(out, (row, u)) * kept if kept else splat(0.0)
        store(out, (row, u), old + load(source, (other, u)) * factor)


@inline
def _objective(problem: Problem, ridge: float, w: Floats, gradient: Floats) -> float:
    return evaluate(problem, w, gradient, YES) + add_ridge(problem, ridge, w, gradient)


@helper
def _minimise(problem: Problem, search: _Search, hessian: Hessian, ridge: float, guessed: bool) -> bool:
    vectors, state, size = search.vectors, search.state, unknowns_of(problem)
    value = _objective(problem, ridge, vectors[_W], vectors[_GRADIENT])
    if guessed and not value <= state[_VALUE] * (1 + ROUNDING):
        _add(vectors, _W, 0.0, vectors, _PAST, 1.0)
        value = _objective(problem, ridge, vectors[_W], vectors[_GRADIENT])
    if not state[_FACTORED]:
        _guess_diagonal(problem, ridge, vectors[_DIAGONAL])
    separated = 0.0 if ridge else _SEPARATED * _lightest(problem)
    pairs, sound, last_gain = integer(0), True, 0.0
    # Only a true Newton step can tell a minimum from classes that are all but separated.
    exact, state[_SCALE] = search.patience < _CHEAP and not state[_FACTORED], 1.0
    for _ in range(_MOST_STEPS):
        fresh = exact or state[_AGE] >= search.patience
        if fresh:
            sound, pairs = _factorise(problem, search, hessian, ridge), integer(0)
        _direction(search, size, pairs)
        gain, state[_VALUE] = -dot(vectors, _STEP, vectors[_GRADIENT], size), value
        if gain <= value * (_tolerance(fresh, gain, last_gain) if ridge else _UNPENALISED_TOLERANCE):
            if ridge or fresh or search.patience == math.inf:
                _add(vectors, _W, 1.0, vectors, _STEP, 1.0)
                return bool(ridge) or (sound and not moves_far(problem, vectors[_STEP]))
            exact = True
            continue
        value, last_gain = _advance(problem, vectors, ridge, value, gain), gain
        if not value > separated:
            return False
        pairs, exact = pairs + _remember(search, size, pairs), search.patience < _CHEAP and not ridge
        state[_AGE] += 1
    return False


@inline
def _tolerance(fresh: bool, gain: float, last_gain: float) -> float:
    """A Newton step squares the error. Any other is expected to shrink it as the one before did."""
    if fresh:
        return _LAST_NEWTON_STEP
    return min(_TOLERANCE * last_gain / gain, _LAST_STEP) if last_gain > gain else _TOLERANCE


@inline
def _lightest(problem: Problem) -> float:
    least = math.inf
    for b in range(len(problem.tags)):
        for weight in problem.tags[b, WEIGHT]:
            least = min(least, weight) if weight > 0 else least
    return least


@inline
def _guess_diagonal(problem: Problem, ridge: float, inverse: Floats) -> None:
    """As if all rows and outputs had the mean curvature."""
    outputs, squares, sums = len(problem.scores), problem.squares, splat(0.0)
    for b in range(len(problem.blocks)):
        for k in range(outputs):
            for i in range(0, problem.blocks.shape[2], LANES):
                sums += row_curvature(problem, b, i, k, k, 0.0)
    mean = total(sums) / (squares[0] * max(outputs - 1, 1))
    for j in range(len(squares)):
        for k in range(outputs):
            inverse[k * len(squares) + j] = (
                1 / (mean * squares[j] + 2 * ridge * (j > 0)) if squares[j] else 0.0
            )


@helper
def _factorise(problem: Problem, search: _Search, hessian: Hessian, ridge: float) -> bool:
    """Returns whether every term that varies kept some curvature of its own."""
    lower, outputs, width, constant = hessian.lower, len(problem.scores), len(problem.squares), 0
    measure(problem, 0.0, hessian)
    for j in range(width):
        constant += outputs * (problem.squares[j] == 0)
        # Adding one number to a term's coefficient in every class changes no probability. Bend that way too.
        mean = 0.0
        for u in range(j, outputs * width if outputs > 1 else 0, width):
            mean += lower[u, u] / (outputs * outputs)
        for u in range(j, outputs * width, width):
            for other in range(j, u + 1, width):
                lower[u, other] += mean
    if ridge:
        add_to_diagonal(hessian, 2 * ridge)
        stiffen(hessian)
    search.state[_FACTORED], search.state[_AGE], search.state[_SCALE] = 1.0, 0.0, 1.0
    lost = invert(hessian, _LEAST_PIVOT, search.factor, search.vectors[_HALF], search.vectors[_SPARE])
    return lost <= constant


@helper
def _precondition(search: _Search, size: int, vector: Floats, out: Floats) -> None:
    vectors = search.vectors
    if search.state[_FACTORED]:
        forward(search.factor, size, vector, vectors[_HALF])
        backward(search.factor, size, vectors[_HALF], out)
    else:
        for u in range(0, padded(size), LANES):
            store(out, u, load(vector, u) * load(vectors, (_DIAGONAL, u)))


@inline
def _direction(search: _Search, size: int, pairs: int) -> None:
    vectors, moves, changes, numbers = search.vectors, search.moves, search.changes, search.numbers
    step, oldest = vectors[_STEP], max(pairs - _MEMORY, 0)
    _add(vectors, _STEP, 0.0, vectors, _GRADIENT, -1.0)
    for pair in range(pairs - 1, oldest - 1, -1):
        i = pair % _MEMORY
        numbers[1, i] = numbers[0, i] * dot(moves, i, step, size)
        _add(vectors, _STEP, 1.0, changes, i, -numbers[1, i])
    _precondition(search, size, step, step)
    _add(vectors, _STEP, 0.0, vectors, _STEP, search.state[_SCALE])
    for pair in range(oldest, pairs):
        i = pair % _MEMORY
        _add(vectors, _STEP, 1.0, moves, i, numbers[1, i] - numbers[0, i] * dot(changes, i, step, size))


@inline
def _advance(problem: Problem, vectors: Floats, ridge: float, value: float, gain: float) -> float:
    """Takes as much of the step as lowers the objective. Returns that, or NaN if no share of it does."""
    for _ in range(60):
        _add(vectors, _TRIAL, 0.0, vectors, _W, 1.0)
        _add(vectors, _TRIAL, 1.0, vectors, _STEP, 1.0)
        trial, gradient, large = vectors[_TRIAL], vectors[_NEXT_GRADIENT], gain > _SMALL * value
        found = evaluate(problem, trial, gradient, large) + add_ridge(problem, ridge, trial, gradient)
        if not large:
            found = value + (dot(vectors, _STEP, gradient, unknowns_of(problem)) - gain) / 2
        if found <= value * (1 + ROUNDING) - 1e-4 * gain:
            _add(vectors, _W, 0.0, vectors, _TRIAL, 1.0)
            return found
        _add(vectors, _STEP, 0.0, vectors, _STEP, 1 / 3)
        gain /= 3
    return math.nan


@inline
def _remember(search: _Search, size: int, pairs: int) -> bool:
    """Takes in the new gradient. Returns whether the step showed some curvature, and was kept."""
    vectors, i = search.vectors, pairs % _MEMORY
    _add(vectors, _TRIAL, 0.0, vectors, _NEXT_GRADIENT, 1.0)
    _add(vectors, _TRIAL, 1.0, vectors, _GRADIENT, -1.0)
    _add(vectors, _GRADIENT, 0.0, vectors, _NEXT_GRADIENT, 1.0)
    product = dot(vectors, _STEP, vectors[_TRIAL], size)
    if not product > 0:
        return False
    _add(search.moves, i, 0.0, vectors, _STEP, 1.0)
    _add(search.changes, i, 0.0, vectors, _TRIAL, 1.0)
    _precondition(search, size, vectors[_TRIAL], vectors[_SPARE])
    search.numbers[0, i] = 1 / product
    search.state[_SCALE] = product / dot(vectors, _SPARE, vectors[_TRIAL], size)
    return True
