"""Picks a study's sizes, folds, models and replicates.

Costs are reckoned and never measured, so that a table gets the same study on every machine and every day.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from riskcurve.diagnosis.menu import Recipe, Versions, baseline, menu
from riskcurve.diagnosis.survey import Survey
from riskcurve.errors import SettingError

_TRAINING_SHARE = 0.8
_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1 / 2**0.5, 1)  # of the largest training set
_SMALL_SHARES = (0.3, 0.45, 0.6, 0.8, 1)
_SMALL_SET, _SMALLEST_SET = 160, 15
_FOLDS = 5
_SECONDS, _GROWTH = 14.0, 0.6  # of one thread, up to 1,000 rows; and the power of the rows beyond that
_MOST_REPLICATES = 64  # by then, the table's size causes nearly all of the uncertainty
# The engine reckons the fits, to size its blocks. These allow for the rest, such as predicting every row.
_MARKUPS = {"knn": 2.5, "random_features": 5.0, "svm": 1.5, "gaussian_process": 0.6, "logistic": 0.5}
_WIDE = 0.1  # inputs to a training row
_MOST_STRETCH = 12
_IMBALANCED = 0.8  # the commonest class's share
_FEW_ROWS = 30


@dataclass(frozen=True)
class Design:
    data: dict[str, Any]  # the [data] table, with its `n`
    folds: int
    loss: str
    seed: int
    replicates: int = 2
    models: tuple[Recipe, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def document(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "replicates": self.replicates,
            "loss": self.loss,
            "data": self.data,
            "models": {model.name: model.settings for model in self.models},
            "validation": {"cv": {"scheme": "kfold", "folds": self.folds}},
        }


def design(survey: Survey, seed: int, loss: str | None) -> Design:
    sizes, folds = _sizes_and_folds(survey)
    imbalanced = loss is None and survey.commonest_share >= _IMBALANCED
    loss = loss or ("brier" if imbalanced else "zero_one" if survey.classes else "squared")
    frame = Design({**survey.data, "n": sizes}, folds, loss, seed)
    budget, fewest = _SECONDS * max(survey.rows / 1000, 1) ** _GROWTH, _fewest_replicates(survey)
    ideas = menu(survey, sizes[-1], probabilities=loss != "zero_one")
    models, seconds = _affordable(survey, frame, ideas, budget / fewest)
    # Replicates on a table come in pairs.
    replicates = max(min(int(budget / seconds / 2) * 2, _MOST_REPLICATES), fewest)
    left_out = [versions[0].name for versions in ideas if not any(each in models for each in versions)]
    frame = replace(frame, replicates=replicates, models=tuple(models))
    return replace(frame, notes=tuple(_notes(survey, frame, imbalanced, left_out)))


def _sizes_and_folds(survey: Survey) -> tuple[list[int], int]:
    largest = min(int(_TRAINING_SHARE * survey.rows), survey.rows - survey.largest_group)
    folds = min(max(survey.fewest_groups(largest) // 2, 2), _FOLDS)
    shares = _SMALL_SHARES if largest < _SMALL_SET else _SHARES
    sizes = sorted({round(share * largest) for share in shares})
    smallest = min(_SMALLEST_SET, largest // 2)
    sizes = [n for n in sizes if n >= smallest and survey.fewest_groups(n) >= folds]
    if not sizes:
        raise SettingError("group_column", "a training set may hold one group alone. Use smaller groups.")
    return sizes, folds


def _fewest_replicates(survey: Survey) -> int:
    """The more rows one replicate is tested on, the less another adds."""
    return 10 if survey.rows <= 3_000 else 6 if survey.rows <= 20_000 else 4


def _affordable(
    survey: Survey, frame: Design, ideas: list[Versions], allowed: float
) -> tuple[list[Recipe], float]:
    """The models that one replicate has time for, and that time.

    As many ideas as possible get in, by their cheapest versions. What time is left buys fuller ones.
    """
    first = baseline(survey)
    spent = _seconds(survey, frame, first)
    costs = [[_seconds(survey, frame, recipe) for recipe in versions] for versions in ideas]
    allowed = _stretched(survey, allowed, {v[0].name: min(c) for v, c in zip(ideas, costs, strict=True)})
    taken: dict[int, int] = {}
    for idea in sorted(range(len(ideas)), key=lambda idea: min(costs[idea])):
        if spent + (least := min(costs[idea])) <= allowed or not taken:
            taken[idea] = costs[idea].index(least)
            spent += least
    for idea in sorted(taken, reverse=True):
        spent -= costs[idea][taken[idea]]
        fitting = (version for version, cost in enumerate(costs[idea]) if spent + cost <= allowed)
        taken[idea] = next(fitting, taken[idea])
        spent += costs[idea][taken[idea]]
    return [first, *(ideas[idea][taken[idea]] for idea in sorted(taken))], spent


def _stretched(survey: Survey, allowed: float, costs: dict[str, float]) -> float:
    """No diagnosis should go without ridge, nor that of a wide table without the lasso."""
    needed = ("ridge", "lasso") if survey.width >= _WIDE * _TRAINING_SHARE * survey.rows else ("ridge",)
    least = sum(cost for cost in costs.values() if cost <= max(costs[name] for name in needed))
    return min(max(allowed, 1.1 * least), _MOST_STRETCH * allowed)


def _seconds(survey: Survey, frame: Design, model: Recipe) -> float:
    """Of one replicate, at every size. Infinite for a model that the engine refuses as too large."""
    try:
        plan = survey.plan(replace(frame, models=(model,)).document)
    except SettingError as error:
        if error.key.startswith("models"):
            return math.inf
        raise
    return float(plan.seconds.sum()) * _MARKUPS.get(model.settings["family"], 1)


def _notes(survey: Survey, design: Design, imbalanced: bool, left_out: list[str]) -> Iterator[str]:
    if imbalanced:
        yield (
            f"One class holds {survey.commonest_share:.1%} of the rows, so counting mistakes would hide what "
            "a model learns. Models are scored on their probabilities, by the Brier loss."
        )
    if rare := survey.classes_under(2 * design.folds):
        names = ", ".join(map(repr, rare[:5])) + (f" and {len(rare) - 5:,} more" if len(rare) > 5 else "")
        yield f"Classes with fewer than {2 * design.folds} rows can hardly be learnt or tested: {names}."
    if survey.groups < _FEW_ROWS:
        unit = "rows" if survey.groups == survey.rows else "groups"
        yield f"With only {survey.groups} {unit}, every answer is rough."
    sizes = design.data["n"]
    span = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
    names = ", ".join(model.name for model in design.models)
    yield f"Trying {names} on {span} rows, {design.replicates} times, with {design.folds} folds inside."
    if left_out:
        yield f"Left out as too slow for a table of this size: {', '.join(left_out)}."
