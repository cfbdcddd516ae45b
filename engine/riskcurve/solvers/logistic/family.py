"""The base of families whose log odds are linear in their coefficients. Such a family supplies its basis."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from riskcurve.contracts.family import Fits, Path
from riskcurve.contracts.sets import Shape, Task, TrainingSets
from riskcurve.solvers.descent import steps_taken
from riskcurve.solvers.linear_family import LinearFamily
from riskcurve.solvers.logistic.curvature import MOST_UNKNOWNS
from riskcurve.solvers.logistic.fits import LogisticFits, outputs_for
from riskcurve.solvers.logistic.paths import l1_share
from riskcurve.solvers.logistic.side_by_side import fits_in_lanes


class LogisticFamily(LinearFamily):
    """The basis must have an intercept, and units of 1."""

    tasks: ClassVar[Sequence[Task]] = ("classification",)

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return LogisticFits(sets, self.basis(sets, path), path)

    @staticmethod
    def for_each_class(terms: Sequence[str], shape: Shape) -> Sequence[str]:
        """The names of the coefficients: the terms for two classes, and `class:term` for more."""
        if len(shape.classes) <= 2:
            return terms
        return tuple(f"{label}:{term}" for label in shape.classes for term in terms)

    def offers(self, path: Path) -> Collection[str]:
        return ("dof",) if path.stopping is None and l1_share(path) is not None else ()

    def seconds(self, path: Path, shape: Shape) -> float:
        outputs, width = outputs_for(len(shape.classes)), self.width(path, shape) + 1
        rows = shape.rows + 32
        gradient = 1.5e-10 * rows * outputs * (width + 16)
        scoring = 10 if outputs > 1 or shape.probabilities else 3
        predicting = 1.5e-10 * (rows + 500) * outputs * (path.size + 8) * (width / 8 + scoring)
        if path.stopping is not None:
            return predicting + gradient * (steps_taken(path) + width / 10)
        if not path.penalty and fits_in_lanes(shape.rows, width - 1, outputs):
            return predicting + 1.5e-11 * shape.rows * (width**2 + 200) * (path.size + 5)
        unknowns = outputs * min(width, rows)
        steps = 3 * (2 + unknowns / 8) if path.penalty else 6 + min(unknowns / 8, 20)
        return predicting + gradient * steps * (path.size * (4 if path.plain else 1) + 2)

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        return splits

    def floats(self, path: Path, shape: Shape) -> int:
        outputs, width = outputs_for(len(shape.classes)), self.width(path, shape) + 1
        hessian = 0 if path.stopping else min(outputs * min(width, 2 * shape.rows), MOST_UNKNOWNS) ** 2
        return width * (3 * shape.rows + 2 * outputs * path.size) + (outputs + 3) * shape.rows + 2 * hessian
