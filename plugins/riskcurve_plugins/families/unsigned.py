from typing import Any

import numpy as np

from riskcurve.plugin import inline

_MIX = np.uint64(0x9E3779B97F4A7C15)


@inline
def at(index: Any) -> Any:
    """An index that is known not to be negative, which spares Numba's test for counting from the end."""
    return np.uint64(np.int64(index))


@inline
def scramble(code: Any, word: Any) -> Any:
    """A hash with one more whole number in it."""
    half = np.uint64(32)
    mixed = np.uint64(code) * _MIX + np.uint64(word)
    mixed = (mixed ^ mixed >> half) * _MIX
    return mixed ^ mixed >> half
