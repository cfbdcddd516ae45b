"""What hidden units do to their input, and to the gradient on its way back."""

import math

from riskcurve.plugin import Floats, helper, inline, lanes

ACTIVATIONS = ("tanh", "relu", "sigmoid", "identity")
_TANH, _RELU, _SIGMOID = range(3)

# Adding this rounds a number to an integer, and leaves the exponent bits of 2 to that power at the low end.
_ROUND = 1.5 * 2.0**52 + 1023
_HALF_LN2 = math.log(2) / 2
_SATURATED = 20.0


@inline
def tanh(x: lanes.Lanes) -> lanes.Lanes:
    """To a few units in the last place, with one division.

    With x = k ln(2) / 2 + rest, the first part has tanh (2^k - 1) / (2^k + 1), and the second odd / even,
    by Lambert's continued fraction. The addition formula joins them.
    """
    bounded = lanes.minimum(_SATURATED, lanes.maximum(-_SATURATED, x))
    rounded = bounded * (1 / _HALF_LN2) + _ROUND
    rest = lanes.fma(rounded - _ROUND, -_HALF_LN2, bounded)
    square = rest * rest
    odd = ((square * 21.0 + 1260.0) * square + 10395.0) * rest
    even = ((square + 210.0) * square + 4725.0) * square + 10395.0
    power = lanes.from_bits(lanes.as_bits(rounded) << 52)
    below, above = power - 1.0, power + 1.0
    return (below * even + above * odd) / (above * even + below * odd)


@helper
def activate(activation: int, units: Floats, rows: int) -> None:
    """In place, on the first so many rows of (units, rows) values."""
    for u in range(len(units)):
        for i in range(0, rows, lanes.LANES):
            value = lanes.load(units, (u, i))
            if activation == _TANH:
                value = tanh(value)
            elif activation == _RELU:
                value = lanes.maximum(0.0, value)
            elif activation == _SIGMOID:
                value = tanh(value * 0.5) * 0.5 + 0.5
            lanes.store(units, (u, i), value)


@inline
def slope(activation: int, value: lanes.Lanes) -> lanes.Lanes:
    """The activation's derivative, from its value."""
    if activation == _TANH:
        return 1.0 - value * value
    if activation == _RELU:
        return lanes.where(value > 0.0, 1.0, 0.0)
    if activation == _SIGMOID:
        return value - value * value
    return lanes.splat(1.0)
