"""Sorted columns. An entry has a row's number in its low half, and the rank of its value in the high half."""

from typing import Any

import numpy as np

from riskcurve.plugin import Floats, Ints, inline, kernel
from riskcurve_plugins.families.ties import ROUNDING
from riskcurve_plugins.families.unsigned import at

_HALF = 32
_ROW = (1 << _HALF) - 1


def sorted_entries(x: Floats) -> Ints:
    """The entries of (sets, columns, rows) inputs. Values that are equal within rounding share a rank."""
    order = np.argsort(x)
    _add_ranks(x.reshape(-1, x.shape[2]), order.reshape(-1, x.shape[2]))
    return order


@kernel
def _add_ranks(x: Floats, order: Ints) -> None:
    for j in range(len(x)):
        rank, last = 0, x[j, order[j, 0]]
        for i in range(x.shape[1]):
            value = x[j, at(order[j, i])]
            rank += value - last > ROUNDING * abs(value)
            order[j, i] |= rank << _HALF
            last = value


@inline
def row_of(entry: int) -> Any:
    return np.uint64(entry & _ROW)


@inline
def rank_of(entry: int) -> int:
    return entry >> _HALF
