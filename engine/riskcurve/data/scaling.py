"""Standardising: mean 0 and standard deviation 1, from the training rows alone."""

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, maximum, splat, sqrt, store_some, where
from riskcurve.contracts.sets import Scaling

# A column that varies by less than this share of its size is constant to within rounding.
CONSTANT = 2.0**-51
NO_WEIGHTS = np.empty((0, 0))


def scaling_of(x: Floats, weights: Floats | None = None, *, centre: bool = True) -> Scaling:
    """The scaling of (sets, rows, columns) inputs. Without centring, the root mean square becomes 1."""
    shift, gain = np.empty((2, len(x), x.shape[2]))
    _measure(x, NO_WEIGHTS if weights is None else weights, centre, shift, gain)
    return Scaling(shift, gain)


def scaled(x: Floats, scaling: Scaling) -> Floats:
    """x in each set's standard units. It is (sets, points, columns), or (1, points, columns) for all."""
    out = np.empty((len(scaling.shift), *x.shape[1:]))
    _apply(x, scaling.shift, scaling.gain, out)
    return out


@kernel
def _measure(x: Floats, weights: Floats, centre: bool, shift: Floats, gain: Floats) -> None:
    sets, rows, columns = x.shape
    for s in range(sets):
        for j in range(0, columns, LANES):
            count = columns - j
            # Sums about the first row leave the mean of a constant column exact.
            first = load_some(x, (s, 0, j), count)
            mass, mean, largest = 0.0, splat(0.0), splat(1e-300)
            for i in range(rows):
                weight = weights[s, i] if weights.size else 1.0
                value = load_some(x, (s, i, j), count)
                mass += weight
                mean += (value - first) * weight
                largest = maximum(abs(value), largest)
            mean = first + mean / mass if centre else splat(0.0)
            # In units of the largest value, squares neither overflow nor vanish.
            unit, squares = 1.0 / largest, splat(0.0)
            for i in range(rows):
                value = (load_some(x, (s, i, j), count) - mean) * unit
                squares += value * value * (weights[s, i] if weights.size else 1.0)
            spread = sqrt(squares / mass)
            store_some(shift, (s, j), mean, count)
            store_some(gain, (s, j), where(spread > CONSTANT, unit / spread, 0.0), count)


@kernel
def _apply(x: Floats, shift: Floats, gain: Floats, out: Floats) -> None:
    sets, points, columns = out.shape
    for s in range(sets):
        source = s if len(x) > 1 else 0
        for i in range(points):
            for j in range(0, columns, LANES):
                count = columns - j
                value = load_some(x, (source, i, j), count) - load_some(shift, (s, j), count)
                store_some(out, (s, i, j), value * load_some(gain, (s, j), count), count)
