"""Compares each shortcut that a family offers with the long way round."""

import threading
from collections.abc import Iterator

import numpy as np

from riskcurve.arrays import Array, Bools, Floats, Ints
from riskcurve.checks.cases import SETS, Rule, require, require_array, require_close, sample_sets
from riskcurve.contracts.family import Family, Path, Status
from riskcurve.contracts.sets import HeldOut, Shape, Splits
from riskcurve.data.expression import Expression
from riskcurve.data.folds import kfold_splits, leave_one_out_splits
from riskcurve.data.rows import held_places, held_targets, subsets, take_rows, training_rows
from riskcurve.errors import InputError
from riskcurve.evaluation.fitting import Fitter

_EXACT, _REFITTED = 1e-6, 1e-4


def settled(status: Array | None, sets: int, candidates: int) -> Bools:
    """Only fits that converged can be expected to agree with another route to them."""
    return np.ones((sets, candidates), np.bool_) if status is None else np.asarray(status == Status.OK)


class Shortcuts:
    """The fits come from the engine here, since a shortcut must allow for the engine's scaling too."""

    def __init__(self, family: Family, path: Path, shape: Shape) -> None:
        self._path, self._shape, self._sets = path, shape, sample_sets(shape)
        self._terms, self._degree = family.terms(path, shape), None if shape.classes else family.degree(path)
        self._fitter = Fitter(family, path, shape, threading.Event())
        self._fitted = self._fitter.fit(self._sets)
        guarded = self._fitted.pieces[0].fits
        require(guarded.whole is not None, f"A fit raised.\n{guarded.trace}")
        assert guarded.whole is not None
        self._fits = guarded.whole

    def rules(self) -> Iterator[Rule]:
        yield "gives held-out predictions that equal refitting", self._held_out
        if self._fitted.train_error() is not None:
            yield "gives the training error of its predictions", self._train_error
        if self._sets.classes == 2 and self._fits.lead(self._sets.x) is not None:
            yield "gives a lead that picks the classes of its predictions", self._lead
        if self._terms:
            yield "gives the coefficients of its predictions", self._coefficients
        if self._degree is not None:
            yield "is a polynomial of the degree that it declares", self._polynomial

    def _held_out(self) -> None:
        folds = (kfold_splits(self._sets, count) for count in (2, 5))
        for splits in (leave_one_out_splits(self._sets), *folds, self._with_gaps()):
            if (found := self._fits.held_out(splits)) is not None:
                self._compare(found, splits)
            if not self._sets.classes and (errors := self._fits.held_out_error(splits)) is not None:
                self._compare_errors(errors, splits)

    def _with_gaps(self) -> Splits:
        """Splits that name their training rows, as a bootstrap does."""
        folds = kfold_splits(self._sets, 5)
        train = training_rows(folds, np.arange(len(folds)), self._shape.rows)
        train[:, :4] = train[:, 4:8]
        return Splits(folds.owner, folds.repeat, folds.offsets, folds.held, train)

    def _compare(self, found: HeldOut, splits: Splits) -> None:
        classes, size = self._sets.classes, self._path.size
        wide = classes or np.ndim(found.predictions) == 3
        shape = (len(splits.held), classes or 1, size) if wide else (len(splits.held), size)
        require_array("`HeldOut.predictions`", found.predictions, shape)
        require_array("`HeldOut.refit`", found.refit, (len(splits),))
        chosen = np.flatnonzero(found.refit == 0)
        if not len(chosen):
            return
        expected, sound = self._refit(splits, chosen)
        require_close(
            np.moveaxis(found.predictions[held_places(splits, chosen)].reshape(expected.shape), 3, 1)[sound],
            np.moveaxis(expected, 3, 1)[sound],
            _REFITTED,
            "`held_out` differs from refitting on each split's training rows, which are standardised on "
            "their own and may be given by `splits.train`. Return None where the shortcut is not exact.",
        )

    def _compare_errors(self, found: Floats, splits: Splits) -> None:
        require_array("`held_out_error()`", found, (len(splits), self._path.size))
        expected, sound = self._refit(splits, np.arange(len(splits)))
        misses = expected[:, :, 0] - held_targets(self._sets.y, splits).reshape(len(splits), -1, 1)
        fault = "`held_out_error` differs from the mean squared error of a refit on each split's held rows."
        require_close(found[sound], np.mean(misses**2, axis=1)[sound], _REFITTED, fault)

    def _refit(self, splits: Splits, chosen: Ints) -> tuple[Floats, Bools]:
        """Predictions for these splits' held rows, and which fits settled."""
        owner, places, size = splits.owner[chosen], held_places(splits, chosen), self._path.size
        refit = self._fitter.fit(subsets(self._sets, owner, training_rows(splits, chosen, self._shape.rows)))
        expected = refit.predict(take_rows(self._sets.x, owner, splits.held[places]))
        sound = settled(refit.status(), len(chosen), size) & settled(self._fits.status, SETS, size)[owner]
        return expected, sound

    def _lead(self) -> None:
        found, shares = self._fitted.lead_or_predict(self._sets.x), self._fitted.predict(self._sets.x)
        if found.shape != shares.shape:
            require_array("`lead()`", found[:, :, 0], shares[:, :, 0].shape)
            opposed = found[:, :, 0] * (shares[:, :, 1] - shares[:, :, 0]) < -_EXACT
            require(not opposed.any(), "`lead` favours another class than `predict` does.")

    def _train_error(self) -> None:
        found = self._fitted.train_error()
        require_array("`train_error()`", found, (SETS, self._path.size))
        misses = self._fitted.predict(self._sets.x)[:, :, 0] - self._sets.y[..., None]
        fault = "`train_error` is not the mean squared error of `predict` on the training rows."
        require_close(np.asarray(found), np.mean(misses**2, axis=1), _EXACT, fault)

    def _coefficients(self) -> None:
        found = self._fits.coefficients()
        require_array("`coefficients()`", found, (SETS, len(self._terms), self._path.size))
        if self._degree is not None and (terms := self._term_values()) is not None:
            fault = "`coefficients`, applied to the user's columns, do not give what `predict` does."
            require_close(terms @ found, self._fitted.predict(self._sets.x)[:, :, 0], _EXACT, fault)

    def _term_values(self) -> Floats | None:
        """(sets, rows, terms), if each term's name is a formula in the columns."""
        columns = dict(zip(self._shape.columns, np.moveaxis(self._sets.x, 2, 0).copy(), strict=True))
        formulas = ("1" if term == "intercept" else term.replace(" ", "*") for term in self._terms)
        try:
            values = [Expression(formula, columns).evaluate(columns) for formula in formulas]
        except InputError:
            return None
        return np.stack([np.broadcast_to(value, self._sets.y.shape) for value in values], axis=2)

    def _polynomial(self) -> None:
        assert self._degree is not None
        nodes = np.polynomial.chebyshev.chebpts1(self._degree + 8)
        line = self._sets.x[0, 0] + 2 * nodes[:, None] * np.linspace(1, 0.5, len(self._shape.columns))
        found = self._fitted.predict(line[None])[:, :, 0]
        basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(nodes, self._degree))[0]
        fault = f"`degree` is {self._degree}, and the fit is no such polynomial: its risk would be wrong."
        require_close(basis @ (basis.T @ found), found, _EXACT, fault)
