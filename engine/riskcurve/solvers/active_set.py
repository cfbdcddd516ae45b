"""One least-squares problem inside a kernel, and a factorisation of the terms now in use.

The problem is a Gram matrix, which is fast, or the rows, which keep twice the digits and need no
terms² of memory. Only this file tells the two apart. Active terms are numbered by their `slot`.
"""

import math
from typing import NamedTuple

import numpy as np

from riskcurve.arrays import Floats, Ints, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, lane_numbers, load, load_some, scratch, splat, store, total, where
from riskcurve.compute.matrices import row_dot, transpose_into
from riskcurve.solvers.inverse_factor import (
    backward,
    combine,
    dot,
    forward,
    grow,
    inverse_trace,
    roomy,
    shrink,
)

EPSILON = 2.0**-52
ROUNDING = 16 * EPSILON  # a generous bound on the relative error of a sum of products
# Bounds on the error of the fitted values, as a share of the target's length. True errors are some 100
# times less. What misses the first is solved again from the rows.
_GRAM_TOLERANCE, _ROWS_TOLERANCE = 2e-9, 1e-6

# The places in `Work.state`.
COUNT, LENGTH, TRACE, RIDGE = range(4)


class Work(NamedTuple):
    matrix: Floats  # the whole Gram matrix, or the rows
    columns: Floats  # the rows' transpose; empty with a Gram matrix
    target: Floats  # its products with the terms, or its value in each row
    norms: Floats  # the length of each term
    gates: Floats  # the same, but infinite for a term that is active or may not become so
    gradient: Floats  # the products of the terms with the residual
    residual: Floats  # kept only with rows
    every_row: Ints
    factor: Floats
    terms: Ints  # by slot, as are the next four
    coef: Floats
    signs: Floats
    bends: Floats  # what the penalty adds to the diagonal in `factor`
    scales: Floats
    spare: Floats  # (5, slots or rows)
    state: Floats


@kernel
def zeros(rows: int, columns: int) -> Floats:
    out: Floats = scratch((rows, roomy(columns)))
    out.fill(0.0)
    return out


@kernel
def workspace(terms: int, rows: int, slots: int) -> Work:
    """Room for problems given by this many rows, or by Gram matrices if that is 0."""
    one = integer(1)
    by_term, by_row, by_slot = zeros(3 * one, terms), zeros(2 * one, rows or terms), zeros(5 * one, slots)
    numbers = np.empty(rows + slots, np.int64)
    for i in range(rows):
        numbers[i] = i
    return Work(
        zeros(rows or terms, terms),
        zeros(terms if rows else 0, rows),
        by_row[0],
        by_term[0],
        by_term[1],
        by_term[2],
        by_row[1],
        numbers[:rows],
        zeros(slots, slots),
        numbers[rows:],
        by_slot[0],
        by_slot[1],
        by_slot[2],
        by_slot[3],
        zeros(5 * one, max(slots, rows)),
        by_slot[4],
    )


@inline
def on_rows(work: Work) -> bool:
    return len(work.every_row) > 0


@inline
def count_of(work: Work) -> int:
    return int(work.state[COUNT])


@helper
def read(work: Work, problem: Floats, terms: int) -> None:
    """Takes the lower triangle of a Gram matrix, or rows. The target follows the terms in either."""
    matrix, target = work.matrix, work.target
    if on_rows(work):
        transpose_into(problem[:, :terms], work.columns)
        for i in range(len(problem)):
            target[i] = problem[i, terms]
            for j in range(0, terms, LANES):
                store(matrix, (i, j), load_some(problem, (i, j), terms - j))
        for j in range(terms):
            work.norms[j] = math.sqrt(row_dot(work.columns[j], work.columns[j]))
        work.state[LENGTH] = math.sqrt(row_dot(target, target))
    else:
        transpose_into(problem[:terms, :terms], matrix)
        for i in range(terms):
            target[i], work.norms[i] = problem[terms, i], math.sqrt(problem[i, i])
            for j in range(0, i, LANES):
                below = lane_numbers() + j < i
                store(matrix, (i, j), where(below, load_some(problem, (i, j), i - j), load(matrix, (i, j))))
        work.state[LENGTH] = math.sqrt(max(problem[terms, terms], 0.0))


@helper
def restart(work: Work, size: int) -> None:
    """Makes every coefficient 0, and allows the leading `size` terms."""
    for j in range(len(work.gates)):
        work.gates[j] = work.norms[j] if j < size and work.norms[j] > 0 else math.inf
    for i in range(len(work.target)):
        work.residual[i] = work.target[i]
    # An overflow in one problem must not reach the next.
    for i in range(len(work.coef)):
        work.coef[i] = work.signs[i] = work.bends[i] = work.scales[i] = 0.0
    for i in range(len(work.spare)):
        for j in range(work.spare.shape[1]):
            work.spare[i, j] = 0.0
    work.state[COUNT] = work.state[TRACE] = work.state[RIDGE] = 0.0
    refresh(work, size)


@inline
def refresh(work: Work, size: int) -> None:
    """Brings the gradient up to date with the active coefficients, or with the residual."""
    if on_rows(work):
        gradient = work.gradient
        for j in range(len(gradient)):
            gradient[j] = 0.0
        combine(work.matrix, work.every_row, work.residual, len(work.every_row), size, gradient, gradient)
        for j in range(0, size, LANES):
            store(gradient, j, -load(gradient, j))
    else:
        combine(work.matrix, work.terms, work.coef, count_of(work), size, work.target, work.gradient)


@inline
def move(work: Work, step: Floats) -> None:
    """Adds to the active coefficients.

    The residual follows by subtraction. Computed afresh, it would carry the rounding of large coefficients
    that cancel, and hide the small gradients that decide such a fit.
    """
    count = count_of(work)
    for i in range(0, count, LANES):
        store(work.coef, i, load(work.coef, i) + load(step, i))
    if on_rows(work):
        combine(work.columns, work.terms, step, count, len(work.every_row), work.residual, work.residual)


@inline
def gradient_at(work: Work, term: int) -> float:
    """For solvers that keep their own coefficients, and report changes by `nudge` and `shift_active`."""
    if on_rows(work):
        return dot(work.columns, term, work.residual, len(work.every_row))
    return work.gradient[term]  # type: ignore[no-any-return]


@inline
def _tracked(work: Work, size: int) -> tuple[Floats, Floats, int]:
    """What each term subtracts, from which vector, of what length."""
    if on_rows(work):
        return work.columns, work.residual, len(work.every_row)
    return work.matrix, work.gradient, size


@inline
def nudge(work: Work, size: int, term: int, amount: float) -> None:
    matrix, vector, width = _tracked(work, size)
    for j in range(0, width, LANES):
        store(vector, j, load(vector, j) - load(matrix, (term, j)) * amount)


@inline
def shift_active(work: Work, size: int, step: Floats) -> None:
    matrix, vector, width = _tracked(work, size)
    combine(matrix, work.terms, step, count_of(work), width, vector, vector)


@inline
def reach(work: Work, amounts: Floats, count: int) -> float:
    """The length of this sum of active terms if nothing cancelled, which sets its rounding error."""
    sums = splat(0.0)
    for i in range(0, count, LANES):
        sums += abs(load_some(amounts, i, count - i)) * load(work.scales, i)
    return total(sums)  # type: ignore[no-any-return]


@inline
def gradient_noise(work: Work) -> float:
    """The rounding error in the gradient of a term of length 1."""
    if on_rows(work):
        return ROUNDING * math.sqrt(row_dot(work.residual, work.residual))
    return ROUNDING * (float(work.state[LENGTH]) + reach(work, work.coef, count_of(work)))


@helper
def factorise(work: Work, slot: int, term: int, bend: float) -> float:
    """Writes this slot's row of the factor. Returns the share of the term's squares that is new.

    A term that is not new, to within rounding, counts as barely so, and 0 is returned. The next step then
    runs far along the direction that leaves the fit alone, until some coefficient reaches 0 and leaves.
    A negative share means that the penalty bends down more than the squares bend up.
    """
    products, half, regression = work.spare[0], work.spare[1], work.spare[2]
    norm = work.norms[term]
    if on_rows(work):
        pivot = _regress_on_rows(work, slot, term) + bend
    else:
        for i in range(slot):
            products[i] = work.matrix[term, work.terms[i]]
        pivot = work.matrix[term, term] + bend - forward(work.factor, slot, products, half)
        backward(work.factor, slot, half, regression)
    squares = (norm + reach(work, regression, slot)) ** 2
    least = squares * (ROUNDING**2 if on_rows(work) else ROUNDING)
    grow(work.factor, slot, regression, max(pivot, least))
    work.terms[slot], work.scales[slot], work.bends[slot] = term, norm, bend
    work.state[TRACE] += squares / max(pivot, least)
    return float(pivot / (norm * norm + abs(bend))) if abs(pivot) > least else 0.0


@helper
def _regress_on_rows(work: Work, count: int, term: int) -> float:
    """Gram-Schmidt, twice. Leaves the regression in `spare[2]`, and returns the squares left over."""
    products, half, regression, left = work.spare[0], work.spare[1], work.spare[2], work.spare[3]
    rows = len(work.every_row)
    for i in range(work.columns.shape[1]):
        left[i] = work.columns[term, i]
    for i in range(count):
        regression[i] = 0.0
    for _ in range(2):
        for i in range(count):
            products[i] = dot(work.columns, work.terms[i], left, rows) - work.bends[i] * regression[i]
        forward(work.factor, count, products, half)
        backward(work.factor, count, half, products)
        combine(work.columns, work.terms, products, count, rows, left, left)
        for i in range(count):
            regression[i] += products[i]
    squares = row_dot(left, left[:rows])
    for i in range(count):
        squares += work.bends[i] * regression[i] ** 2
    return squares


@inline
def admit(work: Work, coef: float, sign: float) -> None:
    """Activates the term that was just factorised in the first free slot."""
    slot = count_of(work)
    work.coef[slot], work.signs[slot], work.gates[work.terms[slot]] = coef, sign, math.inf
    work.state[COUNT] += 1


@helper
def remove(work: Work, slot: int) -> None:
    count = count_of(work)
    shrink(work.factor, count, slot, work.spare[0])
    work.gates[work.terms[slot]] = work.scales[slot]
    for i in range(slot, count - 1):
        work.terms[i], work.coef[i], work.signs[i] = work.terms[i + 1], work.coef[i + 1], work.signs[i + 1]
        work.bends[i], work.scales[i] = work.bends[i + 1], work.scales[i + 1]
    work.state[COUNT], work.state[TRACE] = count - 1, math.inf


@inline
def first_zero(work: Work, step: Floats) -> tuple[float, int]:
    """The share of the step that changes no sign, and the slot that limits it, or -1."""
    share, limit = 1.0, -1
    for i in range(count_of(work)):
        if (work.coef[i] + step[i]) * work.signs[i] <= 0:
            own = max(-work.coef[i] / step[i], 0.0) if step[i] else 0.0
            if own <= share:
                share, limit = own, i
    return share, limit


@inline
def is_accurate(work: Work, slack: float) -> bool:
    """Whether errors of `slack` in the gradients of unit terms leave the fitted values within tolerance."""
    count, state = count_of(work), work.state
    allowed = state[LENGTH] * (_ROWS_TOLERANCE if on_rows(work) else _GRAM_TOLERANCE)
    allowed -= ROUNDING * reach(work, work.coef, count)
    # The running trace is only an upper bound.
    if not slack * math.sqrt(state[TRACE]) <= allowed:
        state[TRACE] = inverse_trace(work.factor, count, work.scales)
    return bool(slack * math.sqrt(state[TRACE]) <= allowed)
