"""Where each search on a path of ridges starts: on a polynomial in log(ridge) through earlier fits."""

import functools
import math

import numpy as np

from riskcurve.arrays import Floats

KNOWN = 7  # solutions that are kept. That of candidate c has place c % KNOWN
_REACH = 4.0  # in log(ridge). Solutions from further away mislead


@functools.lru_cache(maxsize=16)
def guess_weights(ridges: tuple[float, ...]) -> Floats:
    """(candidates, KNOWN): the weight of each place in each guess."""
    weights, logs = np.zeros((len(ridges), KNOWN)), [math.log(ridge or 1.0) for ridge in ridges]
    for c in range(1, len(logs)):
        nodes = [c - 1]
        for earlier in range(c - 2, max(c - KNOWN, 0) - 1, -1):
            # A node that is much closer to its neighbour than the guess is would magnify their errors.
            distinct = logs[earlier] - logs[nodes[-1]] > (logs[c - 1] - logs[c]) / 4
            if distinct and logs[earlier] - logs[c] <= _REACH:
                nodes.append(earlier)
        for i in nodes:
            shares = ((logs[c] - logs[j]) / (logs[i] - logs[j]) for j in nodes if j != i)
            weights[c, i % KNOWN] = math.prod(shares)
    return weights
