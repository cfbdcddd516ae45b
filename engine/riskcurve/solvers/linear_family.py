"""The base of every family that is linear in its coefficients. Such a family supplies only its basis."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.contracts.family import Family, Fits, Path, Status
from riskcurve.contracts.sets import HeldOut, Shape, Splits, TrainingSets
from riskcurve.errors import SettingError
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.descent import Descent
from riskcurve.solvers.design import Design
from riskcurve.solvers.leave_one_out import leave_one_out
from riskcurve.solvers.penalised import Penalised
from riskcurve.solvers.residuals import mean_squared_residuals, squared_residuals
from riskcurve.solvers.ridge import Ridge
from riskcurve.solvers.solution import Leverage, Solver

MOST_TERMS = 100_000
_GRAM_FLOATS = 1 << 17  # of the folds solved at one time: about the size of a core's cache


class LinearFamily(Family):
    """`path` starts with the setting that picks `Basis.sizes`, if there is one, and ends with `PATH`."""

    PATH = ("ridge", "lam", "steps")
    takes: ClassVar[Sequence[str]] = ("ridge", "penalty", "stopping", "rows")
    size_setting: ClassVar[str] = "terms"  # named when there are too many terms

    @abstractmethod
    def basis(self, sets: TrainingSets, path: Path) -> Basis: ...

    @abstractmethod
    def width(self, path: Path, shape: Shape) -> int:
        """The most terms that a candidate has, without the intercept."""

    def solver(self, basis: Basis, path: Path) -> Solver:
        return _solver_class(path).of(basis, path)

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        basis = self.basis(sets, path)
        return LinearFits(basis, Design.of(sets, basis), self.solver(basis, path))

    def check(self, path: Path, shape: Shape) -> None:
        if (width := self.width(path, shape)) > MOST_TERMS:
            count = f"{width:,}" if width < 10**15 else "far too many"
            raise SettingError(
                self.size_setting, f"this gives {count} terms, and the limit is {MOST_TERMS:,}."
            )

    def offers(self, path: Path) -> Collection[str]:
        return ("dof",) if _solver_class(path).has_dof(path) else ()

    def seconds(self, path: Path, shape: Shape) -> float:
        return sum(self._seconds(path, shape))

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        if splits >= shape.rows and (
            path.plain or (_solver_class(path).smoother and not path.settings.standardize)
        ):
            return 3
        on_rows, solving = self._seconds(path, shape)
        return 1 + splits * solving / (on_rows + solving)

    def _seconds(self, path: Path, shape: Shape) -> tuple[float, float]:
        width = self.width(path, shape) + 4
        on_rows = 2e-11 * shape.rows * width * (min(width, shape.rows + 4) + path.size + 30)
        return on_rows, _solver_class(path).seconds(path, shape.rows, width)

    def floats(self, path: Path, shape: Shape) -> int:
        width = self.width(path, shape) + 2
        return width * (shape.rows + path.size) + 3 * min(width, shape.rows) ** 2


def _solver_class(path: Path) -> type[Descent | Penalised | Ridge]:
    if path.stopping is not None:
        return Descent
    return Ridge if path.penalty is None else Penalised


class LinearFits(Fits):
    def __init__(self, basis: Basis, design: Design, solver: Solver) -> None:
        self._basis, self._design, self._solver = basis, design, solver
        solution = solver.solve(design)
        self._coef, self.stopped_step = solution.coef, solution.stopped_step
        self.status, self.message = solution.status, solution.message

    def predict(self, x: Floats) -> Floats:
        return self._design.frame.predict(self._coef, self._basis.expand(x))

    def train_error(self) -> Floats | None:
        design = self._design
        if design.rank < 2 * design.z.shape[2] or not self._solver.suits_moments(design.rank):
            return None
        error = mean_squared_residuals(design, self._coef)
        return error if self.status is None else np.where(self.status == Status.FAILED, np.nan, error)

    def coefficients(self) -> Floats:
        frame = self._design.frame
        slopes = self._coef * frame.gain[..., None]
        intercept = frame.offset[:, None, None] - frame.shift[:, None] @ slopes
        slopes /= np.repeat(self._basis.units, slopes.shape[2] // len(self._basis.units))
        coef = self._basis.restore(np.concatenate([intercept, slopes], axis=1))
        return coef if self._basis.intercept else coef[:, 1:]

    def dof(self) -> Floats:
        return self._solver.dof(self._design, self._coef) + self._basis.intercept

    def held_out(self, splits: Splits) -> HeldOut | None:
        design, solver = self._design, self._solver
        single = splits.train is None and len(splits.held) == len(splits)
        # Under a penalty, a fold's own scaling changes its fit, which leverages do not know.
        if single and self._same_terms and solver.smoother and (solver.unpenalised or not design.standardize):
            return leave_one_out(splits, design.y, self._at_rows)
        if not self._suits_moments(splits):
            return None
        predictions, refit = np.empty((len(splits.held), self._coef.shape[2])), []
        for start, part in self._in_parts(splits):
            moments, inexact = design.without(part)
            coef, unsafe = solver.from_moments(moments)
            out = predictions[splits.offsets[start] :][: len(part.held)]
            moments.frame.predict_rows(coef, design.z, part.owner, part.offsets, part.held, out)
            refit.append(inexact | unsafe)
        return HeldOut(predictions, np.concatenate(refit))

    def held_out_error(self, splits: Splits) -> Floats | None:
        sizes, sums = np.diff(splits.offsets), []
        # Predicting a few rows costs less than a product with their Gram matrix.
        if (
            splits.train is not None
            or sizes.min() < self._coef.shape[1] + 8
            or not self._suits_moments(splits)
        ):
            return None
        for _, part in self._in_parts(splits):
            moments, inexact = self._design.without(part, with_held=True)
            coef, unsafe = self._solver.from_moments(moments)
            own, cancelled = squared_residuals(moments.held, coef)
            if (inexact | unsafe | cancelled).any():
                return None
            sums.append(own)
        return np.asarray(np.concatenate(sums) / sizes[:, None])

    @property
    def _same_terms(self) -> bool:
        """Whether a refit to some of the rows would have these terms, or others that fit alike."""
        return self._basis.fixed or (self._basis.fixed_span and self._solver.unpenalised)

    def _suits_moments(self, splits: Splits) -> bool:
        most = int(np.diff(splits.offsets).max())
        return self._same_terms and self._solver.suits_moments(self._design.rank - most)

    def _at_rows(self, rows: slice) -> tuple[Floats, Leverage]:
        fitted = self._design.frame.predict(self._coef, np.ascontiguousarray(self._design.z[:, rows]))
        return fitted, self._solver.leverage(self._design, rows)

    def _in_parts(self, splits: Splits) -> Iterator[tuple[int, Splits]]:
        terms, candidates = self._coef.shape[1:]
        step = max(_GRAM_FLOATS // ((terms + 1) * (terms + candidates)) // 8, 1) * 8
        return ((start, splits.part(start, start + step)) for start in range(0, len(splits), step))
