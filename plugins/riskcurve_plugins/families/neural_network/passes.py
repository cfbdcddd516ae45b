"""The forward and backward passes.

Rows of data lie along the vector lanes, so that no width wastes any. They go through all the layers and
back a chunk at a time, while they are in the cache. A *table* holds them as (chunks, columns + 3, rows):
the inputs, then ones, the targets and the row weights. Rows that pad a vector have weight 0.
"""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Floats, Ints, elementary, helper, inline, kernel, lanes
from riskcurve_plugins.families.neural_network.activations import activate, slope
from riskcurve_plugins.families.neural_network.products import STRIP, add_products, combine

CHUNK = 128
# A distance between units that is not a power of two spreads them over the whole cache.
_PITCH = CHUNK + lanes.LANES


class Network(NamedTuple):
    layouts: Ints  # see `Architecture`
    activation: int
    # (layers + 1, units + 1, rows): each layer's values, then ones; later their gradients. The last is spare.
    units: Floats
    strip: Floats  # see `add_products`


@kernel
def new_network(layouts: Ints, activation: int) -> Network:
    widest = max(layouts[0, 1], layouts[-1, 1])
    units = lanes.scratch((len(layouts) + 1, widest + 1, _PITCH))
    units.fill(1.0)
    return Network(layouts, activation, units, lanes.scratch((CHUNK, STRIP)))


@kernel
def new_table(rows: int, columns: int) -> Floats:
    table: Floats = lanes.scratch((-(-rows // CHUNK), columns + 3, min(lanes.padded(rows), _PITCH)))
    table.fill(1.0)
    return table


@helper
def fill_table(x: Floats, y: Floats, row_weights: Floats, rows: Ints, table: Floats) -> float:
    """Puts these rows first in the table, and returns their total weight."""
    columns, mass = x.shape[1], 0.0
    for i in range(lanes.padded(len(rows))):
        row, chunk, place = rows[min(i, len(rows) - 1)], table[i // CHUNK], i % CHUNK
        for j in range(columns):
            chunk[j, place] = x[row, j]
        weight = row_weights[row] if i < len(rows) else 0.0
        chunk[columns + 1, place], chunk[columns + 2, place] = y[row], weight
        mass += weight
    return mass


@inline
def _layout(layouts: Ints, layer: int) -> tuple[int, int, int, int, int]:
    return layouts[layer, 0], layouts[layer, 1], layouts[layer, 2], layouts[layer, 3], layouts[layer, 4]


@inline
def forward(network: Network, weights: Floats, chunk: Floats, rows: int) -> None:
    """Leaves the outputs for so many rows, a multiple of eight, in `units[-2]`."""
    layouts, activation, units, _ = network
    for layer in range(len(layouts)):
        combine(weights, _layout(layouts, layer), units[layer - 1] if layer else chunk, units[layer], rows)
        if layer < len(layouts) - 1:
            activate(activation, units[layer, : layouts[layer, 1]], rows)


@helper
def total_loss(network: Network, weights: Floats, table: Floats, count: int, gradient: Floats) -> float:
    """The weighted sum of half squared errors, or of log losses, over the first `count` rows.

    Its gradient is added to `gradient`, unless that is empty.
    """
    outputs, loss = network.units[-2, : network.layouts[-1, 1]], 0.0
    for start in range(0, count, CHUNK):
        chunk, rows = table[start // CHUNK], min(lanes.padded(count - start), CHUNK)
        forward(network, weights, chunk, rows)
        loss += _squared_loss(outputs, chunk, rows) if len(outputs) == 1 else _log_loss(outputs, chunk, rows)
        if len(gradient):
            _backward(network, weights, chunk, rows, gradient)
    return loss


@inline
def _squared_loss(outputs: Floats, chunk: Floats, rows: int) -> float:
    """Replaces the outputs by the gradient with respect to them."""
    loss = lanes.splat(0.0)
    for i in range(0, rows, lanes.LANES):
        miss = lanes.load(outputs, (0, i)) - lanes.load(chunk, (len(chunk) - 2, i))
        weighted = miss * lanes.load(chunk, (len(chunk) - 1, i))
        lanes.store(outputs, (0, i), weighted)
        loss += weighted * miss
    return float(lanes.total(loss)) / 2


@inline
def _log_loss(outputs: Floats, chunk: Floats, rows: int) -> float:
    """Replaces the outputs by the gradient with respect to them."""
    loss = lanes.splat(0.0)
    for i in range(0, rows, lanes.LANES):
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
def _backward(network: Network, weights: Floats, chunk: Floats, rows: int, gradient: Floats) -> None:
    layouts, activation, units, strip = network
    for layer in range(len(layouts) - 1, -1, -1):
        start, width, terms, down, along = _layout(layouts, layer)
        above, below = units[layer, :width], (units[layer - 1] if layer else chunk)[:terms]
        first, second = (above, below) if along == 1 else (below, above)
        add_products(first, second, rows, strip, gradient[start:])
        if layer == 0:
            return
        if width > 1:
            combine(weights, (start, terms - 1, width, along, down), above, units[-1], rows)
        for u in range(terms - 1):
            # What arrives from a single unit needs no sum.
            arriving, factor = (units[-1, u], 1.0) if width > 1 else (above[0], weights[start + u * along])
            for i in range(0, rows, lanes.LANES):
                gain = slope(activation, lanes.load(below, (u, i)))
                lanes.store(below, (u, i), lanes.load(arriving, i) * factor * gain)
