"""Runs one block of replicates: a pure function of the study, the cell and the block's place."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.compute.streams import Streams
from riskcurve.contracts.source import Probe, Sample, Simulation
from riskcurve.evaluation import schedule
from riskcurve.evaluation.cell_setup import CellSetup, Entry
from riskcurve.evaluation.fitting import Fitter
from riskcurve.evaluation.recorder import Recorder
from riskcurve.evaluation.risk import Judge, PooledJudge, TableJudge, TeamJudge
from riskcurve.evaluation.schema import Extent
from riskcurve.evaluation.selection import select, select_model
from riskcurve.evaluation.tally import Tally
from riskcurve.evaluation.trial import Batch, Scores, Trial
from riskcurve.evaluation.truth import Truth


@dataclass
class Block:
    tally: Tally
    kept: dict[str, Array] = field(default_factory=dict)  # along `replicate`, for this block's replicates
    fixed: dict[str, Array] = field(default_factory=dict)  # written once
    trace: str = ""  # the traceback of the first fit that raised


class BlockRun:
    def __init__(
        self, cell: CellSetup, extent: Extent, start: int, stop: int, cancelled: threading.Event
    ) -> None:
        self._cell, self._extent, self._start, self._stop, self._cancelled = (
            cell,
            extent,
            start,
            stop,
            cancelled,
        )
        self._teams = np.arange(start, stop, 2) if cell.paired else schedule.team_starts(start, stop)
        self._probe: tuple[bytes, Probe] | None = None
        self._trace = ""
        self._recorder = Recorder(cell, self._teams, stop)

    def run(self) -> Block:
        cell, recorder = self._cell, self._recorder
        judges = [[self._judge(entry, path.size) for path, _ in entry.paths] for entry in cell.entries]
        for start in range(self._start, self._stop, cell.batch):
            batch = Batch(cell, np.arange(start, min(start + cell.batch, self._stop)))
            scores = [self._score(entry, own, batch) for entry, own in zip(cell.entries, judges, strict=True)]
            for entry, own in zip(cell.entries, scores, strict=True):
                own |= _choices(cell, entry, own)
                recorder.add(
                    entry.model.name, start, own, sampled=entry.sampled, by_teams=cell.by_teams(entry)
                )
            self._choose_models(start, scores)
        for entry, own_judges in zip(cell.entries, judges, strict=True):
            recorder.add_spread(entry.model.name, _join(entry, [judge.spread() for judge in own_judges]))
        return Block(recorder.tally, recorder.finish(), trace=self._trace)

    def _judge(self, entry: Entry, candidates: int) -> Judge:
        population, exact = self._cell.population, entry.probe
        if isinstance(population, Sample):
            return TableJudge(population, self._cell.loss)
        assert isinstance(population, Simulation)
        truth = Truth(self._cell.loss, population.noise)
        if exact is not None and entry.pooled:
            return PooledJudge(exact, truth, candidates)
        return TeamJudge(
            self._test_points if exact is None else lambda teams: exact, truth, self._teams, self._stop
        )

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
            parts.append(scores := Trial(batch, fitter, judge).scores(entry))
            if fitter.message:
                self._recorder.tally.note(f"{model.name}/failed", fitter.message)
                self._trace = self._trace or fitter.trace
            if "coef" in scores:
                places = self._extent.terms[model.name]
                coef = np.zeros((len(batch.sets), len(places), path.size))
                coef[:, [places[term] for term in model.family.terms(path, self._cell.shape)]] = scores[
                    "coef"
                ]
                scores["coef"] = coef
        return _join(entry, parts)

    def _choose_models(self, start: int, scores: list[Scores]) -> None:
        for name, models in self._extent.rivals.items():
            rivals = [
                pair for pair in zip(self._cell.entries, scores, strict=True) if pair[0].model.name in models
            ]
            if all(name in entry.validations for entry, _ in rivals):
                errors, risks = (
                    [own[f"{name}/error"] for _, own in rivals],
                    [own.get("risk") for _, own in rivals],
                )
                found = select_model(errors, risks, [entry.simplest_first for entry, _ in rivals])
                self._recorder.add(
                    f"selection/{name}", start, found, sampled=any(entry.sampled for entry, _ in rivals)
                )


def _choices(cell: CellSetup, entry: Entry, scores: Scores) -> Scores:
    choices: Scores = {}
    for name in entry.validations:
        stores = cell.validations[name][0].scheme.stores
        found = select(
            scores[f"{name}/{stores}"], scores[f"{name}/fold_se"], scores.get("risk"), entry.simplest_first
        )
        if stores == "score":
            # A score is not in the units of the loss.
            found.pop("optimism", None)
            del scores[f"{name}/fold_se"]
        choices |= {f"{name}/{key}": values for key, values in found.items()}
    return choices


def _join(entry: Entry, parts: Sequence[Scores]) -> Scores:
    """Puts the paths' candidates side by side, in the model's order."""
    if entry.in_order:
        return parts[0]
    joined = {key: np.empty((*first.shape[:-1], entry.model.candidates)) for key, first in parts[0].items()}
    for (_, places), part in zip(entry.paths, parts, strict=True):
        for key, values in part.items():
            joined[key][..., places] = values
    return joined
