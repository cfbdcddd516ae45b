"""Deals groups of rows into folds. A row that is in no group is a group of one.

A round is one repeat of one set. A group is known by its leader, which is its first row. Labels are
(rounds, rows): the fold that holds each row out, or `KEPT`.
"""

from typing import NamedTuple

import numpy as np

from riskcurve.arrays import Ints
from riskcurve.compute.kernel import helper, kernel

KEPT = -1
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class Queue(NamedTuple):
    """Each round's groups, in the order in which they are dealt. Those of a stratum are neighbours."""

    leaders: Ints  # (sets, rows): the leader of each row
    sizes: Ints  # (sets, rows): at a leader, the rows in its group
    groups: Ints  # (rounds, rows): leaders, and then unused places
    ends: Ints  # (rounds, strata): where each stratum ends in `groups`; one may be empty


def first_rows(values: Ints) -> Ints:
    """For each of the (sets, rows) values, the first row of its set that has the same one."""
    out = np.empty(values.shape, np.int64)
    bits = (2 * values.shape[1]).bit_length()
    _find_first_rows(np.ascontiguousarray(values, np.int64), bits, np.empty(2**bits, np.int64), out)
    return out


def line_up(order: Ints, leaders: Ints, classes: Ints, large_first: bool) -> Queue:
    """Sorts the groups by their main class, and otherwise keeps the order of their leaders in `order`.

    Classes come in order of appearance, so their numbers do not matter. With `large_first`, groups of
    over twice the mean size go before all others, so that the small ones can even out the folds.
    """
    sizes, main, votes = np.zeros((3, *leaders.shape), np.int64)
    _survey(leaders, classes, sizes, main, votes)
    kinds = int(classes.max()) + 1
    if large_first:
        mean_size = leaders.shape[1] / np.count_nonzero(sizes, axis=1, keepdims=True)
        main += kinds * (sizes <= 2 * mean_size)
    queue = Queue(leaders, sizes, np.empty_like(order), np.zeros((len(order), 2 * kinds), np.int64))
    _sort_by_stratum(order, sizes, main, np.empty(2 * kinds, np.int64), queue.groups, queue.ends)
    return queue


def deal(queue: Queue, folds: int, in_runs: bool) -> Ints:
    """Labels that give each group in turn to the fold with the fewest rows.

    With `in_runs`, each fold then swaps its share of a stratum for a run of neighbours of about that size.
    """
    labels = np.empty_like(queue.groups)
    _deal(*queue, in_runs, np.empty((2, folds), np.int64), labels)
    return labels


def set_aside(queue: Queue, rows: int) -> Ints:
    """Labels that hold out the first groups of each stratum, about `rows` rows in all."""
    labels = np.full_like(queue.groups, KEPT)
    _set_aside(*queue, rows, labels)
    return labels


def collect(labels: Ints, most_folds: int) -> tuple[Ints, Ints, Ints]:
    """Each split's round, the offsets, and the held rows. A label that no row has makes no split."""
    rounds = np.empty(len(labels) * most_folds, np.int64)
    offsets = np.zeros(len(rounds) + 1, np.int64)
    held = np.empty(np.count_nonzero(labels != KEPT), np.int64)
    count = _collect(labels, np.empty(int(labels.max()) + 1, np.int64), rounds, offsets, held)
    return rounds[:count], offsets[: count + 1], held


@kernel
def _find_first_rows(values: Ints, bits: int, table: Ints, out: Ints) -> None:
    """A hash table keeps the work in proportion to the set, however large the values are."""
    for s in range(len(values)):
        _fill(table, -1)
        for row in range(values.shape[1]):
            slot = np.int64((np.uint64(values[s, row]) * _SCATTER) >> np.uint64(64 - bits))
            while table[slot] >= 0 and values[s, table[slot]] != values[s, row]:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot] = row
            out[s, row] = table[slot]


@kernel
def _survey(leaders: Ints, classes: Ints, sizes: Ints, main: Ints, votes: Ints) -> None:
    """Each group's size, and its majority class by Boyer and Moore's vote."""
    for s in range(len(leaders)):
        for row in range(leaders.shape[1]):
            group = leaders[s, row]
            sizes[s, group] += 1
            if votes[s, group] == 0:
                main[s, group] = classes[s, row]
            votes[s, group] += 1 if main[s, group] == classes[s, row] else -1


@kernel
def _sort_by_stratum(order: Ints, sizes: Ints, strata: Ints, rank: Ints, groups: Ints, ends: Ints) -> None:
    """A counting sort. Each half of the strata is ranked by appearance, and the lower half comes first."""
    half = len(rank) // 2
    for r in range(len(order)):
        s = r // (len(order) // len(sizes))
        _fill(rank, -1)
        lower, upper = 0, half
        for row in order[r]:
            if sizes[s, row]:
                stratum = strata[s, row]
                if rank[stratum] < 0 and stratum < half:
                    rank[stratum], lower = lower, lower + 1
                elif rank[stratum] < 0:
                    rank[stratum], upper = upper, upper + 1
                ends[r, rank[stratum]] += 1
        _counts_to_starts(ends[r], 0)
        for row in order[r]:
            if sizes[s, row]:
                place = rank[strata[s, row]]
                groups[r, ends[r, place]] = row
                ends[r, place] += 1


@kernel
def _deal(leaders: Ints, sizes: Ints, groups: Ints, ends: Ints, in_runs: bool, work: Ints, out: Ints) -> None:
    heap, shares = work[0], work[1]
    folds = len(heap)
    for r in range(len(groups)):
        s = r // (len(groups) // len(sizes))
        # An entry is rows × folds + fold, so the least is the lightest fold, and the first among equals.
        for fold in range(folds):
            heap[fold] = fold
        for group in groups[r, : ends[r, -1]]:
            out[r, group] = heap[0] % folds
            _replace_least(heap, heap[0] + sizes[s, group] * folds)
        if in_runs:
            start = 0
            for end in ends[r]:
                _gather_into_runs(groups[r, start:end], sizes[s], shares, out[r])
                start = end
        _follow_leaders(leaders[s], out[r])


@helper
def _replace_least(heap: Ints, entry: int) -> None:
    place, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if entry < heap[child]:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = entry


@helper
def _gather_into_runs(groups: Ints, sizes: Ints, shares: Ints, labels: Ints) -> None:
    """Every fold that had one of these groups still has one afterwards."""
    _fill(shares, 0)
    waiting = 0
    for group in groups:
        waiting += shares[labels[group]] == 0
        shares[labels[group]] += sizes[group]
    fold, room = -1, 0
    for place, group in enumerate(groups):
        if waiting and (place == 0 or 2 * room < sizes[group] or len(groups) - place == waiting):
            fold += 1
            while shares[fold] == 0:
                fold += 1
            room, waiting = room + shares[fold], waiting - 1
        labels[group] = fold
        room -= sizes[group]


@kernel
def _set_aside(leaders: Ints, sizes: Ints, groups: Ints, ends: Ints, wanted: int, out: Ints) -> None:
    rows = leaders.shape[1]
    for r in range(len(groups)):
        s = r // (len(groups) // len(sizes))
        start, seen, held = 0, 0, 0
        for end in ends[r]:
            for group in groups[r, start:end]:
                seen += sizes[s, group]
            # Rounding the running total, and not each stratum's share, makes the shares add up.
            target = (2 * seen * wanted + rows) // (2 * rows)
            for group in groups[r, start:end]:
                # Passing over a group that does not fit would favour the small ones.
                if 2 * held + sizes[s, group] > 2 * target:
                    break
                out[r, group] = 0
                held += sizes[s, group]
            start = end
        if held == 0 or held == rows:
            out[r, groups[r, 0]] = KEPT if held else 0
        _follow_leaders(leaders[s], out[r])


@kernel
def _collect(labels: Ints, places: Ints, rounds: Ints, offsets: Ints, held: Ints) -> int:
    splits = 0
    for r in range(len(labels)):
        _fill(places, 0)
        for label in labels[r]:
            if label != KEPT:
                places[label] += 1
        start = offsets[splits]
        for count in places:
            if count:
                rounds[splits], offsets[splits + 1] = r, offsets[splits] + count
                splits += 1
        _counts_to_starts(places, start)
        for row, label in enumerate(labels[r]):
            if label != KEPT:
                held[places[label]] = row
                places[label] += 1
    return splits


@helper
def _follow_leaders(leaders: Ints, labels: Ints) -> None:
    for row in range(len(leaders)):
        labels[row] = labels[leaders[row]]


@helper
def _counts_to_starts(counts: Ints, start: int) -> None:
    for i in range(len(counts)):
        counts[i], start = start, start + counts[i]


@helper
def _fill(values: Ints, value: int) -> None:
    for i in range(len(values)):
        values[i] = value
