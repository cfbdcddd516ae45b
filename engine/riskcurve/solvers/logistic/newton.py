"""Minimises the sum of log losses + ridge |w|², along a path of falling ridges.

Steps are those of L-BFGS, built on the latest factor of the Hessian, or on a diagonal before there is one.
The factor is renewed whenever the steps since the last have cost as much as that does. So small problems
get nearly Newton's method, and large, easy ones never form a Hessian.
"""

import math

from riskcurve.arrays import Bools, Floats, Ints, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, splat, total
from riskcurve.solvers.active_set import zeros
from riskcurve.solvers.inverse_factor import dot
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
from riskcurve.solvers.logistic.guesses import KNOWN
from riskcurve.solvers.logistic.likelihood import (
    WEIGHT,
    YES,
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
from riskcurve.solvers.logistic.quasi_newton import (
    AGE,
    BLURRED,
    DIAGONAL,
    FACTORED,
    GRADIENT,
    HALF,
    LIGHTEST,
    LOST,
    MEMORY,
    NEXT_GRADIENT,
    PAST,
    SCALE,
    SPARE,
    STEP,
    TRIAL,
    VALUE,
    Search,
    W,
    blend,
    direction,
    remember,
)

# A step's gain is twice what it expects to take off the objective. These are shares of the objective.
_TOLERANCE = 1e-15  # of the gain that is left after the last step
_LAST_STEP, _LAST_NEWTON_STEP = 1e-13, 1e-9  # of that step's own gain
_UNPENALISED_TOLERANCE = 1e-13
_SHORT = 1e-4  # the sum of squared changes in log odds up to which the curvature is as it was
_BLURRED_TOLERANCE = 1e-17  # where the factor may understate the gain by far
_MOST_FALL = 1e8  # in curvature, from the most possible to the ridge's, that an old factor may overlook
_SMALL = 1e-4  # a step that the slope at its end can judge, which saves the logarithms
_SEPARATED = 1e-4  # the loss, in units of the lightest row's weight, at which separable classes are left
_LEAST_PIVOT = 2e-15
_MOST_STEPS = 5000
_CHEAP = 4  # a factor that costs fewer steps than this is made at once

_MET, _MISSED, _RENEW, _GO_ON = range(4)  # the first two end a search


@kernel
def ridge_paths(
    rows: Rows, order: Ints, ridges: Floats, guesses: Floats, coef: Floats, missed: Bools
) -> None:
    """Fills (problems, 1 + terms, outputs, candidates) `coef`, and (problems, candidates) `missed`."""
    count, width, outputs = rows[0].shape[1], coef.shape[1], coef.shape[2]
    problem, unknowns = blank_problem(count, width - 1, outputs), width * outputs
    size, memory = unknowns if unknowns <= MOST_UNKNOWNS else 0, integer(MEMORY)
    patience = 1.2 + size / 10 + size * size / (6 * count + 200) if size else math.inf
    hessian, numbers = blank_hessian(size, outputs), zeros(integer(3), memory)
    vectors, moves, changes = (
        zeros(PAST + KNOWN, unknowns),
        zeros(memory, unknowns),
        zeros(memory, unknowns),
    )
    search = Search(vectors, moves, changes, numbers, numbers[2], zeros(size, size), patience)
    choose(problem, vectors[W], -1.0, hessian)
    for s in range(len(coef)):
        read_problem(problem, rows, s)
        for c in range(len(order)):
            # Where classes are separable the fit depends on the start, which must not be another fit.
            if not (c and ridges[c]):
                vectors.fill(0.0)
                search.state.fill(0.0)
                search.state[LIGHTEST] = _lightest(problem)
                start_at_prior(problem, vectors[W])
            else:
                blend(vectors, TRIAL, 0.0, vectors, W, 1.0)
                for place in range(KNOWN):
                    blend(vectors, W, 1.0 if place else 0.0, vectors, PAST + place, guesses[c, place])
            missed[s, order[c]] = not _minimise(problem, search, hessian, ridges[c])
            blend(vectors, PAST + c % KNOWN, 0.0, vectors, W, 1.0)
            write(problem, vectors[W], order[c], coef[s])


@inline
def _objective(problem: Problem, ridge: float, w: Floats, gradient: Floats) -> float:
    return evaluate(problem, w, gradient, YES) + add_ridge(problem, ridge, w, gradient)


@helper
def _minimise(problem: Problem, search: Search, hessian: Hessian, ridge: float) -> bool:
    vectors, state, size = search.vectors, search.state, unknowns_of(problem)
    value, pairs, last_gain = _begin(problem, search, ridge), integer(0), 0.0
    separated = 0.0 if ridge else _SEPARATED * state[LIGHTEST]
    exact = search.patience < _CHEAP and not state[FACTORED]
    for _ in range(_MOST_STEPS):
        # What a blurred factor lacks, the pairs must supply, so they get time to gather.
        fresh = exact or state[AGE] >= search.patience + 2 * MEMORY * state[BLURRED]
        if fresh:
            _factorise(problem, search, hessian, ridge)
            pairs = integer(0)
        direction(search, size, pairs)
        gain, state[VALUE] = -dot(vectors, STEP, vectors[GRADIENT], size), value
        if gain <= value * _tolerance(state, ridge, fresh, gain, last_gain):
            verdict = _judge(problem, search, ridge, fresh, gain)
            if verdict <= _MISSED:
                return verdict == _MET
            if verdict == _RENEW:
                exact = True
                continue
        value, last_gain = _advance(problem, vectors, ridge, value, gain), gain
        if not value > separated:
            return False
        pairs, exact = pairs + remember(search, size, pairs), search.patience < _CHEAP and not ridge
        state[AGE] += 1
    return False


@inline
def _begin(problem: Problem, search: Search, ridge: float) -> float:
    """Goes back to the last solution, which is in the place of the trial, if the guess is worse."""
    vectors, state = search.vectors, search.state
    value = _objective(problem, ridge, vectors[W], vectors[GRADIENT])
    if state[VALUE] and not value <= state[VALUE] * (1 + ROUNDING):
        blend(vectors, W, 0.0, vectors, TRIAL, 1.0)
        value = _objective(problem, ridge, vectors[W], vectors[GRADIENT])
    if not state[FACTORED]:
        _guess_diagonal(problem, ridge, vectors[DIAGONAL])
    state[SCALE] = 1.0
    return value


@inline
def _judge(problem: Problem, search: Search, ridge: float, fresh: bool, gain: float) -> int:
    """What to do once a step expects to gain next to nothing. Takes that step if it is the last, and safe."""
    vectors, state = search.vectors, search.state
    sure_gain, length, stiffest = _measure_step(problem, ridge, vectors)
    short = length <= _SHORT * state[LIGHTEST] and sure_gain <= state[VALUE] * _LAST_NEWTON_STEP
    # An old factor may hold curvature that has vanished since, unless the ridge leaves little room for that.
    if not (fresh or search.patience == math.inf or (short and stiffest <= _MOST_FALL * ridge)):
        return _RENEW
    if state[LOST] or not (short or ridge or not moves_far(problem, vectors[STEP])):
        return _MISSED
    if short:
        blend(vectors, W, 1.0, vectors, STEP, 1.0)
        return _MET
    # A long step may expect little and yet wake rows whose curvature had vanished, so it needs a trial.
    least = state[VALUE] * (_TOLERANCE if ridge else _UNPENALISED_TOLERANCE)
    return _GO_ON if gain > least else _MET if sure_gain <= least else _MISSED


@inline
def _measure_step(problem: Problem, ridge: float, vectors: Floats) -> tuple[float, float, float]:
    """The most that one unknown is sure to gain, the step's length, and the most curvature possible.

    None relies on the Hessian. The length is the squared change in the log odds, if nothing cancelled.
    """
    squares, gain, length, stiffest = problem.squares, 0.0, 0.0, 0.0
    for first in range(0, unknowns_of(problem), len(squares)):
        for j in range(len(squares)):
            if squares[j]:
                gain = max(gain, vectors[GRADIENT, first + j] ** 2 / (squares[j] / 4 + 2 * ridge))
                length += vectors[STEP, first + j] ** 2 * squares[j]
                stiffest = max(stiffest, squares[j] / 4)
    return gain, length, stiffest


@inline
def _tolerance(state: Floats, ridge: float, fresh: bool, gain: float, last_gain: float) -> float:
    """A Newton step squares the error. Any other is expected to shrink it as the one before did."""
    if not ridge:
        return _UNPENALISED_TOLERANCE
    if state[BLURRED]:
        return _BLURRED_TOLERANCE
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
def _factorise(problem: Problem, search: Search, hessian: Hessian, ridge: float) -> None:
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
    search.state[FACTORED], search.state[AGE], search.state[SCALE] = 1.0, 0.0, 1.0
    lost = invert(hessian, _LEAST_PIVOT, search.factor, search.vectors[HALF], search.vectors[SPARE])
    search.state[LOST], search.state[BLURRED] = lost > constant, 0.0
    for u in range(outputs * width if ridge else 0):
        if search.factor[u, u] ** 2 * lower[u, u] > 0.01 / ROUNDING:
            search.state[BLURRED] = 1.0


@inline
def _advance(problem: Problem, vectors: Floats, ridge: float, value: float, gain: float) -> float:
    """Takes as much of the step as lowers the objective. Returns that, or NaN if no share of it does."""
    for _ in range(60):
        blend(vectors, TRIAL, 0.0, vectors, W, 1.0)
        blend(vectors, TRIAL, 1.0, vectors, STEP, 1.0)
        trial, gradient, large = vectors[TRIAL], vectors[NEXT_GRADIENT], gain > _SMALL * value
        found = evaluate(problem, trial, gradient, large) + add_ridge(problem, ridge, trial, gradient)
        if not large:
            found = value + (dot(vectors, STEP, gradient, unknowns_of(problem)) - gain) / 2
        if found <= value * (1 + ROUNDING) - 1e-4 * gain:
            blend(vectors, W, 0.0, vectors, TRIAL, 1.0)
            return found
        blend(vectors, STEP, 0.0, vectors, STEP, 1 / 3)
        gain /= 3
    return math.nan
