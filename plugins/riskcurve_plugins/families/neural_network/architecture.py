"""Where each weight of a network lies in one vector, and the weights that training starts from."""

import itertools
from dataclasses import dataclass

import numpy as np

from riskcurve.plugin import Floats, Ints, Path, Streams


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

        The longer side is contiguous, since gradients are found for eight neighbours at a time.
        """
        layouts, start = [], 0
        for inputs, units in itertools.pairwise(self.sizes):
            down, along = (1, units) if inputs <= units else (inputs + 1, 1)
            layouts.append((start, units, inputs + 1, down, along))
            start += units * (inputs + 1)
        return np.array(layouts)

    def limits(self) -> Floats:
        """Glorot's bound for each weight, and 0 for each bias."""
        limits = np.zeros(self.count)
        for start, units, terms, down, along in self.layouts():
            places = start + np.add.outer(down * np.arange(units), along * np.arange(terms - 1))
            limits[places] = np.sqrt(6 / (terms - 1 + units))
        return limits

    def initial(self, streams: Streams) -> Floats:
        """(streams, weights)."""
        return streams.role("weights").uniform(self.count, low=-1.0) * self.limits()
