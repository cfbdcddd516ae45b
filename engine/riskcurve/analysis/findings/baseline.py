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
    gap, se = level - leader.value, _gap_se(leader, baseline, level)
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
    evidence = {"value": leader.value, "baseline": level, "gap": gap, "gap_se": se, "needed": needed}
    return leader.finding("baseline", verdict, sentence, **evidence, candidates=rivals)


def _constant(standing: Standing) -> Standing | None:
    known = constants(standing) & np.isfinite(standing.model.read(standing.by, standing.cell))
    return replace(standing, number=int(known.argmax())) if known.any() else None


def _level(baseline: Standing) -> float:
    """Held-out rows of a table hold what the training rows lack, which makes a constant look too poor."""
    if baseline.result.finite_data and not baseline.result.setting("test_path", baseline.cell):
        return min(baseline.value, baseline.read("train_error"))
    return baseline.value


def _gap_se(leader: Standing, baseline: Standing, level: float) -> float:
    """Two squared errors on one row differ by (fit - mean) × 2 × residual, which varies less than either."""
    separate, rows = leader.gap_se(baseline), leader.result.independent_rows(leader.cell)
    if leader.result.loss != "squared" or not rows or level <= 0:
        return separate
    explained = max(level - leader.read("train_error"), level - leader.value, 0)
    # Skewed targets make both factors large on the same rows. The baseline's own error shows by how much.
    spread = max(level / math.sqrt(rows), baseline.se / math.sqrt(2))
    return min(separate, math.hypot(2 * spread * math.sqrt(explained / level), leader.monte_carlo_se))
