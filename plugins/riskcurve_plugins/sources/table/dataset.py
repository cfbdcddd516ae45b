"""A table as the engine sees it: inputs, targets, groups and test rows."""

import functools
from collections.abc import Callable

import numpy as np

from riskcurve.plugin import Curve, Ints
from riskcurve_plugins.sources.table.preparation import Preparation

_GRID_POINTS = {1: 201, 2: 41}
_CURVE_ROWS = 256


class Dataset:
    """Shared by every cell that differs in `n` alone."""

    def __init__(self, prepare: Callable[[], Preparation]) -> None:
        """The sheet is read in here, so that nothing else holds its columns while they become `x`."""
        found = prepare()
        self.label, self.notes, self.classes = found.label, found.notes, found.classes
        self.groups, self.reserved, self.y, self.test = found.groups, found.reserved, found.y, found.test
        coding, inputs, rows = found.coding, list(found.roles.inputs), found.rows
        del found
        self.columns = tuple(coding.names)
        self.x = coding.matrix(self.label, inputs, rows)

    @functools.cached_property
    def row_numbers(self) -> Ints:
        return self.groups.of_row if self.groups.largest == 1 else np.arange(len(self.y))

    @functools.cached_property
    def curve(self) -> Curve:
        rows, width = self.x.shape
        if width not in _GRID_POINTS:
            return Curve(self.x[np.linspace(0, rows - 1, min(rows, _CURVE_ROWS)).astype(np.int64)], None)
        axes = [np.linspace(column.min(), column.max(), _GRID_POINTS[width]) for column in self.x.T]
        return Curve(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, width), None)
