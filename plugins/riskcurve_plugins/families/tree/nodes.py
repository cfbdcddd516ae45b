"""How a tree is stored, and how points find their way down it."""

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, helper, kernel
from riskcurve_plugins.families.unsigned import at

NODE = np.dtype(
    [
        ("threshold", np.float64),  # points above it go to the second child
        ("gain", np.float64),  # the fall in impurity from the best split, or `NO_SPLIT`
        ("column", np.int64),
        ("child", np.int64),  # the first of two neighbours; 0 until the rows have been divided
        ("start", np.int64),  # the node's rows are this run of every sorted column
        ("middle", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
    ],
    align=True,
)
NO_SPLIT = -1.0
# The stage of a node that stays a leaf, and the limit of a setting that is left out.
NEVER = 1 << 62
# Points that go down side by side, so that none waits for its own last step.
_ABREAST = 64


@kernel
def read_trees(
    nodes: Array, values: Floats, stages: Ints, limits: Ints, places: Ints, x: Floats, out: Floats
) -> None:
    """Fills in (sets, points, outputs, candidates) predictions.

    `stages` is (sets, orders, nodes): when each node is split, in each order of growth. Candidate
    `places[order, i]` makes the splits whose stage is below `limits[i]`, which ascend.
    """
    spots = np.empty(_ABREAST, np.int64)
    for s in range(len(out)):
        for first in range(0, x.shape[1], _ABREAST):
            points = x[min(s, len(x) - 1), first : first + _ABREAST]
            for order in range(len(places)):
                spots.fill(0)
                reached = 0
                for i in range(len(limits)):
                    while reached < limits[i] and _step(nodes[s], stages[s, order], limits[i], points, spots):
                        reached += 1
                    reached = limits[i]
                    _report(values[s], spots, places[order, i], out[s, first : first + _ABREAST])


@helper
def _step(nodes: Array, stages: Ints, limit: int, points: Floats, spots: Ints) -> int:
    """Moves each point down a level where its node is split. Returns 0 if none moved."""
    moved = 0
    for i in range(len(points)):
        spot = spots[i]
        node = nodes[at(spot)]
        below = node.child + (points[i, at(node.column)] > node.threshold)
        move = (below - spot) & ((stages[at(spot)] - limit) >> 63)  # a branch here would be a coin toss
        spots[i] = spot + move
        moved |= move
    return moved


@helper
def _report(values: Floats, spots: Ints, place: int, out: Floats) -> None:
    for output in range(out.shape[1]):
        for i in range(len(out)):
            out[i, output, at(place)] = values[at(spots[i]), output]
