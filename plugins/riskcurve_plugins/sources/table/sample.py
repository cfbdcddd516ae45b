"""Training sets and test rows from a table."""

import numpy as np

from riskcurve.plugin import Array, Bools, Curve, Ints, Sample, SettingError, Shape, Streams, TrainingSets
from riskcurve_plugins.sources.table.dataset import Dataset
from riskcurve_plugins.sources.table.words import counted


class TableSample(Sample):
    def __init__(self, data: Dataset, n: int | None) -> None:
        rows, groups = len(data.y), data.groups
        if n is not None and n > rows:
            raise SettingError("n", f"is {n:,}, but {data.label} has only {counted(rows, 'usable row')}.")
        self._data = data
        self._grouped = groups.largest > 1
        self.whole = n is None
        n = n or rows
        self.shape = Shape(n, data.columns, data.classes, groups.fewest(n) if self._grouped else None)
        # Whichever group is drawn last must be left untouched, or some set would have no test rows.
        self._tests_on_rest = data.test is None and n <= rows - groups.largest
        self.test_x, self.test_y = data.test or ((data.x, data.y) if self._tests_on_rest else (None, None))
        self.disjoint_pairs = 2 * groups.reach(n) + (data.test is None) <= rows

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        data = self._data
        if self.whole:
            origin = _for_each(data.row_numbers, len(replicates))
            x, y = _for_each(data.x, len(replicates)), _for_each(data.y, len(replicates))
        else:
            origin = data.groups.draw(seed, replicates, self.shape.rows)
            x, y = data.x.take(origin, axis=0), data.y.take(origin)
        groups = data.groups.of_row.take(origin) if self._grouped else None
        return TrainingSets(
            x, y, Streams.of(seed, replicates), len(data.classes), groups=groups, origin=origin
        )

    def testable(self, sets: TrainingSets) -> Bools | None:
        if not self._tests_on_rest or sets.origin is None:
            return None
        groups = self._data.groups
        untouched = np.ones((len(sets), groups.count), bool)
        np.put_along_axis(untouched, groups.of_row.take(sets.origin), False, axis=1)
        return untouched.take(groups.of_row, axis=1) if self._grouped else untouched

    def curve(self) -> Curve:
        return self._data.curve

    def column(self, name: str) -> Ints | None:
        return self._data.reserved.get(name)


def _for_each(values: Array, count: int) -> Array:
    return values[None] if count == 1 else np.repeat(values[None], count, axis=0)
