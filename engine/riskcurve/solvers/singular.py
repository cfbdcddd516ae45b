"""Singular value decompositions, for problems too ill-conditioned for their Gram matrix."""

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import LANES, LaneArray, lane_array, mask_bits, minimum, sqrt, where
from riskcurve.compute.matrices import pack, unpack
from riskcurve.solvers.triangular import dot

_MOST_SWEEPS = 60


def orthogonal_rows(rows: Floats, noise: Floats) -> Floats:
    """Rotates (problems, rows, terms + 1) so that its rows are orthogonal over the terms.

    With terms = USV', the result is SV' beside U'y. `noise` is each term's rounding error.
    """
    least = np.min(noise, axis=1, where=noise > 0, initial=np.inf)
    # LAPACK is faster on large matrices, but loses small columns beside large ones, which rotations keep.
    if rows.shape[1] > 48 and np.all(noise.max(axis=1) < 1e4 * least) and np.isfinite(rows).all():
        left, values, right = np.linalg.svd(rows[..., :-1], full_matrices=False)
        return np.concatenate([values[..., None] * right, left.swapaxes(1, 2) @ rows[..., -1:]], axis=2)
    out = np.empty_like(rows)
    _jacobi(rows, (least[:, None, None] / 1000) ** 2, out)
    return out


@kernel
def _jacobi(rows: Floats, negligible: Floats, out: Floats) -> None:
    _, count, width = rows.shape
    a, floor = lane_array((count, width)), lane_array((1,))
    for first in range(0, len(rows), LANES):
        pack(negligible, first, 0, 1, floor)
        for i in range(count):
            pack(rows, first, i, width, a[i])
        for _ in range(_MOST_SWEEPS):
            turned = False
            # Pairs with one sum of indices share no row, so their rotations can overlap in the processor.
            for both in range(1, 2 * count - 2):
                for i in range(max(0, both - count + 1), (both + 1) // 2):
                    turned |= _rotate(a[i], a[both - i], floor)
            if not turned:
                break
        for i in range(count):
            unpack(a[i], width, out, first, i)


@helper
def _rotate(u: LaneArray, v: LaneArray, floor: LaneArray) -> bool:
    """Lanes that are already orthogonal are left exactly as they are."""
    terms = len(u) - 1
    uu, vv, uv = dot(u, u, 0, terms), dot(v, v, 0, terms), dot(u, v, 0, terms)
    needed = (abs(uv) > sqrt(uu * vv) * (2e-16 * (4 + terms**0.5))) & (minimum(uu, vv) > floor[0])
    if not mask_bits(needed):
        return False
    gap = (vv - uu) * 0.5
    reach = sqrt(gap * gap + uv * uv)
    tangent = where(needed, uv / (gap + where(gap < 0.0, -reach, reach)), 0.0)
    cosine = 1.0 / sqrt(tangent * tangent + 1.0)
    sine = tangent * cosine
    for j in range(len(u)):
        u[j], v[j] = cosine * u[j] - sine * v[j], sine * u[j] + cosine * v[j]
    return True
