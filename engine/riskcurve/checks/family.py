"""The rules for a family."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Bools, Floats
from riskcurve.checks import cases
from riskcurve.checks.cases import EVERY, SETS, OnSets, Rule, require, require_array, require_close
from riskcurve.checks.shortcuts import Shortcuts, settled
from riskcurve.checks.subject import Subject
from riskcurve.contracts.family import Family, Fits, Path, Status
from riskcurve.contracts.sets import Shape, TrainingSets
from riskcurve.data.scaling import scaled, scaling_of
from riskcurve.errors import InputError
from riskcurve.evaluation.guarded import candidates, predictions_of
from riskcurve.study.fields import Accepts, validate

_POINTS = 11
_SOLVER = 1e-3  # how far two runs of an iterative solver may end from one another

# Values are out of order, as a study may give them.
_REGULARIZERS: Mapping[str, Sequence[Mapping[str, Any]]] = {
    "ridge": [{"ridge": {"lam": [2.0, 0.5, 8.0]}}, {"ridge": {"lam": [2.0, 0.5]}, "standardize": False}],
    "penalty": [{"lasso": {"lam": [2.0, 0.5, 8.0]}}],
    "stopping": [{"early_stopping": {"steps": [12, 3, 30], **more}} for more in ({}, {"patience": 3})],
    "rows": [{"input_noise": {"copies": 2}}],
}


def family_cases(subject: Subject, example: Mapping[str, Any]) -> Iterator[OnSets]:
    family: Family = subject.plugin
    example = {**_path_values(family, example), **example}
    extras = [{}, *(extra for kind in family.takes for extra in _REGULARIZERS.get(kind, ()))]
    for table in ({**extra, **example} for extra in extras):
        study = subject.load(table)
        paths = study.models["m"].paths(study.data.settings(0))
        for shape, (path, _) in itertools.product(_shapes(family), paths):
            if subject.accepts(family.check, path, shape):
                yield FamilyCase(family, path, shape, cases.describe(shape, table))


def _shapes(family: Family) -> Iterator[Shape]:
    for task in family.tasks:
        yield cases.sample_shape(task, 3)
        yield cases.sample_shape(task, 1, classes=2)
        if task == "classification" and family.probabilities:
            yield replace(cases.sample_shape(task, 2), probabilities=True)


def _path_values(family: Family, example: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Several values for each number on the family's path, so that there is a path to check."""
    found = {}
    for name, field in family.Settings.model_fields.items():
        accepts = Accepts.of(field)
        if name in family.path and name not in example and accepts.number:
            usual = field.default if isinstance(field.default, int | float) and field.default else 1
            near = (usual + 1, usual, usual + 2) if accepts.only_integers else (usual, usual / 2, usual * 2)
            if values := [value for value in near if _allows(family, name, value)]:
                found[name] = values
    return found


def _allows(family: Family, name: str, value: float) -> bool:
    try:
        validate(family.Settings, {name: value}, "")
    except InputError as error:
        return not str(error).startswith(f"{name}:")
    return True


class FamilyCase(OnSets):
    """Calls the family directly, with what the engine would hand it, so that its exceptions show."""

    def __init__(self, family: Family, path: Path, shape: Shape, label: str) -> None:
        self._family, self._path, self._shape, self.label = family, path, shape, label
        self.random, self.sets = family.random, cases.sample_sets(shape)
        if path.settings.standardize and not family.raw_inputs:
            scaling = scaling_of(self.sets.x, centre=family.centres(path))
            self.sets = replace(self.sets, x=scaled(self.sets.x, scaling))
        if path.patient:
            self.sets = replace(self.sets, monitor=cases.sample_sets(replace(shape, rows=10), seed=2))
        if path.transforms:
            self.sets = replace(self.sets, weights=self.sets.streams.uniform(shape.rows, low=0.5, high=1.5))
        self._x = cases.sample_sets(replace(shape, rows=_POINTS), seed=3).x[:1]

    def rules(self) -> Iterator[Rule]:
        yield from super().rules()
        yield "predicts each point on its own", self._pointwise
        yield "keeps each fit apart from later ones", self._apart
        if self._path.size > 1:
            yield "fits a path as it fits each candidate alone", self._path_or_alone
        if self._path.transforms:
            yield "honours row weights", self._weights
        if not self._path.changes_rows:
            yield from Shortcuts(self._family, self._path, self._shape).rules()

    def apply(self, sets: TrainingSets) -> Sequence[Array]:
        return list(self._predict(self._family.fit_path(sets, self._path), self._x.copy(), len(sets)))

    def shapes(self) -> None:
        fits, each = self._fit(self._path), (SETS, self._path.size)
        require(isinstance(fits, Fits), f"`fit_path` gave a {type(fits).__name__}, and not a Fits.")
        if fits.status is not None:
            require_array("`status`", fits.status, each)
            require((fits.status != Status.FAILED).any(), f"Every fit failed. {fits.message}")
        if self._path.patient:
            require_array("`stopped_step`", fits.stopped_step, each)
        for name in () if self._path.changes_rows else self._family.offers(self._path):
            require_array(f"`{name}()`", getattr(fits, name)(), each)
        found = np.moveaxis(self._predict(fits, self._x.copy()), 3, 1)[self._settled(fits, self._path)]
        fault = (
            "Some predictions are NaN or infinite. A fit that fails must raise, or say so in `Fits.status`."
        )
        require(np.isfinite(found).all(), fault)
        if self._shape.probabilities:
            shares = (found >= -1e-9).all() and np.allclose(found.sum(2), 1, atol=1e-5)
            require(shares, "Class probabilities must be 0 or more, with a sum of 1.")

    def _fit(self, path: Path) -> Fits:
        return self._family.fit_path(self.sets.take(EVERY), path)

    def _predict(self, fits: Fits, x: Floats, sets: int = SETS, size: int | None = None) -> Floats:
        return predictions_of(fits, x, (sets, x.shape[1], self.sets.classes or 1, size or self._path.size))

    def _settled(self, fits: Fits, path: Path) -> Bools:
        return settled(fits.status, SETS, path.size)

    def _pointwise(self) -> None:
        fits, x = self._fit(self._path), self._x.repeat(SETS, axis=0)
        together = self._predict(fits, x).copy()
        require((x == self._x).all(), "`predict` wrote to its inputs, which are shared. Work on a copy.")
        fault = "One array of points for all the sets gives other predictions than a copy for each."
        require_close(self._predict(fits, self._x.copy()), together, 1e-8, fault)
        for points in (slice(1, 2), slice(None, None, -2)):
            fault = "The prediction at a point changed with the other points, or from call to call."
            require_close(self._predict(fits, x[:, points].copy()), together[:, points], 1e-5, fault)

    def _apart(self) -> None:
        fits = self._fit(self._path)
        before = self._predict(fits, self._x.copy()).copy()
        self.results(EVERY[::-1])
        fault = "A later fit changed the predictions of an earlier one. Keep no fit on the family itself."
        require_close(self._predict(fits, self._x.copy()), before, 0, fault)

    def _path_or_alone(self) -> None:
        whole = self._fit(self._path)
        together, sound = self._predict(whole, self._x.copy()), self._settled(whole, self._path)
        for c, path in enumerate(candidates(self._path)):
            fits = self._fit(path)
            both = sound[:, c] & self._settled(fits, path)[:, 0]
            values = ", ".join(f"{name} = {values[0]}" for name, values in path.axes.items())
            require_close(
                together[both, ..., c],
                self._predict(fits, self._x.copy(), size=1)[both, ..., 0],
                _SOLVER,
                f"The candidate with {values} differs from the same one fitted alone. Candidates come in "
                "C order of `path.axes`, whose values need not be sorted.",
            )

    def _weights(self) -> None:
        """Each row comes twice, with targets that disagree. Only the weights can say which is right."""
        sets, classes = self.sets, self.sets.classes
        # Unequal classes, so that even the commonest class changes with the weights.
        first = np.minimum(sets.y, sets.y[:, ::-1]) if classes else sets.y
        x, y = np.tile(sets.x, (1, 2, 1)), np.hstack([first, classes - 1 - first])
        found = []
        for shares in ([0.875, 0.125], [0.125, 0.875]):
            weights = np.tile(np.repeat(shares, self._shape.rows), (SETS, 1))
            found.append(np.array(self.apply(replace(sets, x=x.copy(), y=y.copy(), weights=weights))))
        require(
            cases.gap(*found) > 1e-6,
            "It takes 'rows', yet row weights change nothing. Use them, or remove 'rows' from `takes`.",
        )
