"""Lots that settle a tie between columns.

They are hashes of ranks, and so are the same for any order of the rows or columns, any labels and any units.
"""

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, inline
from riskcurve_plugins.families.tree.entries import rank_of, row_of
from riskcurve_plugins.families.unsigned import scramble

# Sums in another order differ in their last bits, which a mark therefore drops.
_MARK_SCALE = 2.0**-37
_SHIFT = np.uint64(48)  # leaves a column's number only the lowest bits of a lot


@helper
def mark_columns(entries: Ints, weights: Floats, row_marks: Array, marks: Array) -> None:
    """Fills in a hash of how each column's ranks go with those of the whole rows."""
    row_marks.fill(0)
    for j in range(len(entries)):
        for entry in entries[j]:
            row_marks[row_of(entry)] += scramble(1, rank_of(entry))
    for j in range(len(entries)):
        total, mass = 0.0, 0.0
        for entry in entries[j]:
            row = row_of(entry)
            total += weights[row] * np.int64(scramble(row_marks[row], rank_of(entry)) >> np.uint64(1))
            mass += weights[row]
        marks[j] = np.int64(total / mass * _MARK_SCALE)


@inline
def lot(marks: Array, column: int, lowest: int, depth: int) -> np.uint64:
    """For a node with this lowest entry in the column. Between equal marks, the column's number decides."""
    node = scramble(scramble(marks[column], rank_of(lowest)), depth)
    return np.uint64(node ^ (scramble(node, column) >> _SHIFT))
