"""Few rows: eight queries go side by side through a sorting network, which has no branches.

A key is a squared distance whose lowest bits are the row's number. Every row must weigh 1, and a query
with a tie among its nearest is left for the general search.
"""

import functools

import numpy as np

from riskcurve.plugin import Floats, Ints, helper, inline, kernel, lanes
from riskcurve_plugins.families.knn.averages import Ks
from riskcurve_plugins.families.ties import ROUNDING, TIE
from riskcurve_plugins.families.unsigned import at

MOST_ROWS = 1024
_NUMBER = MOST_ROWS - 1
_HUGE = 1e300


@functools.lru_cache(maxsize=64)
def selection_network(size: int, wanted: int) -> tuple[Ints, Ints]:
    """Pairs of places to put in order, and the places where the smallest keys then lie, ascending."""
    pairs: list[tuple[int, int]] = []

    def merge(a: list[int], b: list[int]) -> list[int]:
        """Batcher's odd-even merge."""
        if not a or not b:
            return a or b
        if len(a) == len(b) == 1:
            pairs.append((a[0], b[0]))
            return a + b
        even, odd = merge(a[::2], b[::2]), merge(a[1::2], b[1::2])
        close = list(zip(odd, even[1:], strict=False))
        pairs.extend(close)
        return [
            even[0],
            *(place for pair in close for place in pair),
            *odd[len(close) :],
            *even[1 + len(close) :],
        ]

    def smallest(places: list[int]) -> list[int]:
        half = len(places) // 2
        return merge(smallest(places[:half]), smallest(places[half:]))[:wanted] if half else places

    places = smallest(list(range(size)))
    needed, kept = set(places), []
    for pair in reversed(pairs):
        if not needed.isdisjoint(pair):
            needed.update(pair)
            kept.append(pair)
    return _by_layers(kept[::-1], size), np.array(places)


def _by_layers(pairs: list[tuple[int, int]], size: int) -> Ints:
    """The same network, in an order where a pair seldom waits for the one before."""
    reached, layers = [0] * size, []
    for a, b in pairs:
        reached[a] = reached[b] = max(reached[a], reached[b]) + 1
        layers.append(reached[a])
    return np.array(pairs, np.int64).reshape(-1, 2)[np.argsort(layers, kind="stable")]


@kernel
def answer_untied(
    x: Floats, targets: Floats, queries: Floats, network: tuple[Ints, Ints], ks: Ks, out: Floats
) -> Ints:
    """Fills (queries, outputs, candidates) predictions, and returns the queries that are still to answer."""
    pairs, nearest = network
    keys, means = lanes.lane_array((len(x),)), lanes.lane_array((len(nearest),))
    packed, tied = lanes.scratch((x.shape[1], lanes.LANES)), np.empty(len(queries), np.int64)
    ties = 0
    for first in range(0, len(queries), lanes.LANES):
        count = min(lanes.LANES, len(queries) - first)
        for lane in range(lanes.LANES):
            for j in range(x.shape[1]):
                packed[j, lane] = queries[at(first + min(lane, count - 1)), j]
        _measure(x, packed, keys)
        for i in range(len(pairs)):
            low, high = at(pairs[i, 0]), at(pairs[i, 1])
            a, b = keys[low], keys[high]
            keys[low], keys[high] = lanes.minimum(a, b), lanes.maximum(a, b)
        apart = _apart(keys, nearest, packed)
        for lane in range(count):
            tied[ties] = first + lane
            ties += ~apart >> lane & 1
        for output in range(out.shape[1]):
            _running_means(keys, nearest, targets[:, 1 + output], means)
            _report(means, ks, output, out[first : first + count])
    return tied[:ties]


@helper
def _measure(x: Floats, packed: Floats, keys: lanes.LaneArray) -> None:
    last = len(x) - 1
    for i in range(0, len(x), 4):
        i1, i2, i3 = at(min(i + 1, last)), at(min(i + 2, last)), at(min(i + 3, last))
        a = b = c = d = lanes.splat(0.0)
        for j in range(x.shape[1]):
            query = lanes.load(packed, (j, 0))
            e, f, g, h = query - x[at(i), j], query - x[i1, j], query - x[i2, j], query - x[i3, j]
            a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
        keys[at(i)], keys[i1], keys[i2], keys[i3] = _key(a, at(i)), _key(b, i1), _key(c, i2), _key(d, i3)


@inline
def _key(squares: lanes.Lanes, row: np.uint64) -> lanes.Lanes:
    return lanes.from_bits(lanes.as_bits(lanes.minimum(squares, _HUGE)) & ~_NUMBER | row)


@helper
def _apart(keys: lanes.LaneArray, nearest: Ints, packed: Floats) -> int:
    """A bit for each query: whether its nearest rows are all well clear of a tie."""
    size = lanes.splat(1 / _HUGE)
    for j in range(len(packed)):
        size += lanes.load(packed, (j, 0)) * lanes.load(packed, (j, 0))
    furthest = lanes.sqrt(keys[nearest[-1]])
    # Four times what `last_tied` allows at the furthest, which also covers the bits lost to row numbers.
    needed = 8 * furthest * (TIE * furthest + ROUNDING * lanes.sqrt(size)) + 1 / _HUGE
    least = lanes.splat(np.inf)
    for i in range(1, len(nearest)):
        least = lanes.minimum(keys[at(nearest[i])] - keys[at(nearest[i - 1])], least)
    return int(lanes.mask_bits(least > needed))


@helper
def _running_means(keys: lanes.LaneArray, nearest: Ints, y: Floats, means: lanes.LaneArray) -> None:
    mean, numbers = lanes.splat(0.0), lanes.lane_numbers()
    for i in range(len(nearest)):
        rows, values = lanes.as_bits(keys[at(nearest[i])]) & _NUMBER, lanes.splat(0.0)
        for lane in range(lanes.LANES):
            values = lanes.where(numbers == lane, y[lanes.lane(rows, lane)], values)
        mean += (values - mean) * (1 / (i + 1))
        means[i] = mean


@helper
def _report(means: lanes.LaneArray, ks: Ks, output: int, out: Floats) -> None:
    for i in range(len(ks.values)):
        mean, place = means[at(min(ks.values[i], len(means)) - 1)], at(ks.places[i])
        for lane in range(lanes.LANES):
            if lane < len(out):
                out[lane, output, place] = lanes.lane(mean, lane)
