"""Fits one path to batches of training sets, with everything that the engine does on a family's behalf.

The order is: rows set aside for a patience, row transformations, standardising, and those that follow it.
"""

import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.contracts.family import Family, Path, Status
from riskcurve.contracts.sets import Scaling, Shape, TrainingSets
from riskcurve.data.folds import holdout_splits
from riskcurve.data.rows import held_places, subsets, training_rows
from riskcurve.data.scaling import scaled, scaling_of
from riskcurve.evaluation.fitted import Fitted, OnlyClass, Piece
from riskcurve.evaluation.guarded import Guarded


class Cancelled(Exception):
    """The run was stopped, and this block is not wanted."""


class Fitter:
    """Also counts fits, and those that go wrong."""

    COUNTS = ("fits", "unconverged", "failed")

    def __init__(self, family: Family, path: Path, shape: Shape, cancelled: threading.Event) -> None:
        self.family, self.path, self.shape = family, path, shape
        self._cancelled = cancelled
        self._counts = np.zeros((3, path.size))
        self.message = self.trace = ""

    @property
    def random(self) -> bool:
        """Whether two fits to one training set may differ."""
        return self.family.random or self.path.changes_rows

    def fit(self, sets: TrainingSets) -> Fitted:
        if self._cancelled.is_set():
            raise Cancelled
        pieces = [piece for members, own in self._set_aside(sets) for piece in self._fit_mixed(members, own)]
        return Fitted(pieces, sets, self.path)

    def _set_aside(self, sets: TrainingSets) -> Iterator[tuple[Ints, TrainingSets]]:
        """Groups of rows make the share set aside differ in size, and a batch has one size."""
        stopping, rows, every = self.path.stopping, sets.y.shape[1], np.arange(len(sets))
        if stopping is None or stopping.patience is None:
            yield every, sets
            return
        divisible = np.full(len(sets), rows > 1) if sets.groups is None else np.ptp(sets.groups, axis=1) > 0
        if not divisible.all():
            # A fold can be too small to spare a row. It then watches its training rows.
            lone = sets.take(every[~divisible])
            yield every[~divisible], replace(lone, monitor=lone)
            every, sets = every[divisible], sets.take(every[divisible])
        if not len(every):
            return
        splits = holdout_splits(
            sets.with_role("patience"), min(max(stopping.fraction, 1 / rows), 1 - 1 / rows)
        )
        sizes = np.diff(splits.offsets)
        for alike in (np.flatnonzero(sizes == size) for size in set(sizes.tolist())):
            monitor = subsets(sets, alike, splits.held[held_places(splits, alike)])
            yield (
                every[alike],
                replace(subsets(sets, alike, training_rows(splits, alike, rows)), monitor=monitor),
            )

    def _fit_mixed(self, members: Ints, sets: TrainingSets) -> Iterator[Piece]:
        """No family sees a training set of one class."""
        if sets.classes and (pure := np.ptp(sets.y, axis=1) == 0).any():
            yield Piece(members[pure], Guarded(OnlyClass, sets.take(np.flatnonzero(pure)), self.path))
            members, sets = members[~pure], sets.take(np.flatnonzero(~pure))
        if len(members):
            seen, scaling = self._prepare(sets)
            yield Piece(members, Guarded(self.family.fit_path, seen, self.path), scaling)

    def _prepare(self, sets: TrainingSets) -> tuple[TrainingSets, Scaling | None]:
        standardize, monitor, streams = self.path.settings.standardize, sets.monitor, sets.streams
        for transform, settings in self.path.transforms:
            if transform.after_scaling and standardize and sets.scaling is None:
                sets = replace(sets, scaling=self._scaling(sets))
            own = replace(sets, streams=streams.role(type(transform).__name__))
            sets = replace(transform.transform(settings, own), scaling=sets.scaling, monitor=monitor)
        sets = replace(sets, streams=streams.role("model"), probabilities=self.shape.probabilities)
        if self.family.raw_inputs or not standardize:
            return sets, None
        scaling = sets.scaling or self._scaling(sets)
        monitor = monitor and replace(monitor, x=scaled(monitor.x, scaling))
        return replace(sets, x=scaled(sets.x, scaling), scaling=None, monitor=monitor), scaling

    def _scaling(self, sets: TrainingSets) -> Scaling:
        return scaling_of(sets.x, sets.weights, centre=self.family.centres(self.path))

    def count(self, fitted: Fitted, finite: Floats) -> None:
        """`finite` is any (sets, candidates) figure that a diverged fit would spoil."""
        self.count_sound(len(fitted.sets))
        if any(piece.fits.status is not None for piece in fitted.pieces):
            self._counts[1] += np.count_nonzero(fitted.status() == Status.UNCONVERGED, axis=0)
        if not np.isfinite(finite.sum()):
            self._counts[2] += np.count_nonzero(~np.isfinite(finite), axis=0)
            messages = (piece.fits.message for piece in fitted.pieces if piece.fits.message)
            self.message = self.message or next(messages, "A fit gave predictions that are not finite.")
            self.trace = self.trace or max(piece.fits.trace for piece in fitted.pieces)

    def count_sound(self, fits: int) -> None:
        self._counts[0] += fits

    def take_counts(self) -> dict[str, Floats]:
        """The counts since they were last taken."""
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return dict(zip(self.COUNTS, counts, strict=True))


def floats_per_set(family: Family, path: Path, shape: Shape) -> int:
    seen = path.seen(shape)
    return seen.rows * (len(shape.columns) + 1) + family.floats(path, seen)
