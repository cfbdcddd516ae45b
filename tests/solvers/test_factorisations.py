"""The matrix kernels against NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riskcurve.compute.matrices import products
from riskcurve.solvers.singular import orthogonal_rows
from riskcurve.solvers.triangular import compress, inverse_cholesky
from riskcurve.solvers.tridiagonal import Tridiagonal

SIZE, STACK = st.integers(1, 35), st.integers(1, 11)


def draw(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def gram(stack, size):
    z = draw(stack, size + 5, size)
    return z.mT @ z


@given(STACK, SIZE, SIZE, SIZE)
def test_products(stack, rows, inner, columns):
    a, b = draw(stack, rows, inner), draw(1, inner, columns)
    assert_allclose(products(a, b), a @ b, atol=1e-12)


@given(STACK, SIZE)
def test_inverse_cholesky(stack, size):
    a = gram(stack, size)
    expected = np.linalg.inv(np.linalg.cholesky(a + 0.5 * np.eye(size)))
    assert_allclose(inverse_cholesky(a, size, 0.5), expected, atol=1e-12)


@given(STACK, SIZE, st.integers(0, 70))
def test_compress(stack, size, spare):
    z = draw(stack, size + spare + 1, size)
    assert_allclose(np.abs(compress(z, size)), np.abs(np.linalg.qr(z, mode="r")), atol=1e-10)


@given(STACK, SIZE, st.integers(1, 20))
def test_tridiagonal_path(stack, size, count):
    a, right, lams = gram(stack, size), draw(stack, size), np.geomspace(0.1, 10, count)
    inverses, vectors = np.linalg.inv(a[:, None] + lams[:, None, None] * np.eye(size)), draw(stack, 6, size)
    reduced = Tridiagonal.of(np.pad(np.hstack([a, right[:, None]]), [(0, 0), (0, 0), (0, 1)]), size)
    assert_allclose(reduced.solve(lams), np.einsum("slij,sj->sil", inverses, right), atol=1e-11)
    assert_allclose(
        reduced.quadratic(vectors, lams), np.einsum("svi,slij,svj->svl", vectors, inverses, vectors)
    )
    condition = np.linalg.cond(a + 0.1 * np.eye(size))
    bound = reduced.condition(0.1, 4**8)
    assert np.all((condition <= bound) & (bound <= 12 * condition))


@given(STACK, SIZE, st.integers(0, 9))
def test_orthogonal_rows(stack, count, spare):
    rows = draw(stack, count, count + spare + 1)
    rotated = orthogonal_rows(rows, np.full((stack, count + spare), 1e-15))
    assert_allclose(rotated.mT @ rotated, rows.mT @ rows, atol=1e-11)
    lengths = -np.sort(-np.linalg.norm(rotated[..., :-1], axis=2))
    assert_allclose(lengths, np.linalg.svd(rows[..., :-1], compute_uv=False), atol=1e-12)


def test_a_problem_does_not_depend_on_its_neighbours():
    rows, noise = draw(11, 9, 10), np.full((11, 9), 1e-15)
    rows[0, 1] = rows[0, 0]
    assert np.array_equal(orthogonal_rows(rows, noise)[3], orthogonal_rows(rows[3:4], noise[:1])[0])
