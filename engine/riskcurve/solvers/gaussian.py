"""The Gaussian kernel, exp(-|x - x'|² / (2 bandwidth²))."""

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.elementary import exp
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import LANES, load, load_some, splat, store, store_some
from riskcurve.contracts.sets import TrainingSets
from riskcurve.data.scaling import scaling_of


def total_spread(sets: TrainingSets) -> Floats:
    """(sets,): the root of the inputs' total variance, or 1 if they are constant. A default bandwidth."""
    gain = scaling_of(sets.x, sets.weights).gain
    spread = np.sqrt(np.sum(np.divide(1, gain, out=np.zeros_like(gain), where=gain > 0) ** 2, axis=1))
    return np.where(spread > 0, spread, 1.0)


def gaussian_kernel(x: Floats, centres: Floats, bandwidths: Floats) -> Floats:
    """(sets, points, centres), from (sets or 1, points, columns), (sets, columns, centres) and (sets,)."""
    out = np.empty((len(centres), x.shape[1], centres.shape[2]))
    _gaussian(x, centres, -0.5 / bandwidths**2, out)
    return out


@kernel
def _gaussian(x: Floats, centres: Floats, factors: Floats, out: Floats) -> None:
    for s in range(len(out)):
        gaussian_block(x[s if len(x) > 1 else 0], centres[s], factors[s], out.shape[2], out[s])


@helper
def gaussian_block(x: Floats, centres: Floats, factor: float, count: int, out: Floats) -> None:
    """exp(factor × squared distance) from each row of x to the first `count` columns of `centres`.

    Distances come from differences, since |x|² + |x'|² - 2 x·x' loses the digits of near neighbours.
    """
    whole = count - count % (4 * LANES)
    for c in range(0, whole, 4 * LANES):
        for i in range(len(x)):
            d0 = d1 = d2 = d3 = splat(0.0)
            for j in range(x.shape[1]):
                g0, g1 = load(centres, (j, c)) - x[i, j], load(centres, (j, c + LANES)) - x[i, j]
                g2 = load(centres, (j, c + 2 * LANES)) - x[i, j]
                g3 = load(centres, (j, c + 3 * LANES)) - x[i, j]
                d0, d1, d2, d3 = d0 + g0 * g0, d1 + g1 * g1, d2 + g2 * g2, d3 + g3 * g3
            values = exp(d0 * factor), exp(d1 * factor), exp(d2 * factor), exp(d3 * factor)
            for k in range(4):
                store(out, (i, c + k * LANES), values[k])
    for c in range(whole, count, LANES):
        for i in range(len(x)):
            distance = splat(0.0)
            for j in range(x.shape[1]):
                gap = load_some(centres, (j, c), count - c) - x[i, j]
                distance += gap * gap
            store_some(out, (i, c), exp(distance * factor), count - c)
