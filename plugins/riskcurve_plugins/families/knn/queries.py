"""Answers a run of queries: search, measure again where the search only estimated, sort and average."""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, kernel, lanes
from riskcurve_plugins.families.knn.averages import Ks, add_row, average
from riskcurve_plugins.families.knn.boxes import MOST_LEVELS, Boxes, search
from riskcurve_plugins.families.knn.line import walk
from riskcurve_plugins.families.knn.screen import sift, spread_groups
from riskcurve_plugins.families.knn.shortlist import SPARE, Want, narrow, sort
from riskcurve_plugins.families.ties import ROUNDING


class Memory(NamedTuple):
    """One training set."""

    points: Floats  # (points, columns), distinct
    targets: Floats  # (points, 1 + outputs): the weight, then the mean target or the class shares
    wanted: int  # this many points always weigh as much as the largest k
    line: Floats  # as `line_of` gives it for one column, and otherwise empty


class Estimates(NamedTuple):
    """What a `Screen` gave for each query. With no queries here, boxes are searched."""

    squares: Array
    margins: Floats
    error: float
    unit: float
    group: int


class Omissions(NamedTuple):
    """For each query, training rows to do without. With no queries here, all rows are used."""

    spans: Ints  # (queries, 2): its run of `points` and `y`
    stretch: Floats  # (queries, columns): how the columns' scales change without those rows
    points: Ints
    y: Floats


NO_ESTIMATES = Estimates(np.empty((0, 0), np.float32), np.empty(0), 0.0, 1.0, 1)
NO_OMISSIONS = Omissions(np.empty((0, 2), np.int64), np.empty((0, 0)), np.empty(0, np.int64), np.empty(0))


@kernel
def answer(
    memory: Memory, boxes: Boxes, queries: Floats, estimates: Estimates, omit: Omissions, ks: Ks, out: Floats
) -> int:
    """Fills (queries, outputs, candidates) predictions. Returns how many blocks of boxes were measured."""
    lists = lanes.scratch((2, 3, lanes.padded(len(memory.points) + SPARE)))
    stack, unchanged = np.empty((MOST_LEVELS, 2)), np.empty(queries.shape[1])
    unchanged.fill(1.0)
    spare = np.empty((len(memory.points) if len(omit.spans) else 0, memory.targets.shape[1]))
    return _answer_each(memory, boxes, queries, estimates, omit, ks, (lists, stack, unchanged, spare), out)


@helper
def _answer_each(
    memory: Memory,
    boxes: Boxes,
    queries: Floats,
    estimates: Estimates,
    omit: Omissions,
    ks: Ks,
    room: tuple[Floats, Floats, Floats, Floats],
    out: Floats,
) -> int:
    """Apart from `answer`, where each slice would count a reference."""
    lists, stack, unchanged, spare = room
    measured = 0
    screened, omitting = len(estimates.margins) > 0, len(omit.spans) > 0
    for q in range(len(queries)):
        query, stretch = queries[q], omit.stretch[q] if omitting else unchanged
        start, stop = (omit.spans[q, 0], omit.spans[q, 1]) if omitting else (0, 0)
        slack, least, most = _rounding(query, stretch)
        want = Want(memory.wanted + stop - start, slack / least, (most / least) ** 2, 0.0)
        if screened:
            size = sift(estimates.squares[q], _allowing_for(estimates, q, want), lists[0])
            size = spread_groups(lists[0], size, estimates.group, len(memory.points))
        elif memory.line.size:
            size = walk(memory.line, query[0], want, lists[0])
        else:
            size, blocks = search(boxes, query, want, lists[0], stack)
            measured += blocks
        if screened or omitting:
            _measure_again(memory.points, query, stretch, lists[0], size)
            size = narrow(lists[0], size, Want(want.points, slack, 1.0, 0.0), np.inf)[0]
        nearest = lists[0 if memory.line.size and not omitting else sort(lists, size)]
        if omitting:
            _without(memory.targets, omit.points[start:stop], omit.y[start:stop], nearest[1, :size], spare)
        average(nearest, size, slack, spare if omitting else memory.targets, ks, out[q])
    return measured


@helper
def _rounding(query: Floats, stretch: Floats) -> tuple[float, float, float]:
    """How far rounding may move a distance from the query, and the least and most stretch."""
    size, least, most = 0.0, np.inf, 0.0
    for j in range(len(query)):
        size += (query[j] * stretch[j]) ** 2
        least, most = min(least, stretch[j]), max(most, stretch[j])
    return ROUNDING * np.sqrt(size), least, most


@helper
def _allowing_for(estimates: Estimates, q: int, want: Want) -> Want:
    """An estimate of d is within `margin + 2 × error × d` of it, both for the last place and its rivals."""
    factor = want.factor * (1 + 2 * estimates.error) / max(1 - 2 * estimates.error, 1e-9)
    return Want(want.points, 2 * want.slack / estimates.unit, factor, (factor + 1) * estimates.margins[q])


@helper
def _measure_again(points: Floats, query: Floats, stretch: Floats, found: Floats, size: int) -> None:
    for i in range(size):
        point, squares = int(found[1, i]), lanes.splat(0.0)
        for j in range(0, len(query), lanes.LANES):
            left = len(query) - j
            gap = lanes.load_some(points, (point, j), left) - lanes.load_some(query, j, left)
            gap *= lanes.load_some(stretch, j, left)
            squares += gap * gap
        found[0, i] = lanes.total(squares)


@helper
def _without(targets: Floats, points: Ints, y: Floats, numbers: Floats, own: Floats) -> None:
    """Fills in the targets of a shortlist's points, less some rows, and numbers the points to match."""
    for i in range(len(numbers)):
        point, numbers[i] = int(numbers[i]), i
        for k in range(targets.shape[1]):
            own[i, k] = targets[point, k]
        for row in range(len(points)):
            if points[row] == point:
                add_row(own[i], y[row], -1.0)
