"""Takes a block's scores, batch by batch, into its tally."""

from collections import defaultdict

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.evaluation import moments
from riskcurve.evaluation.cell_setup import CellSetup
from riskcurve.evaluation.fitting import Fitter
from riskcurve.evaluation.tally import QUANTILE_SETS, SAMPLE_FITS, Tally
from riskcurve.evaluation.trial import Scores
from riskcurve.evaluation.variables import VARIABLES

_COUNTS = (*Fitter.COUNTS, "chosen")


class Recorder:
    def __init__(self, cell: CellSetup, teams: Ints, stop: int) -> None:
        self._keeps, self._paired = "replicates" in cell.study.keep, cell.paired
        self._starts, self._sizes = teams - teams[0], np.diff(teams, append=stop).astype(np.float64)
        self.tally = Tally(stop - int(teams[0]))
        self._rows: dict[str, list[Floats]] = defaultdict(list)  # for what needs the whole block
        self._dependent: dict[str, None] = {}

    def add(self, group: str, start: int, scores: Scores, *, sampled: bool, by_teams: bool = False) -> None:
        """`sampled` says that risks come from test points, which each team shares."""
        for key, values in scores.items():
            name, kind = f"{group}/{key}", key.rpartition("/")[2]
            if kind in _COUNTS:
                self.tally.add("sums", name, values)
            elif kind == "curves":
                self._add_curves(name, start, values)
            elif VARIABLES[kind].se:
                self.tally.add("replicates", name, moments.measure(values))
                # Where a team's replicates are not independent, error bars must come from teams.
                if self._paired or (sampled and VARIABLES[kind].tested):
                    self._dependent[name] = None
                if name in self._dependent or self._is_kept(kind) or (by_teams and kind == "risk"):
                    self._rows[name].append(values)
            else:
                self.tally.add("sums", name, values.sum(0))
        if "coef" in scores:
            self.tally.add("sums", f"{group}/selected_share", np.count_nonzero(scores["coef"], axis=0))
        if "risk" in scores and start < QUANTILE_SETS:
            self.tally.add("early", f"{group}/risk", scores["risk"])

    def _add_curves(self, name: str, start: int, curves: Floats) -> None:
        self.tally.add("replicates", name, moments.measure(curves))
        if start < SAMPLE_FITS:
            self.tally.add("samples", name, curves[:SAMPLE_FITS])

    def add_spread(self, model: str, spread: Scores) -> None:
        """What a model's judges found, once the block's scores are in."""
        if "pools" in spread:
            self.tally.add("sums", f"{model}/pools", spread["pools"])
        # Only the last team of a run can be a lone replicate, which says nothing of the variance.
        elif "variance" in spread and (teams := np.count_nonzero(self._sizes > 1)):
            variance, sizes = spread["variance"][:teams], self._sizes[:teams]
            rest = self._team_means(f"{model}/risk")[:teams] - variance
            self.tally.add("teams", f"{model}/variance", moments.measure(variance, sizes))
            self.tally.add("teams", f"{model}/rest", moments.measure(rest, sizes))

    def finish(self) -> dict[str, Array]:
        """Completes the tally. Returns what is kept of each replicate, as (..., replicates, candidates)."""
        for name in self._dependent:
            self.tally.add("teams", name, moments.measure(self._team_means(name), self._sizes))
        parts = ((*name.rpartition("/"), rows) for name, rows in self._rows.items())
        return {
            f"{group}/replicate_{kind}": np.moveaxis(np.concatenate(rows), 0, -2)
            for group, _, kind, rows in parts
            if self._is_kept(kind)
        }

    def _is_kept(self, kind: str) -> bool:
        return self._keeps and f"replicate_{kind}" in VARIABLES

    def _team_means(self, name: str) -> Floats:
        sums = np.add.reduceat(np.concatenate(self._rows[name]), self._starts)
        return np.asarray(sums / self._sizes.reshape(-1, *[1] * (sums.ndim - 1)))
