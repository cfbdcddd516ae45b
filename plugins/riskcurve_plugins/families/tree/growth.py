"""Grows trees: level by level, or the best split first."""

from typing import Any, NamedTuple

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, inline, kernel
from riskcurve_plugins.families.ties import TIE
from riskcurve_plugins.families.tree.entries import row_of
from riskcurve_plugins.families.tree.lots import mark_columns
from riskcurve_plugins.families.tree.nodes import NEVER, NO_SPLIT
from riskcurve_plugins.families.tree.splits import Rows, examine
from riskcurve_plugins.families.unsigned import at


class Batch(NamedTuple):
    x: Floats  # (sets, columns, rows)
    y: Floats
    weights: Floats
    entries: Ints  # (sets, columns, rows), sorted


class Trees(NamedTuple):
    nodes: Array  # (sets, nodes)
    values: Floats  # (sets, nodes, outputs)
    stages: Ints  # (sets, orders, nodes)


class _Tree(NamedTuple):
    nodes: Array
    values: Floats
    deepest: int
    entries: Ints  # (2, columns, rows): a node's are in the half that the parity of its depth gives
    sides: Array  # for each row, whether it goes to the second child


@kernel
def grow(batch: Batch, least: Floats, depths: Ints, leaves: int, trees: Trees) -> None:
    """With no limit on `leaves`, there is one order of growth, and a node's stage is its depth.

    Otherwise each of `depths` has an order, and the stage counts the splits before. The orders share
    their nodes, since a node's best split does not depend on when it is made.
    """
    sets, columns, size = batch.x.shape
    entries, sides = np.empty((2, columns, size), np.int64), np.empty(size, np.uint8)
    work, counts = np.empty((3, size)), np.empty((2, trees.values.shape[2]))
    queue = np.empty(size + 1, np.int64)
    row_marks, marks = np.empty(size, np.uint64), np.empty(columns, np.uint64)
    deepest = 0
    for depth in depths:
        deepest = max(deepest, depth)
    for s in range(sets):
        for j in range(columns):
            for i in range(size):
                entries[0, j, i] = batch.entries[s, j, i]
        mark_columns(entries[0], batch.weights[s], row_marks, marks)
        rows = Rows(batch.x[s], batch.y[s], batch.weights[s], least[s], work[2], work[:2], counts, marks)
        tree = _Tree(trees.nodes[s], trees.values[s], deepest, entries, sides)
        _add_node(rows, tree, np.int64(0), np.int64(0), size, np.int64(0))
        count = np.int64(1)
        if leaves == NEVER:
            _grow_by_levels(rows, tree, count, trees.stages[s, 0])
            continue
        for order in range(len(depths)):
            count = _grow_best_first(rows, tree, count, depths[order], leaves, queue, trees.stages[s, order])


@helper
def _grow_by_levels(rows: Rows, tree: _Tree, count: Any, stages: Ints) -> None:
    number = 0
    while number < count:
        node = tree.nodes[number]
        if node.gain != NO_SPLIT:
            stages[number] = node.depth
            count = _divide(rows, tree, node, count)
        number += 1


@helper
def _grow_best_first(
    rows: Rows, tree: _Tree, count: Any, depth: int, leaves: int, queue: Ints, stages: Ints
) -> Any:
    """Returns the new count of nodes."""
    nodes = tree.nodes
    queue[0], waiting = 0, np.int64(nodes[0].gain != NO_SPLIT and depth > 0)
    for stage in range(leaves - 1):
        if waiting == 0:
            break
        stages[queue[0]], node = stage, nodes[queue[0]]
        waiting -= 1
        _sink(nodes, queue, waiting)
        if node.child == 0:
            count = _divide(rows, tree, node, count)
        for child in range(node.child, node.child + 2):
            if nodes[child].gain != NO_SPLIT and nodes[child].depth < depth:
                _rise(nodes, queue, waiting, child)
                waiting += 1
    return count


@helper
def _add_node(rows: Rows, tree: _Tree, number: Any, start: Any, stop: int, depth: Any) -> None:
    node = tree.nodes[number]
    node.start, node.stop, node.depth = start, stop, depth
    node.gain, node.child, node.column, node.threshold = NO_SPLIT, 0, 0, 0.0
    examine(rows, tree.entries[depth & 1], node, tree.values[number], depth < tree.deepest)


@helper
def _divide(rows: Rows, tree: _Tree, node: Any, count: Any) -> Any:
    """Deals a node's rows to two new children, keeping them sorted. Returns the new count of nodes."""
    start, middle, stop, depth = node.start, node.middle, node.stop, node.depth + 1
    source, target, chosen = tree.entries[1 - (depth & 1)], tree.entries[depth & 1], node.column
    for i in range(start, stop):
        tree.sides[row_of(source[at(chosen), at(i)])] = i >= middle
    # Children that cannot be split need only know their rows.
    for j in range(len(source) if depth < tree.deepest and stop - start > 2 else 1):
        left, right = start, middle
        for i in range(start, stop):
            entry = source[j, at(i)]
            side = np.int64(tree.sides[row_of(entry)])
            target[j, at(left + ((right - left) & -side))] = entry
            left += 1 - side
            right += side
    node.child = count
    _add_node(rows, tree, count, start, middle, depth)
    _add_node(rows, tree, count + 1, middle, stop, depth)
    return count + 2


@inline
def _sooner(a: Any, b: Any) -> bool:
    """Whether node a is split before node b. Of equal gains, the shallower is, and then the leftmost."""
    if abs(a.gain - b.gain) > TIE * a.gain:
        return bool(a.gain > b.gain)
    return bool(a.depth < b.depth if a.depth != b.depth else a.start < b.start)


@helper
def _rise(nodes: Array, heap: Ints, place: Any, number: int) -> None:
    """Adds a node to the heap that ends before `place`."""
    while place > 0 and _sooner(nodes[number], nodes[heap[(place - 1) >> 1]]):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = number


@helper
def _sink(nodes: Array, heap: Ints, size: Any) -> None:
    """Replaces the top of the heap by `heap[size]`."""
    place, number = 0, heap[size]
    while 2 * place + 1 < size:
        below = 2 * place + 1
        below += below + 1 < size and _sooner(nodes[heap[below + 1]], nodes[heap[below]])
        if not _sooner(nodes[heap[below]], nodes[number]):
            break
        heap[place], place = heap[below], below
    heap[place] = number
