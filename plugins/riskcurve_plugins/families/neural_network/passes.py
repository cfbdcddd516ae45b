"""The forward and backward passes.

Rows of data lie along the vector lanes, so that no width wastes any. They go through all the layers and
back a chunk at a time, while they are in the cache. A *table* holds them as (columns + 3, padded rows):
the inputs, then ones, the targets and the row weights. Padding has weight 0.

The weights are one vector. Each layer's part is a (units, inputs + 1) matrix, with the biases last.
"""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Floats, Ints, elementary, helper, inline, kernel, lanes, matrices
from riskcurve_plugins.families.neural_network.activations import activate, slope

CHUNK = 128
# From this many inputs and units on, a layer's gradient repays a transposition.
_MANY_INPUTS, _MANY_UNITS = 24, 8


class Network(NamedTuple):
    """An architecture, and room for its passes."""

    sizes: Ints  # the numbers of inputs, of units in each hidden layer, and of outputs
    activation: int
    units: Floats  # (layers + 1, units + 1, rows): each layer's values, and later their gradients
    turned: Floats  # (rows, inputs + 1): a layer's inputs, transposed


@kernel
def new_network(sizes: Ints, activation: int) -> Network:
    # A pitch that is not a power of two spreads the units over the whole cache.
    units = lanes.scratch((len(sizes), sizes[1:].max() + 1, CHUNK + lanes.LANES))
    units.fill(1.0)
    return Network(sizes, activation, units, lanes.scratch((CHUNK, lanes.padded(sizes.max() + 1))))


@helper
def fill_table(x: Floats, y: Floats, row_weights: Floats, rows: Ints, table: Floats) -> float:
    """Puts these rows first in the table, and returns their total weight."""
    columns, mass = x.shape[1], 0.0
    for j in range(len(table)):
        lanes.store(table, (j, lanes.padded(len(rows)) - lanes.LANES), lanes.splat(0.0))
    for i, row in enumerate(rows):
        for j in range(columns):
            table[j, i] = x[row, j]
        table[columns, i], table[columns + 1, i], table[columns + 2, i] = 1.0, y[row], row_weights[row]
        mass += row_weights[row]
    return mass


@helper
def forward(network: Network, weights: Floats, chunk: Floats) -> None:
    """Leaves the outputs for a chunk of a table in `units[-2]`."""
    sizes, activation, units, _ = network
    rows, start = chunk.shape[1], 0
    for layer in range(len(sizes) - 1):
        inputs, width = sizes[layer] + 1, sizes[layer + 1]
        matrix = weights[start : start + width * inputs].reshape(width, inputs)
        below = units[layer - 1, :inputs, :rows] if layer else chunk[:inputs]
        matrices.multiply(matrix[:, :inputs], below, units[layer, :width, :rows], matrices.SET)
        if layer < len(sizes) - 2:
            activate(activation, units[layer, :width, :rows])
        start += width * inputs


@helper
def total_loss(network: Network, weights: Floats, table: Floats, gradient: Floats) -> float:
    """The weighted sum of half squared errors, or of log losses. Its gradient is added, unless empty."""
    outputs, loss = network.units[-2, : network.sizes[-1]], 0.0
    for start in range(0, table.shape[1], CHUNK):
        chunk = table[:, start : start + CHUNK]
        forward(network, weights, chunk)
        loss += _squared_loss(outputs, chunk) if len(outputs) == 1 else _log_loss(outputs, chunk)
        if len(gradient):
            _backward(network, weights, chunk, gradient)
    return loss


@inline
def _squared_loss(outputs: Floats, chunk: Floats) -> float:
    """Replaces the outputs by the gradient with respect to them."""
    loss = lanes.splat(0.0)
    for i in range(0, chunk.shape[1], lanes.LANES):
        miss = lanes.load(outputs, (0, i)) - lanes.load(chunk, (len(chunk) - 2, i))
        weighted = miss * lanes.load(chunk, (len(chunk) - 1, i))
        lanes.store(outputs, (0, i), weighted)
        loss += weighted * miss
    return float(lanes.total(loss)) / 2


@inline
def _log_loss(outputs: Floats, chunk: Floats) -> float:
    """Replaces the outputs by the gradient with respect to them."""
    loss = lanes.splat(0.0)
    for i in range(0, chunk.shape[1], lanes.LANES):
        label, weight = lanes.load(chunk, (len(chunk) - 2, i)), lanes.load(chunk, (len(chunk) - 1, i))
        own = lanes.splat(0.0)
        for k in range(len(outputs)):
            own = lanes.where(label == k, lanes.load(outputs, (k, i)), own)
        top, total = exponentiate(outputs, i)
        loss += (elementary.log(total) + (top - own)) * weight
        share = weight / total
        for k in range(len(outputs)):
            lanes.store(
                outputs, (k, i), lanes.load(outputs, (k, i)) * share - lanes.where(label == k, weight, 0.0)
            )
    return float(lanes.total(loss))


@inline
def exponentiate(outputs: Floats, i: int) -> tuple[lanes.Lanes, lanes.Lanes]:
    """Replaces the outputs of eight rows by exp(output - largest). Returns the largest, and the new sum."""
    top, total = lanes.splat(-np.inf), lanes.splat(0.0)
    for k in range(len(outputs)):
        top = lanes.maximum(top, lanes.load(outputs, (k, i)))
    for k in range(len(outputs)):
        value = elementary.exp(lanes.load(outputs, (k, i)) - top)
        lanes.store(outputs, (k, i), value)
        total += value
    return top, total


@inline
def _backward(network: Network, weights: Floats, chunk: Floats, gradient: Floats) -> None:
    sizes, activation, units, turned = network
    rows, stop = chunk.shape[1], len(weights)
    for layer in range(len(sizes) - 2, -1, -1):
        inputs, width = sizes[layer] + 1, sizes[layer + 1]
        start = stop - width * inputs
        above = units[layer, :width, :rows]
        below = units[layer - 1, :inputs, :rows] if layer else chunk[:inputs]
        _add_gradient(above, below, turned, gradient[start:stop].reshape(width, inputs))
        if layer:
            matrix = weights[start:stop].reshape(width, inputs)[:, :-1]
            _pass_down(activation, matrix, above, below[:-1], units[-1, : inputs - 1, :rows])
        stop = start


@inline
def _pass_down(activation: int, matrix: Floats, above: Floats, below: Floats, spare: Floats) -> None:
    """Replaces the values of the units below by the gradient with respect to their inputs."""
    single = len(above) == 1
    if not single:
        matrices.multiply(matrix.T, above, spare, matrices.SET)
    for u in range(len(below)):
        weight = matrix[0, u]
        for i in range(0, below.shape[1], lanes.LANES):
            arriving = lanes.load(above, (0, i)) * weight if single else lanes.load(spare, (u, i))
            lanes.store(below, (u, i), arriving * slope(activation, lanes.load(below, (u, i))))


@inline
def _add_gradient(above: Floats, below: Floats, turned: Floats, out: Floats) -> None:
    """`out += above @ below.T`."""
    inputs, rows = below.shape
    if inputs >= _MANY_INPUTS and len(above) >= _MANY_UNITS:
        matrices.transpose_into(below, turned)
        matrices.multiply(above, turned[:rows, :inputs], out[:, :inputs], matrices.ADD)
        return
    for u in range(len(above)):
        for j in range(0, inputs, 4):
            _add_four_dots(above[u], below, j, out[u])


@inline
def _add_four_dots(row: Floats, others: Floats, j: int, out: Floats) -> None:
    """Adds the products of a row with `others[j : j + 4]` to `out[j : j + 4]`."""
    last = len(others) - 1
    j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
    s0 = s1 = s2 = s3 = lanes.splat(0.0)
    for i in range(0, len(row), lanes.LANES):
        value = lanes.load(row, i)
        s0 += value * lanes.load(others, (j, i))
        s1 += value * lanes.load(others, (j1, i))
        s2 += value * lanes.load(others, (j2, i))
        s3 += value * lanes.load(others, (j3, i))
    sums = lanes.total(s0), lanes.total(s1), lanes.total(s2), lanes.total(s3)
    for k in range(4):
        if j + k <= last:
            out[j + k] += sums[k]
