"""Predictions of trained networks."""

import numpy as np

from riskcurve.plugin import Floats, Ints, inline, kernel, lanes, matrices
from riskcurve_plugins.families.neural_network.passes import (
    CHUNK,
    exponentiate,
    forward,
    new_network,
    new_table,
)


def predictions(layouts: Ints, activation: int, weights: Floats, x: Floats) -> Floats:
    """(sets, points, outputs, candidates), from (sets, candidates, ...) weights.

    Several outputs are class probabilities.
    """
    out = np.empty((len(weights), x.shape[1], layouts[-1, 1], weights.shape[1]))
    _predict(layouts, activation, weights, np.ascontiguousarray(x), out)
    return out


@kernel
def _predict(layouts: Ints, activation: int, weights: Floats, x: Floats, out: Floats) -> None:
    network, chunk = new_network(layouts, activation), new_table(min(x.shape[1], CHUNK), x.shape[2])[0]
    outputs = network.units[-2, : layouts[-1, 1]]
    for s in range(len(out)):
        for start in range(0, x.shape[1], CHUNK):
            points = x[min(s, len(x) - 1), start : start + CHUNK]
            matrices.transpose_into(points, chunk)
            for candidate in range(weights.shape[1]):
                forward(network, weights[s, candidate], chunk, lanes.padded(len(points)))
                if len(outputs) > 1:
                    _softmax(outputs, len(points))
                for k in range(len(outputs)):
                    for i in range(len(points)):
                        out[s, start + i, k, candidate] = outputs[k, i]


@inline
def _softmax(outputs: Floats, rows: int) -> None:
    for i in range(0, rows, lanes.LANES):
        _, total = exponentiate(outputs, i)
        for k in range(len(outputs)):
            lanes.store(outputs, (k, i), lanes.load(outputs, (k, i)) / total)
