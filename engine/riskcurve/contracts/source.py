"""Sources: where training sets come from, and what fits are tested against."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.streams import Streams
from riskcurve.contracts.base import Plugin
from riskcurve.contracts.sets import Shape, TrainingSets


@dataclass(frozen=True)
class Probe:
    """Points at which fits are compared with the truth. Arrays are C-contiguous.

    A regression f has risk `sum(weights * (f(x) - truth)**2) + floor + noise`.
    """

    x: Floats  # (samples, points, columns)
    truth: Floats  # (samples, points, outputs): the true mean, or each class's probability
    weights: Floats  # (points,), with sum 1
    floor: float = 0.0


@dataclass(frozen=True)
class Curve:
    """The points at which `keep = ["curves"]` records the fits."""

    x: Floats  # (points, columns)
    truth: Floats | None  # (points, outputs), where it is known


@dataclass(frozen=True)
class ClassNoise:
    """What no classifier can beat, as means over the test distribution."""

    disagreement: float  # the chance that two labels drawn at one point differ
    error: float  # 1 - the largest probability
    entropy: float
    precise: bool = True  # if not, their error could show in a risk, and risks do not lean on them

    @staticmethod
    def of(probabilities: Floats, weights: Floats | None = None) -> "ClassNoise":
        """From (points, classes) probabilities."""
        shares = np.ascontiguousarray(probabilities.T)
        parts = 1 - np.sum(shares**2, 0), 1 - shares.max(0), np.sum(shares * -np.log(shares + 1e-300), 0)
        disagreement, error, entropy = (float(np.average(part, weights=weights)) for part in parts)
        return ClassNoise(disagreement, error, entropy)


class Population(ABC):
    """The source of one cell. It is made for every cell before any work, so making it must be cheap."""

    shape: Shape

    @abstractmethod
    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        """The training sets with these numbers. Their streams are `Streams.of(seed, replicates)`."""

    @abstractmethod
    def curve(self) -> Curve:
        """The same points at every call."""

    def column(self, name: str) -> Ints | None:
        """A code from 0 for each row of a column in `Context.reserved`, indexed by `TrainingSets.origin`."""
        return None


class Simulation(Population):
    """A population with a known truth."""

    test_points: int

    @property
    @abstractmethod
    def noise(self) -> float | ClassNoise:
        """For numbers, the mean variance of the target about the truth, over the test distribution."""

    @abstractmethod
    def probe(self, streams: Streams) -> Probe:
        """For each stream, `test_points` points that estimate the risk without bias."""

    def exact_probe(self, degree: int) -> Probe | None:
        """One sample of few points that gives the exact risk of any polynomial up to this degree.

        Its `truth` is the best such polynomial, and its `floor` that polynomial's squared bias.
        """
        return None


class Sample(Population):
    """A finite table, whose truth is unknown."""

    whole: bool  # every replicate is the same training set
    disjoint_pairs: bool  # sets 2k and 2k + 1 share no row or group, and leave test rows to spare
    test_x: Floats | None  # (rows, columns); None where nothing is left to test on
    test_y: Floats | None  # (rows,)

    @abstractmethod
    def testable(self, sets: TrainingSets) -> Bools | None:
        """(sets, test rows): the rows that each set may be tested on, or None for all of them."""


@dataclass(frozen=True)
class Context:
    folder: Path  # paths in the study are relative to this
    reserved: tuple[str, ...] = ()  # columns that validation reads, and that are never inputs
    files: dict[str, Path] = field(default_factory=dict, compare=False)  # those located so far

    def locate(self, name: str) -> Path:
        """Where a file that the study names is. Workers on other machines are sent a copy of it."""
        return self.files.setdefault(name, self.folder / Path(name).expanduser())


class Source(Plugin, ABC):
    """Its settings include `n`. Work that cells share, such as reading a file, is kept on the instance."""

    @abstractmethod
    def open(self, settings: Any, context: Context) -> Population:
        """One cell's population. Raises `SettingError` for anything that would fail later."""

    def notes(self) -> list[str]:
        """What the user should be told about the data, once every cell has been opened."""
        return []

    def fingerprints(self) -> Mapping[str, str]:
        """Attributes of the result file that change when the data does, such as a file's SHA-256."""
        return {}
