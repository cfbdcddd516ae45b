"""One cell of a study: what is to be fitted, how its risk is judged, and how its work is cut up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from riskcurve.arrays import Ints
from riskcurve.contracts.family import Path
from riskcurve.contracts.scheme import SplitScheme
from riskcurve.contracts.source import Context, Curve, Population, Probe, Sample, Simulation
from riskcurve.evaluation import schedule
from riskcurve.evaluation.fitted import BATCH_FLOATS
from riskcurve.evaluation.fitting import floats_per_set
from riskcurve.evaluation.losses import Loss
from riskcurve.evaluation.memo import Memo
from riskcurve.evaluation.selection import simplest_first
from riskcurve.study.model import Model, Study, Validation

# Pools cost this many numbers times `POOLS` in every saved state, so larger paths go by teams.
_POOLED_FLOATS = 1200
_BLOCK_SECONDS = 0.04
_BATCH_SECONDS = 0.012
_CACHED_FLOATS = 3 << 19
# Below this cost a replicate, solvers put several replicates side by side in one vector.
_SMALL_SECONDS = 0.03


@dataclass(frozen=True)
class Entry:
    """A model, as one cell sees it."""

    model: Model
    paths: Sequence[tuple[Path, Ints]]
    probe: Probe | None  # where its risk is exact
    sampled: bool  # whether its risk comes from random test points
    validations: tuple[str, ...]  # those that it supports

    @cached_property
    def simplest_first(self) -> Ints:
        return simplest_first(self.model.axes)

    @cached_property
    def in_order(self) -> bool:
        """Whether one path holds all the candidates, in the model's order."""
        places = self.paths[0][1]
        return len(self.paths) == 1 and bool((places[1:] > places[:-1]).all())

    @property
    def pooled(self) -> bool:
        return self.probe is not None and self.probe.truth.size * self.model.candidates <= _POOLED_FLOATS


class CellSetup:
    def __init__(self, study: Study, index: int, context: Context) -> None:
        self.study = study
        self.settings = study.data.settings(index)
        self.population: Population = study.data.source.open(self.settings, context)
        self.shape = replace(self.population.shape, probabilities=study.loss in ("brier", "log"))
        self.validations: Mapping[str, tuple[Validation, Sequence[Any]]] = {
            name: (validation, validation.settings(self.settings))
            for name, validation in study.validations.items()
        }
        self.loss = Loss[(study.loss or ("zero_one" if self.shape.classes else "squared")).upper()]
        self.memo = Memo()

    @cached_property
    def entries(self) -> list[Entry]:
        return [self._entry(model) for model in self.study.models.values()]

    def _entry(self, model: Model) -> Entry:
        paths = model.paths(self.settings)
        degrees = [degree for path, _ in paths if (degree := model.family.degree(path)) is not None]
        supported = tuple(name for name in self.validations if not self.obstacle(model, name))
        if not isinstance(self.population, Simulation):
            return Entry(model, paths, None, False, supported)
        exact = len(degrees) == len(paths) and not self.shape.classes
        probe = self.population.exact_probe(max(degrees)) if exact else None
        return Entry(model, paths, probe, probe is None, supported)

    def obstacle(self, model: Model, validation: str) -> str | None:
        """Why a model does not support a validation, if it does not."""
        scheme = self.validations[validation][0].scheme
        if self.shape.task not in scheme.tasks:
            return f"it is not for {self.shape.task}"
        for path, _ in model.paths(self.settings) if scheme.needs else ():
            if path.changes_rows or scheme.needs not in model.family.offers(path):
                return f"it needs the fit's {scheme.needs}, which this model does not give"
        return None

    @cached_property
    def curve(self) -> Curve:
        return self.population.curve()

    @property
    def whole(self) -> bool:
        return isinstance(self.population, Sample) and self.population.whole

    @property
    def paired(self) -> bool:
        """Whether training sets come in pairs that are not independent."""
        return isinstance(self.population, Sample) and not self.population.whole

    def by_teams(self, entry: Entry) -> bool:
        return isinstance(self.population, Simulation) and not entry.pooled

    @cached_property
    def splits(self) -> list[int]:
        """How many each validation makes of one training set."""
        return [
            validation.scheme.count(settings, self.population)
            for validation, grid in self.validations.values()
            if isinstance(validation.scheme, SplitScheme)
            for settings in grid
        ]

    @property
    def fits(self) -> int:
        return (1 + sum(self.splits)) * sum(entry.model.candidates for entry in self.entries)

    def points(self, entry: Entry) -> int:
        """At how many points a fit is scored, beside its training rows."""
        points: int = len(self.curve.x) if "curves" in self.study.keep else 0
        if entry.probe is not None:
            return points + len(entry.probe.weights)
        if isinstance(self.population, Simulation):
            return points + self.population.test_points
        assert isinstance(self.population, Sample)
        return points + (0 if self.population.test_y is None else len(self.population.test_y))

    @cached_property
    def seconds(self) -> float:
        """A rough cost of one replicate. It fixes the blocks, so it is reckoned and never measured."""
        columns = len(self.shape.columns)
        total = 1.5e-9 * self.shape.rows * (columns + 1)
        for entry in self.entries:
            family = entry.model.family
            for path, _ in entry.paths:
                refits = (n if path.changes_rows else family.refits(path, self.shape, n) for n in self.splits)
                total += family.seconds(path, path.seen(self.shape)) * (1 + sum(refits))
                total += 3e-11 * self.points(entry) * (path.size + 8) * (columns + 12)
                total += 2e-9 * self.shape.rows * len(self.splits) * (path.size + 2)
        return total

    @cached_property
    def floats(self) -> int:
        """Roughly the most numbers that one replicate holds at a time."""
        outputs = len(self.shape.classes) or 1
        return max(
            floats_per_set(entry.model.family, path, self.shape)
            + self.points(entry) * (len(self.shape.columns) + outputs * path.size) * self._at_once
            + 8 * entry.model.candidates
            + 3 * sum(self.splits)
            for entry in self.entries
            for path, _ in entry.paths
        )

    @property
    def _at_once(self) -> bool:
        """A table's test rows are scored in parts."""
        return isinstance(self.population, Simulation)

    @cached_property
    def batch(self) -> int:
        """Long enough to hide the interpreter's overhead, and no longer, to stay in the cache."""
        held_out = 3 * self.shape.rows * bool(self.splits)
        # Predictions pass through the cache more than once, beside the terms that they are made from.
        scored = max(
            max(held_out, self.points(entry)) * path.size for entry in self.entries for path, _ in entry.paths
        )
        cached = schedule.power_of_two_below(_CACHED_FLOATS / (self.floats + scored))
        wanted = min(self._enough(_BATCH_SECONDS), max(cached, 8))
        compared = isinstance(self.population, Sample) and self.paired and self.population.disjoint_pairs
        return max(min(wanted, schedule.power_of_two_below(BATCH_FLOATS / self.floats)), 1 + compared)

    def _enough(self, seconds: float) -> int:
        side_by_side = self.seconds < _SMALL_SECONDS
        return max(schedule.power_of_two_below(seconds / self.seconds), 8 if side_by_side else 1)

    def block_end(self, start: int) -> int:
        team = schedule.team_size(start) if any(map(self.by_teams, self.entries)) else 1 + self.paired
        size = schedule.block_size(start, self._enough(_BLOCK_SECONDS))
        if self.study.holds_lock:
            # Such a fit may take far longer than reckoned, and even a short run must reach every core.
            size = min(size, schedule.power_of_two_below(start / 8))
        return start + max(size, team)
