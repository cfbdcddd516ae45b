"""One way of calling a plugin, and the rules that hold for every kind of plugin."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.compute.streams import Streams
from riskcurve.contracts.sets import Shape, Task, TrainingSets

SETS, ROWS = 9, 40  # one set more than a vector holds
EVERY = np.arange(SETS)
ROUNDING = 1e-10

Rule: TypeAlias = tuple[str, Callable[[], None]]


class Breach(Exception):
    """The plugin breaks a rule. The message says how, and what to do."""


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Breach(fault)


def require_array(name: str, found: Any, shape: tuple[int, ...], dtype: type | None = None) -> None:
    """With a `dtype`, the array is one that kernels read as it is."""
    require(isinstance(found, np.ndarray), f"{name} is of type {type(found).__name__}, and not an array.")
    require(found.shape == shape, f"{name} has shape {found.shape}, where {shape} was expected.")
    if dtype is not None:
        wanted = np.dtype(dtype)
        require(found.dtype == wanted, f"{name} holds {found.dtype}, where {wanted} was expected.")
        require(found.flags.c_contiguous, f"{name} is not C-contiguous. Use np.ascontiguousarray.")


def require_sets(found: Any, count: int, shape: Shape) -> None:
    require(isinstance(found, TrainingSets), f"It gave a {type(found).__name__}, and not TrainingSets.")
    require_array("x", found.x, (count, shape.rows, len(shape.columns)), np.float64)
    require_array("y", found.y, (count, shape.rows), np.float64)
    require(np.isfinite(found.x).all() and np.isfinite(found.y).all(), "x and y must be finite.")
    for name, dtype in (("weights", np.float64), ("groups", np.int64), ("origin", np.int64)):
        if (values := getattr(found, name)) is not None:
            require_array(name, values, found.y.shape, dtype)
    require(found.weights is None or (found.weights >= 0).all(), "Row weights must be 0 or more.")
    classes = len(shape.classes)
    require(found.classes == classes, f"`classes` is {found.classes}, where {classes} was expected.")
    require(not classes or np.isin(found.y, range(classes)).all(), "y must hold class numbers, from 0.")


def gap(found: Array, expected: Array) -> float:
    """The largest difference, as a share of the largest value or of 1. NaN is equal only to itself."""
    if found.shape != expected.shape:
        return np.inf
    differ = (found != expected) & ~(np.isnan(found) & np.isnan(expected))
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    return float(np.nan_to_num(np.abs(found[differ] - expected[differ]), nan=np.inf).max(initial=0) / largest)


def require_close(found: Array, expected: Array, tolerance: float, fault: str) -> None:
    size = gap(found, expected)
    require(size <= tolerance, f"{fault} (The relative difference is {size:.2g}.)")


def sample_shape(task: Task, columns: int, classes: int = 3) -> Shape:
    names = tuple(f"x{j + 1}" for j in range(columns))
    return Shape(ROWS, names, tuple(map(str, range(classes))) if task == "classification" else ())


def sample_sets(shape: Shape, seed: int = 0) -> TrainingSets:
    """A noisy curved signal, on inputs that are not in standard units. Every class occurs in every set."""
    streams, columns = Streams.of(seed, EVERY), len(shape.columns)
    x = streams.role("inputs").normal(shape.rows, columns)
    y = np.sin(2 * x[..., 0]) + x.sum(2) / np.sqrt(columns) + streams.role("noise").normal(shape.rows) + 1
    if shape.classes:
        y = np.floor(y.argsort(1).argsort(1) * len(shape.classes) / shape.rows)
    groups = None if shape.groups is None else streams.role("groups").permutation(shape.rows) % shape.groups
    x = x * np.linspace(0.6, 1.5, columns) + 0.5
    return TrainingSets(x, y, streams, len(shape.classes), groups=groups, probabilities=shape.probabilities)


def describe(shape: Shape, table: Mapping[str, Any]) -> str:
    task = f"{len(shape.classes)} classes" if shape.classes else "regression"
    groups = ", groups" if shape.groups else ""
    return f"{task}, {shape.rows} × {len(shape.columns)} inputs{groups}, settings {dict(table)}"


class Case(ABC):
    """A plugin with its settings and its data."""

    label: str

    @abstractmethod
    def rules(self) -> Iterator[Rule]:
        """The others are tried only if the first holds."""


class Batched(Case):
    """Work on a batch, in which each member's result is a function of that member alone."""

    @abstractmethod
    def results(self, members: Ints) -> Sequence[Array]:
        """The result for each of these members, from one call."""

    @abstractmethod
    def shapes(self) -> None: ...

    def rules(self) -> Iterator[Rule]:
        yield "runs, and gives finite results of the right shape", self.shapes
        yield "takes its randomness from the supplied stream", self._repeatable
        if not gap(self._joined(EVERY), self._joined(EVERY)):
            yield "does not depend on the batch", self._alone
            yield "does not depend on the thread", self._threads

    def _joined(self, members: Ints) -> Array:
        return np.concatenate([result.ravel() for result in self.results(members)])

    def _repeatable(self) -> None:
        require_close(
            self._joined(EVERY),
            self._joined(EVERY),
            0,
            "The same call gave two results. Draw from `problem.rng` or the streams, never from np.random "
            "or the clock, and keep nothing from one call to the next.",
        )

    def _alone(self) -> None:
        together = self.results(EVERY)
        for members in (EVERY[::-1], EVERY[4:5], EVERY[1:4]):
            for member, result in zip(members, self.results(members), strict=True):
                require_close(
                    result,
                    together[member],
                    ROUNDING,
                    "One training set's result changed with the others in its batch. Use only its own rows "
                    "and its own stream, and keep no fit on `self`.",
                )

    def _threads(self) -> None:
        batches = [EVERY[start : start + 2] for start in range(SETS - 1)]
        expected, interval = list(map(self._joined, batches)), sys.getswitchinterval()
        sys.setswitchinterval(1e-6)  # so that short calls overlap too
        try:
            with ThreadPoolExecutor(4, initializer=np.seterr, initargs=("ignore",)) as pool:
                found = list(pool.map(self._joined, batches))
        finally:
            sys.setswitchinterval(interval)
        require_close(
            np.concatenate(found),
            np.concatenate(expected),
            0,
            "Results changed when threads shared the plugin. Keep no working state on `self` or in a global.",
        )


class OnSets(Batched):
    """Work on training sets."""

    sets: TrainingSets
    random: bool = True

    @abstractmethod
    def apply(self, sets: TrainingSets) -> Sequence[Array]: ...

    def results(self, members: Ints) -> Sequence[Array]:
        return self.apply(self.sets.take(members))  # a copy, which the plugin cannot spoil for later rules

    def rules(self) -> Iterator[Rule]:
        yield from super().rules()
        yield "leaves its inputs unchanged", self._unchanged
        if not self.random:
            yield "is not random, as it declares", self._not_random

    def _unchanged(self) -> None:
        given = self.sets.take(EVERY)
        self.apply(given)
        for name, before in vars(self.sets).items():
            if isinstance(before, np.ndarray):
                same = np.array_equal(getattr(given, name), before)
                require(same, f"It wrote to `sets.{name}`, which other models share. Work on a copy.")

    def _not_random(self) -> None:
        other = self.apply(replace(self.sets.take(EVERY), streams=Streams.of(1, EVERY)))
        for found, expected in zip(other, self.results(EVERY), strict=True):
            require_close(found, expected, 0, "`random` is false, yet another stream gives another result.")
