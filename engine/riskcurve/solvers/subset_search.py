"""The subsets of columns that leave the least squared error: by forward steps, or by branch and bound.

A matrix here has the target last, and is only ever rotated, so nearly dependent columns cost no digits.
`names` says which of the problem's columns stands in each place.
"""

import math
from typing import NamedTuple

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints, integer
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, load, padded, scratch, store
from riskcurve.compute.matrices import add_scaled

_TIE = 1e-12  # of subsets this close in error, the first found is kept
_REORDER = 16  # with this many free columns, ordering them saves more than it costs


class _Columns(NamedTuple):
    floor: Floats  # squared lengths at or below which a column is only rounding
    priority: Floats  # which to pick first; NaN leaves that to the fall in error
    sums: Floats  # (2, columns + 1): each place's squared length, and its product with the target


class _Tree(NamedTuple):
    """Level k of the search has k columns in. The others that are still free fill its triangle."""

    triangles: Floats
    names: Ints
    free: Ints
    bounds: Floats  # the error with every free column in
    wanted: Ints  # for each size, the next one that is asked for, or more than there are columns
    best: Floats  # for each size, the least error so far
    chosen: Ints  # and its columns


@kernel
def search(
    rows: Floats, floors: Floats, sizes: Ints, lams: Floats, exact: bool, coef: Floats, used: Bools
) -> None:
    """Fills (problems, columns, sizes, lams) `coef` and `used`. Dependent columns are never used."""
    count, width, most = rows.shape[1], floors.shape[1], sizes.max()
    steps = width if exact else most
    matrix, names = scratch((count + steps, padded(width + 1))), np.empty(width, np.int64)
    priority, sums = np.empty(width), scratch((2, padded(width + 1)))
    tree = _tree(sizes, width, (width if lams.max() > 0 else min(width, count)) * exact)
    for p in range(len(rows)):
        columns = _Columns(floors[p], priority, sums)
        for c, lam in enumerate(lams):
            matrix.fill(0.0)
            for i in range(count):
                add_scaled(rows[p, i], 1.0, matrix[i, : width + 1])
            for j in range(width):
                names[j], priority[j] = j, math.nan
            rank = _forward(matrix, names, integer(0), steps, count, lam, columns)
            if exact:
                _branch(tree, matrix[:rank], names, columns)
            for k, asked in enumerate(sizes):
                size = min(asked, rank)
                if exact and asked < rank:
                    size = _bring_forward(matrix[:rank], names, tree.chosen[size, :size], columns)
                _substitute(matrix, names, size, coef[p, :, k, c], used[p, :, k, c])


@kernel
def _tree(sizes: Ints, width: int, rows: int) -> _Tree:
    levels = sizes.max() + 2
    wanted = np.full(levels + 1, width + 1)
    for size in sizes:
        for smaller in range(size + 1):
            wanted[smaller] = min(wanted[smaller], size)
    triangles, names = scratch((levels, rows, padded(width + 1))), np.empty((levels, width), np.int64)
    chosen, free = np.empty((levels, levels), np.int64), np.empty(levels, np.int64)
    return _Tree(triangles, names, free, np.empty(levels), wanted, np.empty(width + 2), chosen)


@helper
def _forward(
    matrix: Floats, names: Ints, start: int, stop: int, rows: int, lam: float, columns: _Columns
) -> int:
    """Puts the best column next in each place up to `stop`. Returns how many places are then filled.

    A column's penalty is a row of its own, which joins the matrix when the column is picked.
    """
    width = len(names)
    for t in range(start, stop):
        pick, _ = _best_next(matrix, names, t, rows, lam, columns)
        if pick < 0:
            return t
        names[t], names[pick] = names[pick], names[t]
        for i in range(rows):
            matrix[i, t], matrix[i, pick] = matrix[i, pick], matrix[i, t]
        if lam > 0:
            matrix[rows, t] = math.sqrt(lam)
            rows += 1
        _reflect(matrix, t, rows, width, math.sqrt(columns.sums[0, pick] + lam), columns.sums[0])
    return stop


@helper
def _best_next(
    matrix: Floats, names: Ints, t: int, rows: int, lam: float, columns: _Columns
) -> tuple[int, float]:
    """The place of the column that lowers the error most once those before `t` are in, and by how much."""
    width, sums = len(names), columns.sums
    for j in range(t & -LANES, width + 1, LANES):
        squares = products = load(matrix, (0, j)) * 0.0
        for i in range(t, rows):
            values = load(matrix, (i, j))
            squares, products = squares + values * values, products + values * matrix[i, width]
        store(sums, (0, j), squares)
        store(sums, (1, j), products)
    pick, most = -1, -1.0
    for j in range(t, width):
        if sums[0, j] + lam > columns.floor[names[j]]:
            gain = columns.priority[names[j]]
            if math.isnan(gain):
                gain = sums[1, j] ** 2 / (sums[0, j] + lam)
            if gain > most * (1 + _TIE) or (gain >= most * (1 - _TIE) and names[j] < names[pick]):
                pick, most = j, gain
    return pick, most


@inline
def _reflect(matrix: Floats, t: int, rows: int, width: int, length: float, spare: Floats) -> None:
    """Householder's reflection, which clears column `t` below its diagonal."""
    image = -math.copysign(length, matrix[t, t])
    matrix[t, t] -= image
    scale = 1 / (image * matrix[t, t])
    for j in range(t & -LANES, width + 1, LANES):
        total = load(matrix, (t, j)) * matrix[t, t]
        for i in range(t + 1, rows):
            total += load(matrix, (i, j)) * matrix[i, t]
        store(spare, j, total * scale)
    for i in range(t, rows):
        own = matrix[i, t]
        for j in range(t & -LANES, width + 1, LANES):
            store(matrix, (i, j), load(matrix, (i, j)) + load(spare, j) * own)
        matrix[i, t] = image if i == t else 0.0


@helper
def _branch(tree: _Tree, triangle: Floats, names: Ints, columns: _Columns) -> None:
    """Each level tries its first free column in, on the next level, and then out."""
    rank, level, fresh = len(triangle), integer(0), True
    tree.best.fill(math.inf)
    _copy(triangle, names, integer(0), tree, level)
    tree.bounds[0] = 0.0
    while level >= 0:
        own, free = tree.triangles[level, : rank - level], tree.names[level, : tree.free[level]]
        if not fresh:
            tree.bounds[level] += _drop_first(own, free)
            tree.free[level] -= 1
            own, free = own[: len(free) - 1], free[:-1]
        own, deeper = own[: len(free)], False
        if _promising(tree, level, level + 2, rank):
            if not fresh or level == 0:
                if len(own) == len(free) >= _REORDER:
                    _dearest_first(own, free, columns)
                _record_leading(tree, level, own, columns)
            deeper = True
        elif _promising(tree, level, level + 1, rank):
            pick, gain = _best_next(own, free, integer(0), len(own), 0.0, columns)
            if pick >= 0:
                free[0] = free[pick]
                _record(tree, level, integer(1), tree.bounds[level] + columns.sums[0, len(free)] - gain)
        fresh = deeper and own[0, 0] ** 2 > columns.floor[free[0]]
        if fresh:
            _copy(own, free, integer(1), tree, level + 1)
            tree.bounds[level + 1] = tree.bounds[level]
        level += 1 if fresh else 0 if deeper else -1


@helper
def _dearest_first(triangle: Floats, names: Ints, columns: _Columns) -> None:
    """Orders the columns by what leaving each out would cost, so that bounds rise early."""
    free, inverse = len(names), columns.sums[0]
    for i in range(free):
        # Row i of the inverse, as it is found, gives that coefficient and its variance.
        inverse.fill(0.0)
        inverse[i], variance = -1.0, 0.0
        for k in range(i, free):
            entry = -inverse[k] / triangle[k, k]
            variance += entry * entry
            for j in range(k & -LANES, free + 1, LANES):
                store(inverse, j, load(inverse, j) + load(triangle, (k, j)) * entry)
        columns.priority[names[i]] = inverse[free] ** 2 / variance
    _forward(triangle, names, integer(0), free, free, 0.0, columns)
    columns.priority.fill(math.nan)


@inline
def _promising(tree: _Tree, level: int, smallest: int, rank: int) -> bool:
    size = tree.wanted[smallest]
    within_reach = size < rank and size <= level + tree.free[level]
    return bool(within_reach and tree.bounds[level] < tree.best[size] * (1 - _TIE))


@helper
def _copy(triangle: Floats, names: Ints, skip: int, tree: _Tree, level: int) -> None:
    free = tree.free[level] = len(names) - skip
    for j in range(free):
        tree.names[level, j] = names[j + skip]
    for i in range(len(triangle) - skip):
        for j in range(padded(free + 1)):
            tree.triangles[level, i, j] = triangle[i + skip, j + skip] if j <= free else 0.0


@helper
def _drop_first(triangle: Floats, names: Ints) -> float:
    """Removes a column and restores the triangle by Givens rotations. Returns the rise in error."""
    free = len(names) - 1
    rows = min(len(triangle), free + 1)
    for j in range(free):
        names[j] = names[j + 1]
    for i in range(rows):
        for j in range(max(i - 1, 0), free + 1):
            triangle[i, j] = triangle[i, j + 1]
    for i in range(rows - 1):
        length = math.sqrt(triangle[i, i] ** 2 + triangle[i + 1, i] ** 2)
        cosine, sine = (triangle[i, i] / length, triangle[i + 1, i] / length) if length else (1.0, 0.0)
        for j in range(i & -LANES, free + 1, LANES):
            upper, lower = load(triangle, (i, j)), load(triangle, (i + 1, j))
            store(triangle, (i, j), upper * cosine + lower * sine)
            store(triangle, (i + 1, j), lower * cosine - upper * sine)
        triangle[i + 1, i] = 0.0
    return float(triangle[free, free] ** 2) if rows > free else 0.0


@inline
def _record_leading(tree: _Tree, level: int, triangle: Floats, columns: _Columns) -> None:
    free, error, independent = tree.free[level], tree.bounds[level], 0
    while independent < len(triangle):
        if not triangle[independent, independent] ** 2 > columns.floor[tree.names[level, independent]]:
            break
        independent += 1
    for count in range(len(triangle), 0, -1):
        if count <= independent and level + count < len(tree.chosen):
            _record(tree, level, count, error)
        error += triangle[count - 1, free] ** 2


@inline
def _record(tree: _Tree, level: int, count: int, error: float) -> None:
    """Keeps the columns that are in, with the level's first `count`, if they are the best so far."""
    size = level + count
    if error < tree.best[size] * (1 - _TIE):
        tree.best[size] = error
        for k in range(size):
            tree.chosen[size, k] = tree.names[min(k, level), max(k - level, 0)]


@helper
def _bring_forward(triangle: Floats, names: Ints, subset: Ints, columns: _Columns) -> int:
    columns.priority.fill(0.0)
    for name in subset:
        columns.priority[name] = 1.0
    return _forward(triangle, names, integer(0), len(subset), len(triangle), 0.0, columns)


@helper
def _substitute(triangle: Floats, names: Ints, size: int, coef: Floats, used: Bools) -> None:
    for i in range(size - 1, -1, -1):
        rest = triangle[i, len(names)]
        for j in range(i + 1, size):
            rest -= triangle[i, j] * coef[names[j]]
        coef[names[i]], used[names[i]] = rest / triangle[i, i], True
