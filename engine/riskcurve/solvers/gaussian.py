"""The Gaussian kernel, exp(-|x - x'|² / (2 bandwidth²))."""

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.elementary import exp
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, splat, store_some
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
    sets, points, count = out.shape
    for s in range(sets):
        own = x[s if len(x) > 1 else 0]
        for i in range(points):
            for c in range(0, count, LANES):
                distance = splat(0.0)
                for j in range(own.shape[1]):
                    gap = load_some(centres, (s, j, c), count - c) - own[i, j]
                    distance += gap * gap
                store_some(out, (s, i, c), exp(distance * factors[s]), count - c)
