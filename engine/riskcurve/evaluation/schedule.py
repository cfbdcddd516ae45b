"""How replicates fall into teams, which share test points, and into blocks, which are units of work.

Every size is a power of two that divides its own start, so teams never straddle blocks.
"""

import functools

import numpy as np

from riskcurve.arrays import Ints

FIRST_CHECK = 1024
_LARGEST_TEAM = 32
_BLOCKS_A_SIZE, _MOST_GROWTH = 256, 8


def power_of_two_below(number: float) -> int:
    return 1 << (max(int(number), 1).bit_length() - 1)


def team_size(replicate: int) -> int:
    """Small at first, to give a short run enough teams for error bars; then larger, for a finer bias²."""
    return min(max(power_of_two_below(replicate) // 8, 2), _LARGEST_TEAM)


@functools.lru_cache(maxsize=64)  # every cell of a sweep asks for the same
def team_starts(start: int, stop: int) -> Ints:
    """The first replicate of each team in a block."""
    early = []
    while start < stop and team_size(start) < _LARGEST_TEAM:
        early.append(start)
        start += team_size(start)
    return np.concatenate([np.array(early, np.int64), np.arange(start, stop, _LARGEST_TEAM)])


def block_size(start: int, usual: int) -> int:
    """Blocks end at every power of two from `FIRST_CHECK` up, where `precision` is checked.

    Those of a long run grow beyond the usual size, so that one process can merge for a large cluster.
    """
    growth = min(power_of_two_below(start / (_BLOCKS_A_SIZE * usual)), _MOST_GROWTH)
    return min(usual * growth, max(FIRST_CHECK, power_of_two_below(start)))
