"""Training rows as distinct weighted points, and the mean target of the k nearest for every k."""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, inline, kernel
from riskcurve_plugins.families.knn.shortlist import last_tied
from riskcurve_plugins.families.unsigned import at, scramble


class Ks(NamedTuple):
    values: Floats  # ascending
    places: Ints  # each one's candidate


@kernel
def number_points(bits: Array) -> tuple[Ints, Ints]:
    """From the bits of (rows, columns) inputs: each row's point, and each point's first row."""
    size, columns = bits.shape
    slots, count = 2, 0
    while slots < 4 * size:
        slots *= 2
    table, points, firsts = np.empty(slots, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    table.fill(-1)
    for i in range(size):
        code = np.uint64(0)
        for j in range(columns):
            code = scramble(code, bits[i, j])
        slot = np.int64(code) & (slots - 1)
        while table[slot] >= 0 and not _same(bits[i], bits[firsts[table[slot]]]):
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], firsts[count] = count, i
            count += 1
        points[i] = table[slot]
    return points, firsts[:count]


@inline
def _same(a: Array, b: Array) -> bool:
    same = True
    for j in range(len(a)):
        same &= a[j] == b[j]
    return same


@kernel
def pool_targets(points: Ints, y: Floats, weights: Floats, targets: Floats) -> None:
    """Adds rows to `targets`, which holds each point's weight and then its mean target or class shares."""
    for i in range(len(y)):
        add_row(targets[points[i]], y[i], weights[i])


@inline
def add_row(target: Floats, y: float, weight: float) -> None:
    """A negative weight takes a row away. Means are kept, not sums, so a constant target stays exact."""
    target[0] += weight
    share = weight / target[0] if target[0] > 0 else 0.0
    for k in range(1, len(target)):
        target[k] += ((y if len(target) == 2 else y == k - 1) - target[k]) * share


@helper
def average(found: Floats, size: int, slack: float, targets: Floats, ks: Ks, out: Floats) -> None:
    """Fills (outputs, candidates) predictions from a sorted shortlist.

    Through a group of tied points, the weighted sum of targets grows in proportion to the weight taken.
    """
    distances, widest = found[0], last_tied(found[0, size - 1], slack) - found[0, size - 1]
    for output in range(len(out)):
        mass, mean, i, done = 0.0, 0.0, 0, 0
        while i < size and done < len(ks.values):
            earlier_mass, earlier_mean, first = mass, mean, distances[at(i)]
            while True:
                point = at(found[1, at(i)])
                if targets[point, 0] > 0:
                    mass += targets[point, 0]
                    mean += (targets[point, at(1 + output)] - mean) * (targets[point, 0] / mass)
                i += 1
                if (
                    i == size
                    or distances[at(i)] > first + 2 * widest
                    or distances[at(i)] > last_tied(first, slack)
                ):
                    break
            while done < len(ks.values) and ks.values[at(done)] <= mass:
                k, value = ks.values[at(done)], mean
                if k < mass:
                    share = (k - earlier_mass) * mass / ((mass - earlier_mass) * k)
                    value = earlier_mean + (mean - earlier_mean) * share
                out[output, at(ks.places[at(done)])] = value
                done += 1
        for beyond in range(done, len(ks.values)):
            out[output, ks.places[beyond]] = mean
