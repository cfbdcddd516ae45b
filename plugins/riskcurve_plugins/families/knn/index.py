"""One training set, arranged for whichever search is faster on it."""

import math

import numpy as np

from riskcurve.plugin import Floats
from riskcurve_plugins.families.knn.averages import Ks, number_points, pool_targets
from riskcurve_plugins.families.knn.boxes import BLOCK, Boxes, build
from riskcurve_plugins.families.knn.queries import (
    NO_ESTIMATES,
    NO_OMISSIONS,
    Estimates,
    Memory,
    Omissions,
    answer,
)
from riskcurve_plugins.families.knn.screen import Screen

_TRIALS = 16
_BOX_QUERIES = 2048
SCREEN_QUERIES = 128


def search_seconds(points: float, columns: int) -> float:
    """The rough cost to a query of measuring this many points in boxes."""
    return points * (0.2 + 0.08 * columns) * 1e-9


def screen_seconds(points: int, columns: int, wanted: float) -> float:
    """The rough cost to a query of the screen."""
    return (points * (0.4 + 0.012 * columns) + (wanted + 10) * (15 + 0.2 * columns)) * 1e-9


class Index:
    def __init__(self, x: Floats, y: Floats, weights: Floats, outputs: int, ks: Ks) -> None:
        self.point_of_row, firsts = number_points(x.view(np.uint64))
        points = x if len(firsts) == len(x) else x[firsts]
        targets = np.zeros((len(points), 1 + outputs))
        pool_targets(self.point_of_row, y, weights, targets)
        wanted = math.ceil(min(ks.values[-1] / weights.min(), len(points)))
        self._memory, self._ks = Memory(points, targets, wanted), ks
        self._boxes = Boxes(*build(points, _leaf_blocks(len(points), wanted)))
        self._screen = Screen(points) if self._boxes_are_slower() else None

    def _boxes_are_slower(self) -> bool:
        """How much boxes rule out depends on how the points lie, so a few of them are tried as queries."""
        points, targets, wanted = self._memory
        screening = screen_seconds(*points.shape, wanted)
        if search_seconds(*points.shape) < screening:
            return False
        trials = points[np.arange(_TRIALS) * len(points) // _TRIALS]
        out = np.empty((_TRIALS, targets.shape[1] - 1, len(self._ks.values)))
        blocks = answer(self._memory, self._boxes, trials, NO_ESTIMATES, NO_OMISSIONS, self._ks, out)
        return search_seconds(blocks * BLOCK / _TRIALS, points.shape[1]) > screening

    def predict(self, queries: Floats, out: Floats, omit: Omissions = NO_OMISSIONS) -> None:
        screen, step = self._screen, SCREEN_QUERIES if self._screen else _BOX_QUERIES
        for start in range(0, len(queries), step):
            part, estimates = slice(start, start + step), NO_ESTIMATES
            if screen:
                estimates = Estimates(*screen.estimates(queries[part]), screen.error, screen.unit)
            own = Omissions(omit.spans[part], omit.stretch[part], omit.points, omit.y)
            answer(self._memory, self._boxes, queries[part], estimates, own, self._ks, out[part])


def _leaf_blocks(points: int, wanted: int) -> int:
    """One box serves where a search would open most of them anyway."""
    return points + 1 if points <= 6 * wanted + 4 * BLOCK else max(4, 3 * wanted // BLOCK)
