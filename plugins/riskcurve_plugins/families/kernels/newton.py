"""Newton steps on the free multipliers: those strictly between 0 and a bound.

Steps on pairs crawl where the kernel matrix is ill-conditioned, as with a large C or a linear kernel.
A Newton step crosses such a valley at once, and ends the search exactly when the right rows are free.
"""

from typing import NamedTuple

from riskcurve.plugin import Floats, Ints, helper, inline, lanes
from riskcurve_plugins.families.kernels import cholesky
from riskcurve_plugins.families.kernels.dual import (
    DIAGONAL,
    FALL,
    MULTIPLIER,
    RISE,
    SLOPE,
    Dual,
    assign,
    edge,
    lower_slope,
    slot_of,
    snapped,
)
from riskcurve_plugins.families.kernels.tiles import SIDE, blocks, clear, entry, place, set_row

MOST_FREE = 2048
# As a share of the trace. A direction with no curvature then runs on to the nearest bound.
_DAMPING = 1e-15


class Room(NamedTuple):
    free: Ints  # (rows,)
    vectors: Floats  # (3, rows)
    tiles: Floats
    tall: Floats


@inline
def newton_work(count: int) -> float:
    """Roughly how many cycles one step takes."""
    return 1000 + count * (150 + count * (3 + count / 60))


@helper
def list_free(dual: Dual, free: Ints) -> int:
    count = 0
    for i in range(len(dual.x)):
        free[count] = i
        count += dual.table[MULTIPLIER, i] != 0 and dual.table[RISE, i] == dual.table[FALL, i]
    return count


@helper
def step_free(dual: Dual, room: Room, count: int, epsilon: float, allowance: float) -> float:
    """Steps until no bound is in the way, leaving out each row that meets one. Returns the work done."""
    table, free, work = dual.table, room.free, 0.0
    slope, before, move = room.vectors[0], room.vectors[1], room.vectors[2]
    for k in range(count):
        slope[k], before[k] = table[SLOPE, free[k]] + table[RISE, free[k]], table[MULTIPLIER, free[k]]
    while count > 1 and work < allowance:
        work += newton_work(count)
        damping = _find_move(dual, room, slope[:count], move[:count])
        if not damping > 0:
            break
        length, kept = _advance(table, free, move[:count], epsilon), 0
        for k in range(count):
            i = free[k]
            if table[RISE, i] == table[FALL, i] and table[MULTIPLIER, i] != 0:
                free[kept], before[kept] = i, before[k]
                # True to within a constant, which the intercept absorbs.
                slope[kept] = (1 - length) * slope[k] + length * damping * move[k]
                kept += 1
            else:
                lower_slope(dual, i, table[MULTIPLIER, i] - before[k])
        count = kept
        if length == 1:
            break
    for k in range(count):
        lower_slope(dual, free[k], table[MULTIPLIER, free[k]] - before[k])
    return work


@helper
def _find_move(dual: Dual, room: Room, slope: Floats, move: Floats) -> float:
    """The damped Newton move, which sums to 0. Returns the damping, or 0 if the factor failed."""
    count, x = len(slope), room.tall[: blocks(len(slope))]
    damping = _DAMPING * _gather(dual, room.free[:count], room.tiles)
    cholesky.factorise(room.tiles, count, damping, x)
    clear(x)
    _centre(slope)
    for k in range(count):
        set_row(x, k, lanes.where(lanes.lane_numbers() == 0.0, slope[k], 1.0))
    cholesky.solve(room.tiles, count, x)
    along = across = 0.0
    for k in range(count):
        along, across = along + entry(x, k, 0), across + entry(x, k, 1)
    for k in range(count):
        move[k] = entry(x, k, 0) - along / across * entry(x, k, 1)
    _centre(move)
    return damping if across > 0 else 0.0


@helper
def _gather(dual: Dual, free: Ints, tiles: Floats) -> float:
    """The lower triangle of these rows' kernel matrix, and its mirror within the tiles. Returns the trace."""
    clear(tiles[place(blocks(len(free)) - 1, 0) : place(blocks(len(free)), 0)])
    trace = 0.0
    for a in range(len(free)):
        own, first, at = dual.cache[slot_of(dual, free[a])], place(a // SIDE, 0), SIDE * (a % SIDE)
        for b in range(min(SIDE * blocks(a + 1), len(free))):
            tiles[first + b // SIDE, at + b % SIDE] = own[free[b]]
        trace += dual.table[DIAGONAL, free[a]]
    return trace


@helper
def _centre(values: Floats) -> None:
    mean = 0.0
    for k in range(len(values)):
        mean += values[k]
    for k in range(len(values)):
        values[k] -= mean / len(values)


@helper
def _advance(table: Floats, free: Ints, move: Floats, epsilon: float) -> float:
    """Makes as much of the move as the bounds allow, and returns that share."""
    length = 1.0
    for k in range(len(move)):
        if move[k]:
            length = min(length, (edge(table, free[k], move[k] > 0) - table[MULTIPLIER, free[k]]) / move[k])
    for k in range(len(move)):
        value, limit = table[MULTIPLIER, free[k]], edge(table, free[k], move[k] > 0)
        assign(table, free[k], snapped(value + length * move[k], limit, max(abs(value), abs(limit))), epsilon)
    return length
