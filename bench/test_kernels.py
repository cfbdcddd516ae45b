"""The share of one core's matrix-product rate that the least-squares, ridge and descent kernels reach.

Flops are those of the algorithm that the kernel follows, to leading order, with no padding and no checks.
"""

import numpy as np
import pytest
from figures import record
from measuring import processor_seconds

from riskcurve.compute.matrices import products
from riskcurve.contracts.sets import TrainingSets
from riskcurve.solvers.design import Design, Frame
from riskcurve.solvers.krylov import krylov_descent
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.orthogonal import OrthogonalFits
from riskcurve.solvers.positive import solve_positive
from riskcurve.solvers.tridiagonal import Tridiagonal

SETS, ROWS, TERMS, DEGREE, LAMS, STEPS = 32, 100, 48, 10, 48, 1000


def rate(function, flops):
    function()
    calls = range(int(1e8 / flops) + 1)
    return (
        flops
        * len(calls)
        / min(processor_seconds(lambda: [function() is None for _ in calls]) for _ in range(9))
    )


def product_rate():
    """The better of BLAS and riskcurve's own product, since BLAS may not use the widest vectors."""
    large, small = normal(2, 512, 512), normal(2, 1, 64, 64)
    return max(rate(lambda: np.matmul(*large), 2 * 512**3), rate(lambda: products(*small), 2 * 64**3))


def normal(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape)


def recurrence():
    sets, degrees = (
        TrainingSets(normal(16 * SETS, ROWS, 1), normal(16 * SETS, ROWS), None),
        np.arange(DEGREE + 1),
    )
    return lambda: OrthogonalFits(sets, degrees), 16 * 17 * ROWS * len(degrees)


def gram_product():
    z, y = normal(SETS, ROWS, TERMS), normal(SETS, ROWS)
    frame = Frame(np.zeros((SETS, TERMS)), np.ones((SETS, TERMS)), np.zeros(SETS))
    return lambda: Design(z, y, None, True, True, frame).moments.gram, ROWS * (TERMS + 2) * (TERMS + 3)


def cholesky():
    """The factor, and its inverse, which gives every number of terms."""
    gram, sizes = gram_product()[0](), np.arange(1, TERMS + 1)
    return lambda: solve_positive(gram, sizes, np.zeros((TERMS, 1))), 2 / 3 * TERMS**3


def reduction():
    gram = gram_product()[0]()
    return lambda: Tridiagonal.of(gram, TERMS), 4 / 3 * (TERMS + 1) ** 3


def ridge_path():
    reduced, lams = reduction()[0](), np.geomspace(0.1, 100, LAMS)
    return lambda: reduced.solve(lams), LAMS * (2 * TERMS**2 + 7 * TERMS)


def descent():
    """With so few rows, the Lanczos basis is complete within the first few dozen steps."""
    equations = NormalEquations(gram_product()[0](), TERMS, np.full(SETS, float(ROWS)))
    settings = np.full((SETS, 1), 0.25 / ROWS), np.zeros(1), np.array([STEPS]), None
    return lambda: krylov_descent(equations, *settings), 4 * TERMS**3 + 9 * TERMS * STEPS


KERNELS = {
    f"Least squares, recurrence to degree {DEGREE} on {ROWS} rows": recurrence,
    f"Least squares, Gram matrix of {ROWS} × {TERMS}": gram_product,
    f"Least squares, Cholesky for 1 to {TERMS} terms": cholesky,
    f"Ridge, tridiagonal reduction of {TERMS} terms": reduction,
    f"Ridge, {LAMS} values of `lam` from it": ridge_path,
    f"Descent, {STEPS:,} steps on {TERMS} terms": descent,
}


def test_matrix_product_rate(one_core):
    record("One core's best matrix-product rate", product_rate() / 1e9, "Gflop/s")


@pytest.mark.parametrize("name", KERNELS, ids=lambda name: KERNELS[name].__name__)
def test_kernel(one_core, name):
    function, flops = KERNELS[name]()
    record(f"{name}: share of that rate", 100 * rate(function, SETS * flops) / product_rate(), "%")
