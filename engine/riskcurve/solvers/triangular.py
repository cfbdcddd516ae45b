"""Triangular factors of many small matrices, eight at a time. Large ones go to LAPACK."""

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import LANES, LaneArray, Lanes, lane_array, splat, sqrt, where
from riskcurve.compute.matrices import pack, unpack

_ROWS_AT_ONCE = 32


def fits_lanes(problems: int, size: int) -> bool:
    """Whether eight problems side by side beat LAPACK. They must fit the cache, and fill some lanes."""
    return size <= (256 if problems > 2 else 64)


def inverse_cholesky(gram: Floats, size: int, lam: float) -> Floats:
    """The lower triangular M with M'M = inverse of (gram[:size, :size] + lam I), as (problems, size, size).

    Rows of M are not finite from the first pivot that fails. A zero on the diagonal of `gram`, which is
    a constant term, gives a row of zeros.
    """
    out = np.empty((len(gram), size, size))
    if fits_lanes(len(gram), size):
        _invert(gram, lam, True, out)
        return out
    from scipy.linalg import lapack

    for matrix, inverse in zip(gram[:, :size, :size], out, strict=True):
        constant = np.diag(matrix) == 0
        factor, failure = lapack.dpotrf(np.tril(matrix) + np.diag(constant + lam), lower=True)
        inverse[:] = np.nan if failure else lapack.dtrtri(factor, lower=True)[0] * ~constant[:, None]
    return out


def inverse_transpose(upper: Floats, size: int) -> Floats:
    """As `inverse_cholesky`, from the triangle of a QR factorisation."""
    lower, out = (
        np.ascontiguousarray(upper[:, :size, :size].swapaxes(1, 2)),
        np.empty((len(upper), size, size)),
    )
    if fits_lanes(len(upper), size):
        _invert(lower, 0.0, False, out)
        return out
    from scipy.linalg import lapack

    for matrix, inverse in zip(lower, out, strict=True):
        found, failure = lapack.dtrtri(matrix, lower=True)
        inverse[:] = np.nan if failure else found
    return out


def compress(rows: Floats, width: int) -> Floats:
    """The triangle R of the QR factorisation of `rows[:, :, :width]`, as (problems, width, width)."""
    out = np.zeros((len(rows), width, width))
    if fits_lanes(len(rows), 2 * width):
        _householder(rows, out)
    else:
        out[:, : rows.shape[1]] = np.linalg.qr(rows[:, :, :width], mode="r")
    return out


@helper
def dot(a: LaneArray, b: LaneArray, start: int, stop: int) -> Lanes:
    """In two sums, since one would wait on each addition."""
    even = odd = splat(0.0)
    for k in range(start, stop - 1, 2):
        even += a[k] * b[k]
        odd += a[k + 1] * b[k + 1]
    if (stop - start) & 1:
        even += a[stop - 1] * b[stop - 1]
    return even + odd


@kernel
def _invert(matrices: Floats, lam: float, factorise: bool, out: Floats) -> None:
    size = out.shape[1]
    # The factor's diagonal holds reciprocals. Its inverse is kept by columns, so both are read along rows.
    factor, columns, row = lane_array((size, size)), lane_array((size, size)), lane_array((size,))
    for first in range(0, len(out), LANES):
        for i in range(size):
            row[i] = splat(0.0)
        for i in range(size):
            own = factor[i]
            pack(matrices, first, i, i + 1, own)
            for j in range(i if factorise else 0):
                own[j] = (own[j] - dot(own, factor[j], 0, j)) * factor[j, j]
            if factorise:
                own[i] = where(own[i] == 0.0, 0.0, 1.0 / sqrt(own[i] + lam - dot(own, own, 0, i)))
            else:
                own[i] = 1.0 / own[i]
            for j in range(i):
                row[j] = columns[j, i] = -dot(own, columns[j], j, i) * own[i]
            row[i] = columns[i, i] = own[i]
            unpack(row, size, out, first, i)


@kernel
def _householder(rows: Floats, out: Floats) -> None:
    """Reflects a few rows at a time into the triangle, so that the work stays in the cache."""
    width = out.shape[1]
    triangle, columns, row = (
        lane_array((width, width)),
        lane_array((width, _ROWS_AT_ONCE)),
        lane_array((width,)),
    )
    for first in range(0, len(out), LANES):
        for i in range(width):
            for j in range(width):
                triangle[i, j] = splat(0.0)
        for start in range(0, rows.shape[1], _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, rows.shape[1] - start)
            for k in range(count):
                pack(rows, first, start + k, width, row)
                for j in range(width):
                    columns[j, k] = row[j]
            _absorb(triangle, columns, count)
        for i in range(width):
            unpack(triangle[i], width, out, first, i)


@helper
def reflector(head: Lanes, tail_squares: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For a vector (head, tail): its image's head, and v's head and tau in the reflection I - tau v v'.

    The rest of v is the tail itself.
    """
    norm = sqrt(head * head + tail_squares)
    image = where(head > 0.0, -norm, norm)
    needed = tail_squares > 1e-290
    return where(needed, image, head), head - image, where(needed, 1.0 / (image * (image - head)), 0.0)


@helper
def _absorb(triangle: LaneArray, columns: LaneArray, count: int) -> None:
    for i in range(len(triangle)):
        tail = columns[i]
        triangle[i, i], head, tau = reflector(triangle[i, i], dot(tail, tail, 0, count))
        for j in range(i + 1, len(triangle)):
            other = columns[j]
            amount = (head * triangle[i, j] + dot(tail, other, 0, count)) * tau
            triangle[i, j] -= amount * head
            for k in range(count):
                other[k] -= amount * tail[k]
