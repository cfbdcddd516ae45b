"""The points that may be among a query's nearest: kept short as a search goes on, and then sorted.

A shortlist is a (3, room) array: squared distances, the points' numbers, and a row to work in. It has
`SPARE` places beyond the most points that it may hold.
"""

from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Floats, helper, inline, lanes
from riskcurve_plugins.families.ties import TIE
from riskcurve_plugins.families.unsigned import at

SPARE = 64
_RUN = 64
_MOST_GUESSES = 30


class Want(NamedTuple):
    """What a search is after. The distances that it sees may be estimates of the ones that count."""

    points: int  # this many of the nearest, and all that tie with the last
    slack: float  # distances this close are tied
    factor: float  # a point estimated beyond factor × d + margin is truly beyond one estimated at d
    margin: float


@inline
def last_tied(squared: float, slack: float) -> float:
    """The largest squared distance that ties with this one."""
    return float((np.sqrt(squared) * (1 + TIE) + slack) ** 2)


@inline
def beyond(squared: float, want: Want) -> float:
    """The bound on wanted points, given enough of them within this squared distance."""
    return last_tied(squared * want.factor + want.margin, want.slack)


@inline
def _count_within(found: Floats, size: int, limit: float) -> float:
    count = lanes.splat(0.0)
    for i in range(0, size, lanes.LANES):
        count += lanes.where(lanes.load(found, (0, i)) <= limit, 1.0, 0.0)
    return float(lanes.total(count))


@inline
def _enclosing(found: Floats, size: int, points: int, high: float) -> float:
    """A squared distance, at most `high`, with this many points within it and not many more."""
    low, below, within, spare = 0.0, 0.0, float(size), points // 4 + 2
    for _ in range(_MOST_GUESSES):
        if within <= points + spare or low > 0.999 * high:
            break
        share = (points + spare / 2 - below) / (within - below)
        guess = low + (high - low) * min(max(share, 0.1), 0.8)
        count = _count_within(found, size, guess)
        low, below, high, within = (
            (low, below, guess, count) if count >= points else (guess, count, high, within)
        )
    return high


@inline
def _largest(found: Floats, size: int) -> float:
    tops, largest = lanes.splat(0.0), 0.0
    for i in range(0, size, lanes.LANES):
        tops = lanes.maximum(lanes.load_some(found, (0, i), size - i), tops)
    for i in range(lanes.LANES):
        largest = max(lanes.lane(tops, i), largest)
    return largest


@inline
def _enclosing_few(found: Floats, size: int, points: int) -> float:
    """As `_enclosing`, for fewer points than lanes: that many lanes each hold one within it."""
    least, places, enclosing = lanes.splat(np.inf), lanes.splat(0.0), 0.0
    for i in range(0, size, lanes.LANES):
        least = lanes.minimum(lanes.load(found, (0, i)), least)
    for i in range(lanes.LANES):
        places += lanes.where(least > lanes.lane(least, i), 1.0, 0.0)
    least = lanes.where(places < points, least, 0.0)
    for i in range(lanes.LANES):
        enclosing = max(lanes.lane(least, i), enclosing)
    return enclosing


@helper
def narrow(found: Floats, size: int, want: Want, bound: float) -> tuple[int, float]:
    """Drops points that cannot be wanted. Returns how many stay, and the bound on any that may join."""
    if size <= want.points == 1 or size < want.points:
        return size, bound
    lanes.store(found, (0, size), lanes.splat(np.inf))
    if want.points < lanes.LANES - 1:
        enclosing = _enclosing_few(found, size, want.points)
    else:
        enclosing = _enclosing(found, size, want.points, _largest(found, size))
    bound = min(beyond(enclosing, want), bound)
    distances, numbers, kept = found[0], found[1], 0
    for i in range(size):
        distance = distances[i]
        distances[at(kept)], numbers[at(kept)] = distance, numbers[i]
        kept += distance <= bound
    return kept, bound


@helper
def sort(lists: Floats, size: int) -> int:
    """Sorts the first of two shortlists, keeping the order of equals. Returns which one holds the result."""
    if size == 1:
        return 0
    for start in range(0, size, _RUN):
        _sort_run(lists[0], start, min(start + _RUN, size), lists[1])
    holder, run = 1, _RUN
    while run < size:
        for start in range(0, size, 2 * run):
            _merge(
                lists[holder], start, min(start + run, size), min(start + 2 * run, size), lists[1 - holder]
            )
        holder, run = 1 - holder, 2 * run
    return holder


@inline
def _sort_run(found: Floats, start: int, stop: int, out: Floats) -> None:
    """A point's place is the count of those nearer, which takes no branches. Equals then queue there."""
    for i in range(start, stop):
        out[1, at(i)] = -1.0
    for first in range(start, stop, 2 * lanes.LANES):
        near, far = lanes.load(found, (0, first)), lanes.load(found, (0, first + lanes.LANES))
        near_places = far_places = lanes.splat(start)
        for i in range(start, stop):
            near_places += lanes.where(near > found[0, at(i)], 1.0, 0.0)
            far_places += lanes.where(far > found[0, at(i)], 1.0, 0.0)
        lanes.store(out, (2, first), near_places)
        lanes.store(out, (2, first + lanes.LANES), far_places)
    for i in range(start, stop):
        place = np.int64(out[2, at(i)])
        while out[1, at(place)] >= 0:
            place += 1
        out[0, at(place)], out[1, at(place)] = found[0, at(i)], found[1, at(i)]


@inline
def _merge(found: Floats, start: int, middle: int, stop: int, out: Floats) -> None:
    left, right = start, middle
    for i in range(start, stop):
        second = (right < stop) & ((left == middle) | (found[0, at(right)] < found[0, at(left)]))
        source = at(left + (right - left) * second)
        out[0, at(i)], out[1, at(i)] = found[0, source], found[1, source]
        left, right = left + 1 - second, right + second
