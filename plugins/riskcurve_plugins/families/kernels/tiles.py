"""Matrices as stacks of 8 × 8 tiles, each contiguous, so that large ones stream through the cache.

A stack is (tiles, 64). A symmetric or triangular matrix keeps its lower tiles, row by row, and the tiles
on its diagonal are whole. A tall matrix of eight columns keeps its tiles from top to bottom.
"""

from typing import Any, TypeAlias

from riskcurve.plugin import Floats, helper, inline, lanes

SIDE = lanes.LANES
AREA = SIDE * SIDE

Tile: TypeAlias = tuple[Any, ...]  # eight rows, in registers


@inline
def blocks(rows: int) -> int:
    return (rows + SIDE - 1) // SIDE


@inline
def place(i: int, j: int) -> int:
    """Where tile (i, j) is. So `place(i, 0)` tiles hold i rows of tiles."""
    return (i * (i + 1) >> 1) + j


@inline
def row(tall: Floats, i: int) -> lanes.Lanes:
    return lanes.load(tall, (0, SIDE * i))


@inline
def set_row(tall: Floats, i: int, value: lanes.Lanes) -> None:
    lanes.store(tall, (0, SIDE * i), value)


@inline
def entry(tall: Floats, i: int, j: int) -> float:
    return tall[0, SIDE * i + j]  # type: ignore[no-any-return]


@helper
def clear(tall: Floats) -> None:
    for i in range(SIDE * len(tall)):
        set_row(tall, i, lanes.splat(0.0))


@inline
def zeros() -> Tile:
    zero = lanes.splat(0.0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inline
def read(a: Floats) -> Tile:
    return (
        lanes.load(a, 0),
        lanes.load(a, SIDE),
        lanes.load(a, 2 * SIDE),
        lanes.load(a, 3 * SIDE),
        lanes.load(a, 4 * SIDE),
        lanes.load(a, 5 * SIDE),
        lanes.load(a, 6 * SIDE),
        lanes.load(a, 7 * SIDE),
    )


@inline
def write(out: Floats, tile: Tile) -> None:
    for r in range(SIDE):
        lanes.store(out, SIDE * r, tile[r])


@inline
def _accumulate(tile: Tile, a: Floats, down: int, across: int, b: Floats, factor: float) -> Tile:
    s0, s1, s2, s3, s4, s5, s6, s7 = tile
    for k in range(SIDE):
        at, line = k * across, lanes.load(b, SIDE * k) * factor
        s0, s1 = s0 + line * a[at], s1 + line * a[at + down]
        s2, s3 = s2 + line * a[at + 2 * down], s3 + line * a[at + 3 * down]
        s4, s5 = s4 + line * a[at + 4 * down], s5 + line * a[at + 5 * down]
        s6, s7 = s6 + line * a[at + 6 * down], s7 + line * a[at + 7 * down]
    return s0, s1, s2, s3, s4, s5, s6, s7


@inline
def add_product(tile: Tile, factor: float, a: Floats, b: Floats) -> Tile:
    """tile + factor × ab."""
    return _accumulate(tile, a, SIDE, 1, b, factor)


@inline
def add_cross(tile: Tile, factor: float, a: Floats, b: Floats) -> Tile:
    """tile + factor × a'b."""
    return _accumulate(tile, a, 1, SIDE, b, factor)
