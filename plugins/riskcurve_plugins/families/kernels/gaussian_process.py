from collections.abc import Collection
from typing import Annotated

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Family,
    FamilySettings,
    Field,
    Fits,
    Floats,
    HeldOut,
    Path,
    Shape,
    Simpler,
    Splits,
    TrainingSets,
    lazy,
)
from riskcurve_plugins.families.kernels.covariance import FEW_LAMS, Covariance
from riskcurve_plugins.families.kernels.left_out import solve_folds
from riskcurve_plugins.families.kernels.similarity import GAUSSIAN, check_rows, gammas_of, weighted_sums

_DEFAULT_LAM = 0.1
# Enough to keep the kernel matrix positive definite after rounding, whatever rows repeat.
_LEAST_LAM = 1e-10
# Larger folds leave the cache, and refitting them is faster.
_MOST_HELD = 64


class GaussianProcess(Family):
    """The posterior mean of a Gaussian process with the Gaussian kernel, about the training mean.

    `ridge.lam` is the ratio of noise to signal variance. It is 0.1 where the model has no `ridge`, and
    values under 1e-10 count as 1e-10.
    """

    api_version = API_VERSION
    takes = ("ridge", "rows")
    path = ("ridge",)
    random = False
    examples = ({}, {"bandwidth": 1.5})  # only a fixed kernel has held-out predictions

    class Settings(FamilySettings):
        bandwidth: Annotated[float | None, Simpler("high")] = Field(
            None,
            gt=0,
            description="The kernel's length scale. The default is the root of half the inputs' total "
            "variance.",
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return _Posterior(sets, path)

    def check(self, path: Path, shape: Shape) -> None:
        check_rows("gaussian_process", path, shape)

    def offers(self, path: Path) -> Collection[str]:
        return "dof", "marginal_likelihood"

    def seconds(self, path: Path, shape: Shape) -> float:
        rows, factors = shape.rows, path.size if path.size <= FEW_LAMS else 4
        entries = 1e-10 * rows * (rows / 2 + 256) * (6 + 0.5 * len(shape.columns) + 0.3 * path.size)
        return 1e-5 + 1.5 * entries + 6e-12 * factors * rows**3

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        shortcut = _has_fixed_kernel(path) and shape.rows <= splits * _most_held(shape.rows, path.size)
        return min(splits, 3 if path.size > FEW_LAMS else 8) if shortcut else splits

    def floats(self, path: Path, shape: Shape) -> int:
        return shape.rows * (shape.rows // 2 + len(shape.columns) + 2 * path.size + 24)


def _has_fixed_kernel(path: Path) -> bool:
    """Standardising and the default bandwidth both give each fold a kernel of its own."""
    return not path.settings.standardize and path.settings.bandwidth is not None


def _most_held(rows: int, lams: int) -> int:
    """The largest fold for which the closed form beats a refit."""
    return max(min(rows // (6 if lams > FEW_LAMS else 20), _MOST_HELD), 1)


class _Posterior(Fits):
    """A row of weight w has noise lam / w. Scaling rows by the roots of their weights evens that out."""

    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._path, self._sets = path, sets
        self._lams = np.maximum(path.axes.get("ridge", np.array([_DEFAULT_LAM])), _LEAST_LAM)
        self._roots = np.ones_like(sets.y) if sets.weights is None else np.sqrt(sets.weights)
        # About the first row, so that a constant target leaves exactly nothing to fit.
        self._mean = sets.y[:, 0] + np.average(sets.y - sets.y[:, :1], 1, sets.weights)
        self._centred = (sets.y - self._mean[:, None]) * self._roots
        gammas = gammas_of(sets, path.settings.bandwidth)
        self._covariance = Covariance(sets.x, gammas, self._roots, self._lams)
        self._dual, self._log_det = self._covariance.solve(self._centred)

    def predict(self, x: Floats) -> Floats:
        points, (sets, rows, lams) = self._covariance.points, self._dual.shape
        coef = self._dual if self._sets.weights is None else self._dual * self._roots[..., None]
        starts, base = np.tile([0, rows], (sets, 1)), np.repeat(self._mean, lams).reshape(sets, 1, lams)
        return weighted_sums((GAUSSIAN, points.gammas, 0.0), x, points.centres, coef, starts, base)[:, :, 0]

    def train_error(self) -> Floats | None:
        if self._sets.weights is not None:
            return None
        misses = self._dual * self._lams
        return np.asarray(np.einsum("src,src->sc", misses, misses) / misses.shape[1])

    def dof(self) -> Floats:
        # The mean adds whatever share of a constant the kernel leaves unfitted.
        mass = np.sum(self._roots**2, axis=1, keepdims=True)
        constant = np.einsum("sr,src->sc", self._roots, self._constant_dual) / mass
        return np.asarray(self._roots.shape[1] + self._lams * (constant - self._covariance.inverse_trace()))

    def marginal_likelihood(self) -> Floats:
        """(sets, candidates): its logarithm, at the signal variance that maximises it."""
        rows = self._roots.shape[1]
        # A constant target has no signal, and the floor keeps its likelihood finite.
        signal = np.maximum(np.einsum("sr,src->sc", self._centred, self._dual) / rows, 1e-300)
        log_det = self._log_det - 2 * np.log(self._roots).sum(axis=1, keepdims=True)
        return np.asarray(-0.5 * (rows * (np.log(2 * np.pi * signal) + 1) + log_det))

    def held_out(self, splits: Splits) -> HeldOut | None:
        (sets, rows), sizes = self._roots.shape, np.diff(splits.offsets)
        refit = sizes > _most_held(rows, len(self._lams))
        exact = _has_fixed_kernel(self._path) and splits.train is None and self._sets.weights is None
        if not exact or refit.all():
            return None
        held = np.repeat(splits.owner, sizes), splits.held
        fall = np.add.reduceat(self._centred[held], splits.offsets[:-1]) / (rows - sizes)  # of the mean
        misses = self._dual[held] + np.repeat(fall, sizes)[:, None] * self._constant_dual[held]
        folds = np.searchsorted(splits.owner, np.arange(sets + 1)), splits.offsets, splits.held
        solve_folds(self._covariance.reduction, self._lams, folds, misses, refit)
        return HeldOut(self._sets.y[held][:, None] - misses, refit)

    @lazy
    def _constant_dual(self) -> Floats:
        return self._covariance.solve(self._roots)[0]
