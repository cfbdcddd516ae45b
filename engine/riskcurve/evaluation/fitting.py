"""Fits one path to batches of training sets, with everything that the engine does on a family's behalf."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.contracts.family import Family, Fits, Path, Status
from riskcurve.contracts.sets import Scaling, Shape, Splits, TrainingSets
from riskcurve.data.scaling import scaled, scaling_of

# The most numbers that one step of a batch should hold.
BATCH_FLOATS = 1 << 21


class Cancelled(Exception):
    """The run was stopped, and this block is not wanted."""


@dataclass
class Fitted:
    """A family's fits, seen from the user's units. Predictions always have an axis of outputs."""

    fits: Fits
    sets: TrainingSets
    path: Path
    scaling: Scaling | None
    shortcuts: bool  # whether the family saw the rows as they are, so that its shortcuts hold

    def predict(self, x: Floats) -> Floats:
        """(sets, points, outputs, candidates)."""
        predictions = self.fits.predict(x if self.scaling is None else scaled(x, self.scaling))
        shape = len(self.sets), x.shape[1], self.sets.classes or 1, self.path.size
        return np.ascontiguousarray(predictions, np.float64).reshape(shape)

    def predict_in_parts(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        width = x.shape[2] + (self.sets.classes or 1) * self.path.size
        step = max(BATCH_FLOATS // (len(self.sets) * width), 64)
        for start in range(0, x.shape[1], step):
            points = slice(start, start + step)
            yield points, self.predict(np.ascontiguousarray(x[:, points]))

    def held_out(self, splits: Splits) -> tuple[Floats, Ints] | None:
        found = self.fits.held_out(splits) if self.shortcuts else None
        if found is None:
            return None
        shape = len(splits.held), self.sets.classes or 1, self.path.size
        return np.ascontiguousarray(found.predictions).reshape(shape), np.flatnonzero(found.refit)


class Fitter:
    """Also counts fits, and those that go wrong."""

    COUNTS = ("fits", "unconverged", "failed")

    def __init__(self, family: Family, path: Path, shape: Shape, cancelled: threading.Event) -> None:
        self.family, self.path, self.shape = family, path, shape
        self._cancelled = cancelled
        self._counts = np.zeros((3, path.size))
        self.message = ""

    @property
    def random(self) -> bool:
        """Whether two fits to one training set may differ."""
        return self.family.random

    def fit(self, sets: TrainingSets) -> Fitted:
        if self._cancelled.is_set():
            raise Cancelled
        seen, scaling = sets.with_role("model"), None
        if self.path.settings.standardize and not self.family.raw_inputs:
            scaling = scaling_of(seen.x, seen.weights)
            seen = replace(seen, x=scaled(seen.x, scaling))
        fits = self.family.fit_path(seen, self.path)
        return Fitted(fits, sets, self.path, scaling, shortcuts=True)

    def count(self, fitted: Fitted) -> None:
        self.count_sound(len(fitted.sets))
        status = fitted.fits.status
        if status is not None:
            self._counts[1] += np.sum(status == Status.UNCONVERGED, axis=0)
            self._counts[2] += np.sum(status == Status.FAILED, axis=0)
            self.message = self.message or fitted.fits.message

    def count_sound(self, fits: int) -> None:
        self._counts[0] += fits

    def take_counts(self) -> dict[str, Floats]:
        """The counts since they were last taken."""
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return dict(zip(self.COUNTS, counts, strict=True))


def floats_per_set(family: Family, path: Path, shape: Shape) -> int:
    return shape.rows * (len(shape.columns) + 1) + family.floats(path, shape)
