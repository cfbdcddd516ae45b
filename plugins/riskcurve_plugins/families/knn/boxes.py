"""A k-d tree: nested boxes of points, of which a search opens only those near its query."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskcurve.plugin import Floats, Ints, helper, inline, kernel, lanes
from riskcurve_plugins.families.knn.shortlist import Want, beyond, narrow
from riskcurve_plugins.families.unsigned import at

# Points are measured this many at a time, and every box holds whole blocks.
BLOCK = 32
MOST_LEVELS = 64

_Squares: TypeAlias = tuple[lanes.Lanes, lanes.Lanes, lanes.Lanes, lanes.Lanes]  # of a block's distances


class Boxes(NamedTuple):
    """Box b holds boxes 2b + 1 and 2b + 2, which each take half of its blocks."""

    blocks: Floats  # (blocks, columns + 1, BLOCK): the points, then their numbers; NaN fills the last
    spans: Ints  # (boxes, 2): the first block, and the one after the last
    corners: Floats  # (boxes, 2, columns): the lowest and the highest


@kernel
def build(points: Floats, leaf: int) -> tuple[Floats, Ints, Floats]:
    """The parts of `Boxes` whose smallest hold at most `leaf` blocks, which is at least 2."""
    size, columns = points.shape
    count, leaves = (size + BLOCK - 1) // BLOCK, 1
    while leaves * leaf < count:
        leaves *= 2
    spans, corners = np.empty((2 * leaves - 1, 2), np.int64), np.empty((2 * leaves - 1, 2, columns))
    order, keys, blocks = np.empty(size, np.int64), np.empty(size), np.empty((count, columns + 1, BLOCK))
    for i in range(size):
        order[i] = i
    spans[0, 0], spans[0, 1] = 0, count
    for box in range(len(spans)):
        first, last = spans[box, 0], spans[box, 1]
        own, middle = order[first * BLOCK : last * BLOCK], (first + last) // 2
        widest = _enclose(points, own, corners[box])
        if box < leaves - 1:
            for i in range(len(own)):
                keys[i] = points[at(own[i]), at(widest)]
            _select(keys, own, (middle - first) * BLOCK)
            spans[2 * box + 1, 0], spans[2 * box + 1, 1] = first, middle
            spans[2 * box + 2, 0], spans[2 * box + 2, 1] = middle, last
    blocks[count - 1].fill(np.nan)
    for i in range(size):
        for j in range(columns):
            blocks[i // BLOCK, j, i % BLOCK] = points[at(order[i]), j]
        blocks[i // BLOCK, columns, i % BLOCK] = order[i]
    return blocks, spans, corners


@helper
def _enclose(points: Floats, own: Ints, corners: Floats) -> int:
    """Finds the corners of these points' box, and returns its widest column."""
    columns, widest = points.shape[1], 0
    for j in range(0, columns, lanes.LANES):
        low, high = lanes.splat(np.inf), lanes.splat(-np.inf)
        for i in range(len(own)):
            value = lanes.load_some(points, (own[i], j), columns - j)
            low, high = lanes.minimum(value, low), lanes.maximum(value, high)
        lanes.store_some(corners, (0, j), low, columns - j)
        lanes.store_some(corners, (1, j), high, columns - j)
    for j in range(columns):
        if corners[1, j] - corners[0, j] > corners[1, widest] - corners[0, widest]:
            widest = j
    return widest


@helper
def _select(keys: Floats, own: Ints, count: int) -> None:
    """Brings the points with the `count` smallest keys to the front."""
    start, stop, draw = 0, len(own), 1
    while start < count < stop:
        draw = draw * 48271 % 2147483647  # no order of the rows is slow with pivots at random
        pivot = keys[start + draw % (stop - start)]
        cut = _partition(keys, own, start, stop, pivot, False)
        if cut == start:
            start = _partition(keys, own, start, stop, pivot, True)
        elif cut <= count:
            start = cut
        else:
            stop = cut


@inline
def _partition(keys: Floats, own: Ints, start: int, stop: int, pivot: float, equal: bool) -> int:
    """Brings forward the keys below the pivot, or those `equal` to it, and returns where they end."""
    cut = start
    for i in range(start, stop):
        key, point = keys[at(i)], own[at(i)]
        keys[at(i)], own[at(i)] = keys[at(cut)], own[at(cut)]
        keys[at(cut)], own[at(cut)] = key, point
        cut += not key > pivot if equal else key < pivot
    return cut


@helper
def search(boxes: Boxes, query: Floats, want: Want, found: Floats, stack: Floats) -> tuple[int, int]:
    """Fills a shortlist. Returns its size, and how many blocks were measured."""
    size: Any = np.int64(0)
    bound, full, measured = np.inf, want.points, 0
    stack[0, 0], stack[0, 1], height = 0, 0.0, 1
    while height:
        height -= 1
        box, gap = int(stack[height, 0]), stack[height, 1]
        while gap <= bound and 2 * box + 1 < len(boxes.spans):
            first, second = _gap(boxes.corners[2 * box + 1], query), _gap(boxes.corners[2 * box + 2], query)
            stack[height, 0], stack[height, 1] = 2 * box + 2 - (second < first), max(first, second)
            box, gap, height = 2 * box + 1 + (second < first), min(first, second), height + 1
        if gap <= bound:
            for block in range(boxes.spans[box, 0], boxes.spans[box, 1]):
                squares = _measure(boxes.blocks[block], query)
                if want.points == 1:
                    bound = min(beyond(_least(squares), want), bound)
                size = _add_within(squares, boxes.blocks[block, len(query)], bound, found, size)
                measured += 1
            if size >= full and height:
                size, bound = narrow(found, size, want, bound)
                full = 2 * size
    return narrow(found, size, want, bound)[0], measured


@inline
def _gap(corners: Floats, query: Floats) -> float:
    """The squared distance to the nearest place in a box."""
    squares = lanes.splat(0.0)
    for j in range(0, len(query), lanes.LANES):
        left = len(query) - j
        value = lanes.load_some(query, j, left)
        below, above = (
            lanes.load_some(corners, (0, j), left) - value,
            value - lanes.load_some(corners, (1, j), left),
        )
        outside = lanes.maximum(lanes.maximum(below, above), 0.0)
        squares += outside * outside
    return float(lanes.total(squares))


@inline
def _measure(block: Floats, query: Floats) -> _Squares:
    a = b = c = d = lanes.splat(0.0)
    for j in range(len(query)):
        e, f = lanes.load(block, (j, 0)) - query[j], lanes.load(block, (j, 8)) - query[j]
        g, h = lanes.load(block, (j, 16)) - query[j], lanes.load(block, (j, 24)) - query[j]
        a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
    return a, b, c, d


@inline
def _least(squares: _Squares) -> float:
    least, nearest = lanes.splat(np.inf), np.inf
    for part in squares:
        least = lanes.minimum(part, least)
    for i in range(lanes.LANES):
        nearest = lanes.lane(least, i) if lanes.lane(least, i) < nearest else nearest
    return nearest


@inline
def _add_within(squares: _Squares, numbers: Floats, bound: float, found: Floats, size: int) -> int:
    """Adds a block's points that are within the bound to the shortlist, and returns its new size."""
    within, start = 0, size
    for part, own in enumerate(squares):
        within |= lanes.mask_bits(own <= bound) << 8 * part
        lanes.store(found, (0, start + 8 * part), own)
    if within == (1 << BLOCK) - 1:
        for i in range(0, BLOCK, lanes.LANES):
            lanes.store(found, (1, start + i), lanes.load(numbers, i))
        return size + BLOCK
    while within:
        i = _lowest_bit(within)
        found[0, at(size)], found[1, at(size)] = found[0, at(start + i)], numbers[at(i)]
        size, within = size + 1, within & (within - 1)
    return size


@inline
def _lowest_bit(bits: int) -> int:
    """The bit alone is a power of two, whose exponent is its place."""
    return int(np.float64(bits & -bits).view(np.int64) >> 52) - 1023
