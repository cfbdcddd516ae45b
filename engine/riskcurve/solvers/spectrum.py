"""What the eigenvalues of the normal equations say about gradient descent on them."""

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, lane_numbers, splat, total, where
from riskcurve.compute.matrices import row_dot
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.tridiagonal import Tridiagonal

_SEARCHES = 16  # each narrows the interval ninefold, so that these leave only rounding


def largest_eigenvalue(equations: NormalEquations, enough: Floats) -> Floats:
    """For each problem; or a cheaper bound above it, where that is below `enough`."""
    bounds = np.empty(len(equations))
    _frobenius(equations.gram, equations.order, bounds)
    loose = (bounds >= enough) & (bounds > 0)
    if loose.any():
        exact = bounds.copy()
        _search(Tridiagonal.of(equations.gram, equations.order).bands, exact)
        np.copyto(bounds, exact, where=loose)
    return bounds


def spectral_descent(equations: NormalEquations, rates: Floats, ridges: Floats, steps: Ints) -> Floats:
    """(problems, order, ridges × steps): the unknowns after so many steps, without taking them."""
    order = equations.order
    values, vectors = np.linalg.eigh(equations.gram[:, :order, :order])
    parts = equations.gram[:, -1:, :order] @ vectors
    found: Floats = (vectors * parts) @ _gains(values, rates, ridges, steps)
    return found


def smoother_trace(equations: NormalEquations, rates: Floats, ridges: Floats, steps: Ints) -> Floats:
    """(problems, ridges × steps): the trace of the matrix that takes the targets to the fitted values."""
    values = np.asarray(np.linalg.eigvalsh(equations.gram[:, : equations.order, : equations.order]))
    traces: Floats = np.einsum("pk,pkc->pc", values, _gains(values, rates, ridges, steps))
    return traces


def _gains(values: Floats, rates: Floats, ridges: Floats, steps: Ints) -> Floats:
    """(problems, values, ridges × steps): (1 - (1 - rate × curvature)^steps) / curvature."""
    rate = rates[:, None, :, None]
    share = np.maximum(rate * (values[..., None, None] + ridges[:, None]), 1e-100)
    # A small share would lose its digits in 1 - share.
    covered = -np.expm1(steps * np.log1p(-np.minimum(share, 0.5)))
    np.subtract(
        1, np.power(1 - share, steps, out=covered.copy(), where=share > 0.5), covered, where=share > 0.5
    )
    gains: Floats = covered * (rate / share)
    return gains.reshape(*values.shape, len(ridges) * len(steps))


@kernel
def _frobenius(gram: Floats, order: int, out: Floats) -> None:
    for s in range(len(gram)):
        squares = 0.0
        for i in range(order):
            squares += 2 * row_dot(gram[s, i], gram[s, i, :i]) + gram[s, i, i] ** 2
        out[s] = squares**0.5


@kernel
def _search(bands: Floats, bounds: Floats) -> None:
    """Lowers each bound to the largest eigenvalue of a tridiagonal matrix, trying eight values at once."""
    for s in range(len(bands)):
        low, width = 0.0, bounds[s] * (1 + 1e-9)
        for _ in range(_SEARCHES):
            width /= LANES + 1
            # A value is above every eigenvalue exactly when every pivot of (value I - T) is positive.
            tried, pivot, below = low + (lane_numbers() + 1.0) * width, splat(1.0), splat(0.0)
            for i in range(bands.shape[2] - 1):
                pivot = tried - bands[s, 0, i] - bands[s, 1, i] ** 2 / pivot
                below = where(pivot > 0.0, below, 1.0)
            low += total(below) * width
        bounds[s] = low + width
