"""Rows that stay together, and drawing them."""

import functools

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, Streams, inline, kernel


class Groups:
    def __init__(self, of_row: Ints) -> None:
        self.of_row = of_row
        self._sizes = np.bincount(of_row)
        self.count, self.largest = len(self._sizes), int(self._sizes.max())
        self._divisor = int(np.gcd.reduce(np.flatnonzero(np.bincount(self._sizes))))

    @classmethod
    def by(cls, keys: Array) -> "Groups":
        """Rows with equal keys, numbered as they first appear, so that the keys change no result."""
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        is_first = np.zeros(len(keys), bool)
        is_first[first] = True
        return cls((np.cumsum(is_first) - 1)[first][codes])

    @functools.cached_property
    def _rows_in_largest(self) -> Ints:
        return np.cumsum(np.sort(self._sizes)[::-1])

    @functools.cached_property
    def _members_and_starts(self) -> tuple[Ints, Ints]:
        return np.argsort(self.of_row, kind="stable"), np.concatenate([[0], np.cumsum(self._sizes)])

    def fewest(self, n: int) -> int:
        """The fewest groups that n rows can come from."""
        return int(np.searchsorted(self._rows_in_largest, n)) + 1

    def reach(self, n: int) -> int:
        """A bound on the rows in the groups that a draw of n rows touches."""
        return (n - 1) // self._divisor * self._divisor + self.largest

    def draw(self, seed: int, replicates: Ints, n: int) -> Ints:
        """(replicates, n) row numbers: from the front of a pair's order if even, from its back if odd."""
        draws = Streams.of(seed, replicates // 2).role("inputs").uniform(min(2 * n, self.count))
        origin = np.empty((len(replicates), n), np.int64)
        _draw_rows(draws, replicates % 2, *self._members_and_starts, np.arange(self.count), origin)
        return origin


@kernel
def _draw_rows(draws: Floats, odd: Ints, members: Ints, starts: Ints, order: Ints, origin: Ints) -> None:
    """Shuffles from both ends inwards, only as far as n rows need, and then undoes it for the next set."""
    last, steps, n = len(order) - 1, draws.shape[1], origin.shape[1]
    for s in range(len(origin)):
        for step in range(steps):
            here, there = _swap_of(step, draws[s, step], last)
            order[here], order[there] = order[there], order[here]
        taken, depth = 0, 0
        while taken < n:
            place = last - depth if odd[s] else depth
            start = starts[order[place]]
            size = starts[order[place] + 1] - start
            # What the shuffle left of its number picks the group's first row, so that a cut favours none.
            step = min(2 * place, 2 * (last - place) + 1)
            first = int(draws[s, step] * (last + 1 - step) % 1.0 * size) if size > 1 else 0
            for i in range(first, first + min(size, n - taken)):
                origin[s, taken] = members[start + (i if i < size else i - size)]
                taken += 1
            depth += 1
        for step in range(steps - 1, -1, -1):
            here, there = _swap_of(step, draws[s, step], last)
            order[here], order[there] = order[there], order[here]


@inline
def _swap_of(step: int, draw: float, last: int) -> tuple[int, int]:
    """The place that this step settles, and the unsettled place that it takes its group from."""
    here = last - step // 2 if step % 2 else step // 2
    return here, (step + 1) // 2 + min(int(draw * (last + 1 - step)), last - step)
