"""The rules for sources."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.checks import cases
from riskcurve.checks.cases import EVERY, SETS, Batched, Case, Rule, require, require_array, require_close
from riskcurve.checks.subject import Subject
from riskcurve.compute.streams import Streams
from riskcurve.contracts.source import ClassNoise, Context, Population, Probe, Sample, Simulation, Source


def source_cases(subject: Subject, example: Mapping[str, Any]) -> Iterator[Case]:
    return (SourceCase(subject, settings, f"settings {example}") for settings in subject.settings(example))


class SourceCase(Batched):
    def __init__(self, subject: Subject, settings: Any, label: str) -> None:
        self._subject, self._settings, self.label = subject, settings, label
        self._population = self._open()

    def _open(self) -> Population:
        source: Source = type(self._subject.plugin)()
        return source.open(self._settings, Context(self._subject.folder))

    def rules(self) -> Iterator[Rule]:
        yield from super().rules()
        yield "draws the same data each time that it is opened", self._reopened
        yield "follows the study's seed", self._seeded
        if isinstance(self._population, Sample) and self._population.disjoint_pairs:
            yield "draws pairs of training sets that share no row", self._disjoint

    def results(self, members: Ints) -> Sequence[Array]:
        sets = self._population.draw(0, np.ascontiguousarray(members))
        parts = [sets.x, sets.y]
        if isinstance(self._population, Simulation):
            probe = self._population.probe(Streams.of(1, members))
            parts += [probe.x, probe.truth]
        return list(np.hstack([part.reshape(len(members), -1) for part in parts]))

    def shapes(self) -> None:
        population = self._population
        require(isinstance(population, Simulation | Sample), "`open` must give a Simulation or a Sample.")
        sets, curve = population.draw(0, EVERY.copy()), population.curve()
        cases.require_sets(sets, SETS, population.shape)
        own = np.array_equal(sets.streams.keys, Streams.of(0, EVERY).keys)
        require(own, "The sets' streams must be `Streams.of(seed, replicates)`.")
        require_array("`Curve.x`", curve.x, (len(curve.x), sets.x.shape[2]), np.float64)
        if isinstance(population, Simulation):
            self._require_probe(population.probe(sets.streams), SETS, population.test_points)
            if (exact := population.exact_probe(1)) is not None:
                self._require_probe(exact, 1, len(exact.weights))
            classified = isinstance(population.noise, ClassNoise)
            require(
                classified == bool(sets.classes), "`noise` is a ClassNoise for classes, or else a number."
            )
        elif isinstance(population, Sample) and population.test_y is not None:
            rows = len(population.test_y)
            require_array("`test_x`", population.test_x, (rows, sets.x.shape[2]))
            if (testable := population.testable(sets)) is not None:
                require_array("`testable()`", testable, (SETS, rows))

    def _require_probe(self, probe: Probe, samples: int, points: int) -> None:
        shape = self._population.shape
        require_array("`Probe.x`", probe.x, (samples, points, len(shape.columns)), np.float64)
        require_array("`Probe.truth`", probe.truth, (samples, points, len(shape.classes) or 1), np.float64)
        require_array("`Probe.weights`", probe.weights, (points,), np.float64)
        require(np.isclose(probe.weights.sum(), 1), "`Probe.weights` must have a sum of 1.")
        shares = not shape.classes or np.allclose(probe.truth.sum(2), 1)
        require(shares, "The class probabilities in `Probe.truth` must have a sum of 1.")

    def _reopened(self) -> None:
        first, second = self._population, self._open()
        fault = "Another process would get other data. Take randomness from the seed and the streams alone."
        require_close(second.draw(0, EVERY).y, first.draw(0, EVERY).y, 0, fault)
        require_close(second.curve().x, first.curve().x, 0, fault)

    def _seeded(self) -> None:
        first, second = (self._population.draw(seed, EVERY).y for seed in (0, 1))
        fixed = (first == first[0]).all()
        require(fixed or (first != second).any(), "Another seed gives the same training sets.")

    def _disjoint(self) -> None:
        sets = self._population.draw(0, EVERY[:-1])
        for labels in (sets.origin, sets.groups):
            for pair in () if labels is None else labels.reshape(len(sets) // 2, 2, -1):
                require(not np.isin(*pair).any(), "Sets 2k and 2k + 1 overlap, so variances would be wrong.")
