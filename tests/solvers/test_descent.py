import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naive
import riskcurve
from riskcurve.compute.streams import Streams
from riskcurve.contracts.family import Path, Status
from riskcurve.contracts.regularizer import Stopping
from riskcurve.contracts.sets import TrainingSets
from riskcurve.errors import InputError
from riskcurve.solvers.basis import Columns
from riskcurve.solvers.descent import Descent
from riskcurve.solvers.design import Design
from riskcurve_plugins.regularizers.penalties import Lasso

SHAPES = [(1, 3), (2, 1), (12, 2), (30, 8), (40, 17), (80, 50), (9, 9), (10, 40)]


def descend(z, y, steps, rate=None, ridge=0.0, lasso=0.0, mass=None, monitor=None, patience=None):
    """The weights after each of `steps`, and the step that they come from."""
    n, w = mass or len(z), np.zeros(z.shape[1])
    rate = rate or n / ((np.linalg.norm(z, 2) ** 2 if z.size else 0) + ridge or 1)
    history, lowest = [(w, 0)], monitor and np.sum(monitor[1] ** 2)
    for step in range(1, max(steps) + 1):
        w = w + rate * (z.T @ (y - z @ w) - ridge * w) / n
        w = np.sign(w) * np.maximum(abs(w) - rate * lasso / (2 * n), 0)
        keep = monitor is None
        if monitor and step - history[-1][1] <= patience:
            error = np.sum((monitor[0] @ w - monitor[1]) ** 2)
            keep, lowest = error < lowest, min(error, lowest)
        history.append((w, step) if keep else history[-1])
    return [history[count] for count in steps]


def draw(rows, columns, count=3, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, rows, columns)).cumsum(axis=2) + 1
    y = x[..., 0] + 2 * rng.normal(size=(count, rows))
    weights = rng.uniform(0.2, 2, y.shape) if weighted else None
    return TrainingSets(x, y, Streams.of(0, np.arange(count)), weights=weights)


def setup(sets, steps, rate=None, patience=None, ridge=(0.0,), lam=None, sizes=None, units=None):
    basis = Columns(sets, np.array(sizes or [sets.x.shape[2]]), True)
    basis.units = np.array(units or basis.units)
    axes = {"ridge": np.array(ridge), "lam": np.array(lam or [0.0]), "steps": np.array(steps)}
    path = Path(None, axes, lam and (Lasso(), Lasso.Settings()), Stopping(rate, patience, 0.2))
    return Descent.of(basis, path), Design.of(sets, basis)


def assert_follows_plain_descent(solver, design, tolerance=1e-10):
    solution, path, frame = solver.solve(design), solver.path, design.frame
    assert solution.status is None
    for s, rows in enumerate(design.rows()):
        expected, stops = [], []
        for (size, unit), ridge, lam in itertools.product(
            zip(solver.sizes, solver.units, strict=True), path.ridge, path.lam
        ):
            monitor = design.monitor and (
                ((design.monitor[0][s] - frame.shift[s]) * frame.gain[s])[:, :size] * unit,
                design.monitor[1][s] - frame.offset[s],
            )
            z, y, rate, patience = (
                rows[:, :size] * unit,
                rows[:, -2],
                path.stopping.rate,
                path.stopping.patience,
            )
            for w, step in descend(z, y, path.steps, rate, ridge, lam, design.mass[s], monitor, patience):
                expected.append(np.pad(w * unit, (0, design.z.shape[2] - size)))
                stops.append(step)
        assert_allclose(solution.coef[s].T, expected, rtol=0, atol=tolerance * np.abs(expected).max())
        if design.monitor:
            assert_array_equal(solution.stopped_step[s], stops)
    return solution


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rate", [None, 0.02])
@pytest.mark.parametrize("lam", [None, [3.0, 0.2]])
def test_every_candidate_is_that_of_plain_descent(shape, rate, lam):
    sizes = [shape[1], 0, shape[1] // 2]
    steps = [300, 0, 1, 8, 9, 7, 64]
    sets = draw(*shape, weighted=True)
    assert_follows_plain_descent(*setup(sets, steps, rate, None, [2.0, 0.0], lam, sizes, [0.5, 1.0, 1.2]))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("patience", [1, 7, 8, 1000])
@pytest.mark.parametrize("lam", [None, [5.0]])
def test_patience_keeps_the_best_weights_so_far(shape, patience, lam):
    sets = replace(draw(*shape, count=5), monitor=draw(11, shape[1], count=5, seed=1))
    sizes = [shape[1] // 2, shape[1]]
    assert_follows_plain_descent(*setup(sets, [3, 200, 0, 16, 50], 0.01, patience, [0.0, 1.0], lam, sizes))


@pytest.mark.parametrize("shape", [(40, 3), (90, 60), (12, 30)])
def test_long_runs_with_repeated_and_constant_columns(shape):
    sets = draw(*shape, count=1)
    sets.x[..., 1], sets.x[..., 2] = sets.x[..., 0], 4.0
    assert_follows_plain_descent(*setup(sets, [10_000, 1, 500]))


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_a_huge_number_of_steps_gives_the_exact_fit_and_spoils_no_other(shape):
    sets = draw(*shape)
    solver, design = setup(sets, [10**7, 0, 5], ridge=[0.0, 2.0])
    coef = solver.solve(design).coef.reshape(3, -1, 2, 3)
    short = setup(sets, [0, 5], ridge=[0.0, 2.0])[0].solve(design).coef
    assert_allclose(coef[..., 1:].reshape(short.shape), short, atol=1e-12)
    for rows, own in zip(design.rows(), coef, strict=True):
        exact = [naive.ridge(rows[:, :-2], rows[:, -2], lam) for lam in (0.0, 2.0)]
        assert_allclose(own[..., 0].T, exact, atol=1e-10)


@pytest.mark.parametrize("shape", [(30, 8), (10, 40)])
@pytest.mark.parametrize("lam", [None, [0.1]])
def test_a_rate_fails_exactly_where_it_diverges(shape, lam):
    sets = draw(*shape, count=1)
    limit = 2 * shape[0] / np.linalg.norm(setup(sets, [1])[1].rows()[0, :, :-2], 2) ** 2
    assert_follows_plain_descent(*setup(sets, [0, 3, 400], limit * 0.999999, lam=lam))
    solver, design = setup(sets, [0, 3], limit * 1.000001, lam=lam)
    solution = solver.solve(design)
    assert_array_equal(solution.status, [[Status.OK, Status.FAILED]])
    assert f"below {limit:.3g}" in solution.message
    assert solver.from_moments(design.moments)[1].all()


@pytest.mark.parametrize("shape", [(14, 5), (6, 11)])
def test_dof_is_the_trace_of_the_smoother(shape):
    steps, ridges = [20, 0, 3], [0.0, 4.0]
    solver, design = setup(draw(*shape, count=1, weighted=True), steps, ridge=ridges, units=[0.7])
    z, mass = design.rows()[0, :, :-2] * 0.7, design.mass[0]
    traces = [
        sum(
            np.array([z[i] @ w for w, _ in descend(z, unit, steps, ridge=ridge, mass=mass)])
            for i, unit in enumerate(np.eye(len(z)))
        )
        for ridge in ridges
    ]
    assert_allclose(solver.dof(design, solver.solve(design).coef)[0], np.ravel(traces), atol=1e-11)


@pytest.mark.parametrize("shape", [(40, 20), (10, 40)])
def test_a_set_does_not_depend_on_its_batch(shape):
    sets = replace(draw(*shape, count=11), monitor=draw(9, shape[1], count=11, seed=1))
    solver, design = setup(sets, [500], patience=10)
    assert_array_equal(solver.solve(design.take(slice(7, 8))).coef, solver.solve(design).coef[7:8])


@pytest.mark.parametrize("family", [{"family": "linear"}, {"family": "polynomial", "degree": 2}])
@pytest.mark.parametrize("lasso", [0.0, 4.0])
def test_a_study_matches_refitting(family, lasso):
    sets = draw(24, 3, count=2)
    (x, new), (y, truth), fold = sets.x, sets.y, np.arange(24) % 4
    model = family | {"early_stopping": {"steps": 25}} | ({"lasso": {"lam": lasso}} if lasso else {})
    twin = naive.linear_model(lambda z, y: descend(z, y, [25], lasso=lasso)[0][0], family.get("degree"))
    naive.assert_matches(naive.run_table(x, y, model, fold, (new, truth)), twin, x, y, fold, (new, truth))


def run(n=20, **settings):
    model = {"family": "linear", "early_stopping": settings}
    study = {"data": {"source": "linear", "features": 4, "n": n}, "models": {"m": model}}
    return riskcurve.run(study, replicates=16, threads=1)["m"]


def test_a_diverging_rate_shows_as_failed():
    result = run(steps=3, rate=[0.1, 5.0])
    assert_array_equal(result["failed"], [0, 1])
    assert_array_equal(np.isnan(result["risk"]), [False, True])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"fraction": 0.3}, "early_stopping.fraction: .* Add patience"),
        ({"patience": 5, "fraction": 0.01}, "early_stopping.fraction: .* none to set aside"),
        ({"patience": 5, "fraction": 0.99}, "early_stopping.fraction: .* none to train on"),
        ({"patience": 5, "n": 2}, "early_stopping.fraction: 0.2 of 2 rows"),
        ({"steps": 10**9}, "early_stopping.steps"),
        ({"rate": 0.0}, "early_stopping.rate"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, words):
    with pytest.raises(InputError, match=words):
        run(**settings)
