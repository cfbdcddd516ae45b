"""The log loss of one problem inside a kernel, with its gradient and curvature.

Two classes have one output, the log odds. More have one output each. The unknowns are a flat vector:
each output's intercept and then its coefficients.
"""

from typing import NamedTuple, TypeAlias, cast

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.elementary import exp, log
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    Lanes,
    load,
    load_some,
    maximum,
    padded,
    scratch,
    splat,
    store,
    total,
    where,
)
from riskcurve.compute.matrices import transpose_into
from riskcurve.solvers import proximal
from riskcurve.solvers.proximal import CompiledPenalty

BLOCK = 4 * LANES  # rows whose scores and gradient are taken in one visit to memory
LABEL, WEIGHT = range(2)
# Numba would compile `evaluate` again for a plain True or False.
YES, NO = (cast(bool, np.bool_(flag)) for flag in (True, False))

# (problems, rows, terms or more) values; their shift and gain; labels; and weights.
Rows: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]


class Objective(NamedTuple):
    """What is added to the sum of losses: ridge |w|² and the penalty, neither on the intercepts."""

    penalty: CompiledPenalty  # never called where lam is 0
    ridge: float
    lam: float


class Problem(NamedTuple):
    blocks: Floats  # (blocks, 1 + terms, BLOCK): ones, and then the framed terms
    tags: Floats  # (blocks, 2, BLOCK): each row's label and weight, which is 0 past the last row
    chances: Floats  # (blocks, outputs, BLOCK): the latest probabilities, or p(1 - p) for one output
    scores: Floats  # (outputs, BLOCK)
    sums: Floats  # (unknowns, LANES)
    squares: Floats  # (1 + terms,): each column's weighted sum of squares


@kernel
def blank_problem(rows: int, terms: int, outputs: int) -> Problem:
    count = (rows + BLOCK - 1) // BLOCK
    return Problem(
        scratch((count, terms + 1, BLOCK)),
        scratch((count, 2, BLOCK)),
        scratch((count, outputs, BLOCK)),
        scratch((outputs, BLOCK)),
        scratch((outputs * (terms + 1), LANES)),
        scratch((padded(terms + 1),))[: terms + 1],
    )


@helper
def read_problem(problem: Problem, rows: Rows, s: int) -> None:
    z, shift, gain, labels, weights = rows
    blocks, tags, squares = problem.blocks, problem.tags, problem.squares
    squares.fill(0.0)
    for b in range(len(blocks)):
        first = b * BLOCK
        transpose_into(z[s, first : first + BLOCK, : len(squares) - 1], blocks[b, 1:])
        for i in range(0, BLOCK, LANES):
            left = z.shape[1] - first - i
            store(tags, (b, LABEL, i), load_some(labels, (s, first + i), left))
            store(tags, (b, WEIGHT, i), load_some(weights, (s, first + i), left))
        for j in range(len(squares)):
            sums = splat(0.0)
            for i in range(0, BLOCK, LANES):
                weight = load(tags, (b, WEIGHT, i))
                value = (load(blocks, (b, j, i)) - shift[s, j - 1]) * gain[s, j - 1] if j else splat(1.0)
                value = where(weight > 0.0, value, 0.0)
                store(blocks, (b, j, i), value)
                sums += value * value * weight
            squares[j] += total(sums)


@helper
def evaluate(problem: Problem, w: Floats, gradient: Floats, losses: bool) -> float:
    """Fills `chances`, and `gradient` unless that is empty. Returns the sum of `losses`, if asked to."""
    loss = splat(0.0)
    for b in range(len(problem.blocks)):
        _score(problem, b, w)
        if len(problem.scores) == 1:
            loss += _two_classes(problem, b, losses)
        else:
            for i in range(0, BLOCK, LANES):
                loss += _softmax(problem, b, i, losses)
        if len(gradient):
            _gather(problem, b)
    for u in range(len(problem.sums) if len(gradient) else 0):
        gradient[u] = total(load(problem.sums, (u, 0)))
    return float(total(loss))


@helper
def moves_far(problem: Problem, step: Floats) -> bool:
    """Whether the step changes some row's log odds by a half.

    Where classes are separable, every Newton step changes them by at least 1, however little it gains.
    """
    scores = problem.scores
    for b in range(len(problem.blocks)):
        _score(problem, b, step)
        for i in range(BLOCK):
            low = high = scores[0, i] if len(scores) > 1 else 0.0
            for k in range(len(scores)):
                low, high = min(low, scores[k, i]), max(high, scores[k, i])
            if high - low > 0.5:
                return True
    return False


@inline
def _score(problem: Problem, b: int, w: Floats) -> None:
    blocks, scores, width = problem.blocks, problem.scores, len(problem.squares)
    for k in range(len(scores)):
        s0 = s1 = s2 = s3 = splat(0.0)
        for j in range(width):
            factor = w[k * width + j]
            if factor:
                s0, s1 = s0 + load(blocks, (b, j, 0)) * factor, s1 + load(blocks, (b, j, 8)) * factor
                s2, s3 = s2 + load(blocks, (b, j, 16)) * factor, s3 + load(blocks, (b, j, 24)) * factor
        store(scores, (k, 0), s0), store(scores, (k, 8), s1)
        store(scores, (k, 16), s2), store(scores, (k, 24), s3)


@inline
def _gather(problem: Problem, b: int) -> None:
    """Adds the products of the terms with the misses, which have replaced the scores."""
    blocks, misses, sums, width = problem.blocks, problem.scores, problem.sums, len(problem.squares)
    for k in range(len(misses)):
        m0, m1 = load(misses, (k, 0)), load(misses, (k, 8))
        m2, m3 = load(misses, (k, 16)), load(misses, (k, 24))
        for j in range(width):
            value = load(sums, (k * width + j, 0)) if b else splat(0.0)
            value = value + load(blocks, (b, j, 0)) * m0 + load(blocks, (b, j, 8)) * m1
            value = value + load(blocks, (b, j, 16)) * m2 + load(blocks, (b, j, 24)) * m3
            store(sums, (k * width + j, 0), value)


@inline
def _log_one_plus(small: Lanes) -> Lanes:
    """Keeps the digits of tiny losses, which are all that a nearly separable problem has."""
    rounded = small + 1.0
    return log(rounded) + (small - (rounded - 1.0))


@inline
def slopes(score: Lanes, odds: Lanes, sign: Lanes) -> tuple[Lanes, Lanes]:
    """The loss's two derivatives. `odds` is exp(-|score|), and `sign` is 1 in the first class, or -1."""
    larger = 1.0 / (odds + 1.0)
    return where(score * sign > 0.0, larger, odds * larger) * sign, odds * larger * larger


@inline
def _two_classes(problem: Problem, b: int, losses: bool) -> Lanes:
    scores, chances, tags, loss = problem.scores, problem.chances, problem.tags, splat(0.0)
    # In separate short loops, whose turns overlap in the processor.
    for i in range(0, BLOCK, LANES):
        store(chances, (b, 0, i), exp(-abs(load(scores, (0, i)))))
    for i in range(0, BLOCK if losses else 0, LANES):
        against = load(scores, (0, i)) * (1.0 - load(tags, (b, LABEL, i)) * 2.0)
        loss += (maximum(0.0, against) + _log_one_plus(load(chances, (b, 0, i)))) * load(tags, (b, WEIGHT, i))
    for i in range(0, BLOCK, LANES):
        sign = 1.0 - load(tags, (b, LABEL, i)) * 2.0
        miss, bend = slopes(load(scores, (0, i)), load(chances, (b, 0, i)), sign)
        store(chances, (b, 0, i), bend)
        store(scores, (0, i), miss * load(tags, (b, WEIGHT, i)))
    return loss


@inline
def _softmax(problem: Problem, b: int, i: int, losses: bool) -> Lanes:
    scores, chances = problem.scores, problem.chances
    label, weight = load(problem.tags, (b, LABEL, i)), load(problem.tags, (b, WEIGHT, i))
    top = load(scores, (0, i))
    for k in range(1, len(scores)):
        top = maximum(top, load(scores, (k, i)))
    behind = own = others = splat(0.0)
    for k in range(len(scores)):
        gap = load(scores, (k, i)) - top
        odds, mine = exp(gap), label == k
        store(chances, (b, k, i), odds)
        behind, own, others = (
            where(mine, gap, behind),
            where(mine, odds, own),
            others + where(mine, 0.0, odds),
        )
    inverse = 1.0 / (own + others)
    for k in range(len(scores)):
        chance = load(chances, (b, k, i)) * inverse
        store(chances, (b, k, i), chance)
        store(scores, (k, i), where(label == k, -others * inverse, chance) * weight)
    return (_log_one_plus(others + (own - 1.0)) - behind) * weight if losses else splat(0.0)


@inline
def row_curvature(problem: Problem, b: int, i: int, k: int, other: int, floor: float) -> Lanes:
    """The weighted second derivative in two outputs, with `floor` added where they are the same."""
    chances, value = problem.chances, load(problem.chances, (b, k, i))
    if other != k:
        value *= -load(chances, (b, other, i))
    elif chances.shape[1] > 1:
        rest = splat(0.0)  # not 1 - p, which would lose its digits
        for each in range(chances.shape[1]):
            rest += load(chances, (b, each, i)) * (0.0 if each == k else 1.0)
        value *= rest
    return (value + (floor if other == k else 0.0)) * load(problem.tags, (b, WEIGHT, i))


@inline
def unknowns_of(problem: Problem) -> int:
    return len(problem.sums)


@helper
def start_at_prior(problem: Problem, w: Floats) -> None:
    """Every coefficient is 0, and the intercepts give each class its share of the rows."""
    outputs, width = len(problem.scores), len(problem.squares)
    w.fill(0.0)
    for k in range(outputs):
        own = splat(0.0)
        for b in range(len(problem.blocks)):
            for i in range(0, BLOCK, LANES):
                mine = load(problem.tags, (b, LABEL, i)) == (k if outputs > 1 else 1)
                own += where(mine, load(problem.tags, (b, WEIGHT, i)), 0.0)
        w[k * width] = np.log(total(own) / (problem.squares[0] - (total(own) if outputs == 1 else 0.0)))


@inline
def write(problem: Problem, w: Floats, place: int, coef: Floats) -> None:
    """Into one problem's (1 + terms, outputs, candidates) coefficients."""
    width = len(problem.squares)
    for k in range(len(problem.scores)):
        for j in range(width):
            coef[j, k, place] = w[k * width + j]


@inline
def add_ridge(problem: Problem, ridge: float, w: Floats, gradient: Floats) -> float:
    """Adds the ridge's part of the gradient, and returns its value."""
    width, squares = len(problem.squares), 0.0
    for first in range(0, unknowns_of(problem), width):
        for u in range(first + 1, first + width):
            squares += w[u] * w[u]
            gradient[u] += 2 * ridge * w[u]
    return ridge * squares


@helper
def penalised_loss(problem: Problem, objective: Objective, w: Floats, gradient: Floats) -> float:
    """The whole objective. `gradient` gets that of the loss and the ridge."""
    width = len(problem.squares)
    found = evaluate(problem, w, gradient, YES) + add_ridge(problem, objective.ridge, w, gradient)
    for first in range(0, unknowns_of(problem) if objective.lam else 0, width):
        for u in range(first + 1, first + width):
            found += proximal.value(objective.penalty, w[u], objective.lam) if w[u] else 0.0
    return found
