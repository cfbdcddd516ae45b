"""The lower triangular M for which M'M is the inverse of a matrix that gains and loses columns.

With the inverse at hand, a solve is two products, with none of the waiting of back-substitution.
Arrays here have `roomy` rows of finite numbers, and M starts as zeros.
"""

import math

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import helper, inline
from riskcurve.compute.lanes import LANES, lane_numbers, load, splat, store, total, where

_BLOCK = 4 * LANES  # enough sums at once to hide the delay of each addition


@inline
def roomy(count: int) -> int:
    """Whole blocks, and one vector more, which also keeps rows from competing for cache lines."""
    return (count + _BLOCK - 1) // _BLOCK * _BLOCK + LANES


@inline
def dot(matrix: Floats, row: int, vector: Floats, count: int) -> float:
    """Over whole vectors, so one of the two must go on with zeros."""
    sums = splat(0.0)
    for j in range(0, count, LANES):
        sums += load(matrix, (row, j)) * load(vector, j)
    return total(sums)  # type: ignore[no-any-return]


@inline
def combine(
    matrix: Floats, rows: Ints, amounts: Floats, count: int, width: int, start: Floats, out: Floats
) -> None:
    """`out = start - amounts[:count] @ matrix[rows[:count]]`, over at least `width` columns."""
    for j in range(0, width, _BLOCK):
        a, b, c, d = load(start, j), load(start, j + 8), load(start, j + 16), load(start, j + 24)
        for i in range(count):
            row, amount = rows[i], amounts[i]
            a, b = a - load(matrix, (row, j)) * amount, b - load(matrix, (row, j + 8)) * amount
            c, d = c - load(matrix, (row, j + 16)) * amount, d - load(matrix, (row, j + 24)) * amount
        store(out, j, a), store(out, j + 8, b), store(out, j + 16, c), store(out, j + 24, d)


@inline
def forward(factor: Floats, count: int, vector: Floats, out: Floats) -> float:
    """`out = M @ vector`, and its squared length."""
    squares = 0.0
    for i in range(count):
        value = out[i] = dot(factor, i, vector, i + 1)
        squares += value * value
    return squares


@inline
def backward(factor: Floats, count: int, vector: Floats, out: Floats) -> None:
    """`out = vector @ M`, then zeros to the end of the block."""
    for j in range(0, count, _BLOCK):
        a = b = c = d = splat(0.0)
        for i in range(j, count):
            amount = vector[i]
            a, b = a + load(factor, (i, j)) * amount, b + load(factor, (i, j + 8)) * amount
            c, d = c + load(factor, (i, j + 16)) * amount, d + load(factor, (i, j + 24)) * amount
        store(out, j, a), store(out, j + 8, b), store(out, j + 16, c), store(out, j + 24, d)


@inline
def grow(factor: Floats, count: int, regression: Floats, pivot: float) -> None:
    """Adds a column, given its regression on the others and the sum of squares that this leaves."""
    gain = 1 / math.sqrt(pivot)
    for j in range(0, count + 1, LANES):
        place = lane_numbers() + j
        last = where(place == count, gain, 0.0)
        store(factor, (count, j), where(place < count, load(regression, j) * -gain, last))


@helper
def shrink(factor: Floats, count: int, gone: int, carry: Floats) -> None:
    """Rotates all of one column into a single row, and drops both."""
    head = factor[gone, gone]
    for j in range(0, count, LANES):
        store(carry, j, where(lane_numbers() + j < gone, load(factor, (gone, j)), 0.0))
    for i in range(gone + 1, count):
        length = math.sqrt(head * head + factor[i, gone] ** 2)
        cosine, sine, head = head / length, factor[i, gone] / length, length
        for j in range(0, i, LANES):
            row = where(lane_numbers() + j < gone, load(factor, (i, j)), load(factor, (i, j + 1)))
            held = load(carry, j)
            store(factor, (i - 1, j), row * cosine - held * sine)
            store(carry, j, held * cosine + row * sine)


@helper
def inverse_trace(factor: Floats, count: int, scales: Floats) -> float:
    """The trace of the inverse, once each column is divided by its scale; unscaled if there are none."""
    sums = splat(0.0)
    for j in range(0, count, LANES):
        squares = splat(0.0)
        for i in range(j, count):
            squares += load(factor, (i, j)) * load(factor, (i, j))
        sums += squares * load(scales, j) * load(scales, j) if len(scales) else squares
    return total(sums)  # type: ignore[no-any-return]
