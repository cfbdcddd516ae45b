from typing import Annotated

import numpy as np

from riskcurve.plugin import (
    FamilySettings,
    Field,
    Fits,
    OrthogonalFits,
    PatchedFits,
    Path,
    Shape,
    Simpler,
    TrainingSets,
)
from riskcurve_plugins.families.monomials import MonomialFamily


class Polynomial(MonomialFamily):
    """Least squares on all monomials up to a degree, interactions included."""

    class Settings(FamilySettings):
        degree: Annotated[int, Simpler("low")] = Field(
            2, ge=0, le=200, description="The highest total degree."
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        if not self._has_recurrence(path, *sets.x.shape[1:]):
            return super().fit_path(sets, path)
        fast = OrthogonalFits(sets, np.repeat(path.axes["degree"], len(path.ridge)))
        members = np.flatnonzero(fast.unsafe)
        return (
            PatchedFits(fast, super().fit_path(sets.take(members), path), members, sets)
            if len(members)
            else fast
        )

    def _has_recurrence(self, path: Path, rows: int, columns: int) -> bool:
        return columns == 1 and self.degree(path) < rows and path.plain

    def degree(self, path: Path) -> int:
        return self.highest_degree(path)

    def seconds(self, path: Path, shape: Shape) -> float:
        if self._has_recurrence(path, shape.rows, len(shape.columns)):
            return 2e-10 * (shape.rows + 30) * (self.degree(path) + 2)
        return super().seconds(path, shape)

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        return 2 if splits >= shape.rows and path.plain else splits

    def floats(self, path: Path, shape: Shape) -> int:
        if self._has_recurrence(path, shape.rows, len(shape.columns)):
            return 5 * (self.degree(path) + 1)
        return super().floats(path, shape)
