"""Test points that cover a law more evenly than independent ones, and still estimate without bias.

The first eight inputs follow Sobol's sequence under a random linear scramble and digital shift, which
makes every point exactly uniform. Further inputs are independent: in many dimensions, a few hundred
Sobol points line up in pairs of inputs, and do worse than chance.
"""

import functools
import math

import numpy as np

from riskcurve.plugin import Floats, Ints, Streams, elementary, inline, kernel, lanes

_BITS, _MOST_LEVELS = 52, 24
# For inputs 2 to 8, as in Joe and Kuo's table: a primitive polynomial's bits, and the first numbers.
_RECURRENCES = (
    (0b11, (1,)),
    (0b111, (1, 3)),
    (0b1011, (1, 3, 1)),
    (0b1101, (1, 1, 1)),
    (0b10011, (1, 1, 3, 3)),
    (0b11001, (1, 3, 5, 13)),
    (0b100101, (1, 1, 5, 5, 17)),
)
EVEN_INPUTS = len(_RECURRENCES) + 1


def uniform_points(streams: Streams, points: int, features: int, low: float, high: float) -> Floats:
    """(streams, points, features), uniform on a cube."""
    if features > EVEN_INPUTS:
        out = streams.role("further inputs").uniform(points, features, low=low, high=high)
    else:
        out = np.empty((len(streams), points, features))
    _interleave(_scrambled(streams, points, min(features, EVEN_INPUTS)), low, high - low, out)
    return out


def normal_points(streams: Streams, points: int, features: int, mean: float = 0.0, sd: float = 1.0) -> Floats:
    """(streams, points, features), normal and independent between features."""
    planes = _scrambled(streams, points, min(features + features % 2, EVEN_INPUTS))
    return _normal(streams, planes, features, mean, sd)


def picks_and_normal_points(streams: Streams, points: int, features: int) -> tuple[Floats, Floats]:
    """(streams, points) uniform numbers and standard normal points, which are spread evenly together."""
    planes = _scrambled(streams, points, 1 + min(features + features % 2, EVEN_INPUTS - 2))
    return planes[:, 0], _normal(streams, planes[:, 1:].copy(), features, 0.0, 1.0)


def _normal(streams: Streams, planes: Floats, features: int, mean: float, sd: float) -> Floats:
    if features > planes.shape[1]:
        out = streams.role("further inputs").normal(planes.shape[2], features)
        if (mean, sd) != (0, 1):
            out *= sd
            out += mean
    else:
        out = np.empty((len(streams), planes.shape[2], features))
    _pairs_to_normal(planes)
    _interleave(planes, mean, sd, out)
    return out


@functools.cache
def direction_numbers() -> Ints:
    """(inputs, levels). The number at level k is odd and has at most k + 1 bits."""
    table = [[1] * _MOST_LEVELS]
    for polynomial, first in _RECURRENCES:
        numbers, degree = list(first), len(first)
        while len(numbers) < _MOST_LEVELS:
            following = numbers[-degree]
            for back in range(1, degree + 1):
                following ^= (polynomial >> (degree - back) & 1) * numbers[-back] << back
            numbers.append(following)
        table.append(numbers)
    return np.array(table)


def _scrambled(streams: Streams, points: int, inputs: int) -> Floats:
    """(streams, inputs, points) numbers, strictly between 0 and 1."""
    draws = streams.uniform(inputs, (points - 1).bit_length() + 1)
    out = np.empty((len(streams), inputs, points))
    _fill_scrambled(direction_numbers(), draws, np.empty(points, np.int64), out)
    return out


@kernel
def _fill_scrambled(directions: Ints, draws: Floats, words: Ints, out: Floats) -> None:
    points = len(words)
    for s in range(len(out)):
        for j in range(out.shape[1]):
            words[0] = int(draws[s, j, -1] * 2.0**_BITS)
            # Each level doubles the points: the new half is the old one with the same bits flipped.
            for level in range(draws.shape[2] - 1):
                flips, done = _scramble(directions[j, level], level, draws[s, j]), 1 << level
                new = words[done : min(2 * done, points)]
                for i in range(len(new)):
                    new[i] = words[i] ^ flips
            for i in range(points):
                out[s, j, i] = (words[i] + 0.5) * 2.0**-_BITS


@inline
def _scramble(direction: int, level: int, draws: Floats) -> int:
    """Multiplies by a random triangular matrix of bits: each digit flips a random set of later ones."""
    word = 0
    for digit in range(level + 1):
        column = (int(draws[digit] * 2.0**_BITS) | 1 << _BITS) >> (digit + 1)
        word ^= column * (direction >> (level - digit) & 1)
    return word


@kernel
def _pairs_to_normal(planes: Floats) -> None:
    """Box and Muller's map, which is smooth and so keeps the points even."""
    streams, inputs, points = planes.shape
    for s in range(streams):
        for j in range(0, inputs, 2):
            for i in range(0, points, lanes.LANES):
                count = points - i
                radius = lanes.sqrt(elementary.log(lanes.load_some(planes, (s, j, i), count)) * -2.0)
                sine, cosine = elementary.sin_cos(lanes.load_some(planes, (s, j + 1, i), count) * math.tau)
                lanes.store_some(planes, (s, j, i), radius * cosine, count)
                lanes.store_some(planes, (s, j + 1, i), radius * sine, count)


@kernel
def _interleave(planes: Floats, shift: float, scale: float, out: Floats) -> None:
    for s in range(len(out)):
        for j in range(min(planes.shape[1], out.shape[2])):
            for i in range(out.shape[1]):
                out[s, i, j] = planes[s, j, i] * scale + shift
