"""Any penalty, convex or not, through its `prox` and `value`.

Sweeps of coordinate descent decide which terms are in use, and the search ends when a sweep moves
nothing. Between sweeps, Newton steps on those terms do in one go what sweeps would creep towards: `prox`
reveals the penalty's slope and curvature, and `value` vetoes a step that does not descend. With a
non-convex penalty the result is the local minimum reached by following the path from the largest lam.
"""

import math
from typing import NamedTuple

from riskcurve.arrays import Bools, Floats, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.matrices import row_dot
from riskcurve.solvers.active_set import (
    LENGTH,
    ROUNDING,
    TRACE,
    Work,
    admit,
    count_of,
    factorise,
    first_zero,
    gradient_at,
    gradient_noise,
    is_accurate,
    nudge,
    read,
    remove,
    restart,
    shift_active,
    workspace,
    zeros,
)
from riskcurve.solvers.elastic import Candidates
from riskcurve.solvers.inverse_factor import backward, forward
from riskcurve.solvers.proximal import CompiledPenalty, prox, value

_TOLERANCE = 1e-12  # of a sweep's largest change to the fitted values, as a share of the target's length
_MOST_SWEEPS = 2000
_PROBE = 1e-4  # the relative change of `prox`'s argument that measures curvature


class Objective(NamedTuple):
    """|y - Zw|² + ridge |w|² + the penalty on w / unit, over the leading `size` terms."""

    penalty: CompiledPenalty
    size: int
    unit: float
    ridge: float
    lam: float


@kernel
def proximal_paths(
    problems: Floats,
    rows: int,
    slots: int,
    candidates: Candidates,
    penalty: CompiledPenalty,
    coef: Floats,
    missed: Bools,
) -> None:
    places, sizes, starts, units, ridges, lams = candidates
    work, vectors = workspace(coef.shape[1], rows, slots), zeros(integer(2), coef.shape[1])
    w, slopes = vectors[0], vectors[1]
    for p in range(len(problems)):
        read(work, problems[p], coef.shape[1])
        for c in range(len(places)):
            if starts[c]:
                w.fill(0.0)
                start_from(work, sizes[c], w)
            objective = Objective(penalty, sizes[c], units[c], ridges[c], lams[c])
            missed[p, places[c]] = not minimise(work, objective, w, slopes)
            for j in range(sizes[c]):
                coef[p, j, places[c]] = w[j]


@helper
def start_from(work: Work, size: int, w: Floats) -> None:
    """A warm start, after `read`. A constant term's coefficient must be 0."""
    restart(work, size)
    for j in range(size):
        if w[j]:
            nudge(work, size, j, w[j])


@helper
def minimise(work: Work, objective: Objective, w: Floats, slopes: Floats) -> bool:
    """Improves `w` in place, and returns whether it converged. `slopes` is room for as many numbers."""
    for sweep in range(_MOST_SWEEPS):
        noise = gradient_noise(work)
        tolerance = _TOLERANCE * work.state[LENGTH] + noise
        # New terms wait until the old ones have followed lam, or most would enter only to leave again.
        change = _sweep(work, objective, w, slopes, tolerance, sweep > 0)
        if change <= tolerance and sweep > 0:
            return is_accurate(work, noise)
        if not change < math.inf:
            break
        _follow(work, objective, w, slopes, noise)
        while count_of(work) and _newton(work, objective, w, slopes):
            pass
    return False


@inline
def _prox(objective: Objective, z: float, inverse: float) -> float:
    """`inverse` is 1 / (the term's squares + ridge)."""
    unit = objective.unit
    if unit == 1:
        return prox(objective.penalty, z, inverse / 2, objective.lam)
    return unit * prox(objective.penalty, z / unit, inverse / (2 * unit * unit), objective.lam)


@inline
def _sweep(
    work: Work, objective: Objective, w: Floats, slopes: Floats, tolerance: float, everything: bool
) -> float:
    """Returns the largest change. `slopes` gets half the penalty's slope at each new coefficient."""
    most = 0.0
    for j in range(objective.size):
        norm, old = work.norms[j], w[j]
        if norm == 0 or not (old or everything):
            continue
        squares = norm * norm + objective.ridge
        inverse = 1 / squares
        z = old + (gradient_at(work, j) - objective.ridge * old) * inverse
        new = _prox(objective, z, inverse)
        slopes[j], change = (z - new) * squares, abs(new - old) * squares
        if not change <= tolerance * norm or (old and not new):
            w[j], most = new, max(most, change / norm) if change == change else math.inf
            nudge(work, objective.size, j, new - old)
    return most


@inline
def _bend(work: Work, objective: Objective, j: int, w: float, slope: float, known: float) -> float:
    """Half the penalty's curvature at w, or `known` if that is near enough. Infinite at a corner."""
    squares = work.norms[j] ** 2 + objective.ridge
    inverse = 1 / squares
    z = w + slope * inverse
    probe = math.copysign(_PROBE * (abs(z) + abs(w)), w)
    moved = _prox(objective, z + probe, inverse) - w  # the sweep found that z leads to w
    bend = objective.ridge + squares * (probe / moved - 1)
    return known if abs(bend - known) <= 1e-3 * abs(known) + 1e-10 * squares else bend


@inline
def _pull(work: Work, objective: Objective, j: int, w: Floats, slopes: Floats) -> float:
    return float(gradient_at(work, j) - objective.ridge * w[j] - slopes[j])


@helper
def _follow(work: Work, objective: Objective, w: Floats, slopes: Floats, noise: float) -> None:
    """Makes the active terms those that are not 0, as far as Newton steps on them make sense."""
    for slot in range(count_of(work) - 1, -1, -1):
        j, known = work.terms[slot], work.bends[slot]
        if w[j] == 0 or _bend(work, objective, j, w[j], slopes[j], known) != known:
            remove(work, slot)
        else:
            work.coef[slot], work.signs[slot] = w[j], math.copysign(1.0, w[j])
    for j in range(objective.size):
        slot = count_of(work)
        if w[j] == 0 or work.gates[j] == math.inf or slot == len(work.terms):
            continue
        bend = _bend(work, objective, j, w[j], slopes[j], objective.ridge)
        new = factorise(work, slot, j, bend) if abs(bend) < math.inf else -1.0
        if new > 0 or (new == 0 and _gains(work, objective, w, slopes, noise)):
            admit(work, w[j], math.copysign(1.0, w[j]))
            if new == 0:
                return
        else:
            work.state[TRACE] = math.inf


@helper
def _gains(work: Work, objective: Objective, w: Floats, slopes: Floats, noise: float) -> bool:
    """Whether trading the term just factorised for the active ones, which span it, changes the penalty."""
    slot, slope, error = count_of(work), 0.0, 0.0
    for i in range(slot + 1):
        slope += work.factor[slot, i] * _pull(work, objective, work.terms[i], w, slopes)
        error += abs(work.factor[slot, i]) * work.scales[i]
    return bool(abs(slope) > error * (noise + _TOLERANCE * work.state[LENGTH]))


@inline
def _newton(work: Work, objective: Objective, w: Floats, slopes: Floats) -> bool:
    """One step, no further than the first coefficient that reaches 0. Returns whether one did."""
    count, half, step, pull = count_of(work), work.spare[1], work.spare[2], work.spare[4]
    for i in range(count):
        pull[i] = _pull(work, objective, work.terms[i], w, slopes)
    forward(work.factor, count, pull, half)
    backward(work.factor, count, half, step)
    share, slot = first_zero(work, step)
    fall = row_dot(pull, step[:count])
    while not _descends(work, objective, slopes, step, share, fall):
        share, slot = share / 4, -1
        if not share > 0.01:
            return False
    for i in range(count):
        j = work.terms[i]
        step[i] = -w[j] if i == slot else share * step[i]
        w[j] = work.coef[i] = w[j] + step[i]
        slopes[j] += (work.bends[i] - objective.ridge) * step[i]
    shift_active(work, objective.size, step)
    if slot >= 0:
        remove(work, slot)
    return slot >= 0


@inline
def _descends(
    work: Work, objective: Objective, slopes: Floats, step: Floats, share: float, fall: float
) -> bool:
    """The quadratic model falls by a known amount. Does the penalty's departure from it undo that?"""
    departure, size, gain = 0.0, 0.0, 1 / objective.unit
    for i in range(count_of(work)):
        old, moved = work.coef[i], share * step[i]
        before = value(objective.penalty, old * gain, objective.lam)
        after = value(objective.penalty, (old + moved) * gain, objective.lam)
        modelled = moved * (2 * slopes[work.terms[i]] + (work.bends[i] - objective.ridge) * moved)
        departure += after - before - modelled
        size += abs(before) + abs(moved * old) * work.scales[i] ** 2
    return departure <= share * (2 - share) * fall + ROUNDING * size
