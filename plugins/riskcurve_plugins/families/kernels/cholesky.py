"""The Cholesky factor of a matrix in tiles."""

import math

from riskcurve.plugin import Floats, helper, lanes
from riskcurve_plugins.families.kernels.tiles import (
    SIDE,
    add_cross,
    add_product,
    blocks,
    place,
    read,
    row,
    set_row,
    write,
)


@helper
def factorise(a: Floats, size: int, shift: float, work: Floats) -> float:
    """Replaces A by L, where LL' = A + shift I, and returns the log determinant. `work` is tall.

    L's diagonal holds reciprocals. A failed pivot gives NaN.
    """
    log_det = 0.0
    for i in range(blocks(size)):
        for j in range(i + 1):
            write(work[j], lanes.transpose(read(a[place(i, j)])))
            _eliminate(a, j, work)
            if j < i:
                _substitute(a[place(j, j)], j, work)
            write(a[place(i, j)], lanes.transpose(read(work[j])))
        log_det += _factorise_tile(a[place(i, i)], shift, size - SIDE * i)
    return log_det


@helper
def solve(factor: Floats, size: int, x: Floats) -> None:
    """Multiplies the tall x by the inverse of LL'."""
    for i in range(blocks(size)):
        _eliminate(factor, i, x)
        _substitute(factor[place(i, i)], i, x)
    for i in range(blocks(size) - 1, -1, -1):
        corner = factor[place(i, i)]
        for r in range(SIDE - 1, -1, -1):
            value = row(x, SIDE * i + r)
            for c in range(SIDE - 1, r, -1):
                value -= row(x, SIDE * i + c) * corner[SIDE * c + r]
            set_row(x, SIDE * i + r, value * corner[SIDE * r + r])
        for j in range(i):
            write(x[j], add_cross(read(x[j]), -1.0, factor[place(i, j)], x[i]))


@helper
def _eliminate(factor: Floats, i: int, x: Floats) -> None:
    tile = read(x[i])
    for j in range(i):
        tile = add_product(tile, -1.0, factor[place(i, j)], x[j])
    write(x[i], tile)


@helper
def _substitute(corner: Floats, i: int, x: Floats) -> None:
    for r in range(SIDE):
        value = row(x, SIDE * i + r)
        for c in range(r):
            value -= row(x, SIDE * i + c) * corner[SIDE * r + c]
        set_row(x, SIDE * i + r, value * corner[SIDE * r + r])


@helper
def _factorise_tile(a: Floats, shift: float, used: int) -> float:
    log_det = 0.0
    for c in range(SIDE):
        pivot = a[SIDE * c + c] + shift if c < used else 1.0
        log_det += math.log(pivot)
        a[SIDE * c + c] = scale = 1 / math.sqrt(pivot)
        for r in range(c + 1, SIDE):
            a[SIDE * r + c] *= scale
            for k in range(c + 1, r + 1):
                a[SIDE * r + k] -= a[SIDE * r + c] * a[SIDE * k + c]
    return log_det
