"""One column: the points lie in order, and a search walks outwards from its query."""

import numpy as np

from riskcurve.plugin import Floats, helper
from riskcurve_plugins.families.knn.shortlist import Want, beyond
from riskcurve_plugins.families.unsigned import at

NO_LINE = np.empty((2, 0))


def line_of(points: Floats) -> Floats:
    """(2, points + 2): the values, ascending, and their points' numbers, with a spare place at each end."""
    order, line = np.argsort(points[:, 0]), np.zeros((2, len(points) + 2))
    line[:, 1:-1] = points[order, 0], order
    return line


@helper
def walk(line: Floats, query: float, want: Want, found: Floats) -> int:
    """Fills a shortlist, already sorted, and returns its size."""
    values, end = line[0], len(line[0]) - 1
    left, span = 0, end
    while span > 1:
        half = span // 2
        left += half * (values[at(left + half)] <= query)
        span -= half
    right, bound = left + 1, np.inf
    for size in range(end - 1):
        below, above = query - values[at(left)], values[at(right)] - query
        rightwards = (right < end) & ((left == 0) | (above < below))
        place = at(left + (right - left) * rightwards)
        squared = (values[place] - query) ** 2
        if squared > bound:
            return size
        found[0, size], found[1, size] = squared, line[1, place]
        left, right = left - 1 + rightwards, right + rightwards
        if size + 1 == want.points:
            bound = beyond(squared, want)
    return end - 1
