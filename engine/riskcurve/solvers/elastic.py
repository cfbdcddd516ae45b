"""Lasso and elastic net by active sets: minimises |y - Zw|² + ridge |w|² + 2 threshold Σ|w|.

With the signs fixed the problem is quadratic, and one Newton step solves it. A term leaves when its
coefficient reaches 0, and enters when its gradient exceeds the threshold. The search ends when the
optimality conditions hold to within rounding. Of terms that tie, such as copies, the first gets the weight.

To call it from another kernel: `workspace` once, then `read`, `start_from`, `minimise` and `write`.
"""

import math

from numba.cpython.unsafe.numbers import trailing_zeros

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, lane, load, mask_bits, maximum, splat, store
from riskcurve.solvers.active_set import (
    COUNT,
    RIDGE,
    TRACE,
    Work,
    admit,
    count_of,
    factorise,
    first_zero,
    gradient_noise,
    is_accurate,
    move,
    on_rows,
    read,
    refresh,
    remove,
    restart,
    workspace,
)
from riskcurve.solvers.inverse_factor import backward, combine, forward, inverse_trace

_TIE = 1e-11
_MOST_AT_ONCE = 8  # terms that enter between two steps
_DISTINCT = 0.05  # the share of a term that must be new for it to enter in company
_NEAR_NOISE = 1e4

# Each candidate in the order of solving: its place in the output, its size, whether it starts a path;
# then its unit, ridge and lam.
Candidates = tuple[Ints, Ints, Bools, Floats, Floats, Floats]


@kernel
def elastic_paths(
    problems: Floats, rows: int, slots: int, candidates: Candidates, coef: Floats, missed: Bools, dof: Floats
) -> None:
    """Fills `coef`, which starts as zeros, `missed`, and `dof` unless that is empty."""
    places, sizes, starts, units, ridges, lams = candidates
    work = workspace(coef.shape[1], rows, slots)
    for p in range(len(problems)):
        read(work, problems[p], coef.shape[1])
        for c in range(len(places)):
            if starts[c]:
                restart(work, sizes[c])
            elif count_of(work) == slots < sizes[c] and missed[p, places[c - 1]]:
                missed[p, places[c]] = True
                continue
            missed[p, places[c]] = not minimise(work, sizes[c], lams[c] / (2 * units[c]), ridges[c])
            write(work, coef[p, :, places[c]])
            if dof.size:
                dof[p, places[c]] = _dof(work, ridges[c])


@helper
def start_from(work: Work, size: int, coef: Floats) -> None:
    """A warm start. There must be a slot for each coefficient that is not 0."""
    restart(work, size)
    for term in range(size):
        if coef[term] and work.norms[term] > 0:
            work.terms[count_of(work)] = term
            admit(work, coef[term], math.copysign(1.0, coef[term]))
    if on_rows(work):
        rows = len(work.every_row)
        combine(work.columns, work.terms, work.coef, count_of(work), rows, work.target, work.residual)
    work.state[RIDGE] = math.nan  # no factor yet
    refresh(work, size)


@inline
def write(work: Work, coef: Floats) -> None:
    """Only the coefficients that are not 0."""
    for i in range(count_of(work)):
        coef[work.terms[i]] = work.coef[i]


@helper
def minimise(work: Work, size: int, threshold: float, ridge: float) -> bool:
    """Goes on from the present coefficients. Returns whether the result is optimal, within tolerance."""
    if ridge != work.state[RIDGE]:
        _refactorise(work, ridge)
    # Where rounding is worse than expected, the same steps would repeat for ever. So the slack then grows.
    leeway, repeats = 1.0, 0
    for _ in range(100 + 50 * len(work.terms)):
        slack = leeway * gradient_noise(work)
        if not slack < math.inf:
            break
        if _pull(work, threshold, ridge, slack):
            repeats += 1
            leeway *= 2 if repeats > 2 else 1
        else:
            term, excess = _worst(work, size, threshold, slack)
            if term < 0:
                return is_accurate(work, slack) and _resolves(work, threshold, ridge, slack)
            if count_of(work) == len(work.terms):
                break
            leeway *= 2 if excess * leeway < _NEAR_NOISE * slack * work.norms[term] else 1
            repeats = 0
            _enter(work, size, term, threshold, ridge, slack)
            _pull(work, threshold, ridge, slack)
        _descend(work)
        refresh(work, size)
    return False


@helper
def _refactorise(work: Work, ridge: float) -> None:
    work.state[RIDGE], work.state[TRACE] = ridge, 0.0
    for slot in range(count_of(work)):
        factorise(work, slot, work.terms[slot], ridge)


@inline
def _pull(work: Work, threshold: float, ridge: float, slack: float) -> bool:
    """Puts the objective's downhill slope in `spare[4]`. Returns whether any is beyond the slack."""
    beyond = False
    for i in range(count_of(work)):
        pull = work.gradient[work.terms[i]] - ridge * work.coef[i] - threshold * work.signs[i]
        work.spare[4, i] = pull
        beyond |= abs(pull) > slack * work.scales[i]
    return beyond


@inline
def _worst(work: Work, size: int, threshold: float, slack: float) -> tuple[int, float]:
    """The inactive term whose gradient is furthest beyond the threshold, or -1; and by how much."""
    most = splat(0.0)
    for j in range(0, size, LANES):
        most = maximum(abs(load(work.gradient, j)) - load(work.gates, j) * slack, most)
    if not mask_bits(most > threshold):
        return -1, 0.0
    top = 0.0
    for k in range(LANES):
        top = max(top, lane(most, k))
    bar = max(top * (1 - _TIE), threshold)
    for j in range(0, size, LANES):
        bits = mask_bits(abs(load(work.gradient, j)) - load(work.gates, j) * slack >= bar)
        if bits:
            return j + trailing_zeros(bits), top - threshold
    return -1, 0.0


@inline
def _enter(work: Work, size: int, term: int, threshold: float, ridge: float, slack: float) -> None:
    for turn in range(min(_MOST_AT_ONCE, len(work.terms) - count_of(work))):
        distinct = factorise(work, count_of(work), term, ridge) > _DISTINCT
        if distinct or turn == 0:
            admit(work, 0.0, math.copysign(1.0, work.gradient[term]))
        term = _worst(work, size, threshold, slack)[0] if distinct else -1
        if term < 0:
            return


@inline
def _descend(work: Work) -> None:
    """Newton steps, each as far as the first coefficient that reaches 0, until one is whole."""
    half, step, pull = work.spare[1], work.spare[2], work.spare[4]
    for count in range(count_of(work), 0, -1):
        forward(work.factor, count, pull, half)
        backward(work.factor, count, half, step)
        share, slot = first_zero(work, step)
        if slot >= 0:
            for i in range(0, count, LANES):
                store(step, i, load(step, i) * share)
        move(work, step)
        if slot < 0:
            return
        for i in range(count - 1):
            pull[i] = (1 - share) * pull[i + (i >= slot)]
        remove(work, slot)


@inline
def _resolves(work: Work, threshold: float, ridge: float, slack: float) -> bool:
    """A Gram matrix cannot say which terms belong, if the whole penalty is near its rounding."""
    if on_rows(work):
        return True
    for i in range(count_of(work)):
        if slack * work.scales[i] > 1e-6 * (threshold + ridge * abs(work.coef[i])):
            return False
    return True


@inline
def _dof(work: Work, ridge: float) -> float:
    """The active terms of a lasso are independent, so their number is their rank."""
    return float(work.state[COUNT]) - ridge * inverse_trace(work.factor, count_of(work), work.scales[:0])
