"""Picks a class from the machines for every pair of classes."""

import numpy as np

from riskcurve.plugin import Bools, Floats, helper, kernel, lanes

# The margin is 1, so that anything this near to 0 is rounding.
_TIE = 1e-10


@kernel
def vote(sums: Floats, present: Bools) -> Floats:
    """(sets, points, classes, lams): 1 for the class that wins the most pairs, and 0 for the others.

    `sums` is (sets, points, classes, classes - 1, lams): what each class's rows add to the decision
    against each other class, which is positive for the earlier of the two. `present` is (sets, classes).
    """
    sets, points, classes, _, lams = sums.shape
    out, wins, margins = (
        np.empty((sets, points, classes, lams)),
        lanes.lane_array((classes,)),
        lanes.lane_array((classes,)),
    )
    for s in range(sets):
        for i in range(points):
            for c in range(0, lams, lanes.LANES):
                _count_wins(sums[s, i], present[s], c, wins, margins)
                share = 1.0 / _mark_winners(wins, margins)
                for k in range(classes):
                    lanes.store_some(out, (s, i, k, c), wins[k] * share, lams - c)
    return out


@helper
def _count_wins(
    sums: Floats, present: Bools, c: int, wins: lanes.LaneArray, margins: lanes.LaneArray
) -> None:
    left = sums.shape[2] - c
    for b in range(len(present)):
        wins[b], margins[b] = lanes.splat(0.0 if present[b] else -1.0), lanes.splat(0.0)
        for a in range(b):
            if present[a] and present[b]:
                decision = lanes.load_some(sums, (a, b - 1, c), left) + lanes.load_some(sums, (b, a, c), left)
                won = lanes.where(decision > _TIE, 1.0, lanes.where(decision < -_TIE, 0.0, 0.5))
                wins[a], wins[b] = wins[a] + won, wins[b] + (1.0 - won)
                margins[a], margins[b] = margins[a] + decision, margins[b] - decision


@helper
def _mark_winners(wins: lanes.LaneArray, margins: lanes.LaneArray) -> lanes.Lanes:
    """Turns `wins` into 1 or 0, and counts the winners. The sum of decisions settles equal wins."""
    most, widest, count = lanes.splat(0.0), lanes.splat(-np.inf), lanes.splat(0.0)
    for k in range(len(wins)):
        most = lanes.maximum(wins[k], most)
    for k in range(len(wins)):
        widest = lanes.where(wins[k] == most, lanes.maximum(margins[k], widest), widest)
    for k in range(len(wins)):
        wins[k] = lanes.where((wins[k] == most) & (margins[k] >= widest - 2 * _TIE), 1.0, 0.0)
        count += wins[k]
    return count
