"""Classes that are clouds of normal noise about known centres, so that Bayes' rule gives the truth."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    ClassNoise,
    Context,
    Curve,
    Field,
    Floats,
    Ints,
    Probe,
    Shape,
    Simulation,
    Source,
    Streams,
    TrainingSets,
    elementary,
    kernel,
    lanes,
    matrices,
)
from riskcurve_plugins.sources import sobol
from riskcurve_plugins.sources.laws import CURVE_POINTS, Uniform
from riskcurve_plugins.sources.simulated import SimulationSettings, shape_of

_BLOCK = 64  # points whose scores stay in the cache
_LEAST_SIGMA = 1e-9  # at which the nearest centre takes all the probability
_AVERAGED_POINTS, _AVERAGED_PRODUCTS, _AVERAGED_VALUES = 2**19, 2**33, 2**22
_SHOWN_SIGMAS = 3


class MixtureSettings(SimulationSettings):
    share: float | None = Field(
        default=None, gt=0, lt=1, description="the first class's share of the rows; all are equal by default"
    )


class Mixture:
    """A row picks a class, then one of its centres with equal chances, and adds noise to every input.

    Each class's centres are (centres, inputs). Inputs beyond those are noise about 0.
    """

    def __init__(self, classes: dict[str, Floats], sigma: float, share: float | None) -> None:
        self.names, self.sigma = tuple(classes), float(sigma)
        self.centres = np.concatenate(list(classes.values()))
        self._starts = np.cumsum([0, *map(len, classes.values())])
        others = len(classes) - 1
        priors = (
            [1 / len(classes)] * len(classes) if share is None else [share] + [(1 - share) / others] * others
        )
        self._edges = np.cumsum([0, *priors])
        counts, precision = np.diff(self._starts), max(self.sigma, _LEAST_SIGMA) ** -2
        self._slopes = self.centres * precision
        self._offsets = (
            np.repeat(np.log(priors / counts), counts) - np.sum(self.centres * self._slopes, 1) / 2
        )

    def place(self, picks: Floats, x: Floats) -> Floats:
        """Turns standard normal x into rows, in place, and returns the classes that uniform picks give."""
        y = np.empty(picks.shape)
        flat = x.reshape(-1, x.shape[-1])
        _place(picks.ravel(), self._edges, self._starts, self.centres, self.sigma, flat, y.reshape(-1))
        return y

    def cover(self, streams: Streams, points: int, features: int) -> Floats:
        """(streams, points, features), spread evenly over the classes, their centres and the noise."""
        picks, x = sobol.picks_and_normal_points(streams, points, features)
        self.place(picks, x)
        return x

    def probabilities(self, x: Floats) -> Floats:
        """(..., classes) at (..., features) points."""
        out = np.empty((*x.shape[:-1], len(self.names)))
        flat = np.ascontiguousarray(x[..., : self.centres.shape[1]]).reshape(-1, self.centres.shape[1])
        _posterior(flat, self._slopes, self._offsets, self._starts, out.reshape(len(flat), -1))
        return out

    @functools.cached_property
    def noise(self) -> ClassNoise:
        inputs = self.centres.shape[1]
        points = 1 << min(_AVERAGED_POINTS, _AVERAGED_PRODUCTS // self.centres.size).bit_length() - 1
        part = min(points, 1 << (_AVERAGED_VALUES // (inputs + len(self.names))).bit_length() - 1)
        found = [
            ClassNoise.of(self.probabilities(self.cover(Streams.of(0, np.array([k])), part, inputs)[0]))
            for k in range(points // part)
        ]
        means = np.mean([(own.disagreement, own.error, own.entropy) for own in found], axis=0).tolist()
        return ClassNoise(means[0], means[1], means[2], precise=inputs < sobol.EVEN_INPUTS - 1)

    def curve_points(self, features: int) -> Floats:
        if features > 2:
            return self.cover(Streams.of(0, np.arange(1)), CURVE_POINTS, features).reshape(-1, features)
        margin = _SHOWN_SIGMAS * self.sigma + 0.05 * np.ptp(self.centres)
        low, high = self.centres.min(0) - margin, self.centres.max(0) + margin
        return np.asarray(low + (high - low) * Uniform(0.0, 1.0).curve_points(features))


class MixtureSource(Source, ABC):
    api_version = API_VERSION

    def __init__(self) -> None:
        self._mixture = functools.cache(self._build)

    @abstractmethod
    def centres(self, settings: Any) -> dict[str, Floats]:
        """Each class's name and centres."""

    def features(self, settings: Any) -> int:
        return int(settings.features)

    def open(self, settings: Any, context: Context) -> Simulation:
        # Cells that differ only in size share one mixture, and so its noise.
        mixture = self._mixture(settings.model_copy(update={"n": 1, "test_points": 1}))
        shape = shape_of(settings, self.features(settings), mixture.names)
        return _Population(mixture, shape, settings.test_points)

    def _build(self, settings: Any) -> Mixture:
        return Mixture(self.centres(settings), settings.sigma, settings.share)


@dataclass
class _Population(Simulation):
    mixture: Mixture
    shape: Shape
    test_points: int

    @property
    def noise(self) -> ClassNoise:
        return self.mixture.noise

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        streams, shape = Streams.of(seed, replicates), self.shape
        x = streams.role("noise").normal(shape.rows, len(shape.columns))
        y = self.mixture.place(streams.role("inputs").uniform(shape.rows), x)
        return TrainingSets(x, y, streams, classes=len(shape.classes))

    def probe(self, streams: Streams) -> Probe:
        x = self.mixture.cover(streams, self.test_points, len(self.shape.columns))
        return Probe(x, self.mixture.probabilities(x), np.full(self.test_points, 1 / self.test_points))

    def curve(self) -> Curve:
        x = self.mixture.curve_points(len(self.shape.columns))
        return Curve(x, self.mixture.probabilities(x))


@kernel
def _place(
    picks: Floats, edges: Floats, starts: Ints, centres: Floats, sigma: float, x: Floats, y: Floats
) -> None:
    for i in range(len(x)):
        k = 0
        for edge in range(1, len(edges) - 1):
            k += picks[i] >= edges[edge]
        count, along = starts[k + 1] - starts[k], (picks[i] - edges[k]) / (edges[k + 1] - edges[k])
        centre = starts[k] + min(int(along * count), count - 1)
        y[i] = k
        for j in range(x.shape[1]):
            x[i, j] *= sigma
        for j in range(centres.shape[1]):
            x[i, j] += centres[centre, j]


@kernel
def _posterior(x: Floats, slopes: Floats, offsets: Floats, starts: Ints, out: Floats) -> None:
    """The log density about each centre is linear in x, but for a term that all centres share."""
    centres, classes = len(offsets), out.shape[1]
    columns, scores = np.zeros((x.shape[1], _BLOCK)), np.empty((centres, _BLOCK))
    masses = lanes.lane_array((classes,))
    for first in range(0, len(x), _BLOCK):
        block = x[first : first + _BLOCK]
        matrices.transpose_into(block, columns)
        matrices.multiply(slopes, columns, scores, matrices.SET)
        for i in range(0, len(block), lanes.LANES):
            largest, whole = lanes.splat(-np.inf), lanes.splat(0.0)
            for c in range(centres):
                largest = lanes.maximum(largest, lanes.load(scores, (c, i)) + offsets[c])
            for k in range(classes):
                mass = lanes.splat(0.0)
                for c in range(starts[k], starts[k + 1]):
                    mass += elementary.exp(lanes.load(scores, (c, i)) + offsets[c] - largest)
                masses[k] = mass
                whole += mass
            for k in range(classes):
                share = masses[k] / whole
                for place in range(min(lanes.LANES, len(block) - i)):
                    out[first + i + place, k] = lanes.lane(share, place)
