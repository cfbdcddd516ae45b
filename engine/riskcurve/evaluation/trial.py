"""Scores one path on one batch of training sets."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.contracts.scheme import FormulaScheme, Scheme, SplitScheme, Training
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.evaluation.cell_setup import CellSetup, Entry
from riskcurve.evaluation.fitted import Fitted
from riskcurve.evaluation.fitting import Fitter
from riskcurve.evaluation.losses import Loss, LossSums
from riskcurve.evaluation.risk import Judge
from riskcurve.evaluation.validation import cross_validate
from riskcurve.lazy import lazy

Scores = dict[str, Floats]  # each is (sets, ..., candidates), but for counts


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


class Trial(Training):
    """Where every replicate would get the same fit, as on a whole table, one stands for all."""

    def __init__(self, batch: Batch, fitter: Fitter, judge: Judge) -> None:
        self._batch, self._cell, self._fitter, self._judge = batch, batch.cell, fitter, judge
        self._same = batch.cell.whole and not fitter.random
        self._sets = batch.sets.take(slice(0, 1)) if self._same else batch.sets
        self._offers: dict[str, Floats] = {}
        self.shape = batch.cell.shape

    def scores(self, entry: Entry) -> Scores:
        """`fits` counts the fits behind `unconverged` and `failed`, which are counts too."""
        parts = [self._part("", self._same, self._score_fit)]
        for name in entry.validations:
            validation, grid = self._cell.validations[name]
            found = [self._validate(name, validation.scheme, settings) for settings in grid]
            for key in (validation.scheme.stores, "fold_se"):
                parts[0][f"{name}/{key}"] = np.stack([part[key] for part in found], axis=1)
            parts += found
        return parts[0] | {
            key: sum((part[key] for part in parts[1:]), parts[0][key]) for key in Fitter.COUNTS
        }

    def error(self) -> Floats:
        return self._train_error

    def error_se(self) -> Floats:
        return self._train_losses(self._cell.loss).row_se()

    def deviance(self) -> Floats:
        rows = self.shape.rows
        if self.shape.classes:
            return 2 * rows * self._train_losses(Loss.LOG).mean()
        return np.asarray(rows * (np.log(2 * np.pi * self._train_error) + 1))

    def offer(self, name: str) -> Floats:
        if name not in self._offers:
            self._offers[name] = self._fitted.gather(lambda fits: getattr(fits, name)())
        return self._offers[name]

    @lazy
    def _fitted(self) -> Fitted:
        return self._fitter.fit(self._sets)

    @lazy
    def _train_error(self) -> Floats:
        known = self._fitted.train_error()
        return self._train_losses(self._cell.loss).mean() if known is None else known

    def _train_losses(self, loss: Loss) -> LossSums:
        losses = LossSums(loss, len(self._sets), self._fitter.path.size)
        for rows, predictions in self._fitted.predict_in_parts(self._sets.x, lead=loss == Loss.ZERO_ONE):
            losses.add_sets(predictions, self._sets.y[:, rows])
        return losses

    def _part(self, key: Hashable, same: bool, compute: Callable[[], Scores]) -> Scores:
        def counted() -> Scores:
            return compute() | self._fitter.take_counts()

        if not same:
            return counted()
        once, sets = self._cell.memo.get((id(self._fitter.path), key), counted), len(self._batch.sets)
        return {
            name: values * sets if name in Fitter.COUNTS else np.repeat(values, sets, axis=0)
            for name, values in once.items()
        }

    def _score_fit(self) -> Scores:
        fitted, keep = self._fitted, self._cell.study.keep
        scores = self._judge.score(fitted, self._batch.replicates) | {"train_error": self._train_error}
        self._fitter.count(fitted, self._train_error + scores.get("risk", 0))
        if fitted.path.patient:
            scores["stopped_step"] = fitted.gather(lambda fits: fits.stopped_step)
        if "coef" in keep and (terms := self._fitter.family.terms(fitted.path, self.shape)):
            scores["coef"] = fitted.gather(lambda fits: fits.coefficients(), len(terms))
        if "curves" in keep:
            scores["curves"] = fitted.predict(self._cell.curve.x[None])
        return scores

    def _validate(self, name: str, scheme: Scheme, settings: Any) -> Scores:
        same = self._same and not (isinstance(scheme, SplitScheme) and scheme.random(settings))
        sets = self._sets if same else self._batch.sets

        def compute() -> Scores:
            if isinstance(scheme, SplitScheme):
                splits = self._batch.splits(scheme, settings, sets)
                held_out = cross_validate(self._fitter, self._fitted, self._cell.loss, sets, splits)
                value, fold_se = scheme.combine(settings, *held_out, self)
            else:
                assert isinstance(scheme, FormulaScheme)
                value, fold_se = scheme.estimate(settings, self)
            return {scheme.stores: value, "fold_se": fold_se}

        return self._part((name, id(settings)), same, compute)
