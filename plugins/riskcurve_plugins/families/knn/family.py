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
    HeldOut,
    Ints,
    Path,
    Scaling,
    Shape,
    Simpler,
    Splits,
    TrainingSets,
    scaled,
    scaling_of,
)
from riskcurve_plugins.families.knn.averages import Ks
from riskcurve_plugins.families.knn.index import (
    SCREEN_QUERIES,
    Index,
    network_seconds,
    screen_seconds,
    search_seconds,
    sorting_seconds,
    walk_seconds,
)
from riskcurve_plugins.families.knn.network import MOST_ROWS
from riskcurve_plugins.families.knn.queries import Omissions

# A split that holds out more rows than this is refitted, which then costs less than searching past them.
_MOST_OMITTED = 16
# So is one that leaves a column less than this share of its variance.
_LEAST_VARIANCE = 0.05


class NearestNeighbours(Family):
    """The mean target, or the class shares, of the k training rows nearest by Euclidean distance.

    Rows tied for the last place share its weight. With fewer than k rows, all of them count.
    """

    api_version = API_VERSION
    tasks = ("regression", "classification")
    takes = ("rows",)
    path = ("k",)
    random = False
    raw_inputs = True  # centring would hide how the values were rounded, which ties depend on

    class Settings(FamilySettings):
        k: Annotated[int, Simpler("high")] = Field(
            5, ge=1, le=10**12, description="The number of neighbours."
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return _NeighbourFits(sets, path)

    def seconds(self, path: Path, shape: Shape) -> float:
        """A fit does little until it is asked, so this counts its own rows and some test points."""
        return _build_seconds(shape) + (shape.rows + 512) * _query_seconds(path, shape)

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        builds = splits if shape.rows > _MOST_OMITTED * splits else 0
        queries = shape.rows * _query_seconds(path, shape) * bool(splits)
        return (builds * _build_seconds(shape) + queries) / self.seconds(path, shape)

    def floats(self, path: Path, shape: Shape) -> int:
        columns = len(shape.columns)
        return shape.rows * (4 * columns + len(shape.classes) + 10 + SCREEN_QUERIES // 2 * (columns > 4))


def _build_seconds(shape: Shape) -> float:
    return 2e-5 + 1e-9 * shape.rows * math.log2(shape.rows + 1) * (8 + len(shape.columns))


def _query_seconds(path: Path, shape: Shape) -> float:
    columns, wanted = len(shape.columns), min(int(path.axes["k"].max()), shape.rows)
    if columns == 1:
        return walk_seconds(wanted)
    opened = min((wanted + 100) * 1.9 ** min(columns, 50), shape.rows)
    search = min(search_seconds(opened, columns), screen_seconds(shape.rows, columns, wanted))
    network = network_seconds(shape.rows, columns, wanted) if shape.rows <= MOST_ROWS else math.inf
    return min(search + sorting_seconds(wanted), network + 3e-9 * (wanted + 8))


class _NeighbourFits(Fits):
    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._sets, self._shape = sets, (sets.classes or 1, path.size)
        self._scaling = None
        if path.settings.standardize:
            self._scaling = sets.scaling or scaling_of(sets.x, sets.weights)
        self._gain = self._scaling.gain if self._scaling else _common_gain(sets.x)
        self._units = Scaling(np.zeros_like(self._gain), self._gain)
        places = np.argsort(path.axes["k"])
        ks = Ks(path.axes["k"][places].astype(np.float64), places)
        weights = [None] * len(sets) if sets.weights is None else list(sets.weights)
        self._indexes = [
            Index(x, y, own, sets.classes or 1, ks)
            for x, y, own in zip(scaled(sets.x, self._units), sets.y, weights, strict=True)
        ]

    def predict(self, x: Floats) -> Floats:
        out = np.empty((len(self._sets), x.shape[1], *self._shape))
        for index, queries, own in zip(self._indexes, scaled(x, self._units), out, strict=True):
            index.predict(queries, own)
        return out if self._sets.classes else out[:, :, 0]

    def held_out(self, splits: Splits) -> HeldOut | None:
        """Searches all the rows, in the units that a refit would have, and passes over those held out."""
        sets, sizes = self._sets, np.diff(splits.offsets)
        if splits.train is not None or sets.weights is not None or sizes.min() > _MOST_OMITTED:
            return None
        owner = np.repeat(splits.owner, sizes)
        x, y = sets.x[owner, splits.held], sets.y[owner, splits.held]
        variance = self._variance_left(x, owner, splits.offsets)
        refit = (sizes > _MOST_OMITTED) | (variance.min(axis=1) < _LEAST_VARIANCE)
        split = np.repeat(np.arange(len(splits)), sizes)
        out, safe = np.empty((len(y), *self._shape)), np.flatnonzero(~refit[split])
        spans = np.stack([splits.offsets[:-1], splits.offsets[1:]], axis=1)
        points = np.stack([index.point_of_row for index in self._indexes])[owner, splits.held]
        for rows in np.split(safe, np.flatnonzero(np.diff(owner[safe])) + 1) if len(safe) else ():
            s, found = owner[rows[0]], np.empty((len(rows), *self._shape))
            omit = Omissions(spans[split[rows]], variance[split[rows]] ** -0.5, points, y)
            self._indexes[s].search(x[rows] * self._gain[s], omit, found)
            out[rows] = found
        return HeldOut(out if sets.classes else out[:, 0], refit)

    def _variance_left(self, held: Floats, owner: Ints, offsets: Ints) -> Floats:
        """(splits, columns): the variance of each split's training rows, over that of the whole set."""
        if self._scaling is None:
            return np.ones((len(offsets) - 1, held.shape[1]))
        z = (held - self._scaling.shift[owner]) * self._gain[owner]
        rows = self._sets.y.shape[1]
        left = (rows - np.diff(offsets))[:, None]
        mean = np.add.reduceat(z, offsets[:-1]) / left
        return np.asarray((rows - np.add.reduceat(z * z, offsets[:-1])) / left - mean**2)


def _common_gain(x: Floats) -> Floats:
    """One power of two for all of a set's columns, so that squares neither overflow nor vanish.

    A constant column gets 0: it changes no row's place, and its rounding could hide the other columns.
    """
    columns = np.ascontiguousarray(x.swapaxes(1, 2))
    low, high = columns.min(axis=2), columns.max(axis=2)
    varies = low < high
    largest = (np.maximum(-low, high) * varies).max(axis=1, keepdims=True)
    return np.asarray(np.ldexp(1.0, -np.maximum(np.frexp(largest)[1], -1000)) * varies)
