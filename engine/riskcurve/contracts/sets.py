"""Training sets, in batches, and ways to split them."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.streams import Streams

Task: TypeAlias = Literal["regression", "classification"]


@dataclass(frozen=True)
class Shape:
    """What is known of a cell's training sets before any is drawn."""

    rows: int
    columns: tuple[str, ...]
    classes: tuple[str, ...] = ()  # empty for regression
    groups: int | None = None  # the fewest groups that a set can hold, where rows come in groups
    probabilities: bool = False  # whether the loss scores probabilities, and not only the likeliest class

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"


@dataclass(frozen=True)
class Scaling:
    """Standard units are (x - shift) * gain. Both are (sets, columns); a constant column has gain 0."""

    shift: Floats
    gain: Floats


@dataclass(frozen=True)
class TrainingSets:
    """A batch of training sets of one size. Arrays are C-contiguous, shared, and never to be changed."""

    x: Floats  # (sets, rows, columns)
    y: Floats  # (sets, rows); a class is its number, from 0
    streams: Streams  # one random stream for each set
    classes: int = 0  # 0 for regression
    weights: Floats | None = None  # (sets, rows); None means 1 for every row
    groups: Ints | None = None  # (sets, rows): rows with one number stay on one side of every split
    origin: Ints | None = None  # (sets, rows): each row's number in the table that it came from
    scaling: Scaling | None = None  # fixed before the rows were perturbed; otherwise from x itself
    monitor: "TrainingSets | None" = None  # the rows set aside for a patience, in the same units
    probabilities: bool = False  # as in `Shape`

    def __len__(self) -> int:
        return len(self.x)

    def with_role(self, role: str) -> "TrainingSets":
        return replace(self, streams=self.streams.role(role))

    def with_copies(self, x: Floats) -> "TrainingSets":
        """Each row replaced by its variants in (sets, copies, rows, columns) x, which share its weight."""
        sets, copies, _, columns = x.shape
        weights = np.tile((np.ones_like(self.y) if self.weights is None else self.weights) / copies, copies)
        return TrainingSets(
            x.reshape(sets, -1, columns), np.tile(self.y, copies), self.streams, self.classes, weights
        )

    def take(self, members: Ints | slice) -> "TrainingSets":
        scaling = self.scaling and Scaling(self.scaling.shift[members], self.scaling.gain[members])
        return replace(
            self,
            x=self.x[members],
            y=self.y[members],
            streams=self.streams.take(members),
            weights=None if self.weights is None else self.weights[members],
            groups=None if self.groups is None else self.groups[members],
            origin=None if self.origin is None else self.origin[members],
            scaling=scaling,
            monitor=self.monitor and self.monitor.take(members),
        )


@dataclass(frozen=True)
class Splits:
    """Splits of a batch of training sets, ordered by set and then by repeat. None is empty.

    Split `s` holds out the rows `held[offsets[s]:offsets[s + 1]]` of set `owner[s]`. It trains on the
    other rows, or on `train[s]` where that is given.
    """

    owner: Ints  # (splits,)
    repeat: Ints  # (splits,): from 0 within each set; the splits of one repeat are its folds
    offsets: Ints  # (splits + 1,), from 0
    held: Ints
    train: Ints | None = None  # (splits, rows), and a row may come more than once

    def __len__(self) -> int:
        return len(self.owner)

    def part(self, start: int, stop: int) -> "Splits":
        offsets = self.offsets[start : stop + 1]
        held = self.held[offsets[0] : offsets[-1]]
        train = None if self.train is None else self.train[start:stop]
        return Splits(self.owner[start:stop], self.repeat[start:stop], offsets - offsets[0], held, train)


@dataclass(frozen=True)
class HeldOut:
    """Predictions for `Splits.held`, made without refitting."""

    predictions: Floats  # (held rows, candidates), or (held rows, classes, candidates)
    refit: Bools  # (splits,): where the shortcut was not safe, so that the engine must refit
