"""Risk, and the spread of fits from which its variance part comes.

A judge scores one path through the batches of one block. Which judge serves depends on what is known:

- `PooledJudge`: an exact probe, the same for every replicate, so all replicates can be compared
- `TeamJudge`: each team has its own test points, and gives an independent estimate
- `TableJudge`: test rows, and pairs of disjoint training sets
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, store_some
from riskcurve.contracts.source import Probe, Sample
from riskcurve.evaluation.fitted import Fitted
from riskcurve.evaluation.losses import Loss, LossSums, to_votes
from riskcurve.evaluation.truth import Truth

POOLS = 32


class Judge(ABC):
    @abstractmethod
    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        """`risk` and its like, as (sets, candidates)."""

    @abstractmethod
    def spread(self) -> dict[str, Floats]:
        """At the end of the block, what the variance needs. The last axis is the candidates."""


class PooledJudge(Judge):
    """Sums the errors in `POOLS` pools, for a jackknife."""

    def __init__(self, probe: Probe, truth: Truth, candidates: int) -> None:
        self._probe, self._truth = probe, truth
        self._sums, self._candidates = truth.new_sums(probe, POOLS, candidates), candidates

    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        sample = np.zeros_like(replicates)
        return {"risk": self._truth.risk(fitted, self._probe, sample, replicates % POOLS, self._sums)}

    def spread(self) -> dict[str, Floats]:
        return {"pools": self._sums[:, :-1, : self._candidates].copy()}


def pooled_parts(pools: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The unbiased variance, its standard error, and that of bias²."""
    sizes = (count - np.arange(min(count, POOLS)) + POOLS - 1) // POOLS
    whole = pools.sum(0, keepdims=True)
    rest, left = whole - pools[: len(sizes)], (count - sizes)[:, None]
    variance = _variance(rest, left)
    errors = np.sqrt((len(sizes) - 1) * np.var([variance, rest[:, -1] / left - variance], axis=1))
    return _variance(whole, np.array(count))[0], errors[0], errors[1]


class TeamJudge(Judge):
    def __init__(self, probes: Callable[[Ints], Probe], truth: Truth, starts: Ints, stop: int) -> None:
        self._probes, self._truth = probes, truth
        self._starts, self._ends = starts, np.append(starts[1:], stop)
        self._open: Floats | None = None  # the sums of a team that the last batch left unfinished
        self._variances: list[Floats] = []

    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        team = np.searchsorted(self._starts, replicates, side="right") - 1
        teams, slot = slice(team[0], team[-1] + 1), team - team[0]
        probe = self._probes(self._starts[teams])
        sums = self._truth.new_sums(probe, int(slot[-1]) + 1, fitted.path.size)
        if self._open is not None:
            sums[0] = self._open
        risk = self._truth.risk(fitted, probe, slot if len(probe.x) > 1 else 0 * slot, slot, sums)
        closed = len(sums) - int(self._ends[team[-1]] > replicates[-1] + 1)
        self._open = sums[-1] if closed < len(sums) else None
        sizes = (self._ends[teams] - self._starts[teams])[:closed, None]
        # The variance within each fit's ties is known, so it loses no degree of freedom.
        variance = _variance(sums[:closed, :-1], sizes) + sums[:closed, -1] / sizes
        self._variances.append(variance[:, : fitted.path.size])
        return {"risk": risk}

    def spread(self) -> dict[str, Floats]:
        return {"variance": np.concatenate(self._variances)}


class TableJudge(Judge):
    """Batches must start on an even replicate where the table has disjoint pairs."""

    def __init__(self, table: Sample, loss: Loss) -> None:
        self._table, self._loss = table, loss
        self._variances: list[Floats] = []

    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        table, sets = self._table, len(fitted.sets)
        if table.test_x is None or table.test_y is None:
            return {}
        mask = table.testable(fitted.sets)
        x, y = table.test_x[None], table.test_y[None]
        if mask is None:
            mask = np.ones((sets, len(table.test_y)), np.bool_)
        elif not table.disjoint_pairs and 2 * fitted.sets.y.shape[1] >= len(table.test_y):
            # Most rows are training rows, so each set is shown only its own test rows.
            rows = np.argsort(~mask, axis=1, kind="stable")[:, : np.count_nonzero(mask, axis=1).max()]
            x, y, mask = x[0].take(rows, axis=0), y.take(rows), np.take_along_axis(mask, rows, axis=1)
        losses = self._test(fitted, x, y, mask)
        # Squares are averaged: a mean of errors is too small where few test sets meet a rare, large loss.
        return {"risk": losses.mean(), "test_se": losses.row_se() ** 2}

    def _test(self, fitted: Fitted, x: Floats, y: Floats, usable: Bools) -> LossSums:
        """Also notes how far the fits of each pair differ."""
        both = (usable[:-1:2] & usable[1::2]).astype(np.float64)
        paired, votes = self._table.disjoint_pairs and self._loss != Loss.LOG, self._loss == Loss.ZERO_ONE
        size = fitted.path.size
        losses, gaps = LossSums(self._loss, len(usable), size), np.zeros((len(both), size))
        for points, predictions in fitted.predict_in_parts(x):
            losses.add_sets(predictions, y[:, points], usable[:, points])
            if paired:
                if votes:
                    to_votes(predictions)
                _add_gaps(predictions, votes, np.ascontiguousarray(both[:, points]), gaps)
        if paired:
            self._variances.append(gaps / ((4 if self._loss else 2) * both.sum(1, keepdims=True)))
        return losses

    def spread(self) -> dict[str, Floats]:
        return {"variance": np.concatenate(self._variances)} if self._variances else {}


def _variance(sums: Floats, count: Ints) -> Floats:
    """The unbiased variance of `count` fits, from each slot's sums."""
    centre = np.einsum("spc,spc->sc", sums[:, :-1], sums[:, :-1]) / count
    return np.asarray(np.maximum(sums[:, -1] - centre, 0) / np.where(count > 1, count - 1, np.nan))


@kernel
def _add_gaps(predictions: Floats, votes: bool, weights: Floats, gaps: Floats) -> None:
    """Adds the weighted squared distance between the two fits of each pair."""
    _, points, outputs, candidates = predictions.shape
    for pair in range(len(gaps)):
        for c in range(0, candidates, LANES):
            left = candidates - c
            distance = load_some(gaps, (pair, c), left)
            for i in range(points):
                for k in range(outputs):
                    a = load_some(predictions, (2 * pair, i, k, c), left)
                    b = load_some(predictions, (2 * pair + 1, i, k, c), left)
                    distance += (a + b - 2.0 * a * b if votes else (a - b) * (a - b)) * weights[pair, i]
            store_some(gaps, (pair, c), distance, left)
