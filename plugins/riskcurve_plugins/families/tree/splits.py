"""The best split of one node, from presorted columns."""

from typing import Any, NamedTuple

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, inline
from riskcurve_plugins.families.ties import ROUNDING, TIE
from riskcurve_plugins.families.tree.entries import rank_of, row_of
from riskcurve_plugins.families.tree.lots import lot
from riskcurve_plugins.families.unsigned import at


class Rows(NamedTuple):
    """One training set, and room to work on it."""

    x: Floats  # (columns, rows)
    y: Floats
    weights: Floats
    least: float  # the weight that a leaf must have
    residuals: Floats  # weighted, about the mean of the row's latest node
    gains: Floats  # (2, rows): of each cut in the best column so far, and in the one being tried
    counts: Floats  # (2, classes): the weight of each class in the node, and left of the cut
    marks: Array  # see `mark_columns`


@helper
def examine(rows: Rows, entries: Ints, node: Any, value: Floats, may_split: bool) -> None:
    """Fills in a node's prediction and its best split. Ties go to the lowest lot, then the lowest cut."""
    own, classify = entries[0, node.start : node.stop], len(value) > 1
    mass, impurity = _count_classes(rows, own, value) if classify else _centre(rows, own, value)
    if not may_split or impurity <= 0 or len(own) < 2 or mass < 2 * rows.least:
        return
    tolerance = TIE * impurity + (ROUNDING * mass if classify else 0.0)
    best, kept, best_lot = -np.inf, 0, np.uint64(0)
    for j in range(len(entries)):
        column, gains = entries[j, node.start : node.stop], rows.gains[1 - kept]
        gain = (
            _gini_gains(rows, column, mass, gains) if classify else _squared_gains(rows, column, mass, gains)
        )
        drawn = lot(rows.marks, j, column[0], node.depth)
        if gain > best + (-tolerance if drawn < best_lot else tolerance):
            best, kept, best_lot, node.column = gain, 1 - kept, drawn, j
    if best == -np.inf:
        return
    cut = 0
    while rows.gains[kept, cut] < best - tolerance:
        cut += 1
    node.gain, node.middle = best if best > tolerance else 0.0, node.start + cut + 1
    x, column = rows.x[node.column], entries[node.column]
    node.threshold = _midway(x[row_of(column[node.middle - 1])], x[row_of(column[node.middle])])


@inline
def _midway(low: float, high: float) -> float:
    """Just above the middle, so that a point on it goes left however it was rounded."""
    half = high / 2 - low / 2
    return low + half + min(ROUNDING * max(abs(low), abs(high)) + TIE * half, half / 2)


@inline
def _centre(rows: Rows, entries: Ints, value: Floats) -> tuple[float, float]:
    """The node's weight and sum of squares. Sums about the first row leave a constant target exact."""
    first, mass, total, squares = rows.y[row_of(entries[0])], 0.0, 0.0, 0.0
    for i in range(len(entries)):
        row = row_of(entries[i])
        mass += rows.weights[row]
        total += rows.weights[row] * (rows.y[row] - first)
    shift = total / mass
    for i in range(len(entries)):
        row = row_of(entries[i])
        residual = (rows.y[row] - first) - shift
        rows.residuals[row] = rows.weights[row] * residual
        squares += rows.weights[row] * residual * residual
    value[0] = first + shift
    return mass, squares


@inline
def _count_classes(rows: Rows, entries: Ints, value: Floats) -> tuple[float, float]:
    """The node's weight, and that times its Gini index."""
    counts, mass, impurity = rows.counts[0], 0.0, 0.0
    counts.fill(0.0)
    for i in range(len(entries)):
        row = row_of(entries[i])
        mass += rows.weights[row]
        counts[at(rows.y[row])] += rows.weights[row]
    for k in range(len(counts)):
        value[k] = counts[k] / mass
        impurity += value[k] * (mass - counts[k])
    return mass, impurity


@inline
def _allowed(rows: Rows, entries: Ints, i: int, left: float, right: float) -> bool:
    """Whether a cut may follow entry i, with these weights on its two sides."""
    differ = rank_of(entries[at(i)]) != rank_of(entries[at(i + 1)])
    return bool(differ & (left >= rows.least) & (right >= rows.least))


@inline
def _squared_gains(rows: Rows, entries: Ints, mass: float, gains: Floats) -> float:
    """The gain of each cut, and the largest."""
    left, total, best = 0.0, 0.0, -np.inf
    for i in range(len(entries) - 1):
        row = row_of(entries[i])
        left += rows.weights[row]
        total += rows.residuals[row]
        gain = total * total * (mass / (left * (mass - left)))
        gains[i] = gain = gain if _allowed(rows, entries, i, left, mass - left) else -np.inf
        best = gain if gain > best else best
    return best


@inline
def _gini_gains(rows: Rows, entries: Ints, mass: float, gains: Floats) -> float:
    """The same for classes. Each side's sum of squared counts is updated, whatever their number."""
    counts, passed = rows.counts[0], rows.counts[1]
    left, left_squares, right_squares, best = 0.0, 0.0, 0.0, -np.inf
    for k in range(len(counts)):
        passed[k] = 0.0
        right_squares += counts[k] * counts[k]
    before = right_squares / mass
    for i in range(len(entries) - 1):
        row = row_of(entries[i])
        weight, label = rows.weights[row], at(rows.y[row])
        left += weight
        left_squares += weight * (2 * passed[label] + weight)
        right_squares -= weight * (2 * (counts[label] - passed[label]) - weight)
        passed[label] += weight
        right = mass - left
        gain = (left_squares * right + right_squares * left) / (left * right) - before
        gains[i] = gain = gain if _allowed(rows, entries, i, left, right) else -np.inf
        best = gain if gain > best else best
    return best
