"""The easy way to write a family: fit one candidate to one training set."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from riskcurve.arrays import Array, Floats
from riskcurve.contracts.family import Family, Fits, Path, Status
from riskcurve.contracts.sets import TrainingSets

# From (points, columns) inputs to (points,) numbers or classes, or to (points, classes) probabilities.
Predictor: TypeAlias = Callable[[Floats], Array]


class Problem:
    """One training set. Its arrays are shared, and so cannot be written to."""

    x: Floats  # (rows, columns), standardised unless the study says otherwise
    y: Array  # (rows,): numbers, or classes from 0 to `classes` - 1, each of which occurs
    weights: Floats  # (rows,): 1, but for rows that a regularizer has copied
    classes: int  # 0 for regression, and otherwise 2 or more
    probabilities: bool  # whether the loss scores probabilities, and not only the likeliest class
    ridge: float  # `ridge.lam`, for a family that takes "ridge"; 0 without it
    converged: bool = True  # set it to False if the fit misses its tolerance

    def __init__(self, sets: TrainingSets, member: int, ridge: float) -> None:
        self._streams, self._member, self.ridge = sets.streams, member, ridge
        self._present, y = np.empty(0, np.int64), sets.y[member]
        if sets.classes:
            self._present, y = np.unique(y.astype(np.int64), return_inverse=True)
        weights = np.ones(len(y)) if sets.weights is None else sets.weights[member]
        self.x, self.y, self.weights = map(_read_only, (sets.x[member], y, weights))
        self.classes, self.probabilities = len(self._present), sets.probabilities

    @cached_property
    def rng(self) -> np.random.Generator:
        """The only randomness that a fit may use."""
        return self._streams.generator(self._member)

    @property
    def seed(self) -> int:
        """The same randomness as a number below 2³¹, for a library that takes a seed."""
        return int(self._streams.keys[self._member]) >> 33


class SimpleFamily(Family):
    """It may take "rows" and "ridge". Fits run in worker processes, since they hold the interpreter lock."""

    holds_lock = True

    @abstractmethod
    def fit(self, problem: Problem, settings: Any) -> Predictor: ...

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        if path.size > 1 or path.penalty or path.stopping:
            raise TypeError("A SimpleFamily has no `path`, and takes only 'rows' and 'ridge'. Use Family.")
        problems = [Problem(sets, member, float(path.ridge[0])) for member in range(len(sets))]
        return _SimpleFits([self.fit(problem, path.settings) for problem in problems], problems, sets.classes)


class _SimpleFits(Fits):
    def __init__(self, predictors: list[Predictor], problems: list[Problem], classes: int) -> None:
        if wrong := [type(predictor).__name__ for predictor in predictors if not callable(predictor)]:
            raise TypeError(f"`fit` gave a {wrong[0]}. It must return a function from inputs to predictions.")
        self._predictors, self._classes = predictors, classes
        self._present = [problem._present for problem in problems]
        if not all(problem.converged for problem in problems):
            self.status = np.array([[Status.OK if p.converged else Status.UNCONVERGED] for p in problems])

    def predict(self, x: Floats) -> Floats:
        out = np.zeros((len(self._predictors), x.shape[1], self._classes or 1, 1))
        for member, (predict, present) in enumerate(zip(self._predictors, self._present, strict=True)):
            found = np.asarray(predict(_read_only(x[member if len(x) > 1 else 0])))
            if self._classes:
                out[member, :, :, 0][:, present] = _probabilities(found, x.shape[1], len(present))
            else:
                out[member, :, 0, 0] = _with_shape(found, (x.shape[1],))
        return out


def _probabilities(found: Array, points: int, classes: int) -> Array:
    if found.ndim != 1:
        return _with_shape(found, (points, classes))
    votes: Array = _with_shape(found, (points,))[:, None] == np.arange(classes)
    if not votes.any(axis=1).all():
        raise ValueError(f"A predictor must give classes from 0 to {classes - 1}, or a column for each.")
    return votes


def _with_shape(found: Array, shape: tuple[int, ...]) -> Array:
    if found.shape != shape:
        each = (
            "one value for each point" if len(shape) == 1 else "a row for each point, a column for each class"
        )
        raise ValueError(f"The predictor gave shape {found.shape}, where {shape} was expected: {each}.")
    return found


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
