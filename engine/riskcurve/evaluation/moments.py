"""Running means with error bars, for columns of independent weighted units."""

import numpy as np

from riskcurve.arrays import Bools, Floats
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, splat, store_some

# Rows of a state. With d = value - mean and weight w, the last three are the sums of w²d, w²d² and d³.
_UNITS, _WEIGHT, _WEIGHT2, _MEAN, _FIRST, _SECOND, _THIRD = range(7)
ROWS = 7
_EQUAL = np.empty(0)


def measure(values: Floats, weights: Floats | None = None) -> Floats:
    """The state of (units, ...) values, as (ROWS, ...)."""
    state = np.empty((ROWS, *values.shape[1:]))
    flat = np.ascontiguousarray(values).reshape(len(values), -1)
    _measure(flat, _EQUAL if weights is None else weights, state.reshape(ROWS, -1))
    return state


def merge(state: Floats, later: Floats) -> None:
    _merge(state.reshape(ROWS, -1), later.reshape(ROWS, -1))


def units(state: Floats) -> int:
    return int(state.flat[0])


def mean(state: Floats) -> Floats:
    return np.array(state[_MEAN])


def variance(state: Floats) -> Floats:
    """Unbiased, for units of weight 1."""
    return np.asarray(state[_SECOND] / (units(state) - 1 or np.nan))


def standard_error(state: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(variance(state), 0) * units(state)) / state[_WEIGHT])


def heavy_tail(state: Floats) -> Bools:
    """Whether a few of the units, of weight 1, decide the mean, so that its error bar is too short.

    A mean's distribution nears the normal one once the count is many times the squared skewness. Under
    an infinite variance the sample's skewness grows with the count, and that never happens.
    """
    count, spread = units(state), np.sqrt(state[_SECOND])
    with np.errstate(all="ignore"):
        skewness = np.sqrt(count) * state[_THIRD] / spread**3
    above_rounding = spread > 1e-12 * np.abs(state[_MEAN])
    return np.asarray(above_rounding & ~(skewness <= max(3, np.sqrt(count / 30))))


@kernel
def _measure(values: Floats, weights: Floats, state: Floats) -> None:
    count, width = values.shape
    mass = mass2 = 0.0
    for i in range(count):
        weight = weights[i] if len(weights) else 1.0
        mass += weight
        mass2 += weight * weight
    for j in range(0, width, LANES):
        left = width - j
        # Sums about the first value leave equal values with their own mean, and no spread.
        origin, shift = load_some(values, (0, j), left), splat(0.0)
        for i in range(count):
            shift += (load_some(values, (i, j), left) - origin) * (weights[i] if len(weights) else 1.0)
        centre = origin + shift / mass
        first = second = third = splat(0.0)
        for i in range(count):
            gap = load_some(values, (i, j), left) - centre
            weighted = gap * (weights[i] ** 2 if len(weights) else 1.0)
            first += weighted
            second += weighted * gap
            third += gap * gap * gap
        rows = (splat(count), splat(mass), splat(mass2), centre, first, second, third)
        for row in range(ROWS):
            store_some(state, (row, j), rows[row], left)


@kernel
def _merge(state: Floats, later: Floats) -> None:
    for j in range(state.shape[1]):
        share = later[_WEIGHT, j] / (state[_WEIGHT, j] + later[_WEIGHT, j])
        centre = state[_MEAN, j] + share * (later[_MEAN, j] - state[_MEAN, j])
        first = second = third = 0.0
        for part in (state, later):
            shift = part[_MEAN, j] - centre
            first += part[_FIRST, j] + shift * part[_WEIGHT2, j]
            second += part[_SECOND, j] + shift * (2 * part[_FIRST, j] + shift * part[_WEIGHT2, j])
            third += part[_THIRD, j] + shift * (3 * part[_SECOND, j] + shift * shift * part[_UNITS, j])
        for row in range(_MEAN):
            state[row, j] += later[row, j]
        state[_MEAN, j], state[_FIRST, j], state[_SECOND, j], state[_THIRD, j] = centre, first, second, third
