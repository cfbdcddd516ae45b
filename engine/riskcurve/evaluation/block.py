"""Runs one block of replicates: a pure function of the study, the cell and the block's place."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.compute.streams import Streams
from riskcurve.contracts.source import Probe, Sample, Simulation
from riskcurve.evaluation import moments, schedule
from riskcurve.evaluation.cell_setup import CellSetup, Entry
from riskcurve.evaluation.fitting import Fitter
from riskcurve.evaluation.risk import Judge, PooledJudge, TableJudge, TeamJudge
from riskcurve.evaluation.tally import QUANTILE_SETS, SAMPLE_FITS, Tally
from riskcurve.evaluation.trial import Batch, Scores, Trial
from riskcurve.evaluation.variables import VARIABLES


@dataclass
class Block:
    tally: Tally
    kept: dict[str, Array] = field(default_factory=dict)  # along `replicate`, for this block's replicates
    fixed: dict[str, Array] = field(default_factory=dict)  # written once


class BlockRun:
    def __init__(
        self,
        cell: CellSetup,
        terms: Mapping[str, Mapping[str, int]],
        start: int,
        stop: int,
        cancelled: threading.Event,
    ) -> None:
        self._cell, self._terms, self._start, self._stop, self._cancelled = (
            cell,
            terms,
            start,
            stop,
            cancelled,
        )
        self._teams = np.arange(start, stop, 2) if cell.paired else schedule.team_starts(start, stop)
        self._probe: tuple[bytes, Probe] | None = None
        self._tally = Tally(stop - start)
        self._rows: dict[str, list[Floats]] = defaultdict(list)  # for what needs the whole block

    def run(self) -> Block:
        cell = self._cell
        judges = [[self._judge(entry, path.size) for path, _ in entry.paths] for entry in cell.entries]
        for start in range(self._start, self._stop, cell.batch):
            batch = Batch(cell, np.arange(start, min(start + cell.batch, self._stop)))
            for entry, own in zip(cell.entries, judges, strict=True):
                self._record(entry, start, self._score(entry, own, batch))
        for entry, own in zip(cell.entries, judges, strict=True):
            self._record_teams(entry, _join(entry, [judge.spread() for judge in own]))
        return Block(self._tally, self._kept())

    def _judge(self, entry: Entry, candidates: int) -> Judge:
        population, exact = self._cell.population, entry.probe
        if isinstance(population, Sample):
            return TableJudge(population)
        assert isinstance(population, Simulation)
        if exact is not None and entry.pooled:
            return PooledJudge(exact, population.noise, candidates)
        probes = self._test_points if exact is None else lambda teams: exact
        return TeamJudge(probes, population.noise, self._teams, self._stop)

    def _test_points(self, teams: Ints) -> Probe:
        assert isinstance(self._cell.population, Simulation)
        if self._probe is None or self._probe[0] != teams.tobytes():
            streams = Streams.of(self._cell.study.seed, teams).role("test points")
            self._probe = teams.tobytes(), self._cell.population.probe(streams)
        return self._probe[1]

    def _score(self, entry: Entry, judges: list[Judge], batch: Batch) -> Scores:
        model, parts = entry.model, []
        for (path, _), judge in zip(entry.paths, judges, strict=True):
            fitter = Fitter(model.family, path, self._cell.shape, self._cancelled)
            parts.append(scores := Trial(batch, fitter, judge).scores())
            if fitter.message:
                self._tally.note(f"{model.name}/failed", fitter.message)
            if "coef" in scores:
                places = self._terms[model.name]
                coef = np.zeros((len(batch.sets), len(places), path.size))
                coef[:, [places[term] for term in model.family.terms(path, self._cell.shape)]] = scores[
                    "coef"
                ]
                scores["coef"] = coef
        return _join(entry, parts)

    def _record(self, entry: Entry, start: int, scores: Scores) -> None:
        tally, model = self._tally, entry.model.name
        for key, values in scores.items():
            name, kind = f"{model}/{key}", key.rpartition("/")[2]
            if kind in Fitter.COUNTS:
                tally.add("sums", name, values)
            elif kind == "curves" or VARIABLES[kind].se:
                tally.add("replicates", name, moments.measure(values))
            else:
                tally.add("sums", name, values.sum(0))
            if kind == "coef":
                tally.add("sums", f"{model}/selected_share", np.count_nonzero(values, axis=0))
            if kind == "curves" and start < SAMPLE_FITS:
                tally.add("samples", name, values[:SAMPLE_FITS])
            if kind == "risk" and start < QUANTILE_SETS:
                tally.add("early", name, values)
            if self._is_kept(kind) or self._is_shared(entry, kind) or (kind == "risk" and not entry.pooled):
                self._rows[name].append(values)

    def _is_kept(self, kind: str) -> bool:
        return "replicates" in self._cell.study.keep and f"replicate_{kind}" in VARIABLES

    def _is_shared(self, entry: Entry, kind: str) -> bool:
        """Whether a team's replicates give dependent values, so that error bars must come from teams."""
        if kind not in VARIABLES or not VARIABLES[kind].se:
            return False
        tested = isinstance(self._cell.population, Simulation) and entry.probe is None
        return self._cell.paired or (tested and VARIABLES[kind].tested)

    def _record_teams(self, entry: Entry, spread: Scores) -> None:
        model, sizes = entry.model.name, np.diff(self._teams, append=self._stop).astype(np.float64)
        for name in self._rows:
            if name.startswith(f"{model}/") and self._is_shared(entry, name.rpartition("/")[2]):
                self._tally.add("teams", name, moments.measure(self._team_means(name, sizes), sizes))
        if "pools" in spread:
            self._tally.add("sums", f"{model}/pools", spread["pools"])
        # Only the last team of a run can be a lone replicate, which says nothing of the variance.
        elif "variance" in spread and (teams := np.count_nonzero(sizes > 1)):
            variance = spread["variance"][:teams]
            rest = self._team_means(f"{model}/risk", sizes)[:teams] - variance
            self._tally.add("teams", f"{model}/variance", moments.measure(variance, sizes[:teams]))
            self._tally.add("teams", f"{model}/rest", moments.measure(rest, sizes[:teams]))

    def _team_means(self, name: str, sizes: Floats) -> Floats:
        sums = np.add.reduceat(np.concatenate(self._rows[name]), self._teams - self._start)
        return np.asarray(sums / sizes.reshape(-1, *[1] * (sums.ndim - 1)))

    def _kept(self) -> dict[str, Array]:
        """Each is (..., replicates, candidates)."""
        parts = ((*name.rpartition("/"), rows) for name, rows in self._rows.items())
        return {
            f"{group}/replicate_{kind}": np.moveaxis(np.concatenate(rows), 0, -2)
            for group, _, kind, rows in parts
            if self._is_kept(kind)
        }


def _join(entry: Entry, parts: Sequence[Scores]) -> Scores:
    """Puts the paths' candidates side by side, in the model's order."""
    if entry.in_order:
        return parts[0]
    joined = {key: np.empty((*first.shape[:-1], entry.model.candidates)) for key, first in parts[0].items()}
    for (_, places), part in zip(entry.paths, parts, strict=True):
        for key, values in part.items():
            joined[key][..., places] = values
    return joined
