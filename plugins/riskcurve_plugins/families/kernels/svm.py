import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Bools,
    Family,
    FamilySettings,
    Field,
    Fits,
    Floats,
    Ints,
    Path,
    Scaling,
    Shape,
    Simpler,
    Status,
    TrainingSets,
    scaled,
    scaling_of,
)
from riskcurve_plugins.families.kernels.margin import Machines, Solutions, solve_machines
from riskcurve_plugins.families.kernels.similarity import (
    GAUSSIAN,
    by_column,
    check_rows,
    gammas_of,
    weighted_sums,
)
from riskcurve_plugins.families.kernels.voting import vote

# Violations of the optimality conditions: what the solver aims for, what libsvm accepts, and what
# rounding allows as a share of the target's spread.
_AIM, _ACCEPTED, _FINEST = 1e-6, 1e-3, 1e-11
# What stands in for the infinite C of no penalty.
_HARD_COST = 1e6


class SupportVectorMachine(Family):
    """A support vector machine: hinge loss for classes, and epsilon-insensitive loss for numbers.

    C is 1 / (2 `ridge.lam`). Where the model has no `ridge`, C is 1 for classes, and the target's
    standard deviation for numbers. More than two classes are decided by a vote of every pair.
    """

    api_version = API_VERSION
    tasks = ("regression", "classification")
    takes = ("ridge", "rows")
    path = ("ridge",)
    random = False
    examples = ({"kernel": ["rbf", "linear", "polynomial"]},)
    probabilities = False
    raw_inputs = True

    class Settings(FamilySettings):
        kernel: Literal["rbf", "linear", "polynomial"] = Field(
            "rbf", description="Gaussian, x·x', or (1 + x·x' / (2 bandwidth²))^degree."
        )
        bandwidth: Annotated[float | None, Simpler("high")] = Field(
            None,
            gt=0,
            description="The length scale of the `rbf` and `polynomial` kernels. The default is the root of "
            "half the inputs' total variance.",
        )
        degree: Annotated[int, Simpler("low")] = Field(
            3, ge=1, le=100, description="The degree of the `polynomial` kernel."
        )
        epsilon: Annotated[float | None, Simpler("high")] = Field(
            None,
            ge=0,
            description="For numbers, the largest error that costs nothing, in the target's units. The "
            "default is a tenth of its standard deviation.",
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return _Classifier(sets, path) if sets.classes else _Regressor(sets, path)

    def check(self, path: Path, shape: Shape) -> None:
        check_rows("svm", path, shape)

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        linear = path.settings.kernel == "linear" and len(shape.classes) <= 2
        return ("intercept", *shape.columns) if linear else ()

    def degree(self, path: Path) -> int | None:
        return {"linear": 1, "polynomial": path.settings.degree}.get(path.settings.kernel)

    def seconds(self, path: Path, shape: Shape) -> float:
        rows, work = shape.rows, 1 if shape.classes else 3
        entries = 1e-10 * rows * (rows + 256) * (4 + 0.5 * len(shape.columns))
        return 5e-6 + entries + 3e-10 * work * (path.size + 2) * rows * (rows + 300)

    def floats(self, path: Path, shape: Shape) -> int:
        # The sets of a batch share one kernel matrix, so that only a part of it counts.
        others = max(len(shape.classes) - 1, 1)
        sums = (shape.rows + 512) * (others + 1) * others * path.size
        return shape.rows * (shape.rows // 8 + 3 * len(shape.columns)) + sums


def _frame(sets: TrainingSets, path: Path) -> Scaling:
    """The intercept absorbs a shift of a linear kernel's inputs, and centring them saves digits."""
    scaling = sets.scaling or scaling_of(sets.x, sets.weights)
    if path.settings.standardize:
        return scaling
    return Scaling(scaling.shift * (path.settings.kernel == "linear"), np.ones_like(scaling.gain))


def _form(sets: TrainingSets, path: Path) -> tuple[int, Floats, float]:
    if path.settings.kernel == "linear":
        return 1, np.ones(len(sets)), 0.0
    degree = path.settings.degree if path.settings.kernel == "polynomial" else GAUSSIAN
    return degree, gammas_of(sets, path.settings.bandwidth), 1.0


def _costs(path: Path, spread: Floats) -> Floats:
    """(sets, lams): C, for a target that has been divided by its spread."""
    if "ridge" not in path.axes:
        return np.ones((len(spread), 1))
    penalty = 2 * np.outer(spread, path.ridge)
    return np.where(path.ridge > 0, 1 / np.clip(penalty, 1e-100, 1e100), _HARD_COST)


class _Support(Fits):
    """Weighted sums of the kernel over the support vectors, in one group for each class."""

    message = "The kernel overflowed. Use a lower degree, a larger bandwidth or standardize = true."
    status: Ints

    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._scaling = _frame(sets, path)
        self._x = scaled(sets.x, self._scaling)
        self._form = _form(replace(sets, x=self._x), path)
        self._weights = np.ones_like(sets.y) if sets.weights is None else sets.weights
        self.status = np.zeros((len(sets), path.size), np.int64)

    def _solve(self, machines: Machines, accepted: Floats) -> Solutions:
        found = solve_machines(self._form, machines)
        missed = np.where(found.violations > accepted[:, None], Status.UNCONVERGED, Status.OK)
        np.maximum(self.status, np.where(np.isnan(found.violations), Status.FAILED, missed), out=self.status)
        return found

    def _keep(self, coef: Floats, groups: Ints, base: Floats) -> None:
        """Sorts the rows by group, with those that no candidate needs at the end."""
        sets, count, _ = base.shape
        key = np.where(coef.any(axis=2), groups, count)
        order = np.arange(sets)[:, None], np.argsort(key, axis=1, kind="stable")
        self._starts = np.count_nonzero(key[:, None] < np.arange(count + 1)[:, None], axis=2)
        self._centres, self._coef, self._base = by_column(self._x[order]), coef[order], base

    def _sums(self, x: Floats) -> Floats:
        points = scaled(x, self._scaling)
        return weighted_sums(self._form, points, self._centres, self._coef, self._starts, self._base)

    def _hyperplane(self) -> Floats:
        slopes = (self._centres @ self._coef) * self._scaling.gain[..., None]
        intercept = self._base[:, :1] - self._scaling.shift[:, None] @ slopes
        return np.concatenate([intercept, slopes], axis=1)


class _Regressor(_Support):
    def __init__(self, sets: TrainingSets, path: Path) -> None:
        super().__init__(sets, path)
        units = scaling_of(sets.y[..., None], sets.weights)
        spread = 1 / np.where(units.gain[:, 0] > 0, units.gain[:, 0], 1)
        epsilon, targets = path.settings.epsilon, (sets.y - units.shift) * units.gain
        epsilons = np.full(len(sets), 0.1) if epsilon is None else epsilon / spread
        accepted = np.clip(_ACCEPTED / spread, _FINEST, _ACCEPTED)
        bounds, aim = (-self._weights, self._weights), np.minimum(accepted / 2, _AIM)
        found = self._solve(
            Machines(self._x, targets, *bounds, _costs(path, spread), epsilons, aim), accepted
        )
        base = units.shift + spread[:, None] * found.intercepts
        self._keep(found.coef * spread[:, None, None], np.zeros(sets.y.shape, np.int64), base[:, None])

    def predict(self, x: Floats) -> Floats:
        return self._sums(x)[:, :, 0]

    def coefficients(self) -> Floats:
        return self._hyperplane()


class _Classifier(_Support):
    """A row keeps one coefficient against each class but its own."""

    def __init__(self, sets: TrainingSets, path: Path) -> None:
        super().__init__(sets, path)
        (count, rows), classes, labels = sets.y.shape, sets.classes, sets.y.astype(np.int64)
        members = [labels == k for k in range(classes)]
        self._present = np.stack([own.any(axis=1) for own in members], axis=1)
        coef = np.zeros((count, rows, classes - 1, path.size))
        base = np.zeros((count, classes, classes - 1, path.size))
        for a, b in itertools.combinations(range(classes), 2):
            both = self._present[:, a, None] & self._present[:, b, None]
            if both.any():
                found = self._separate(members[a] & both, members[b] & both, path)
                np.copyto(coef[:, :, b - 1], found.coef, where=members[a][..., None])
                np.copyto(coef[:, :, a], found.coef, where=members[b][..., None])
                base[:, a, b - 1] = found.intercepts
        self._keep(coef.reshape(count, rows, -1), labels, base.reshape(count, classes, -1))

    def _separate(self, first: Bools, second: Bools, path: Path) -> Solutions:
        ones, low, high = np.ones(len(first)), -self._weights * second, self._weights * first
        costs = _costs(path, ones)
        machines = Machines(self._x, np.where(first, 1.0, -1.0), low, high, costs, 0 * ones, _AIM * ones)
        found = self._solve(machines, _ACCEPTED * ones)
        if "ridge" in path.axes and not path.ridge.all():
            # With no penalty, any wide enough fit to separable classes is as good as any other.
            bounded = np.abs(found.coef) >= self._weights[..., None] * costs[:, None]
            separable = (path.ridge == 0) & found.coef.any(axis=1) & ~bounded.any(axis=1)
            np.maximum(self.status, separable * Status.UNCONVERGED, out=self.status)
        return found

    def predict(self, x: Floats) -> Floats:
        sums, classes = self._sums(x), self._present.shape[1]
        return vote(sums.reshape(*sums.shape[:3], classes - 1, -1), self._present)

    def coefficients(self) -> Floats:
        """Positive for the later class."""
        return -self._hyperplane()
