"""The two matrix products of backpropagation, tiled for the registers.

Values are (units, rows) arrays whose rows of data fill whole vectors, so that no inner loop needs a mask.
"""

from typing import TypeAlias, cast

import numpy as np

from riskcurve.plugin import Floats, helper, inline, lanes, matrices

# A matrix inside a vector: its first entry, its shape, and the distances between entries along each side.
Layout: TypeAlias = tuple[int, int, int, int, int]
_Four: TypeAlias = tuple[lanes.Lanes, lanes.Lanes, lanes.Lanes, lanes.Lanes]
# Where a strip of results goes: the memory, the first place, the distance between units, and whether to add.
_Target: TypeAlias = tuple[Floats, int, int, np.bool_]

_ONE, _TWO, _THREE, STRIP = (count * lanes.LANES for count in range(1, 5))
# With fewer units on the other side, turning a strip costs more than it saves.
_WORTH_TURNING = 12
# Numba would compile a callee once more for each plain constant.
_SET, _ADD = np.False_, np.True_
_START, _NEXT = cast(int, np.int64(0)), cast(int, np.int64(1))


@helper
def combine(weights: Floats, layout: Layout, values: Floats, out: Floats, rows: int) -> None:
    """`out = matrix @ values`, for the first so many rows of data."""
    whole = rows - rows % STRIP
    for i in range(0, whole, STRIP):
        _strip_product(weights, layout, values, i, (out[0], i, out.shape[1], _SET))
    for i in range(whole, rows, lanes.LANES):
        for u in range(0, layout[1], 4):
            _vector_tile(weights, layout, values, out, u, i)


@helper
def _strip_product(weights: Floats, layout: Layout, values: Floats, i: int, target: _Target) -> None:
    """The matrix times the strip of `values` from i, four units at a time where the registers allow."""
    start, units, terms, down, along = layout
    u = 0
    while lanes.MANY_REGISTERS and u + 4 <= units:
        a = b = c = d = _zeros()
        for k in range(terms):
            four, at = _load_four(values, k, i), start + u * down + k * along
            a = _add_scaled(a, four, _entry(weights, at))
            b = _add_scaled(b, four, _entry(weights, at + down))
            c = _add_scaled(c, four, _entry(weights, at + 2 * down))
            d = _add_scaled(d, four, _entry(weights, at + 3 * down))
        _put(target, u, a)
        _put(target, u + 1, b)
        _put(target, u + 2, c)
        _put(target, u + 3, d)
        u += 4
    while u < units:
        a = _zeros()
        for k in range(terms):
            a = _add_scaled(a, _load_four(values, k, i), _entry(weights, start + u * down + k * along))
        _put(target, u, a)
        u += 1


@inline
def _vector_tile(weights: Floats, layout: Layout, values: Floats, out: Floats, u: int, i: int) -> None:
    """Four units by one vector. Units past the end repeat the last."""
    start, units, terms, down, along = layout
    u1, u2, u3 = min(u + 1, units - 1), min(u + 2, units - 1), min(u + 3, units - 1)
    a, b, c, d = _zeros()
    for k in range(terms):
        value, at = lanes.load(values, (k, i)), start + k * along
        a += value * _entry(weights, at + u * down)
        b += value * _entry(weights, at + u1 * down)
        c += value * _entry(weights, at + u2 * down)
        d += value * _entry(weights, at + u3 * down)
    lanes.store(out, (u, i), a)
    lanes.store(out, (u1, i), b)
    lanes.store(out, (u2, i), c)
    lanes.store(out, (u3, i), d)


@helper
def add_products(first: Floats, second: Floats, rows: int, strip: Floats, out: Floats) -> None:
    """Adds `first @ second.T`, over so many rows of data, to the C-ordered matrix that starts `out`.

    A strip of `second` that is turned on its side needs no sums across lanes.
    """
    count = len(second)
    whole = count - count % STRIP if len(first) >= _WORTH_TURNING else 0
    for j in range(0, whole, STRIP):
        matrices.transpose_into(second[j : j + STRIP, :rows], strip)
        layout = _START, len(first), rows, first.shape[1], _NEXT
        _strip_product(first[0], layout, strip, _START, (out, j, count, _ADD))
    _add_dots(first, second, rows, whole, out)


@inline
def _add_dots(first: Floats, second: Floats, rows: int, start: int, out: Floats) -> None:
    count = len(second)
    for j in range(start, count, lanes.LANES):
        for u in range(len(first)):
            near = far = _zeros()
            for i in range(0, rows, lanes.LANES):
                value = lanes.load(first, (u, i))
                near = _add_scaled(near, _load_units(second, j, i), value)
                far = _add_scaled(far, _load_units(second, j + 4, i), value)
            a, b, c, d, e, f, g, h = lanes.transpose(near + far)
            at, dots = u * count + j, ((a + b) + (c + d)) + ((e + f) + (g + h))
            if j + lanes.LANES <= count:
                lanes.store(out, at, lanes.load(out, at) + dots)
            else:
                # A masked load would wait for the masked store before it, which overlaps it.
                for k in range(count - j):
                    out[np.uint64(at + k)] += lanes.lane(dots, k)


@inline
def _entry(weights: Floats, at: int) -> float:
    # An unsigned index is not checked for counting from the end.
    return float(weights[np.uint64(at)])


@inline
def _zeros() -> _Four:
    zero = lanes.splat(0.0)
    return zero, zero, zero, zero


@inline
def _add_scaled(sums: _Four, four: _Four, factor: lanes.Lanes) -> _Four:
    a, b, c, d = four
    return sums[0] + a * factor, sums[1] + b * factor, sums[2] + c * factor, sums[3] + d * factor


@inline
def _load_four(values: Floats, u: int, i: int) -> _Four:
    return (
        lanes.load(values, (u, i)),
        lanes.load(values, (u, i + _ONE)),
        lanes.load(values, (u, i + _TWO)),
        lanes.load(values, (u, i + _THREE)),
    )


@inline
def _load_units(values: Floats, u: int, i: int) -> _Four:
    """Units past the end repeat the last."""
    last = len(values) - 1
    return (
        lanes.load(values, (min(u, last), i)),
        lanes.load(values, (min(u + 1, last), i)),
        lanes.load(values, (min(u + 2, last), i)),
        lanes.load(values, (min(u + 3, last), i)),
    )


@inline
def _put(target: _Target, u: int, four: _Four) -> None:
    out, start, pitch, adding = target
    for k in range(4):
        at = start + u * pitch + k * lanes.LANES
        lanes.store(out, at, four[k] + lanes.load(out, at) if adding else four[k])
