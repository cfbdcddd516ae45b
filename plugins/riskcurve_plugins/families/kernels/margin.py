"""Solves a support vector machine for a path of C, each from the solution for the one before."""

import math
from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Floats, Ints, helper, kernel, lanes
from riskcurve_plugins.families.kernels.dual import (
    DIAGONAL,
    HIGH,
    LOW,
    MULTIPLIER,
    SLOPE,
    TABLE_ROWS,
    TARGET,
    Dual,
    assign,
    extremes,
    refresh,
    step_pairs,
)
from riskcurve_plugins.families.kernels.newton import MOST_FREE, Room, list_free, newton_work, step_free
from riskcurve_plugins.families.kernels.similarity import self_similarity
from riskcurve_plugins.families.kernels.tiles import AREA, blocks, place

# A larger jump in C goes by way of rough solutions in between.
_LARGEST_JUMP, _ROUGH = 8.0, 0.05
_MOST_STEPS_A_ROW = 1000
# Newton steps wait until pairs have had twice the time of one. Cut short, their gain would be undone.
_PRICE, _OVERDRAFT = 2, 20
_EPSILON = 2.0**-52


class Machines(NamedTuple):
    """One problem for each set, with targets of about unit size. A row whose bounds are equal is left out."""

    x: Floats  # (sets, rows, columns)
    targets: Floats  # (sets, rows)
    low: Floats  # (sets, rows): the bounds on the multipliers, in units of C
    high: Floats
    costs: Floats  # (sets, lams): C
    epsilons: Floats  # (sets,)
    tolerances: Floats  # (sets,): the violation of the optimality conditions to aim for


class Solutions(NamedTuple):
    coef: Floats  # (sets, rows, lams)
    intercepts: Floats  # (sets, lams)
    violations: Floats  # (sets, lams): NaN where the kernel overflowed


def solve_machines(form: tuple[int, Floats, float], machines: Machines) -> Solutions:
    (sets, rows), lams = machines.targets.shape, machines.costs.shape[1]
    out = Solutions(np.zeros((sets, rows, lams)), np.zeros((sets, lams)), np.zeros((sets, lams)))
    most = int(np.count_nonzero(machines.low < machines.high, axis=1).max())
    _solve_sets(form, machines, np.argsort(machines.costs[0]), most, out)
    return out


@kernel
def _solve_sets(
    form: tuple[int, Floats, float], machines: Machines, order: Ints, most: int, out: Solutions
) -> None:
    width, columns, count = lanes.padded(most), machines.x.shape[2], blocks(min(most, MOST_FREE))
    x, centres = lanes.scratch((most, columns)), lanes.scratch((columns, width))
    # Memory is claimed only as rows of the cache are written.
    cache = lanes.scratch((most, width))
    free, used, slots = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most + 1, np.int64)
    tiles, tall = lanes.scratch((place(count, 0), AREA)), lanes.scratch((count, AREA))
    room = Room(free, lanes.scratch((3, most)), tiles, tall)
    for s in range(len(machines.x)):
        rows = _list_used(machines.low[s], machines.high[s], used)
        table = lanes.scratch((TABLE_ROWS, lanes.padded(rows)))
        dual = Dual((form[0], form[1][s], form[2]), x[:rows], centres, table, cache, slots)
        _load(machines, s, used, dual)
        _walk(machines, s, order, dual, room, used, out)


@helper
def _list_used(low: Floats, high: Floats, used: Ints) -> int:
    rows = 0
    for i in range(len(low)):
        if low[i] < high[i]:
            used[rows] = i
            rows += 1
    return rows


@helper
def _load(machines: Machines, s: int, used: Ints, dual: Dual) -> None:
    table = dual.table
    for i in range(table.shape[1]):
        for k in range(TABLE_ROWS):
            table[k, i] = 0.0
    for i in range(len(dual.x)):
        for j in range(dual.x.shape[1]):
            dual.x[i, j] = dual.centres[j, i] = machines.x[s, used[i], j]
        table[LOW, i], table[HIGH, i] = machines.low[s, used[i]], machines.high[s, used[i]]
        table[TARGET, i], dual.slots[i] = machines.targets[s, used[i]], -1
        table[DIAGONAL, i] = self_similarity(dual.form, dual.x[i])
    dual.slots[-1] = 0


@helper
def _walk(
    machines: Machines, s: int, order: Ints, dual: Dual, room: Room, used: Ints, out: Solutions
) -> None:
    largest, epsilon = 0.0, machines.epsilons[s]
    for i in range(len(dual.x)):
        largest = max(largest, dual.table[DIAGONAL, i])
    # Before the first C comes an imaginary one, small enough for the next to be easy.
    cost = min(machines.costs[s, order[0]], 0.25 / largest)
    refresh(dual, cost)
    for c in order:
        if math.isinf(largest):
            out.violations[s, c] = math.nan
            continue
        while cost * _LARGEST_JUMP < machines.costs[s, c]:
            cost = _raise_cost(dual.table, cost, cost * _LARGEST_JUMP, epsilon)
            _optimise(dual, room, cost, epsilon, max(_ROUGH / cost, _rounding(dual.table, largest)))
        cost = _raise_cost(dual.table, cost, machines.costs[s, c], epsilon)
        tolerance = max(machines.tolerances[s] / cost, _rounding(dual.table, largest))
        top, bottom = _optimise(dual, room, cost, epsilon, tolerance)
        out.intercepts[s, c], out.violations[s, c] = cost * (top + bottom) / 2, cost * (top - bottom)
        for i in range(len(dual.x)):
            out.coef[s, used[i], c] = cost * dual.table[MULTIPLIER, i]


@helper
def _rounding(table: Floats, largest: float) -> float:
    """How exactly a slope can be known, where `largest` is the largest entry of K."""
    total = 0.0
    for i in range(table.shape[1]):
        total += abs(table[MULTIPLIER, i])
    return _EPSILON * largest * total


@helper
def _raise_cost(table: Floats, old: float, new: float, epsilon: float) -> float:
    """Multipliers grow with C, so that those at a bound stay there. With none there, the fit stands."""
    share = old / new
    for i in range(table.shape[1]):
        value = table[MULTIPLIER, i]
        if value and (value == table[LOW, i] or value == table[HIGH, i]):
            share = 1.0
    for i in range(table.shape[1]):
        table[SLOPE, i] = table[TARGET, i] / new + share * (table[SLOPE, i] - table[TARGET, i] / old)
        assign(table, i, share * table[MULTIPLIER, i], epsilon / new)
    return new


@helper
def _optimise(dual: Dual, room: Room, cost: float, epsilon: float, tolerance: float) -> tuple[float, float]:
    """Shares the time between steps on pairs and Newton steps. Returns the extremes of a fresh slope."""
    rows, steps, burst, credit = len(dual.x), 0, 16, 0.0
    pair_work = 100 + 1.2 * rows
    while steps < _MOST_STEPS_A_ROW * rows:
        if step_pairs(dual, epsilon / cost, tolerance, burst):
            refresh(dual, cost)
            top, bottom = extremes(dual.table)
            if not top - bottom > 2 * tolerance:
                return top, bottom
        steps, credit = steps + burst, credit + burst * pair_work
        count = list_free(dual, room.free)
        price = _PRICE * (newton_work(count) + count * pair_work / 4)
        if credit >= price and count <= MOST_FREE:
            credit -= price + step_free(dual, room, count, epsilon / cost, _OVERDRAFT * credit)
        burst = int(min(max((price - credit) / pair_work, 16), rows + 16))
    refresh(dual, cost)
    return extremes(dual.table)
