"""One training set, arranged for whichever search is faster on it."""

import math

import numpy as np

from riskcurve.plugin import Floats
from riskcurve_plugins.families.knn.averages import Ks, number_points, pool_targets
from riskcurve_plugins.families.knn.boxes import BLOCK, Boxes, build
from riskcurve_plugins.families.knn.line import NO_LINE, line_of
from riskcurve_plugins.families.knn.network import MOST_ROWS, answer_untied, selection_network
from riskcurve_plugins.families.knn.queries import (
    NO_ESTIMATES,
    NO_OMISSIONS,
    Estimates,
    Memory,
    Omissions,
    answer,
)
from riskcurve_plugins.families.knn.screen import Screen

_TRIALS = 8
_BOX_QUERIES = 2048
SCREEN_QUERIES = 128


def search_seconds(points: float, columns: int) -> float:
    """The rough cost to a query of measuring this many points in boxes."""
    return points * (0.2 + 0.08 * columns) * 1e-9


def screen_seconds(points: int, columns: int, wanted: float) -> float:
    """The rough cost to a query of the screen."""
    return (points * (0.4 + 0.012 * columns) + (wanted + 10) * (15 + 0.2 * columns)) * 1e-9


def network_seconds(rows: int, columns: int, wanted: int) -> float:
    """The rough cost to a query of the sorting network."""
    return rows * (0.035 * columns + 0.025 * math.log2(2 * wanted + 2) ** 2) * 1e-9


def sorting_seconds(wanted: int) -> float:
    """The rough cost to a query of narrowing, sorting and averaging a shortlist."""
    return (250 + 20 * wanted) * 1e-9


def walk_seconds(wanted: int) -> float:
    """The rough cost to a query of walking along one column, and averaging."""
    return (40 + 5 * wanted) * 1e-9


class Index:
    def __init__(self, x: Floats, y: Floats, weights: Floats | None, outputs: int, ks: Ks) -> None:
        self.point_of_row, firsts = number_points(x.view(np.uint64))
        points = x if len(firsts) == len(x) else x[firsts]
        targets = np.zeros((len(points), 1 + outputs))
        pool_targets(self.point_of_row, y, np.ones(len(y)) if weights is None else weights, targets)
        wanted = math.ceil(min(ks.values[-1] / (1 if weights is None else weights.min()), len(points)))
        line = line_of(points) if x.shape[1] == 1 else NO_LINE
        self._memory, self._ks = Memory(points, targets, wanted, line), ks
        self._boxes: Boxes | None = None
        self._screen: Screen | None = None
        plain = weights is None and len(points) == len(x)
        self._network = selection_network(len(x), wanted + 1) if plain and self._network_is_faster() else None

    def _network_is_faster(self) -> bool:
        (rows, columns), wanted = self._memory.points.shape, self._memory.wanted
        general = min(search_seconds(rows, columns), screen_seconds(rows, columns, wanted))
        general = walk_seconds(wanted) if columns == 1 else general + sorting_seconds(wanted)
        return rows <= MOST_ROWS and network_seconds(rows, columns, wanted) < general

    def _arrange(self) -> Boxes:
        """Prepares the general search when it is first needed."""
        if self._boxes is None:
            points, _, wanted, line = self._memory
            # A line needs no boxes, but the kernel takes some.
            self._boxes = Boxes(
                *build(points[:1] if line.size else points, _leaf_blocks(len(points), wanted))
            )
            if not line.size and self._boxes_are_slower(self._boxes):
                self._screen = Screen(points, self._boxes.corners[0], wanted)
        return self._boxes

    def _boxes_are_slower(self, boxes: Boxes) -> bool:
        """How much boxes rule out depends on how the points lie, so a few of them are tried as queries."""
        points, targets, wanted, _ = self._memory
        size, columns = points.shape
        screening = screen_seconds(size, columns, wanted)
        if search_seconds(size, columns) < screening:
            return False
        trials = points[np.arange(_TRIALS) * size // _TRIALS]
        out = np.empty((_TRIALS, targets.shape[1] - 1, len(self._ks.values)))
        blocks = answer(self._memory, boxes, trials, NO_ESTIMATES, NO_OMISSIONS, self._ks, out)
        return search_seconds(blocks * BLOCK / _TRIALS, columns) > screening

    def predict(self, queries: Floats, out: Floats) -> None:
        """Fills (queries, outputs, candidates) predictions."""
        if self._network is None:
            self.search(queries, NO_OMISSIONS, out)
            return
        points, targets, *_ = self._memory
        tied = answer_untied(points, targets, queries, self._network, self._ks, out)
        if len(tied):
            found = out[tied]
            self.search(queries[tied], NO_OMISSIONS, found)
            out[tied] = found

    def search(self, queries: Floats, omit: Omissions, out: Floats) -> None:
        boxes = self._arrange()
        screen, step = self._screen, SCREEN_QUERIES if self._screen else _BOX_QUERIES
        room = np.empty((min(step, len(queries)), screen.groups if screen else 0), np.float32)
        for start in range(0, len(queries), step):
            part, estimates = slice(start, start + step), NO_ESTIMATES
            if screen:
                margins = screen.estimate(queries[part], room)
                estimates = Estimates(room, margins, screen.error, screen.unit, screen.group)
            own = Omissions(omit.spans[part], omit.stretch[part], omit.points, omit.y)
            answer(self._memory, boxes, queries[part], estimates, own, self._ks, out[part])


def _leaf_blocks(points: int, wanted: int) -> int:
    """One box serves where a search would open most of them anyway."""
    return points + 1 if points <= 6 * wanted + 4 * BLOCK else max(2, 4 * wanted // BLOCK + 1)
