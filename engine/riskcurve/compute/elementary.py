"""exp, log, sin and cos on lanes, to about one unit in the last place. Numba's own are scalar."""

import math

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import inline, kernel
from riskcurve.compute.lanes import (
    LANES,
    Lanes,
    as_bits,
    fma,
    from_bits,
    load_some,
    mask_bits,
    maximum,
    minimum,
    splat,
    store_some,
    where,
)

# Adding this rounds a number to an integer, which is left in the low bits.
_ROUND = 1.5 * 2.0**52
_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_HALF_PI, _HALF_PI_REST, _HALF_PI_LAST = math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33
_LARGEST_ANGLE = 1e9

# Taylor series, highest power first.
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
_ATANH = tuple(2 / (2 * k + 1) for k in range(10, 0, -1))


@inline
def _horner(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    value = splat(coefficients[0])
    for k in range(1, len(coefficients)):
        value = value * x + coefficients[k]
    return value


@inline
def exp(x: Lanes) -> Lanes:
    """Results under 1e-307 are 0, and those over 8e307 are infinite."""
    bounded = minimum(709.0, maximum(-707.0, x))
    rounded = bounded * (1 / _LN2) + _ROUND
    power = rounded - _ROUND
    rest = fma(power, -_LN2_REST, fma(power, -_LN2, bounded))
    value = _horner(rest, _EXP) * from_bits((as_bits(rounded) + 1023) << 52)
    return where(x < -707.0, 0.0, where(x > 709.0, math.inf, value))


@inline
def log(x: Lanes) -> Lanes:
    """For finite x of at least 2.3e-308."""
    exponent = (as_bits(x) + (as_bits(1.0) - as_bits(0.5**0.5))) >> 52
    fraction = from_bits(as_bits(x) - ((exponent - 1023) << 52))
    power = from_bits(exponent | as_bits(_ROUND)) - (_ROUND + 1023)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    square = ratio * ratio
    return power * _LN2 + (ratio * 2.0 + (ratio * square * _horner(square, _ATANH) + power * _LN2_REST))


@inline
def sin_cos(x: Lanes) -> tuple[Lanes, Lanes]:
    """For |x| up to 1e9."""
    rounded = x * (1 / _HALF_PI) + _ROUND
    quarters = rounded - _ROUND
    rest = fma(quarters, -_HALF_PI_LAST, fma(quarters, -_HALF_PI_REST, fma(quarters, -_HALF_PI, x)))
    square = rest * rest
    sine, cosine = rest + rest * square * _horner(square, _SIN), _horner(square, _COS)
    quadrant = as_bits(rounded)
    odd = from_bits((quadrant << 63) | as_bits(1.0)) < 0.0
    return (
        from_bits(as_bits(where(odd, cosine, sine)) ^ ((quadrant >> 1) << 63)),
        from_bits(as_bits(where(odd, sine, cosine)) ^ (((quadrant + 1) >> 1) << 63)),
    )


@kernel
def _wave(x: Floats, cosine: bool, out: Floats) -> None:
    for i in range(0, len(x), LANES):
        angle = load_some(x, i, len(x) - i)
        both = sin_cos(angle)
        store_some(out, i, both[1] if cosine else both[0], len(x) - i)
        if mask_bits(abs(angle) > _LARGEST_ANGLE):
            for j in range(i, min(i + LANES, len(x))):
                if abs(x[j]) > _LARGEST_ANGLE:
                    out[j] = math.cos(x[j]) if cosine else math.sin(x[j])


def _wave_of(x: Floats, cosine: bool) -> Floats:
    out = np.empty(np.shape(x))
    _wave(np.asarray(x, np.float64).ravel(), cosine, out.reshape(-1))
    return out


def array_sin(x: Floats) -> Floats:
    """`np.sin`, several times faster."""
    return _wave_of(x, False)


def array_cos(x: Floats) -> Floats:
    """`np.cos`, several times faster."""
    return _wave_of(x, True)
