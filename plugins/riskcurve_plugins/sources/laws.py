"""The laws that inputs follow. Every input has the same one, independently of the others."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from riskcurve.plugin import Floats, Ints, Streams
from riskcurve_plugins.sources import sobol

_CURVE_SIDES, CURVE_POINTS = {1: 201, 2: 41}, 256


class Law(ABC):
    """Standard units put a uniform law on (-1, 1), and give a normal one mean 0 and variance 1."""

    highest_degree: ClassVar[int]  # for which `panels` integrates polynomials accurately

    @abstractmethod
    def draw(self, streams: Streams, rows: int, features: int) -> Floats:
        """(streams, rows, features) independent points. More rows start with the same ones as fewer."""

    @abstractmethod
    def cover(self, streams: Streams, points: int, features: int) -> Floats:
        """As `draw`, but spread evenly."""

    @abstractmethod
    def reach(self) -> tuple[float, float]:
        """The ends of the range that draws fall in."""

    @abstractmethod
    def shown(self) -> tuple[float, float]:
        """The ends of the range that a plot should show."""

    @abstractmethod
    def panels(self) -> Floats:
        """The edges of the panels that a quadrature starts from."""

    @abstractmethod
    def standard(self, x: Floats) -> Floats: ...

    @abstractmethod
    def from_standard(self, t: Floats) -> Floats: ...

    @abstractmethod
    def density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def recurrence(self, count: int) -> Floats:
        """b[1] to b[count]: the orthonormal polynomials have t p[k] = b[k+1] p[k+1] + b[k] p[k-1]."""

    def fixed_points(self, points: int, features: int) -> Floats:
        """(points, features), spread evenly, and the same at every call."""
        x: Floats = self.cover(Streams.of(0, np.arange(1)), points, features)[0]
        return x

    def curve_points(self, features: int) -> Floats:
        if side := _CURVE_SIDES.get(features):
            return grid_points(*self.shown(), side, features, np.arange(side**features))
        return self.fixed_points(CURVE_POINTS, features)


@dataclass(frozen=True)
class Uniform(Law):
    low: float
    high: float
    highest_degree = 200

    def draw(self, streams: Streams, rows: int, features: int) -> Floats:
        return streams.uniform(rows, features, low=self.low, high=self.high)

    def cover(self, streams: Streams, points: int, features: int) -> Floats:
        return sobol.uniform_points(streams, points, features, self.low, self.high)

    def reach(self) -> tuple[float, float]:
        return self.low, self.high

    def shown(self) -> tuple[float, float]:
        return self.low, self.high

    def panels(self) -> Floats:
        # Polynomials turn fastest near the ends.
        inner = self.from_standard(-np.cos(np.linspace(0, math.pi, 513)[1:-1]))
        return np.concatenate([[self.low], inner, [self.high]])

    def standard(self, x: Floats) -> Floats:
        return (x - self.low) * (2 / (self.high - self.low)) - 1

    def from_standard(self, t: Floats) -> Floats:
        return self.low + (t + 1) * ((self.high - self.low) / 2)

    def density(self, x: Floats) -> Floats:
        return np.full_like(x, 1 / (self.high - self.low))

    def recurrence(self, count: int) -> Floats:
        k = np.arange(1.0, count + 1)
        steps: Floats = k / np.sqrt(4 * k * k - 1)
        return steps


@dataclass(frozen=True)
class Normal(Law):
    mean: float = 0.0
    sd: float = 1.0
    highest_degree = 60

    def draw(self, streams: Streams, rows: int, features: int) -> Floats:
        x = streams.normal(rows, features)
        return x if self == Normal() else self.from_standard(x)

    def cover(self, streams: Streams, points: int, features: int) -> Floats:
        return sobol.normal_points(streams, points, features, self.mean, self.sd)

    def reach(self) -> tuple[float, float]:
        # No normal number made from a 53-bit uniform one is larger.
        return self.mean - 8.6 * self.sd, self.mean + 8.6 * self.sd

    def shown(self) -> tuple[float, float]:
        return self.mean - 3 * self.sd, self.mean + 3 * self.sd

    def panels(self) -> Floats:
        # The polynomial of degree d has its weight within 2 sqrt(d), far beyond where the law has its own.
        return self.from_standard(np.linspace(-24.0, 24.0, 1025))

    def standard(self, x: Floats) -> Floats:
        return (x - self.mean) / self.sd

    def from_standard(self, t: Floats) -> Floats:
        return self.mean + self.sd * t

    def density(self, x: Floats) -> Floats:
        return np.exp(-0.5 * self.standard(x) ** 2) / (self.sd * math.sqrt(math.tau))

    def recurrence(self, count: int) -> Floats:
        steps: Floats = np.sqrt(np.arange(1.0, count + 1))
        return steps


def grid_points(low: float, high: float, side: int, features: int, numbers: Ints) -> Floats:
    """(numbers, features): these points of a grid that includes its ends. The last input varies fastest."""
    steps = numbers[:, None] // side ** np.arange(features)[::-1] % side
    last = max(side - 1, 1)
    return np.where(steps == last, high, low + steps * (high - low) / last)
