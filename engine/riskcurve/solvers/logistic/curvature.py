"""The Hessian of the log loss in some of the unknowns, its factor, and the degrees of freedom."""

import math
from typing import NamedTuple

import numpy as np

from riskcurve.arrays import Floats, Ints, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, load, store
from riskcurve.compute.matrices import ADD, ADD_LOWER, multiply, transpose_into
from riskcurve.solvers.active_set import zeros
from riskcurve.solvers.inverse_factor import backward, forward, grow
from riskcurve.solvers.logistic.likelihood import (
    BLOCK,
    NO,
    Problem,
    Rows,
    blank_problem,
    evaluate,
    read_problem,
    row_curvature,
    unknowns_of,
)

ROUNDING = 1e-13  # a generous bound on the relative error of a sum over rows
MOST_UNKNOWNS = 4096  # of a Hessian
_DEPENDENT = 1e-11  # in counting degrees of freedom: the share of an unknown's curvature that must be new


class Hessian(NamedTuple):
    members: Ints  # the unknowns that it covers, rising
    starts: Ints  # (outputs + 1,): where each output's members begin
    lower: Floats  # the lower triangle
    columns: Floats  # room for one block of the members' terms, and the next two for the same
    weighted: Floats
    turned: Floats


@kernel
def blank_hessian(size: int, outputs: int) -> Hessian:
    block = integer(BLOCK)
    members, starts = np.empty(size, np.int64), np.empty(outputs + 1, np.int64)
    return Hessian(
        members, starts, zeros(size, size), zeros(size, block), zeros(size, block), zeros(block, size)
    )


@helper
def choose(problem: Problem, marks: Floats, bar: float, hessian: Hessian) -> int:
    """Takes the intercepts, and the unknowns marked beyond ±bar. Returns how many, or -1 if too many."""
    count, width = 0, len(problem.squares)
    for k in range(len(problem.scores)):
        hessian.starts[k] = count
        for u in range(k * width, (k + 1) * width):
            if u == k * width or abs(marks[u]) > bar:
                if count == len(hessian.members):
                    return -1
                hessian.members[count] = u
                count += 1
    hessian.starts[-1] = count
    return count


@helper
def measure(problem: Problem, floor: float, hessian: Hessian) -> None:
    """The Hessian where the problem was last evaluated, with `floor` added to each row's curvature."""
    members, starts, lower, columns, weighted, turned = hessian
    width, outputs = len(problem.squares), len(problem.scores)
    for m in range(starts[-1]):
        lower[m, : m + 1].fill(0.0)
    for b in range(len(problem.blocks)):
        for k in range(outputs):
            for m in range(starts[k], starts[k + 1]):
                for i in range(0, BLOCK, LANES):
                    store(columns, (m, i), load(problem.blocks, (b, members[m] - k * width, i)))
        transpose_into(columns[: starts[-1], :BLOCK], turned)
        for k in range(outputs):
            own = slice(starts[k], starts[k + 1])
            for other in range(k + 1):
                for i in range(0, BLOCK, LANES):
                    curvature = row_curvature(problem, b, i, k, other, floor)
                    for m in range(starts[k], starts[k + 1]):
                        store(weighted, (m, i), load(columns, (m, i)) * curvature)
                theirs, mode = slice(starts[other], starts[other + 1]), ADD_LOWER if other == k else ADD
                multiply(weighted[own], turned[:, theirs], lower[own, theirs], mode)
    for m in range(starts[-1]):
        lower[m, m + 1 : m + LANES].fill(0.0)


@inline
def add_to_diagonal(hessian: Hessian, amount: float) -> None:
    """But not for the intercepts."""
    for k in range(len(hessian.starts) - 1):
        for m in range(hessian.starts[k] + 1, hessian.starts[k + 1]):
            hessian.lower[m, m] += amount


@inline
def stiffen(hessian: Hessian) -> None:
    """Keeps rounding from leaving a direction without curvature. It changes steps, but not the minimum."""
    for m in range(hessian.starts[-1]):
        hessian.lower[m, m] *= 1 + ROUNDING


@helper
def invert(hessian: Hessian, least: float, factor: Floats, half: Floats, regression: Floats) -> int:
    """Fills M, for which M'M is the inverse. Leaves out, and counts, members that depend on earlier ones."""
    lower, lost = hessian.lower, 0
    for m in range(hessian.starts[-1]):
        pivot = lower[m, m] - forward(factor, m, lower[m], half)
        backward(factor, m, half, regression)
        new = pivot > least * lower[m, m]
        grow(factor, m, regression, pivot if new else math.inf)
        lost += not new
    return lost


@kernel
def degrees_of_freedom(rows: Rows, coef: Floats, ridges: Floats, sparse: bool, dof: Floats) -> None:
    """The trace of H (H + 2 ridge I)⁻¹; if `sparse`, over the coefficients in use."""
    _, width, outputs, _ = coef.shape
    problem, size = blank_problem(rows[0].shape[1], width - 1, outputs), min(width * outputs, MOST_UNKNOWNS)
    hessian, factor = blank_hessian(size, outputs), zeros(size, size)
    vectors = zeros(integer(3), unknowns_of(problem))
    w = vectors[0]
    for s in range(len(coef)):
        read_problem(problem, rows, s)
        for c in range(len(ridges)):
            for u in range(unknowns_of(problem)):
                w[u] = coef[s, u % width, u // width, c]
            count = choose(problem, w, 0.0 if sparse else -1.0, hessian)
            if count < 0:
                dof[s, c] = math.nan
                continue
            # Without a ridge the trace is the rank, which is clearest where no row's curvature has vanished.
            if not ridges[c]:
                w.fill(0.0)
            evaluate(problem, w, w[:0], NO)
            measure(problem, 0.0, hessian)
            add_to_diagonal(hessian, 2 * ridges[c])
            count -= invert(hessian, _DEPENDENT, factor, vectors[1], vectors[2])
            dof[s, c] = count - 2 * ridges[c] * _penalised_trace(hessian, factor, width)


@inline
def _penalised_trace(hessian: Hessian, factor: Floats, width: int) -> float:
    trace = 0.0
    for m in range(hessian.starts[-1]):
        if hessian.members[m] % width:
            for i in range(m, hessian.starts[-1]):
                trace += factor[i, m] ** 2
    return trace
