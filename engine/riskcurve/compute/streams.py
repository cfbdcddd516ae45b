"""Random numbers as a pure function of a key and a position.

A stream has no state: its k-th number is a hash of its key and k. A longer draw therefore starts with
the shorter one, and no result depends on the order in which work is done.
"""

import functools
import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.compute.elementary import log, sin_cos
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.lanes import LANES, Lanes, as_bits, from_bits, lane, lane_numbers, sqrt, store_some

# The constants of SplitMix64 (Steele, Lea and Flood 2014, with Stafford's mixer).
_STEP, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@dataclass(frozen=True)
class Streams:
    """Independent random streams. Drawing twice gives the same numbers; use `role` for new ones."""

    keys: Array  # (streams,) of uint64

    @staticmethod
    def of(seed: int, numbers: Ints) -> "Streams":
        return Streams(np.full(len(numbers), _hash(f"seed {seed}"))).branch(numbers)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, members: Ints | slice) -> "Streams":
        return Streams(np.ascontiguousarray(self.keys[members]))

    def role(self, name: str) -> "Streams":
        """Streams for one purpose, independent of these and of every other role's."""
        return self.branch(np.full(len(self), _hash(name)))

    def branch(self, numbers: Array) -> "Streams":
        """For each stream, its child with the given number."""
        keys = np.empty_like(self.keys)
        _branch(self.keys, numbers.astype(np.uint64), keys)
        return Streams(keys)

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Floats:
        """(streams, *shape) numbers. With the default range they are never 0 or 1."""
        out = np.empty((len(self), math.prod(shape)))
        _fill_uniform(self.keys, float(low), float(high - low), out)
        return out.reshape(len(self), *shape)

    def normal(self, *shape: int) -> Floats:
        """(streams, *shape) standard normal numbers."""
        out = np.empty((len(self), math.prod(shape)))
        _fill_normal(self.keys, out)
        return out.reshape(len(self), *shape)

    def permutation(self, count: int) -> Ints:
        """(streams, count): for each stream, 0 to count - 1 in a random order."""
        out = np.empty((len(self), count), np.int64)
        _fill_permutation(self.keys, out)
        return out

    def generator(self, member: int) -> "np.random.Generator":
        """One stream as a NumPy generator. Making one takes tens of microseconds."""
        return np.random.default_rng(int(self.keys[member]))


@functools.cache
def _hash(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]))


@inline
def _mix(key: np.uint64, position: Any) -> Any:
    state = position * _STEP + key
    # The key enters twice, so that no stream is another one shifted.
    state = ((state ^ (state >> np.uint64(30))) * _FIRST) ^ key
    state = (state ^ (state >> np.uint64(27))) * _SECOND
    return state ^ (state >> np.uint64(31))


@inline
def uniform_lanes(key: np.uint64, position: int) -> Lanes:
    """Numbers `position` to `position + 7` of a stream, each strictly between 0 and 1."""
    positions = as_bits(lane_numbers() + 2.0**52) + np.uint64(position)
    return from_bits((_mix(key, positions) >> 12) | as_bits(1.0)) - (1.0 - 2.0**-53)


@helper
def shuffle(key: np.uint64, values: Ints) -> None:
    """Puts the values in a random order, inside a kernel."""
    for start in range(0, len(values), LANES):
        draws = uniform_lanes(key, start)
        for i in range(start, min(start + LANES, len(values))):
            j = int(lane(draws, i - start) * (i + 1))
            values[i], values[j] = values[j], values[i]


@kernel
def _branch(keys: Array, numbers: Array, out: Array) -> None:
    for i in range(len(keys)):
        out[i] = _mix(_mix(keys[i], numbers[i]), numbers[i])


@kernel
def _fill_uniform(keys: Array, low: float, width: float, out: Floats) -> None:
    count = out.shape[1]
    for s in range(len(keys)):
        for i in range(0, count, LANES):
            store_some(out, (s, i), uniform_lanes(keys[s], i) * width + low, count - i)


@kernel
def _fill_normal(keys: Array, out: Floats) -> None:
    """Box and Muller's method: a radius and an angle give two numbers."""
    count = out.shape[1]
    for s in range(len(keys)):
        for i in range(0, count, 2 * LANES):
            radius = sqrt(log(uniform_lanes(keys[s], i)) * -2.0)
            sine, cosine = sin_cos(uniform_lanes(keys[s], i + LANES) * (2 * math.pi))
            store_some(out, (s, i), radius * cosine, count - i)
            store_some(out, (s, i + LANES), radius * sine, count - i - LANES)


@kernel
def _fill_permutation(keys: Array, out: Ints) -> None:
    for s in range(len(keys)):
        for i in range(out.shape[1]):
            out[s, i] = i
        shuffle(keys[s], out[s])
