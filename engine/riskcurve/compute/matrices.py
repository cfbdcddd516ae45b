"""Matrix products and changes of layout, for matrices too small to pay for a call to BLAS."""

from typing import TypeAlias

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    MANY_REGISTERS,
    LaneArray,
    load_some,
    splat,
    store_some,
    total,
    transpose,
)

# How `multiply` treats its output. Numba would compile it once for each plain integer.
Mode: TypeAlias = np.int64
SET, ADD, ADD_LOWER = Mode(0), Mode(1), Mode(2)


@inline
def _put(out: Floats, i: int, j: int, value: LaneArray, count: int, mode: Mode) -> None:
    if i < out.shape[0]:
        store_some(out, (i, j), value if mode == SET else value + load_some(out, (i, j), count), count)


@inline
def _tile(a: Floats, b: Floats, out: Floats, i: int, j: int, mode: Mode, double: bool) -> None:
    """Four rows of the product, one or two vectors wide. Rows past the end repeat the last."""
    last, left = out.shape[0] - 1, out.shape[1] - j
    i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = splat(0.0)
    for k in range(b.shape[0]):
        near, a0, a1, a2, a3 = load_some(b, (k, j), left), a[i, k], a[i1, k], a[i2, k], a[i3, k]
        s0, s1, s2, s3 = s0 + near * a0, s1 + near * a1, s2 + near * a2, s3 + near * a3
        if double:
            far = load_some(b, (k, j + LANES), left - LANES)
            t0, t1, t2, t3 = t0 + far * a0, t1 + far * a1, t2 + far * a2, t3 + far * a3
    near_sums, far_sums = (s0, s1, s2, s3), (t0, t1, t2, t3)
    for row in range(4):
        _put(out, i + row, j, near_sums[row], left, mode)
        if double:
            _put(out, i + row, j + LANES, far_sums[row], left - LANES, mode)


@helper
def multiply(a: Floats, b: Floats, out: Floats, mode: Mode) -> None:
    """The product of `a` and `b`, as much of it as fits `out`, over as many terms as `b` has rows.

    Rows of `b` and `out` must be contiguous; `a` may be a transposed view. With `ADD_LOWER`, what lies
    above the diagonal is left undefined.
    """
    j = 0
    while j < out.shape[1]:
        double = MANY_REGISTERS and out.shape[1] - j > LANES
        for i in range(j if mode == ADD_LOWER else 0, out.shape[0], 4):
            if double:
                _tile(a, b, out, i, j, mode, True)
            else:
                _tile(a, b, out, i, j, mode, False)
        j += 2 * LANES if double else LANES


def products(a: Floats, b: Floats) -> Floats:
    """`a @ b` for stacks of matrices. Either may be a stack of one, and `a` may have spare columns."""
    out = np.empty((max(len(a), len(b)), a.shape[1], b.shape[2]))
    _multiply_stacks(np.ascontiguousarray(a), np.ascontiguousarray(b), out)
    return out


@kernel
def _multiply_stacks(a: Floats, b: Floats, out: Floats) -> None:
    for s in range(len(out)):
        multiply(a[min(s, len(a) - 1)], b[min(s, len(b) - 1)], out[s], SET)


@helper
def pack(stack: Floats, first: int, row: int, count: int, out: LaneArray) -> None:
    """Puts `stack[first + lane, row, :count]` in the lanes of `out`. Lanes past the end repeat the last."""
    last = len(stack) - 1
    for j in range(0, count, LANES):
        left = count - j
        columns = transpose(
            (
                load_some(stack, (first, row, j), left),
                load_some(stack, (min(first + 1, last), row, j), left),
                load_some(stack, (min(first + 2, last), row, j), left),
                load_some(stack, (min(first + 3, last), row, j), left),
                load_some(stack, (min(first + 4, last), row, j), left),
                load_some(stack, (min(first + 5, last), row, j), left),
                load_some(stack, (min(first + 6, last), row, j), left),
                load_some(stack, (min(first + 7, last), row, j), left),
            )
        )
        for k in range(LANES):
            if k < left:
                out[j + k] = columns[k]


@inline
def eight(values: LaneArray, start: int, stop: int) -> tuple[LaneArray, ...]:
    """The eight values from `start`, for `transpose`. Those from `stop` on repeat the last."""
    last = stop - 1
    return (
        values[start],
        values[min(start + 1, last)],
        values[min(start + 2, last)],
        values[min(start + 3, last)],
        values[min(start + 4, last)],
        values[min(start + 5, last)],
        values[min(start + 6, last)],
        values[min(start + 7, last)],
    )


@helper
def unpack(values: LaneArray, count: int, stack: Floats, first: int, row: int) -> None:
    """The reverse of `pack`."""
    for j in range(0, count, LANES):
        rows = transpose(eight(values, j, count))
        for k in range(LANES):
            if first + k < len(stack):
                store_some(stack, (first + k, row, j), rows[k], count - j)


@inline
def row_dot(a: Floats, b: Floats) -> float:
    """The dot product of two contiguous vectors, over the length of `b`."""
    sums = splat(0.0)
    for j in range(0, len(b), LANES):
        sums += load_some(a, j, len(b) - j) * load_some(b, j, len(b) - j)
    return total(sums)  # type: ignore[no-any-return]


@inline
def add_scaled(a: Floats, factor: float, out: Floats) -> None:
    """`out += factor * a` for contiguous vectors, over the length of `out`."""
    for j in range(0, len(out), LANES):
        left = len(out) - j
        store_some(out, j, load_some(out, j, left) + load_some(a, j, left) * factor, left)
