"""Reduces a positive semidefinite matrix in tiles to A = QBQ', where B has eight bands below its diagonal.

B + lam I is then factorised in O(n) for each lam. Stopping at a band, and not at a tridiagonal matrix,
makes all the work products of tiles, which memory can keep up with.

Q is a product of block reflections I - VTV', one for each column of tiles. V replaces that column below
the diagonal, and the transpose of T is one tile of `turns`. `bands[i, d]` is B[i, i - d].
"""

import math

import numpy as np

from riskcurve.plugin import Floats, helper, lanes
from riskcurve_plugins.families.kernels.tiles import (
    SIDE,
    add_cross,
    add_product,
    clear,
    entry,
    place,
    read,
    row,
    set_row,
    write,
    zeros,
)

# Numba would compile `rotate` once for each plain boolean.
FORWARD, BACK = np.True_, np.False_
WORK = 5  # the tall matrices that `reduce` needs


@helper
def reduce(a: Floats, negligible: float, turns: Floats, bands: Floats, work: Floats) -> int:
    """Returns the number of reflections: fewer, where what is left of A has a negligible trace.

    `bands` starts at zero.
    """
    v, w, count = work[0], work[1], len(turns)
    for k in range(count):
        if _trace(a, k, count) <= negligible:
            return k
        for r in range(SIDE):
            for c in range(r + 1):
                bands[SIDE * k + r, r - c] = a[place(k, k), SIDE * r + c]
        if k + 1 == count:
            break
        for i in range(k + 1, count):
            write(v[i], read(a[place(i, k)]))
        _triangulate(v[k + 1 :], turns[k : k + 1], bands[SIDE * (k + 1) :])
        for i in range(k + 1, count):
            write(a[place(i, k)], read(v[i]))
        _multiply(a, k + 1, v, w)
        _complete(turns[k], v[k + 1 :], w[k + 1 :], work[2])
        _update(a, k + 1, v, w, work[3], work[4])
    return count - 1


@helper
def rotate(a: Floats, turns: Floats, forward: np.bool_, x: Floats, work: Floats) -> None:
    """Multiplies the tall x by Q' if `forward`, or else by Q. `work` is one tile."""
    for step in range(len(turns)):
        k, tile = step if forward else len(turns) - 1 - step, zeros()
        for i in range(k + 1, len(x)):
            tile = add_cross(tile, 1.0, a[place(i, k)], x[i])
        write(work, tile)
        if forward:
            write(work, add_product(zeros(), -1.0, turns[k], work))
        else:
            write(work, add_cross(zeros(), -1.0, turns[k], work))
        for i in range(k + 1, len(x)):
            write(x[i], add_product(read(x[i]), 1.0, a[place(i, k)], work))


@helper
def _trace(a: Floats, first: int, count: int) -> float:
    trace = 0.0
    for i in range(first, count):
        for r in range(SIDE):
            trace += abs(a[place(i, i), SIDE * r + r])
    return trace


@helper
def _triangulate(v: Floats, turn: Floats, bands: Floats) -> None:
    """Householder QR of a tall panel. V replaces it, and R goes to the band."""
    rows, column = SIDE * len(v), lanes.lane_numbers()
    for c in range(SIDE):
        dots, top = _dots_below(v, c), row(v, c)
        head, tail = lanes.lane(top, c), lanes.lane(dots, c)
        image, tau = head, 0.0
        if tail > 1e-100:
            image = -math.copysign(math.sqrt(head * head + tail), head)
            tau = 1 / (image * (image - head))
        # The reflection's products with the earlier reflections, and with the later columns.
        dots = (dots + top * (head - image)) * tau
        push = lanes.where(column > c, dots, 0.0)
        for i in range(c + 1, rows):
            set_row(v, i, row(v, i) - push * entry(v, i, c))
        reflected = lanes.where(column == c, image, top - push * (head - image))
        for j in range(c, SIDE):
            bands[c, SIDE + c - j] = lanes.lane(reflected, j)
        set_row(v, c, lanes.where(column < c, top, lanes.where(column == c, head - image, 0.0)))
        line = lanes.where(column == c, tau, 0.0)
        for j in range(c):
            line -= row(turn, j) * lanes.lane(dots, j)
        set_row(turn, c, line)


@helper
def _dots_below(v: Floats, c: int) -> lanes.Lanes:
    """The products of column c with every column, over the rows below row c."""
    s0 = s1 = s2 = s3 = lanes.splat(0.0)
    for i in range(c + 1, SIDE):
        s0 += row(v, i) * entry(v, i, c)
    for i in range(SIDE, SIDE * len(v), 4):
        s0, s1 = s0 + row(v, i) * entry(v, i, c), s1 + row(v, i + 1) * entry(v, i + 1, c)
        s2, s3 = s2 + row(v, i + 2) * entry(v, i + 2, c), s3 + row(v, i + 3) * entry(v, i + 3, c)
    return (s0 + s1) + (s2 + s3)


@helper
def _multiply(a: Floats, first: int, v: Floats, out: Floats) -> None:
    """AV, over the tiles from `first` on."""
    for i in range(first, len(v)):
        tile = add_product(zeros(), 1.0, a[place(i, i)], v[i])
        for j in range(first, i):
            tile = add_product(tile, 1.0, a[place(i, j)], v[j])
            write(out[j], add_cross(read(out[j]), 1.0, a[place(i, j)], v[i]))
        write(out[i], tile)


@helper
def _complete(turn: Floats, v: Floats, w: Floats, work: Floats) -> None:
    """Turns AV into the W with which the reflected matrix is A + VW' + WV'."""
    write(work[0], lanes.transpose(read(turn)))
    clear(work[1:2])
    for i in range(len(v)):
        write(w[i], add_product(zeros(), -1.0, w[i], work[0]))
        write(work[1], add_cross(read(work[1]), 1.0, v[i], w[i]))
    write(work[1], add_product(zeros(), -0.5, turn, work[1]))
    for i in range(len(v)):
        write(w[i], add_product(read(w[i]), 1.0, v[i], work[1]))


@helper
def _update(a: Floats, first: int, v: Floats, w: Floats, v_turned: Floats, w_turned: Floats) -> None:
    for i in range(first, len(v)):
        write(v_turned[i], lanes.transpose(read(v[i])))
        write(w_turned[i], lanes.transpose(read(w[i])))
        for j in range(first, i + 1):
            tile = add_product(read(a[place(i, j)]), 1.0, v[i], w_turned[j])
            write(a[place(i, j)], add_product(tile, 1.0, w[i], v_turned[j]))
