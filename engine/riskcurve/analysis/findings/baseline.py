"""Whether anything beats the model that ignores its inputs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.findings.standing import SURE, Standing
from riskcurve.arrays import Array

# The setting that, at 0, leaves a family with a constant.
_SIZES = {
    "polynomial": "degree",
    "logistic": "degree",
    "linear": "terms",
    "best_subset": "terms",
    "tree": "depth",
}
_FALSE_ALARMS = 0.05  # the chance, over all candidates, that noise is taken for a signal


def constants(standing: Standing) -> Array:
    """Which of the model's candidates predict the mean, or the commonest class."""
    model, grid = standing.model, standing.model.candidates
    settings, size = standing.result.study["models"][model.name], _SIZES.get(model.family, "")
    if settings.get("intercept", True) is not True:
        return np.zeros(grid.size, np.bool_)
    if (position := grid.position(size)) is None:
        return np.full(grid.size, settings.get(size) == 0)
    along = np.expand_dims(grid.axes[position].values == 0, tuple(range(1, len(grid.axes) - position)))
    return np.broadcast_to(along, grid.shape).ravel()


def against_baseline(ranked: Sequence[Standing]) -> Finding | None:
    """None where the study has no such model, or nothing else."""
    baseline = next(filter(None, map(_constant, ranked)), None)
    rivals = sum(int((~constants(each)).sum()) for each in ranked)
    if baseline is None or not rivals:
        return None
    leader, level = ranked[0], _level(baseline)
    gap, se = level - leader.value, _luck(leader, baseline)
    needed = se * max(SURE, NormalDist().inv_cdf(1 - _FALSE_ALARMS / rivals))
    what = {"squared": "the mean", "zero_one": "the commonest class"}.get(
        leader.result.loss, "the class shares"
    )
    against = f"{leader.measure} {wording.rough(leader.value)} against {wording.rough(level)}"
    tried = f"the best of {wording.count(rivals, 'candidate')}"
    if gap <= 0 or constants(leader)[leader.number]:
        verdict = "nothing"
        sentence = (
            f"Nothing beats {what} ({leader.measure} {wording.rough(level)}): these models find no signal."
        )
    elif math.isnan(se):
        verdict, sentence = "unsure", f"{leader.name} is ahead of {what} ({against}), but with no error bar."
    elif gap <= needed:
        verdict = "nothing"
        sentence = (
            f"Nothing beats {what} beyond the uncertainty. {leader.name} is ahead ({against}), but by luck "
            f"alone {tried} could be ahead by {needed:.2g}."
        )
    else:
        verdict = "beats"
        sentence = (
            f"{leader.model.name} beats {what} by {wording.rough_percent(gap / level)} ({against}), "
            f"more than luck would give {tried}."
        )
    evidence = {"value": leader.value, "baseline": level, "gap": gap, "needed": needed}
    return leader.finding("baseline", verdict, sentence, **evidence, candidates=rivals)


def _constant(standing: Standing) -> Standing | None:
    known = constants(standing) & np.isfinite(standing.model.read(standing.by, standing.cell))
    return replace(standing, number=int(known.argmax())) if known.any() else None


def _level(baseline: Standing) -> float:
    """A table's held-out rows are rich in the class that its training rows lack, which wrongs a constant."""
    resampled = baseline.result.finite_data and not baseline.result.setting("test_path", baseline.cell)
    if resampled and baseline.result.loss != "squared":
        return min(baseline.value, baseline.read("train_error"))
    return baseline.value


def _luck(leader: Standing, baseline: Standing) -> float:
    """The scale of the gaps that chance gives where there is no signal.

    For squared error this makes a likelihood-ratio test, with z² = rows × gap / variance, or less where
    the fit explains more of its training rows than of held-out ones.
    """
    separate, rows = leader.gap_se(baseline), leader.result.independent_rows(leader.cell)
    if leader.result.loss != "squared" or not rows or baseline.value <= 0:
        return separate
    explained = max(
        baseline.read("train_error") - leader.read("train_error"), baseline.value - leader.value, 0
    )
    # A few large targets give chance more room. The baseline's own error shows how much.
    spread = max(baseline.value / math.sqrt(rows), baseline.se / math.sqrt(2))
    paired = math.sqrt(explained / baseline.value) * math.hypot(spread, math.sqrt(2) * leader.monte_carlo_se)
    return min(separate, paired)
