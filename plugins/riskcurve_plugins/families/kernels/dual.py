"""The dual of a support vector machine, for classes and numbers alike, and steps on pairs of its rows.

With the multipliers a in units of C, it minimises a'Ka / 2 - (y'a - epsilon × sum |a|) / C, where the
multipliers sum to 0 and `low <= a <= high`. The slope is y / C - Ka.
"""

import math
from typing import NamedTuple

from riskcurve.plugin import Floats, Ints, helper, inline, lanes
from riskcurve_plugins.families.kernels.similarity import Form, similarities

# Rows of `Dual.table`. `RISE` and `FALL` add epsilon's part to the slope for a move up or down, and are
# infinite where a bound forbids the move.
TARGET, LOW, HIGH, DIAGONAL, MULTIPLIER, SLOPE, RISE, FALL = range(8)
TABLE_ROWS = 8
_STEP = lanes.LANES
# A multiplier that rounding alone keeps off a bound would count as free, and pin the intercept.
_SNAP = 1e-12


class Dual(NamedTuple):
    form: Form
    x: Floats  # (rows, columns)
    centres: Floats  # the same, as (columns, at least rows)
    table: Floats  # (TABLE_ROWS, padded rows)
    cache: Floats  # rows of K, in the order in which they were first needed
    slots: Ints  # each row's place in the cache or -1, and lastly the number of places taken


@inline
def slot_of(dual: Dual, i: int) -> int:
    """Where a row of K is in the cache. It is worked out on first use."""
    if dual.slots[i] < 0:
        _compute_row(dual, i)
    return dual.slots[i]  # type: ignore[no-any-return]


@helper
def _compute_row(dual: Dual, i: int) -> None:
    slot = dual.slots[i] = dual.slots[-1]
    dual.slots[-1] += 1
    lanes.store(dual.cache, (slot, dual.table.shape[1] - _STEP), lanes.splat(0.0))
    similarities(dual.form, dual.x[i : i + 1], dual.centres, len(dual.x), dual.cache[slot : slot + 1])


@inline
def assign(table: Floats, i: int, value: float, epsilon: float) -> None:
    table[MULTIPLIER, i] = value
    table[RISE, i] = -math.inf if value >= table[HIGH, i] else (epsilon if value < 0 else -epsilon)
    table[FALL, i] = math.inf if value <= table[LOW, i] else (-epsilon if value > 0 else epsilon)


@inline
def edge(table: Floats, i: int, upward: bool) -> float:
    """The next bound that a multiplier meets, or 0, where the objective has a corner."""
    if upward:
        return 0.0 if table[MULTIPLIER, i] < 0 else table[HIGH, i]
    return 0.0 if table[MULTIPLIER, i] > 0 else table[LOW, i]


@inline
def snapped(value: float, limit: float, size: float) -> float:
    return limit if abs(limit - value) <= _SNAP * size else value


@helper
def lower_slope(dual: Dual, i: int, change: float) -> None:
    """Accounts for a change in one multiplier."""
    own, slope = dual.cache[slot_of(dual, i)], dual.table[SLOPE]
    for c in range(0, len(slope), _STEP):
        lanes.store(slope, c, lanes.load(slope, c) - lanes.load(own, c) * change)


@helper
def refresh(dual: Dual, cost: float) -> None:
    """Works the slope out afresh, free of the rounding that steps have left in it."""
    table = dual.table
    for c in range(0, table.shape[1], _STEP):
        lanes.store(table, (SLOPE, c), lanes.load(table, (TARGET, c)) / cost)
    for i in range(len(dual.x)):
        if table[MULTIPLIER, i]:
            lower_slope(dual, i, table[MULTIPLIER, i])


@helper
def extremes(table: Floats) -> tuple[float, float]:
    """The largest slope upward and the least downward. At the optimum, the intercept lies between them."""
    top, bottom = -math.inf, math.inf
    for i in range(table.shape[1]):
        top, bottom = (
            max(top, table[SLOPE, i] + table[RISE, i]),
            min(bottom, table[SLOPE, i] + table[FALL, i]),
        )
    return top, bottom


@helper
def step_pairs(dual: Dual, epsilon: float, tolerance: float, steps: int) -> bool:
    """Sequential minimal optimisation. Returns whether the extremes came within the tolerance."""
    table = dual.table
    # No change yet, so that any finite row will do.
    i, top, bottom = _shift(table, table[TARGET], table[TARGET], 0.0)
    for _ in range(steps):
        if not top - bottom > tolerance:
            return True
        own = dual.cache[slot_of(dual, i)]
        j = _partner(table, own, table[DIAGONAL, i], top)
        curvature = _curvature(table[DIAGONAL, i] + table[DIAGONAL, j], own[j])
        up, down = table[MULTIPLIER, i], table[MULTIPLIER, j]
        ceiling, floor = edge(table, i, True), edge(table, j, False)
        change = min((top - (table[SLOPE, j] + table[FALL, j])) / curvature, ceiling - up, down - floor)
        size = max(abs(up), abs(down), change)
        assign(table, i, snapped(up + change, ceiling, size), epsilon)
        assign(table, j, snapped(down - change, floor, size), epsilon)
        i, top, bottom = _shift(table, own, dual.cache[slot_of(dual, j)], change)
    return not top - bottom > tolerance


@inline
def _curvature(diagonals: float, across: float) -> float:
    """Above 0, even between equal rows."""
    return max(diagonals - 2 * across, 1e-16 * diagonals + 1e-100)


@inline
def _largest(values: lanes.Lanes, places: lanes.Lanes) -> tuple[int, float]:
    best, at = lanes.lane(values, 0), lanes.lane(places, 0)
    for k in range(1, _STEP):
        better = lanes.lane(values, k) > best
        best, at = lanes.lane(values, k) if better else best, lanes.lane(places, k) if better else at
    return int(at), best


@inline
def _shift(table: Floats, up: Floats, down: Floats, change: float) -> tuple[int, float, float]:
    """Updates the slope for a step between two rows of K. Gives the next row to raise, and the extremes."""
    top, bottom = lanes.splat(-math.inf), lanes.splat(math.inf)
    here, at = lanes.lane_numbers(), lanes.splat(0.0)
    for c in range(0, table.shape[1], _STEP):
        slope = lanes.load(table, (SLOPE, c)) - (lanes.load(up, c) - lanes.load(down, c)) * change
        lanes.store(table, (SLOPE, c), slope)
        rise = slope + lanes.load(table, (RISE, c))
        at, top = lanes.where(rise > top, here, at), lanes.maximum(rise, top)
        bottom = lanes.minimum(slope + lanes.load(table, (FALL, c)), bottom)
        here += _STEP
    i, most = _largest(top, at)
    return i, most, -_largest(-bottom, at)[1]


@inline
def _partner(table: Floats, own: Floats, diagonal: float, top: float) -> int:
    """The row to lower that gains the most, going by the slope and the curvature."""
    best, here, at = lanes.splat(0.0), lanes.lane_numbers(), lanes.splat(0.0)
    least = 1e-16 * diagonal + 1e-100
    for c in range(0, table.shape[1], _STEP):
        gap = lanes.maximum(top - (lanes.load(table, (SLOPE, c)) + lanes.load(table, (FALL, c))), 0.0)
        curvature = lanes.load(table, (DIAGONAL, c)) + diagonal - lanes.load(own, c) * 2.0
        gain = gap * gap / lanes.maximum(curvature, least)
        at, best = lanes.where(gain > best, here, at), lanes.maximum(gain, best)
        here += _STEP
    return _largest(best, at)[0]
