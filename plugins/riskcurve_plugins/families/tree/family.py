import math
from typing import Annotated

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Family,
    FamilySettings,
    Field,
    Fits,
    Floats,
    Path,
    Shape,
    Simpler,
    TrainingSets,
)
from riskcurve_plugins.families.ties import TIE
from riskcurve_plugins.families.tree.entries import sorted_entries
from riskcurve_plugins.families.tree.growth import Batch, Trees, grow
from riskcurve_plugins.families.tree.nodes import NEVER, NODE, read_trees

_MOST = 10**12


class Tree(Family):
    """A decision tree (CART), by squared error or the Gini index.

    Splits fall midway between neighbouring values. With no limit, it grows until its leaves are pure.
    """

    api_version = API_VERSION
    tasks = ("regression", "classification")
    takes = ("rows",)
    path = ("min_leaf", "depth", "leaves")
    random = False
    raw_inputs = True  # scaling would change no split, and would hide how the values were rounded

    class Settings(FamilySettings):
        depth: Annotated[int | None, Simpler("low")] = Field(
            None, ge=0, le=_MOST, description="The most splits from the root to a leaf. No limit by default."
        )
        leaves: Annotated[int | None, Simpler("low")] = Field(
            None, ge=1, le=_MOST, description="The most leaves, grown best split first. No limit by default."
        )
        min_leaf: Annotated[int, Simpler("high")] = Field(
            1, ge=1, le=_MOST, description="The fewest training rows in a leaf."
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return _TreeFits(sets, path)

    def seconds(self, path: Path, shape: Shape) -> float:
        limits, halvings = _Limits(path), math.log2(shape.rows + 1)
        levels = min(limits.depths.max(), 1.5 * math.log2(limits.leaves), 1.5 * halvings)
        growth = 4e-9 * shape.rows * (len(shape.columns) + 2) * (levels + 1)
        return float(6e-10 * shape.rows * len(shape.columns) * halvings + growth * len(limits.min_leaf))

    def floats(self, path: Path, shape: Shape) -> int:
        limits = _Limits(path)
        node = NODE.itemsize // 8 + (len(shape.classes) or 1) + limits.orders
        nodes = sum(limits.nodes(shape.rows / least) for least in limits.min_leaf)
        return 4 * shape.rows * (len(shape.columns) + 1) + node * nodes


class _Limits:
    """A path's candidates, as cuts through the growth of one tree for each `min_leaf`."""

    def __init__(self, path: Path) -> None:
        self.min_leaf = path.axes["min_leaf"]
        self.depths = path.axes.get("depth", np.array([NEVER]))
        best_first = "leaves" in path.axes
        self.leaves = int(path.axes["leaves"].max()) if best_first else NEVER
        self.orders = len(self.depths) if best_first else 1
        stages = path.axes["leaves"] - 1 if best_first else self.depths
        ascending = np.argsort(stages)
        self.stages = stages[ascending]
        self.places = np.arange(path.size).reshape(len(self.min_leaf), self.orders, -1).take(ascending, 2)

    def nodes(self, most_leaves: float) -> int:
        """The most nodes in a tree whose rows can fill this many leaves."""
        by_depth = 2 ** min(int(self.depths.max()), 62)
        return 2 * min(math.ceil(most_leaves), by_depth, self.leaves * self.orders)


class _TreeFits(Fits):
    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._limits, self._size = _Limits(path), path.size
        self._sets, self._outputs = len(sets), sets.classes or 1
        x = np.ascontiguousarray(sets.x.swapaxes(1, 2))
        weights = np.ones_like(sets.y) if sets.weights is None else sets.weights
        # In units of the largest, equal weights are 1, and their sums are exact.
        unit = weights.max(axis=1)
        batch = Batch(x, sets.y, weights / unit[:, None], sorted_entries(x))
        self._trees = [self._grow(batch, least * (1 - TIE) / unit) for least in self._limits.min_leaf]

    def _grow(self, batch: Batch, least: Floats) -> Trees:
        limits = self._limits
        nodes = limits.nodes(min((batch.weights.sum(axis=1) / least).max(), batch.y.shape[1]))
        trees = Trees(
            np.empty((self._sets, nodes), NODE),
            np.empty((self._sets, nodes, self._outputs)),
            np.full((self._sets, limits.orders, nodes), NEVER),
        )
        grow(batch, least, limits.depths, limits.leaves, trees)
        return trees

    def predict(self, x: Floats) -> Floats:
        out = np.empty((self._sets, x.shape[1], self._outputs, self._size))
        for trees, places in zip(self._trees, self._limits.places, strict=True):
            read_trees(*trees, self._limits.stages, places, np.ascontiguousarray(x), out)
        return out if self._outputs > 1 else out[:, :, 0]
