"""Lasso, elastic net and the general solver, against optimality conditions and slow twins."""

import itertools
import math

import mpmath
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet as Reference

import naive
from riskcurve.compute.kernel import kernel
from riskcurve.contracts.family import Path, Status
from riskcurve.contracts.regularizer import Penalty
from riskcurve.solvers import active_set, elastic
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.design import Design, Frame
from riskcurve.solvers.penalised import Penalised
from riskcurve.solvers.ridge import Ridge
from riskcurve_plugins.regularizers.penalties import ElasticNet, ElasticNetSettings


class OutsideNet(ElasticNet):
    """Takes the general solver."""

    def l1_share(self, settings):
        return None


class Mcp(Penalty):
    @staticmethod
    @numba.njit
    def value(w, lam, parameters):
        return lam * (abs(w) - w * w / 2 if abs(w) < 1 else 0.5)

    @staticmethod
    @numba.njit
    def prox(z, step, lam, parameters):
        weight = step * lam
        if weight >= 1:
            return z if z * z > weight else 0.0
        return z if abs(z) > 1 else math.copysign(max(abs(z) - weight, 0.0) / (1 - weight), z)


class Given(Basis):
    def expand(self, x):
        return x


def setup(z, y, lams, share=1.0, ridges=(0.0,), penalty=None, sizes=None, units=1.0):
    """The solver and the design for a stack of problems whose terms are used as they are."""
    basis = Given(np.array(sizes or [z.shape[2]]))
    basis.units = basis.units * units
    axes = {"ridge": np.array(ridges, float), "lam": np.array(lams, float)}
    path = Path(None, axes, (penalty or ElasticNet(), ElasticNetSettings(l1_share=share)))
    frame = Frame(np.zeros_like(z[:, 0]), np.ones_like(z[:, 0]), np.zeros(len(z)))
    return Penalised.of(basis, path), Design(np.ascontiguousarray(z), y, None, False, False, frame)


def fit(z, y, lams, *rest, **options):
    solver, design = setup(z[None], y[None], lams, *rest, **options)
    solution = solver.solve(design)
    assert solution.status is None
    return solution.coef[0]


def problem(kind, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"wide": (20, 60), "very wide": (12, 700), "square": (40, 40), "two rows": (2, 5)}
    rows, terms = shapes.get(kind, (50, 12))
    x = rng.standard_normal((rows, terms)) + rng.standard_normal((rows, 1))
    if kind == "copies":
        x[:, 5], x[:, 7], x[:, 9] = x[:, 0], -x[:, 1], 3.0
    if kind == "near copies":
        x[:, 6:] = x[:, :6] + 10.0 ** -np.arange(2, 14, 2) * x[:, 6:]
    if kind == "one-hot":
        x = np.hstack([np.eye(levels)[rng.permutation(rows) % levels] for levels in (2, 5, 10)])
    y = x[:, :3] @ [2, -1, 0.5] + rng.standard_normal(rows)
    if kind == "polynomial":
        x, y = naive.monomials(*naive.standardise(rng.uniform(size=(rows, 1))), 15), rng.standard_normal(rows)
    (z,) = naive.standardise(x, scale=kind != "one-hot")
    return z * (np.geomspace(1e-5, 1e5, terms) if kind == "scales" else 1), y - y.mean()


def assert_optimal(z, y, w, l1, l2):
    gradient = 2 * (z.T @ (y - z @ w) - l2 * w)
    norms = np.linalg.norm(z, axis=0)
    excess = np.where(w == 0, np.abs(gradient) - l1, np.abs(gradient - l1 * np.sign(w)))
    assert np.all(excess <= norms * (1e-9 * np.linalg.norm(y) + 1e-13 * norms @ np.abs(w)))


def by_trying_signs(z, y, l1, l2):
    """The twin: the best of the stationary points of every pattern of signs."""

    def stationary(signs):
        used, w = signs != 0, np.zeros(len(signs))
        gram = z[:, used].T @ z[:, used] + l2 * np.eye(used.sum())
        w[used] = np.linalg.solve(gram, z[:, used].T @ y - l1 / 2 * signs[used])
        return w

    every = (stationary(np.array(signs)) for signs in itertools.product((0, 1, -1), repeat=z.shape[1]))
    return min(every, key=lambda w: np.sum((y - z @ w) ** 2) + l1 * np.abs(w).sum() + l2 * w @ w)


KINDS = ["tall", "square", "wide", "very wide", "two rows", "copies", "near copies", "one-hot", "scales"]
LAMS = [3.0, 1e-3, 1000.0, 0.1, 30.0, 1e-5, 1.0, 10.0]


@pytest.mark.parametrize("kind", [*KINDS, "polynomial"])
@pytest.mark.parametrize(("share", "ridge"), [(1, 0), (1, 1e-3), (0.5, 0), (0.01, 2)])
def test_optimality_conditions_hold(kind, share, ridge):
    for seed, lams in enumerate([LAMS, [1e-4], np.geomspace(100, 0.01, 30)]):
        z, y = problem(kind, seed)
        for lam, w in zip(lams, fit(z, y, lams, share, [ridge]).T, strict=True):
            assert_optimal(z, y, w, lam * share, ridge + lam * (1 - share))


@pytest.mark.parametrize("kind", [*KINDS, "polynomial"])
def test_the_general_solver_finds_the_lasso(kind):
    z, y = problem(kind)
    lams = np.geomspace(100, 0.01, 12)
    assert_allclose(z @ fit(z, y, lams, penalty=OutsideNet()), z @ fit(z, y, lams), atol=1e-7)


@pytest.mark.parametrize("penalty", [ElasticNet(), OutsideNet()])
@pytest.mark.parametrize("share", [1.0, 0.4])
def test_every_size_ridge_and_lam_matches_the_twin(penalty, share):
    z, y = problem("tall")
    z, sizes, units, ridges, lams = z[:, :4], [2, 0, 4], np.array([0.5, 1, 3]), [2, 0], [5, 0, 60, 0.5]
    coef = fit(z, y, lams, share, ridges, penalty, sizes, units)
    grid = itertools.product(zip(sizes, units, strict=True), ridges, lams)
    for ((size, unit), ridge, lam), w in zip(grid, coef.T, strict=True):
        expected = unit * by_trying_signs(unit * z[:, :size], y, lam * share, ridge + lam * (1 - share))
        assert_allclose(w, np.pad(expected, (0, 4 - size)), rtol=1e-9)  # zeros must be exact


@pytest.mark.parametrize("kind", ["tall", "wide", "very wide"])
@pytest.mark.parametrize("share", [1.0, 0.1])
def test_coefficients_and_dof_match_scikit_learn(kind, share):
    z, y = problem(kind)
    lams = [0, 2, 20]
    solver, design = setup(z[None], y[None], lams, share)
    coef = solver.solve(design).coef
    for lam, w, dof in zip(lams, coef[0].T, solver.dof(design, coef)[0], strict=True):
        l1, l2 = lam * share / (2 * len(y)), lam * (1 - share) / len(y)
        if lam:
            reference = Reference(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-13, max_iter=10**6)
            assert_allclose(w, reference.fit(z, y).coef_, atol=1e-8)
        squares = np.linalg.svd(z[:, w != 0], compute_uv=False) ** 2
        squares = squares[squares > 1e-12]
        assert dof == pytest.approx(np.sum(squares / (squares + l2 * len(y))), rel=1e-9)


@pytest.mark.parametrize("lam", [1e-3, 1e-6, 1e-9])
def test_degree_15_is_optimal_at_60_digits(lam):
    z, y = problem("polynomial")
    z, y = z[:25], y[:25]
    w = fit(z, y, [lam])[:, 0]
    with mpmath.workdps(60):
        used, target = mpmath.matrix(z[:, w != 0].tolist()), mpmath.matrix(y.tolist())
        signs = mpmath.matrix(np.sign(w[w != 0]).tolist())
        exact = mpmath.lu_solve(used.T * used, used.T * target - signs * lam / 2)
        residual = target - used * exact
        assert max(map(abs, mpmath.matrix(z.T.tolist()) * residual)) <= lam / 2 * (1 + 1e-12)
    assert_allclose(w[w != 0], np.array(exact.tolist(), float)[:, 0], rtol=1e-6)
    assert_allclose(y - z @ w, np.array(residual.tolist(), float)[:, 0], atol=1e-8)


def test_the_first_copy_takes_a_lassos_weight_and_a_net_shares_it():
    z, y = problem("copies")
    lasso, net = fit(z, y, [1, 10]), fit(z, y, [1, 10], 0.5)
    assert lasso[:2].all() and not lasso[[5, 7, 9]].any()
    assert_allclose(net[[5, 7, 9]], net[[0, 1, 9]] * [[1], [-1], [0]], rtol=1e-9)


@pytest.mark.parametrize("penalty", [ElasticNet(), OutsideNet()])
def test_a_problem_does_not_depend_on_its_batch(penalty):
    z, y = (np.array(parts) for parts in zip(*(problem("tall", seed) for seed in range(3)), strict=True))
    z[0] *= 1e200
    y[0] *= 1e200
    solver, design = setup(z, y, LAMS, 0.9, penalty=penalty)
    solution = solver.solve(design)
    assert_array_equal(solution.status.max(axis=1), [Status.UNCONVERGED, Status.OK, Status.OK])
    assert_array_equal(solution.coef[2], fit(z[2], y[2], LAMS, 0.9, penalty=penalty))


def test_a_gram_matrix_that_is_too_coarse_is_flagged():
    z, y = problem("polynomial")
    for lam, unsafe in [(10, False), (1e-8, True)]:
        solver, design = setup(z[None], y[None], [lam])
        assert solver.from_moments(design.moments)[1][0] == unsafe


def test_no_penalty_goes_to_ridge():
    z, y = problem("tall")
    assert isinstance(setup(z[None], y[None], [0])[0], Ridge)
    assert_allclose(fit(z, y, [7], 0.0, [1])[:, 0], naive.ridge(z, y, 8))


@pytest.mark.parametrize("kind", ["tall", "wide", "very wide", "copies"])
def test_no_single_coefficient_can_improve_a_non_convex_fit(kind):
    z, y = problem(kind)
    lams = np.geomspace(200, 0.5, 15)
    for lam, w in zip(lams, fit(z, y, lams, penalty=Mcp()).T, strict=True):
        for column, own in zip(z.T, w, strict=True):
            if squares := column @ column:
                best = Mcp.prox.py_func(own + column @ (y - z @ w) / squares, 0.5 / squares, lam, ())
                assert own == pytest.approx(best, abs=1e-9)


def test_what_a_penalty_raises_reaches_the_caller():
    class Broken(Mcp):
        @staticmethod
        @kernel
        def prox(z, step, lam, parameters):
            if step > 0:
                raise ValueError("no such step")
            return z

    with pytest.raises(ValueError, match="no such step"):
        fit(*problem("tall"), [1], penalty=Broken())


@kernel
def from_a_warm_start(gram, lam, ridge, start, out):
    work = active_set.workspace(len(out), len(out[:0]), len(out))
    active_set.read(work, gram, len(out))
    elastic.start_from(work, len(out), start)
    converged = elastic.minimise(work, len(out), lam / 2, ridge)
    elastic.write(work, out)
    return converged


@pytest.mark.parametrize(("kind", "ridge"), [("tall", 0.0), ("wide", 0.0), ("wide", 0.5)])
def test_another_kernel_can_start_anywhere(kind, ridge):
    z, y = problem(kind)
    both, out = np.column_stack([z, y]), np.zeros(z.shape[1])
    start = np.where(np.arange(len(out)) < 12, np.random.default_rng(1).standard_normal(len(out)), 0)
    assert from_a_warm_start(np.tril(both.T @ both), 4.0, ridge, start, out)
    assert_optimal(z, y, out, 4.0, ridge)


@pytest.mark.parametrize(("columns", "degree"), [(5, None), (40, None), (2, 3)])
@pytest.mark.parametrize("share", [1.0, 0.5])
def test_validation_matches_refitting(columns, degree, share):
    rng = np.random.default_rng(3)
    x = rng.standard_normal((34, columns)) * rng.uniform(0.1, 10, columns) + 4
    y = x[:, 0] + rng.standard_normal(34)
    x, y, test, fold = x[:24], y[:24], (x[24:], y[24:]), np.arange(24) % 5
    model = {"family": "polynomial", "degree": degree} if degree else {"family": "linear"}
    result = naive.run_table(x, y, model | {"elastic_net": {"lam": 2.0, "l1_share": share}}, fold, test)
    twin = naive.linear_model(lambda z, y: fit(z, y, [2.0], share)[:, 0], degree)
    naive.assert_matches(result, twin, x, y, fold, test)


def test_one_row_predicts_its_target():
    x, y = np.arange(12.0).reshape(4, 3), np.full(4, 2.5)
    model = {"family": "linear", "lasso": {"lam": [0.0, 1.0]}}
    result = naive.run_table(x, y, model, validation={}, data={"n": 1}, replicates=2)
    assert not result["risk"].any() and not result["unconverged"].any()
