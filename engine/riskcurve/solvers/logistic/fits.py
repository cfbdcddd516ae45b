"""Logistic fits in a basis. Each training set is fitted on the classes that it holds."""

from dataclasses import replace

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.elementary import exp
from riskcurve.compute.kernel import helper, kernel
from riskcurve.compute.lanes import (
    LANES,
    load,
    load_some,
    maximum,
    minimum,
    padded,
    scratch,
    splat,
    store,
    store_some,
)
from riskcurve.compute.matrices import SET, multiply
from riskcurve.contracts.family import Fits, Path, Status
from riskcurve.contracts.sets import TrainingSets
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.design import Design, frame_row
from riskcurve.solvers.logistic.paths import Solution, solve

_ROWS_AT_ONCE = 32


class LogisticFits(Fits):
    def __init__(self, sets: TrainingSets, basis: Basis, path: Path) -> None:
        self._basis, self._path, self._design = basis, path, Design.of(sets, basis)
        self._present = np.zeros((len(sets), sets.classes), np.bool_)
        self._present[np.arange(len(sets))[:, None], sets.y.astype(np.int64)] = True
        found = self._solve(count_dof=False)
        self._coef, self.status = found.coef, found.status if found.status.any() else None
        self.stopped_step = found.stopped_step if path.patient else None
        if path.stopping is not None and (found.status == Status.FAILED).any():
            self.message = (
                f"Gradient descent diverges at rate {path.stopping.rate:g}: it ends above where it began. "
                "Lower the rate, or leave it out to get a safe one."
            )

    def predict(self, x: Floats) -> Floats:
        frame, classes = self._design.frame, self._present.shape[1]
        out = np.empty((len(self._coef), x.shape[1], classes, self._path.size))
        absent = np.where(self._present, 0.0, -np.inf)
        _predict(self._basis.expand(x), frame.shift, frame.gain, self._coef, absent, out)
        return out

    def lead(self, x: Floats) -> Floats:
        """Half the log odds."""
        frame, half = self._design.frame, self._coef[:, :, 0] / 2
        out = np.empty((len(half), x.shape[1], self._path.size))
        _score(self._basis.expand(x), frame.shift, frame.gain, half, out)
        return out

    def coefficients(self) -> Floats:
        frame, (sets, width, outputs, size) = self._design.frame, self._coef.shape
        coef: Floats = self._coef.reshape(sets, width, -1).copy()
        coef[:, 1:] *= frame.gain[..., None]
        coef[:, :1] -= frame.shift[:, None] @ coef[:, 1:]
        coef = self._basis.restore(coef).reshape(sets, width, outputs, size)
        if outputs > 1:
            present = self._present[..., None]
            coef[:, 0] -= present * coef[:, 0].sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
        return coef.swapaxes(1, 2).reshape(sets, -1, size)

    def dof(self) -> Floats:
        return self._solve(count_dof=True).dof

    def _solve(self, count_dof: bool) -> Solution:
        design, sizes, path = self._design, self._basis.sizes.tolist(), self._path
        counts, classes, terms = self._present.sum(axis=1), self._present.shape[1], design.z.shape[2]
        if len(sizes) == 1 and counts.min() == classes:
            return solve(design, outputs_for(classes), path, count_dof)
        whole = Solution.blank(len(design), terms, outputs_for(classes), path.size)
        for count in np.unique(counts).tolist():
            members = np.flatnonzero(counts == count)
            own = design if counts.min() == classes else self._renumbered(members)
            for place, size in enumerate(sizes):
                part = solve(own.leading(size) if size < terms else own, outputs_for(count), path, count_dof)
                share = slice(place * part.dof.shape[1], (place + 1) * part.dof.shape[1])
                whole.coef[members, : size + 1, :, share] = self._for_all_classes(part.coef, members)
                whole.status[members, share], whole.dof[members, share] = part.status, part.dof
                whole.stopped_step[members, share] = part.stopped_step
        return whole

    def _renumbered(self, members: Ints) -> Design:
        design, present = self._design.take(members), self._present[members]
        numbers = np.where(present, np.cumsum(present, axis=1) - 1.0, -1.0)

        def renumber(y: Floats) -> Floats:
            return np.take_along_axis(numbers, y.astype(np.int64), axis=1)

        monitor = design.monitor and (design.monitor[0], renumber(design.monitor[1]))
        return replace(design, y=renumber(design.y), monitor=monitor)

    def _for_all_classes(self, coef: Floats, members: Ints) -> Floats:
        present = self._present[members]
        if present.all():
            return coef
        if coef.shape[2] == 1:
            coef = np.concatenate([-coef, coef], axis=2) / 2
        every = np.zeros((*present.shape, coef.shape[1], coef.shape[3]))
        every[present] = coef.swapaxes(1, 2).reshape(-1, *every.shape[2:])
        return every.swapaxes(1, 2)


def outputs_for(classes: int) -> int:
    return 1 if classes == 2 else classes


@kernel
def _score(z: Floats, shift: Floats, gain: Floats, coef: Floats, out: Floats) -> None:
    sets, width, _ = coef.shape
    rows = scratch((_ROWS_AT_ONCE, padded(width) + LANES))
    for s in range(sets):
        for first in range(0, z.shape[1], _ROWS_AT_ONCE):
            part = out[s, first : first + _ROWS_AT_ONCE]
            for i in range(len(part)):
                frame_row(z, min(s, len(z) - 1), first + i, shift, gain, s, 1.0, rows[:, 1:], i)
                rows[i, 0] = 1.0
            multiply(rows, coef[s], part, SET)


@kernel
def _predict(z: Floats, shift: Floats, gain: Floats, coef: Floats, absent: Floats, out: Floats) -> None:
    sets, width, outputs, candidates = coef.shape
    # One output's scores lie end to end, so that no lane is idle however few the candidates.
    stride, points = padded(candidates) if outputs > 1 else candidates, z.shape[1]
    rows, table = scratch((_ROWS_AT_ONCE, padded(width))), scratch((width, outputs * stride))
    scores = scratch((2 * _ROWS_AT_ONCE, outputs * stride))
    table.fill(0.0)
    scores.fill(0.0)
    for s in range(sets):
        for j in range(width):
            for k in range(outputs):
                for c in range(candidates):
                    table[j - 1, k * stride + c] = coef[s, j, k, c] + (
                        0.0 if j or outputs == 1 else absent[s, k]
                    )
        for first in range(0, points, _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, points - first)
            for i in range(count):
                frame_row(z, min(s, len(z) - 1), first + i, shift, gain, s, 1.0, rows, i)
                rows[i, width - 1] = 1.0
            multiply(rows, table, scores[:count], SET)
            if outputs == 1:
                _sigmoid(scores, out[s, first : first + count])
            else:
                _softmax(scores, out[s, first : first + count])


@helper
def _sigmoid(scores: Floats, out: Floats) -> None:
    """The second half of `scores` is room for the first class's probabilities."""
    count, _, candidates = out.shape
    for at in range(0, count * candidates, LANES):
        store(scores, (0, at), exp(minimum(700.0, load(scores, (0, at)))))
    for at in range(0, count * candidates, LANES):
        odds = load(scores, (0, at))
        against = 1.0 / (odds + 1.0)
        store(scores, (0, at), odds * against)
        store(scores, (_ROWS_AT_ONCE, at), against)
    for i in range(count):
        for k in range(2):
            for c in range(0, candidates, LANES):
                value = load_some(scores, (i + (1 - k) * _ROWS_AT_ONCE, c), candidates - c)
                store_some(out, (i, k, c), value, candidates - c)


@helper
def _softmax(scores: Floats, out: Floats) -> None:
    _, classes, candidates = out.shape
    stride = padded(candidates)
    for i in range(len(out)):
        for c in range(0, candidates, LANES):
            top, whole = splat(-np.inf), splat(0.0)
            for at in range(c, classes * stride, stride):
                top = maximum(top, load(scores, (i, at)))
            for at in range(c, classes * stride, stride):
                odds = exp(load(scores, (i, at)) - top)
                store(scores, (i, at), odds)
                whole += odds
            inverse = 1.0 / whole
            for k in range(classes):
                store_some(out, (i, k, c), load(scores, (i, k * stride + c)) * inverse, candidates - c)
