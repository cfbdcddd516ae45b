"""Risk, and the spread of fits from which its variance part comes.

A judge scores one path through the batches of one block. Which judge serves depends on what is known:

- `PooledJudge`: an exact probe, the same for every replicate, so all replicates can be compared
- `TeamJudge`: each team has its own test points, and gives an independent estimate
- `TableJudge`: test rows, and pairs of disjoint training sets

The 0-1 and Brier losses are half the squared distance between vectors of votes or of probabilities, so the
same sums serve all three.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load, load_some, padded, scratch, splat, store, store_some
from riskcurve.compute.matrices import products
from riskcurve.contracts.source import ClassNoise, Probe, Sample
from riskcurve.evaluation.fitted import Fitted
from riskcurve.evaluation.losses import LEAST_PROBABILITY, Loss, LossSums, to_votes

POOLS = 32


@dataclass(frozen=True)
class Truth:
    loss: Loss
    noise: float | ClassNoise

    def risk(self, fitted: Fitted, probe: Probe, sample: Ints, slot: Ints, sums: Floats) -> Floats:
        """Each set's risk on its sample of the probe. Adds its errors to its slot of `sums`."""
        predictions = fitted.predict(probe.x if len(probe.x) == 1 else probe.x[sample])
        sets, _, outputs, size = predictions.shape
        if self.loss == Loss.LOG:
            sums.fill(np.nan)
            logs = np.log(np.maximum(predictions, LEAST_PROBABILITY, out=predictions), out=predictions)
            weights = (probe.truth * probe.weights[:, None]).reshape(len(probe.x), 1, -1)
            return -products(weights[sample], logs.reshape(sets, -1, size))[:, 0]
        if votes := self.loss == Loss.ZERO_ONE:
            to_votes(predictions)
        risk, truth = np.empty((sets, size)), probe.truth.reshape(len(probe.x), -1)
        scale = np.repeat(np.sqrt(probe.weights / (2 if self.loss else 1)), outputs)
        _add_errors(predictions.reshape(sets, -1, size), truth, scale, votes, sample, slot, sums, risk)
        if isinstance(self.noise, ClassNoise):
            # From the same points, so that the error bar covers all of the risk.
            risk += ((truth - truth**2) @ scale**2)[sample, None]
        else:
            risk += probe.floor + self.noise
        return risk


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
        self._sums = np.zeros((POOLS, probe.truth[0].size + 1, candidates))

    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        sample = np.zeros_like(replicates)
        return {"risk": self._truth.risk(fitted, self._probe, sample, replicates % POOLS, self._sums)}

    def spread(self) -> dict[str, Floats]:
        return {"pools": self._sums}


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
        sums = np.zeros((slot[-1] + 1, probe.truth[0].size + 1, fitted.path.size))
        if self._open is not None:
            sums[0] = self._open
        risk = self._truth.risk(fitted, probe, slot if len(probe.x) > 1 else 0 * slot, slot, sums)
        closed = len(sums) - int(self._ends[team[-1]] > replicates[-1] + 1)
        self._open = sums[-1] if closed < len(sums) else None
        sizes = self._ends[teams] - self._starts[teams]
        self._variances.append(_variance(sums[:closed], sizes[:closed, None]))
        return {"risk": risk}

    def spread(self) -> dict[str, Floats]:
        return {"variance": np.concatenate(self._variances)}


class TableJudge(Judge):
    """Batches must start on an even replicate where the table has disjoint pairs."""

    def __init__(self, table: Sample, loss: Loss) -> None:
        self._table, self._loss = table, loss
        self._variances: list[Floats] = []

    def score(self, fitted: Fitted, replicates: Ints) -> dict[str, Floats]:
        table, sets, size = self._table, len(fitted.sets), fitted.path.size
        if table.test_x is None or table.test_y is None:
            return {}
        mask = table.testable(fitted.sets)
        usable = np.ones((sets, len(table.test_y)), np.bool_) if mask is None else mask
        both = (usable[: sets - 1 : 2] & usable[1::2]).astype(np.float64)
        paired, votes = table.disjoint_pairs and self._loss != Loss.LOG, self._loss == Loss.ZERO_ONE
        losses, gaps = LossSums(self._loss, sets, size), np.zeros((len(both), size))
        for points, predictions in fitted.predict_in_parts(table.test_x[None]):
            losses.add_sets(predictions, table.test_y[points], usable[:, points])
            if paired:
                if votes:
                    to_votes(predictions)
                _add_gaps(predictions, votes, np.ascontiguousarray(both[:, points]), gaps)
        if paired:
            self._variances.append(gaps / ((4 if self._loss else 2) * both.sum(1, keepdims=True)))
        return {"risk": losses.mean(), "test_se": losses.row_se()}

    def spread(self) -> dict[str, Floats]:
        return {"variance": np.concatenate(self._variances)} if self._variances else {}


def _variance(sums: Floats, count: Ints) -> Floats:
    """The unbiased variance of `count` fits, from each slot's sums."""
    centre = np.einsum("spc,spc->sc", sums[:, :-1], sums[:, :-1]) / count
    return np.asarray(np.maximum(sums[:, -1] - centre, 0) / np.where(count > 1, count - 1, np.nan))


@kernel
def _add_errors(
    predictions: Floats,
    truth: Floats,
    scale: Floats,
    votes: bool,
    sample: Ints,
    slot: Ints,
    sums: Floats,
    norms: Floats,
) -> None:
    """Adds each fit's scaled errors to its slot, and their squared norm to the slot's last row.

    A shared vote stands for a random pick, whose own variance counts in the norm.
    """
    sets, points, candidates = predictions.shape
    own = scratch((points + 1, padded(candidates)))
    for s in range(sets):
        at, target = slot[s], sample[s]
        for c in range(0, candidates, LANES):
            left, norm = candidates - c, splat(0.0)
            for i in range(points):
                value = load_some(predictions, (s, i, c), left)
                error = (value - truth[target, i]) * scale[i]
                norm += error * error + (value - value * value) * scale[i] ** 2 if votes else error * error
                store(own, (i, c), error + load_some(sums, (at, i, c), left))
            store(own, (points, c), norm + load_some(sums, (at, points, c), left))
            store_some(norms, (s, c), norm, left)
        for i in range(points + 1):
            for c in range(0, candidates, LANES):
                store_some(sums, (at, i, c), load(own, (i, c)), candidates - c)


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
