"""A Gaussian process's errors on held-out rows, without refitting.

With G the inverse of K + lam I, the fit to all rows but F misses `y[F]` by the inverse of `G[F, F]` times
`(G (y - mean))[F]`, where the mean is that of the other rows.
"""

from riskcurve.plugin import Bools, Floats, Ints, helper, kernel, lanes
from riskcurve_plugins.families.kernels import band, shifted
from riskcurve_plugins.families.kernels.covariance import Reduction
from riskcurve_plugins.families.kernels.tiles import AREA, SIDE, clear, entry, row, set_row

# Held-out rows that nearly repeat each other lose this share of a pivot, and the digits with it.
_LEAST_PIVOT = 1e-6


@kernel
def solve_folds(
    reduction: Reduction, lams: Floats, splits: tuple[Ints, Ints, Ints], values: Floats, refit: Bools
) -> None:
    """Multiplies each split's part of the (held rows, lams) `values` by the inverse of its `G[F, F]`.

    `splits` has each set's first split, the offsets and the held rows. Splits marked in `refit` are
    passed over, and those that prove unsafe are marked.
    """
    firsts, offsets, held = splits
    count, most = reduction.turns.shape[1], 1
    for split in range(len(refit)):
        most = most if refit[split] else max(most, offsets[split + 1] - offsets[split])
    turned, z = lanes.scratch((count, count, AREA)), lanes.scratch((most, count, AREA))
    factor, gram = lanes.lane_array((SIDE * count, SIDE + 1)), lanes.lane_array((most + 1, most))
    for s in range(len(firsts) - 1):
        if firsts[s] == firsts[s + 1]:
            continue
        _turn_identity(reduction.tiles[s], reduction.turns[s, : reduction.reflections[s]], turned, z[0, 0])
        for c in range(0, len(lams), SIDE):
            shifted.factorise(reduction.bands[s], lams[c:], factor)
            for split in range(firsts[s], firsts[s + 1]):
                if not refit[split]:
                    start, stop = offsets[split], offsets[split + 1]
                    _inverse_block(factor, turned, held[start:stop], z, gram)
                    refit[split] = not _solve(gram, values[start:stop], c)


@helper
def _turn_identity(tiles: Floats, turns: Floats, out: Floats, work: Floats) -> None:
    """Q', as tall matrices side by side."""
    for j in range(len(out)):
        clear(out[j])
        for r in range(SIDE):
            out[j, j, SIDE * r + r] = 1.0
        band.rotate(tiles, turns, band.FORWARD, out[j], work)


@helper
def _inverse_block(
    factor: lanes.LaneArray, turned: Floats, held: Ints, z: Floats, out: lanes.LaneArray
) -> None:
    for a in range(len(held)):
        own, source = z[a], turned[held[a] // SIDE]
        for i in range(len(factor)):
            set_row(own, i, lanes.splat(entry(source, i, held[a] % SIDE)))
        out[a, a] = shifted.forward(factor, own)
        for b in range(a):
            other, even, odd = z[b], lanes.splat(0.0), lanes.splat(0.0)
            for i in range(0, len(factor), 2):
                even += row(own, i) * row(other, i)
                odd += row(own, i + 1) * row(other, i + 1)
            out[a, b] = even + odd


@helper
def _solve(gram: lanes.LaneArray, values: Floats, c: int) -> bool:
    """By a Cholesky factor, with the right-hand side as its last row. Returns whether that was safe."""
    size, left = len(values), values.shape[1] - c
    x = gram[size]
    for a in range(size):
        x[a] = lanes.load_some(values, (a, c), left)
    for b in range(size):
        whole = gram[b, b]
        for a in range(b, size + 1):
            value = gram[a, b]
            for k in range(b):
                value -= gram[a, k] * gram[b, k]
            if a == b and lanes.mask_bits(~(value > whole * _LEAST_PIVOT)):
                return False
            gram[a, b] = 1.0 / lanes.sqrt(value) if a == b else value * gram[b, b]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            x[a] -= gram[b, a] * x[b]
        x[a] *= gram[a, a]
        lanes.store_some(values, (a, c), x[a], left)
    return True
