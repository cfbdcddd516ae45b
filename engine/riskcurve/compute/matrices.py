"""Matrix products and changes of layout, for matrices too small to pay for a call to BLAS."""

from typing import TypeAlias

import numpy as np

from riskcurve.arrays import Floats, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    MANY_REGISTERS,
    LaneArray,
    Lanes,
    load_some,
    splat,
    store_some,
    total,
    transpose,
)

# How `multiply` treats its output. Numba would compile it once for each plain integer.
Mode: TypeAlias = np.int64
SET, ADD, ADD_LOWER = Mode(0), Mode(1), Mode(2)
_Four: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def _put(out: Floats, i: int, j: int, value: Lanes, count: int, mode: Mode) -> None:
    if i < out.shape[0]:
        store_some(out, (i, j), value if mode == SET else value + load_some(out, (i, j), count), count)


@inline
def _add_four(sums: _Four, values: Lanes, factors: tuple[float, ...]) -> _Four:
    (s0, s1, s2, s3), (a0, a1, a2, a3) = sums, factors
    return s0 + values * a0, s1 + values * a1, s2 + values * a2, s3 + values * a3


@inline
def _tile(a: Floats, b: Floats, out: Floats, i: int, j: int, mode: Mode, start: float, width: int) -> None:
    """Four rows of the product, up to four vectors wide. Rows past the end repeat the last."""
    last, left = out.shape[0] - 1, out.shape[1] - j
    i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    s = t = u = v = splat(start), splat(start), splat(start), splat(start)
    for k in range(b.shape[0]):
        factors = a[i, k], a[i1, k], a[i2, k], a[i3, k]
        s = _add_four(s, load_some(b, (k, j), left), factors)
        if width > 1:
            t = _add_four(t, load_some(b, (k, j + LANES), left - LANES), factors)
        if width > 2:
            u = _add_four(u, load_some(b, (k, j + 2 * LANES), left - 2 * LANES), factors)
        if width > 3:
            v = _add_four(v, load_some(b, (k, j + 3 * LANES), left - 3 * LANES), factors)
    for row in range(4):
        parts = s[row], t[row], u[row], v[row]
        for part in range(width):
            _put(out, i + row, j + part * LANES, parts[part], left - part * LANES, mode)


@inline
def multiply(a: Floats, b: Floats, out: Floats, mode: Mode) -> None:
    """The product of `a` and `b`, as much of it as fits `out`, over as many terms as `b` has rows.

    Rows of `b` and `out` must be contiguous; `a` may be a transposed view. With `ADD_LOWER`, what lies
    above the diagonal is left undefined.
    """
    multiply_onto(a, b, out, mode, 0.0)


@helper
def multiply_onto(a: Floats, b: Floats, out: Floats, mode: Mode, start: float) -> None:
    """As `multiply`, with `start` added to every entry of the product."""
    for i in range(0, out.shape[0], 4):
        j, stop = 0, min(i + 4, out.shape[1]) if mode == ADD_LOWER else out.shape[1]
        while j < stop:
            width = min((stop - j + LANES - 1) // LANES, 4) if MANY_REGISTERS else 1
            # Each call is inlined with a constant width.
            if width == 4:
                _tile(a, b, out, i, j, mode, start, integer(4))
            elif width == 3:
                _tile(a, b, out, i, j, mode, start, integer(3))
            elif width == 2:
                _tile(a, b, out, i, j, mode, start, integer(2))
            else:
                _tile(a, b, out, i, j, mode, start, integer(1))
            j += width * LANES


def products(a: Floats, b: Floats) -> Floats:
    """`a @ b` for stacks of matrices. Either may be a stack of one, and `a` may have spare columns."""
    out = np.empty((max(len(a), len(b)), a.shape[1], b.shape[2]))
    _multiply_stacks(a, np.ascontiguousarray(b), out)
    return out


@kernel
def _multiply_stacks(a: Floats, b: Floats, out: Floats) -> None:
    for s in range(len(out)):
        multiply(a[min(s, len(a) - 1)], b[min(s, len(b) - 1)], out[s], SET)


@helper
def transpose_into(a: Floats, out: Floats) -> None:
    """`out[:] = a.T`, for matrices whose rows are contiguous."""
    rows, columns = a.shape
    for i in range(0, rows, LANES):
        for j in range(0, columns, LANES):
            turned = transpose(_eight_rows(a, i, j, columns - j))
            for k in range(LANES):
                if j + k < columns:
                    store_some(out, (j + k, i), turned[k], rows - i)


@inline
def _eight_rows(a: Floats, first: int, j: int, count: int) -> tuple[Lanes, ...]:
    """Rows past the end repeat the last."""
    last = len(a) - 1
    return (
        load_some(a, (first, j), count),
        load_some(a, (min(first + 1, last), j), count),
        load_some(a, (min(first + 2, last), j), count),
        load_some(a, (min(first + 3, last), j), count),
        load_some(a, (min(first + 4, last), j), count),
        load_some(a, (min(first + 5, last), j), count),
        load_some(a, (min(first + 6, last), j), count),
        load_some(a, (min(first + 7, last), j), count),
    )


@helper
def pack(stack: Floats, first: int, row: int, count: int, out: LaneArray) -> None:
    """Puts `stack[first + lane, row, :count]` in the lanes of `out`. Lanes past the end repeat the last."""
    for j in range(0, count, LANES):
        left = count - j
        columns = transpose(_eight_rows(stack[:, row], first, j, left))
        for k in range(LANES):
            if k < left:
                out[j + k] = columns[k]


@inline
def eight(values: LaneArray, start: int, stop: int) -> tuple[Lanes, ...]:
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
