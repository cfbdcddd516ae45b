import math
from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np

from riskcurve.plugin import (
    Basis,
    Columns,
    Field,
    Ints,
    Path,
    SettingError,
    Shape,
    Simpler,
    Subsets,
    TrainingSets,
)
from riskcurve_plugins.families.linear import Linear

# Bounds rule out nearly all subsets, but only where the rows outnumber the columns.
MOST_SUBSETS, MOST_UNBOUNDED = 2**50, 2**30


class BestSubset(Linear):
    """Least squares on the columns that fit the training rows best."""

    path = ("terms", "ridge")
    examples = ({"search": ["exact", "forward"]},)
    takes = ("ridge", "rows")

    class Settings(Linear.Settings):
        terms: Annotated[int | None, Simpler("low")] = Field(
            None, ge=0, description="How many columns to choose. The default is all."
        )
        search: Literal["exact", "forward"] = Field(
            "exact", description="Find the best subset, or add the best column one at a time."
        )

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        return Columns(sets, np.array([sets.x.shape[2]]), path.settings.standardize, path.settings.intercept)

    def solver(self, basis: Basis, path: Path) -> Subsets:
        columns = int(basis.sizes[0])
        return Subsets(_sizes(path, columns), path.ridge, path.settings.search == "exact", columns)

    def width(self, path: Path, shape: Shape) -> int:
        return len(shape.columns)

    def check(self, path: Path, shape: Shape) -> None:
        super().check(path, shape)
        columns = len(shape.columns)
        limit = MOST_SUBSETS if shape.rows > columns else MOST_UNBOUNDED
        if _subsets(path, columns) > limit:
            raise SettingError(
                "search",
                f"an exact search of {columns:,} columns on {shape.rows:,} rows would take too long: the "
                f'limit is {limit:.0e} subsets. Use search = "forward", or fewer terms.',
            )

    def offers(self, path: Path) -> Collection[str]:
        return ("dof",)

    def seconds(self, path: Path, shape: Shape) -> float:
        columns, subsets = len(shape.columns), min(_subsets(path, len(shape.columns)), MOST_SUBSETS)
        visited = float(subsets ** (0.4 if shape.rows > columns else 0.8))
        search = 5e-10 * (columns + 8) ** 2 * (visited + len(_sizes(path, columns)))
        return super().seconds(path, shape) + len(path.ridge) * search

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        return splits


def _sizes(path: Path, columns: int) -> Ints:
    return path.axes.get("terms", np.array([columns]))


def _subsets(path: Path, columns: int) -> int:
    """How many subsets of one size an exact search has to choose among."""
    if path.settings.search != "exact":
        return 1
    return max(math.comb(columns, size) for size in _sizes(path, columns).tolist())
