"""Scores one path on one batch of training sets."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.contracts.scheme import SplitScheme
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.evaluation.cell_setup import CellSetup
from riskcurve.evaluation.fitting import Fitted, Fitter
from riskcurve.evaluation.losses import LossSums
from riskcurve.evaluation.risk import Judge
from riskcurve.evaluation.validation import cross_validate

Scores = dict[str, Floats]  # each is (sets, ..., candidates)


class Batch:
    """Training sets and their splits, which all models share."""

    def __init__(self, cell: CellSetup, replicates: Ints) -> None:
        self.cell, self.replicates = cell, replicates
        self.sets = cell.population.draw(cell.study.seed, replicates)
        self._splits: dict[Hashable, Splits] = {}

    def splits(self, scheme: SplitScheme, settings: Any, sets: TrainingSets) -> Splits:
        key = id(scheme), id(settings), len(sets)
        if key not in self._splits:
            self._splits[key] = scheme.splits(settings, sets.with_role("folds"), self.cell.population)
        return self._splits[key]


class Trial:
    """Where every replicate would get the same fit, as on a whole table, one stands for all."""

    def __init__(self, batch: Batch, fitter: Fitter, judge: Judge) -> None:
        self._batch, self._fitter, self._judge = batch, fitter, judge
        self._same = batch.cell.whole and not fitter.random
        self._sets = batch.sets.take(slice(0, 1)) if self._same else batch.sets

    @cached_property
    def _fitted(self) -> Fitted:
        return self._fitter.fit(self._sets)

    def scores(self) -> Scores:
        """`fits` counts the fits behind `unconverged` and `failed`, which are counts too."""
        parts = [self._part("", self._same, self._score_fit)]
        for name, (validation, grid) in self._batch.cell.validations.items():
            found = [self._validate(name, validation.scheme, settings) for settings in grid]
            parts += [{key: part[key] for key in self._fitter.COUNTS} for part in found]
            for key in (key for key in found[0] if key not in self._fitter.COUNTS):
                stacked = np.stack([part[key] for part in found], axis=1)
                parts[0][f"{name}/{key}"] = stacked
        return parts[0] | {key: np.sum([part[key] for part in parts], axis=0) for key in self._fitter.COUNTS}

    def _part(self, key: Hashable, same: bool, compute: Callable[[], Scores]) -> Scores:
        def counted() -> Scores:
            return compute() | self._fitter.take_counts()

        if not same:
            return counted()
        once, sets = self._batch.cell.memo.get((id(self._fitter.path), key), counted), len(self._batch.sets)
        return {
            name: values * sets if name in self._fitter.COUNTS else np.repeat(values, sets, axis=0)
            for name, values in once.items()
        }

    def _score_fit(self) -> Scores:
        cell, fitted = self._batch.cell, self._fitted
        self._fitter.count(fitted)
        scores = self._judge.score(fitted, self._batch.replicates) | {"train_error": _train_error(fitted)}
        if "coef" in cell.study.keep and self._fitter.family.terms(fitted.path, cell.shape):
            scores["coef"] = fitted.fits.coefficients()
        if "curves" in cell.study.keep:
            scores["curves"] = fitted.predict(cell.curve.x[None])
        return scores

    def _validate(self, name: str, scheme: Any, settings: Any) -> Scores:
        same = self._same and not scheme.random(settings)
        sets = self._sets if same else self._batch.sets

        def compute() -> Scores:
            splits = self._batch.splits(scheme, settings, sets)
            error, fold_se = cross_validate(self._fitter, self._fitted, sets, splits)
            return {"error": error, "fold_se": fold_se}

        return self._part((name, id(settings)), same, compute)


def _train_error(fitted: Fitted) -> Floats:
    known = fitted.fits.train_error() if fitted.shortcuts else None
    if known is not None:
        return known
    sets = fitted.sets
    losses = LossSums(len(sets), fitted.path.size)
    for rows, predictions in fitted.predict_in_parts(sets.x):
        losses.add_sets(predictions, sets.y[:, rows])
    return losses.mean()
