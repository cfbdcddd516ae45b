"""Solves (G + lam I) w = b for leading blocks of a Gram matrix, and knows when that is not accurate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.matrices import add_scaled, products, row_dot
from riskcurve.solvers.triangular import inverse_cholesky
from riskcurve.solvers.tridiagonal import Tridiagonal

EPSILON = 2.0**-52
# Coefficients keep about nine digits at this condition number, and predictions more.
_MOST_CONDITION = 4e6


@dataclass
class Grid:
    """Solutions for each number of leading terms, and each lam."""

    coef: Floats  # (problems, terms, sizes, lams)
    unsafe: Bools  # (problems, sizes)
    quadratic: Floats  # (problems, vectors, sizes, lams): v'(G + lam I)⁻¹v for the vectors asked for
    error: Floats  # (problems,): roughly the relative rounding error of the safe solutions

    @staticmethod
    def blank(
        problems: int, terms: int, vectors: int, lams: Floats, make: Callable[..., Floats] = np.zeros
    ) -> "Grid":
        coef, quadratic = make((problems, terms, *lams.shape)), make((problems, vectors, *lams.shape))
        return Grid(coef, np.zeros((problems, len(lams)), np.bool_), quadratic, np.zeros(problems))


def solve_positive(gram: Floats, sizes: Ints, lams: Floats, vectors: Floats | None = None) -> Grid:
    """`gram` is a stack of lower triangles, each with b as a last row. `lams` is (sizes, lams)."""
    nested = bool((lams == lams[0]).all())
    # Each lam costs a Cholesky factor, which serves every size; or each size, four times that, for every lam.
    by_lam = nested and lams.shape[1] * (sizes.max() + 4.0) ** 3 <= 4 * np.sum((sizes + 4.0) ** 3)
    rows = 0 if vectors is None else vectors.shape[1]
    # One reduction of the whole matrix brings its own arrays, and clearing others would cost a pass.
    replaced = not by_lam and len(sizes) == 1 and sizes[0] == gram.shape[1] - 1 > 0
    grid = Grid.blank(len(gram), gram.shape[1] - 1, rows, lams, np.empty if replaced else np.zeros)
    if by_lam:
        for place, lam in enumerate(lams[0]):
            _by_cholesky(gram, sizes, float(lam), vectors, grid, place)
    else:
        for place, size in enumerate(sizes):
            if size:
                _by_reduction(gram, int(size), lams[place], vectors, grid, place)
    return grid


def _by_cholesky(
    gram: Floats, sizes: Ints, lam: float, vectors: Floats | None, grid: Grid, place: int
) -> None:
    size = int(sizes.max())
    inverse, scales = inverse_cholesky(gram, size, lam), np.einsum("pii->pi", gram)[:, :size] + lam
    condition = solve_nested(inverse, gram[:, -1], False, scales, sizes, vectors, grid, place)
    safe = condition <= _MOST_CONDITION
    grid.unsafe |= ~safe
    np.maximum(grid.error, EPSILON * np.max(condition, axis=1, where=safe, initial=1), out=grid.error)


def solve_nested(
    inverse: Floats,
    right: Floats,
    rotated: bool,
    scales: Floats,
    sizes: Ints,
    vectors: Floats | None,
    grid: Grid,
    place: int,
) -> Floats:
    """Fills one lam of the grid, from M with M'M = (G + lam I)⁻¹, and b or (if `rotated`) Mb.

    Returns the trace of that inverse times the diagonal matrix of `scales`, as (problems, sizes).
    """
    traces, order = np.empty((len(inverse), len(sizes))), np.argsort(sizes)
    right = np.ascontiguousarray(right)
    _nested(
        inverse, right, rotated, scales, sizes, order, place, np.empty(inverse.shape[1]), grid.coef, traces
    )
    if vectors is not None and inverse.size:
        steps = (np.arange(inverse.shape[1])[:, None] < sizes).astype(np.float64)
        squares = products(vectors, inverse.swapaxes(1, 2)) ** 2
        # Rows of M past a failed pivot must not spoil the sizes before it.
        grid.quadratic[..., place] = products(np.nan_to_num(squares, copy=False), steps[None])
    return traces


def _by_reduction(
    gram: Floats, size: int, lams: Floats, vectors: Floats | None, grid: Grid, place: int
) -> None:
    reduced = Tridiagonal.of(_without_zeros(gram, size), size)
    condition = reduced.condition(float(lams.min()), _MOST_CONDITION)
    grid.unsafe[:, place] = np.isinf(condition)
    np.maximum(grid.error, EPSILON * condition, out=grid.error, where=~grid.unsafe[:, place])
    grid.coef = _with_size(grid.coef, reduced.solve(lams), place)
    if vectors is not None:
        grid.quadratic = _with_size(grid.quadratic, reduced.quadratic(vectors, lams), place)


def _with_size(every: Floats, one: Floats, place: int) -> Floats:
    if every.size == one.size:
        return one[:, :, None]
    every[:, : one.shape[1], place] = one
    return every


def _without_zeros(gram: Floats, size: int) -> Floats:
    """A constant term has a row of zeros. Any diagonal entry leaves its coefficient at 0."""
    diagonal = np.einsum("pii->pi", gram)[:, :size]
    if diagonal.all():
        return gram
    mended, (problem, term) = gram.copy(), np.nonzero(diagonal == 0)
    mended[problem, term, term] = np.where(diagonal.any(axis=1), diagonal.max(axis=1), 1)[problem]
    return mended


@kernel
def _nested(
    inverse: Floats,
    right: Floats,
    rotated: bool,
    scales: Floats,
    sizes: Ints,
    order: Ints,
    place: int,
    w: Floats,
    coef: Floats,
    traces: Floats,
) -> None:
    """Each further term adds a multiple of one row of M to the coefficients."""
    for s in range(len(inverse)):
        w.fill(0.0)
        trace, done = 0.0, 0
        for k in order:
            for i in range(done, sizes[k]):
                row = inverse[s, i, : i + 1]
                add_scaled(row, right[s, i] if rotated else row_dot(right[s], row), w[: i + 1])
                for j in range(i + 1):
                    trace += row[j] * row[j] * scales[s, j]
            done, traces[s, k] = sizes[k], trace
            for j in range(done):
                coef[s, j, k, place] = w[j]
