"""The rules for validation schemes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.checks import cases
from riskcurve.checks.cases import EVERY, ROWS, SETS, Batched, Case, OnSets, Rule, require, require_array
from riskcurve.checks.subject import Subject
from riskcurve.compute.streams import Streams
from riskcurve.contracts.scheme import FormulaScheme, SplitScheme, Training
from riskcurve.contracts.sets import Shape, Splits, TrainingSets
from riskcurve.contracts.source import Curve, Population

_CANDIDATES = 4


def scheme_cases(subject: Subject, example: Mapping[str, Any]) -> Iterator[Case]:
    scheme = subject.plugin
    for settings, task, groups in itertools.product(subject.settings(example), scheme.tasks, (None, 16)):
        population = _Table(replace(cases.sample_shape(task, 3), groups=groups))
        if subject.accepts(scheme.check, settings, population):
            if isinstance(scheme, SplitScheme):
                yield SplitCase(scheme, settings, population)
            else:
                yield FormulaCase(scheme, settings, population.shape)


class _Table(Population):
    """Every column that a scheme may ask for has five values."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        sets = cases.sample_sets(self.shape, seed)
        return replace(sets, origin=sets.streams.role("origin").permutation(ROWS)).take(replicates)

    def curve(self) -> Curve:
        return Curve(cases.sample_sets(self.shape).x[0], None)

    def column(self, name: str) -> Ints:
        return np.arange(ROWS) % 5


class SplitCase(OnSets):
    def __init__(self, scheme: SplitScheme, settings: Any, population: Population) -> None:
        self._scheme, self._settings, self._population = scheme, settings, population
        self.sets, self.random = population.draw(0, EVERY), scheme.random(settings)
        self.label = cases.describe(population.shape, settings.model_dump())

    def rules(self) -> Iterator[Rule]:
        yield from super().rules()
        yield "never trains on a held-out row", self._no_leak
        if self.sets.groups is not None:
            yield "keeps each group on one side of every split", self._whole_groups

    def apply(self, sets: TrainingSets) -> Sequence[Array]:
        splits = self._scheme.splits(self._settings, sets, self._population)
        found: list[list[Ints]] = [[] for _ in range(len(sets))]
        for repeat, (owner, held, train) in zip(splits.repeat, _sides(splits), strict=True):
            found[owner] += [np.array([repeat, len(held)]), held, train]
        return [np.concatenate(parts) for parts in found]

    def shapes(self) -> None:
        splits = self._splits()
        require(isinstance(splits, Splits), f"`splits` gave a {type(splits).__name__}, and not Splits.")
        count = len(splits)
        for name, length in (("owner", count), ("repeat", count), ("offsets", count + 1)):
            require_array(f"`{name}`", getattr(splits, name), (length,), np.int64)
        require_array("`held`", splits.held, (int(splits.offsets[-1]),), np.int64)
        sizes, firsts = np.diff(splits.offsets), np.diff(splits.owner, prepend=-1) != 0
        require(splits.offsets[0] == 0 and (sizes > 0).all(), "`offsets` must start at 0 and always rise.")
        require(np.array_equal(splits.owner[firsts], EVERY), "`owner` must give every set splits, in order.")
        in_order = (np.diff(splits.repeat, prepend=0)[~firsts] >= 0).all() and not splits.repeat[firsts].any()
        require(in_order, "`repeat` must count from 0 within each set, in order.")
        if splits.train is not None:
            require_array("`train`", splits.train, (count, splits.train.shape[-1]), np.int64)
        for _, held, train in _sides(splits):
            require(np.isin([*held, *train], range(ROWS)).all(), "Rows are numbered from 0 within each set.")
            require(len(set(held)) == len(held), "A split holds out one row twice.")
            require(len(train), "A split leaves no rows to train on.")

    def _splits(self) -> Splits:
        return self._scheme.splits(self._settings, self.sets.take(EVERY), self._population)

    def _no_leak(self) -> None:
        for _, held, train in _sides(self._splits()):
            require(not np.isin(held, train).any(), "`train` has a row that the same split holds out.")

    def _whole_groups(self) -> None:
        assert self.sets.groups is not None
        for owner, held, train in _sides(self._splits()):
            require(
                not np.isin(self.sets.groups[owner, held], self.sets.groups[owner, train]).any(),
                "A split divides a group of `sets.groups`, which leaks the answer. Build it with "
                "`given_splits` or `kfold_splits`, or refuse groups in `check`.",
            )


def _sides(splits: Splits) -> Iterator[tuple[int, Ints, Ints]]:
    """Each split's set, held-out rows and training rows."""
    for s, owner in enumerate(splits.owner):
        held = splits.held[splits.offsets[s] : splits.offsets[s + 1]]
        yield int(owner), held, np.setdiff1d(range(ROWS), held) if splits.train is None else splits.train[s]


class _Figures(Training):
    """Like the engine's, it hands out the same array each time."""

    def __init__(self, shape: Shape, members: Ints) -> None:
        self.shape = shape
        self.values = Streams.of(0, members).uniform(4, _CANDIDATES, low=1, high=5).swapaxes(0, 1).copy()

    def error(self) -> Floats:
        return np.asarray(self.values[0])

    def error_se(self) -> Floats:
        return np.asarray(self.values[1])

    def deviance(self) -> Floats:
        return np.asarray(self.values[2])

    def offer(self, name: str) -> Floats:
        return np.asarray(self.values[3])


class FormulaCase(Batched):
    def __init__(self, scheme: FormulaScheme, settings: Any, shape: Shape) -> None:
        self._scheme, self._settings, self._shape = scheme, settings, shape
        self.label = cases.describe(shape, settings.model_dump())

    def rules(self) -> Iterator[Rule]:
        yield from super().rules()
        yield "leaves its inputs unchanged", self._unchanged

    def results(self, members: Ints) -> Sequence[Array]:
        return list(np.hstack(self._scheme.estimate(self._settings, _Figures(self._shape, members))))

    def shapes(self) -> None:
        found = self._scheme.estimate(self._settings, _Figures(self._shape, EVERY))
        require(len(found) == 2, "`estimate` must give the estimate and its standard error.")
        for name, values in zip(("The estimate", "Its standard error"), found, strict=True):
            require_array(name, values, (SETS, _CANDIDATES))

    def _unchanged(self) -> None:
        given = _Figures(self._shape, EVERY)
        self._scheme.estimate(self._settings, given)
        same = np.array_equal(given.values, _Figures(self._shape, EVERY).values)
        require(same, "It wrote to an array from `training`, which the result shares. Work on a copy.")
