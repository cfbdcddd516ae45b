"""Where each weight of a network lies in one vector, and the weights that training starts from."""

import itertools
from dataclasses import dataclass

import numpy as np

from riskcurve.plugin import Floats, Ints, Path, Streams
from riskcurve_plugins.families.neural_network.products import STRIP


@dataclass(frozen=True)
class Architecture:
    sizes: tuple[int, ...]  # the numbers of inputs, of units in each hidden layer, and of outputs

    @staticmethod
    def of(path: Path, columns: int, classes: int) -> "Architecture":
        return Architecture((columns, *[path.settings.width] * path.settings.layers, classes or 1))

    @property
    def count(self) -> int:
        """Of weights, biases included."""
        return sum((inputs + 1) * units for inputs, units in itertools.pairwise(self.sizes))

    def layouts(self) -> Ints:
        """For each layer, the `Layout` of a (units, inputs + 1) matrix whose last column is the biases.

        Gradients are found for many neighbours at a time, so the contiguous side is a long one.
        """
        layouts, start = [], 0
        for inputs, units in itertools.pairwise(self.sizes):
            down, along = (1, units) if units >= min(inputs, STRIP) else (inputs + 1, 1)
            layouts.append((start, units, inputs + 1, down, along))
            start += units * (inputs + 1)
        return np.array(layouts)

    def places(self) -> list[Ints]:
        """For each layer, where the entries of that matrix lie."""
        return [
            start + np.add.outer(down * np.arange(units), along * np.arange(terms))
            for start, units, terms, down, along in self.layouts()
        ]

    def limits(self) -> Floats:
        """Glorot's bound for each weight, and 0 for each bias."""
        limits = np.zeros(self.count)
        for places in self.places():
            limits[places[:, :-1]] = np.sqrt(6 / (sum(places.shape) - 1))
        return limits

    def initial(self, streams: Streams) -> Floats:
        """(streams, weights)."""
        return streams.role("weights").uniform(self.count, low=-1.0) * self.limits()
