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
    """The scale of the gaps that chance gives where there is no signal."""
    separate, rows = leader.gap_se(baseline), leader.result.independent_rows(leader.cell)
    if not rows or _level(baseline) <= 0:
        return separate
    paired = _shuffled_labels if leader.result.loss == "zero_one" else _likelihood_ratio
    return min(separate, paired(leader, baseline, rows))


def _likelihood_ratio(leader: Standing, baseline: Standing, rows: int) -> float:
    """z² is twice the gain in log likelihood, or less where the fit gains more on its training rows."""
    level = _level(baseline)
    explained = max(baseline.read("train_error") - leader.read("train_error"), level - leader.value, 0)
    # A few large losses give chance more room. The baseline's own error shows how much.
    usual = math.sqrt(level / 2) if leader.result.loss == "log" else level
    spread = max(usual / math.sqrt(rows), baseline.se / math.sqrt(2))
    return math.sqrt(explained / level) * math.hypot(spread, math.sqrt(2) * leader.monte_carlo_se)


def _shuffled_labels(leader: Standing, baseline: Standing, rows: int) -> float:
    """A permutation test, at whichever share of rows given another class makes this gap likeliest.

    With q the share of the other classes, z² is rows × gap × (gap + 1 - 2q) / (q (1 - q)). That is halved,
    since each row also trains the fits that the others test.
    """
    others, gap = min(_level(baseline), 0.5), _level(baseline) - leader.value
    if gap <= 0:
        return math.inf
    variance = 2 * others * (1 - others) / rows * gap / (gap + 1 - 2 * others)
    return math.hypot(math.sqrt(variance), leader.monte_carlo_se)
