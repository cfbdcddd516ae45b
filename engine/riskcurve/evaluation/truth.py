"""Compares fits with a known truth.

The 0-1 and Brier losses are half the squared distance between vectors of votes or of probabilities, so the
same sums serve them and squared error. Of two classes only the second is kept: the first mirrors it.
"""

from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import inline, kernel
from riskcurve.compute.lanes import LANES, Lanes, load, load_some, padded, scratch, store, store_some
from riskcurve.compute.matrices import products
from riskcurve.contracts.source import ClassNoise, Probe
from riskcurve.evaluation.fitted import Fitted
from riskcurve.evaluation.losses import LEAST_PROBABILITY, RUN, Loss, to_votes, vote


@dataclass(frozen=True)
class Truth:
    loss: Loss
    noise: float | ClassNoise

    def floors(self) -> dict[str, float]:
        """`noise` and, for classes, `bayes_risk`."""
        noise = self.noise
        if not isinstance(noise, ClassNoise):
            return {"noise": noise}
        if self.loss == Loss.LOG:
            return {"noise": np.nan, "bayes_risk": noise.entropy}
        half = noise.disagreement / 2
        return {"noise": half, "bayes_risk": noise.error if self.loss == Loss.ZERO_ONE else half}

    def new_sums(self, probe: Probe, slots: int, candidates: int) -> Floats:
        """(slots, errors + 2, candidates padded to whole vectors), for `risk` to add to.

        After the errors come their squared norm, and the variance of a random pick among tied classes.
        """
        _, points, outputs = probe.truth.shape
        errors = 0 if self.loss == Loss.LOG else points * (1 if outputs == 2 else outputs)
        return _filled(slots, errors + 2, candidates, np.nan if self.loss == Loss.LOG else 0.0)

    def risk(self, fitted: Fitted, probe: Probe, sample: Ints, slot: Ints, sums: Floats) -> Floats:
        """Each set's risk on its sample of the probe. Adds its errors to its slot of `sums`."""
        predict = fitted.lead_or_predict if self.loss == Loss.ZERO_ONE else fitted.predict
        predictions = predict(probe.x if len(probe.x) == 1 else probe.x[sample])
        if self.loss == Loss.LOG:
            risk = _cross_entropy(predictions, probe, sample)
        else:
            risk = self._distance(predictions, probe, sample, slot, sums)
        if isinstance(self.noise, ClassNoise):
            risk += self._class_rest(probe, self.noise.precise)[sample, None]
        else:
            risk += probe.floor + self.noise
        return risk

    def _distance(self, predictions: Floats, probe: Probe, sample: Ints, slot: Ints, sums: Floats) -> Floats:
        sets, _, outputs, size = predictions.shape
        votes, truth, weights = self.loss == Loss.ZERO_ONE, probe.truth[..., -1], probe.weights
        if outputs > 2:
            truth, weights = probe.truth.reshape(len(truth), -1), np.repeat(weights / 2, outputs)
            if votes:
                to_votes(predictions)
        flat, risk = predictions.reshape(sets, -1, size), np.empty((sets, size))
        _add_errors(
            flat, np.ascontiguousarray(truth), np.sqrt(weights), (outputs, votes), sample, slot, sums, risk
        )
        return risk

    def _class_rest(self, probe: Probe, precise: bool) -> Floats:
        """For each sample, the part of the risk that is the same for every fit.

        The best classifier's known risk takes the place of its loss on the sample. That cancels most of
        the sample's error, and leaves no risk below `bayes_risk`.
        """
        shares = np.ascontiguousarray(np.moveaxis(probe.truth, 2, 0))
        if self.loss == Loss.LOG:
            rest, best = np.zeros_like(shares[0]), np.sum(shares * -np.log(shares + 1e-300), 0)
        else:
            rest = np.sum(shares - shares**2, 0) / 2
            best = 1 - shares.max(0) if self.loss == Loss.ZERO_ONE else rest
        if precise:
            rest = rest - best + self.floors()["bayes_risk"]
        return np.asarray(np.sum(rest * probe.weights, 1))


def _cross_entropy(predictions: Floats, probe: Probe, sample: Ints) -> Floats:
    logs = np.log(np.maximum(predictions, LEAST_PROBABILITY, out=predictions), out=predictions)
    weights = (probe.truth * probe.weights[:, None]).reshape(len(probe.x), 1, -1)
    return -products(weights[sample], logs.reshape(len(logs), -1, logs.shape[3]))[:, 0]


@kernel
def _filled(slots: int, rows: int, candidates: int, value: float) -> Floats:
    sums: Floats = scratch((slots, rows, padded(candidates)))
    sums.fill(value)
    return sums


@inline
def _value(predictions: Floats, row: int, c: int, outputs: int, votes: bool) -> Lanes:
    """With two outputs, the predictions have two rows for each of the truth's."""
    left = predictions.shape[1] - c
    if outputs == 2:
        second = load_some(predictions, (2 * row + 1, c), left)
        return vote(second - load_some(predictions, (2 * row, c), left)) if votes else second
    value = load_some(predictions, (row, c), left)
    return vote(value) if votes and outputs == 1 else value


@kernel
def _add_errors(
    predictions: Floats,
    truth: Floats,
    scale: Floats,
    layout: tuple[int, bool],
    sample: Ints,
    slot: Ints,
    sums: Floats,
    risk: Floats,
) -> None:
    """Adds each fit's scaled errors to its slot, as `Truth.new_sums` lays it out."""
    sets, rows, candidates = len(predictions), len(scale), predictions.shape[2]
    (outputs, votes), own = layout, scratch((2, padded(candidates)))
    for s in range(sets):
        at, target = slot[s], sample[s]
        own.fill(0.0)
        for first in range(0, rows, RUN):
            stop = min(first + RUN, rows)
            for c in range(0, candidates, LANES):
                norm, ties = load(own, (0, c)), load(own, (1, c))
                for i in range(first, stop):
                    value = _value(predictions[s], i, c, outputs, votes)
                    error = (value - truth[target, i]) * scale[i]
                    norm += error * error
                    if votes:
                        ties += (value - value * value) * scale[i] ** 2
                    store(sums, (at, i, c), load(sums, (at, i, c)) + error)
                store(own, (0, c), norm)
                store(own, (1, c), ties)
        for c in range(0, candidates, LANES):
            for k in range(2):
                store(sums, (at, rows + k, c), load(sums, (at, rows + k, c)) + load(own, (k, c)))
            store_some(risk, (s, c), load(own, (0, c)) + load(own, (1, c)), candidates - c)
