"""How each validation chooses, within a model and among models, and what its choice costs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import h5py
import numpy as np

from riskcurve.analysis.axes import Grid, Label, Point, View
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import Figure, StoredModel, finite, validations

_OUTCOMES = ("chosen_risk", "regret", "hit_rate", "optimism")


@dataclass(frozen=True)
class Choice:
    cell: dict[str, Label]
    validation: str
    rule: str
    pick: dict[str, Label]  # the most frequent
    share: float  # of the training sets that make that pick
    figures: dict[str, Figure]  # over all picks, with Monte Carlo errors


def within_model(result: StoredResult, model: StoredModel, cell: Point) -> Iterator[Choice]:
    grid = model.candidates
    for estimate in model.estimates if grid.size > 1 and model.whole else ():
        validation, chosen = estimate.validation, estimate.beside("chosen")
        if validation is None or chosen not in model:
            continue
        rules = model.view(chosen.path).axes[-1]
        # With no standard error, every rule is the first: the minimum.
        has_error_bar = np.isfinite(model.read(estimate.beside("fold_se"), cell)).any()
        for rule in range(rules.size if has_error_bar else 1):
            shares = model.read(chosen, cell, rule=rule)
            place = model.cells.places(cell) | dict(validation.place) | {"rule": rule}
            if shares.max() > 0:
                yield Choice(
                    cell=model.cells.labels(cell),
                    validation=validation.title,
                    rule=str(rules.label(rule)),
                    pick=grid.labels(grid.point(grid.simplest(shares == shares.max()))),
                    share=float(shares.max()),
                    figures=_outcomes(result, model.subgroups[validation.name], place),
                )


def among_models(result: StoredResult, cell: Point) -> Iterator[Choice]:
    for name, group in result.file.get("selection", {}).items() if result.whole else ():
        chosen = View(group["chosen"], result.part.shared)
        for validation in validations(name, Grid(chosen.axes[len(cell) : -1])):
            place = result.cells.places(cell) | dict(validation.place)
            shares = chosen.read(place)
            if shares.max() > 0:
                yield Choice(
                    cell=result.cells.labels(cell),
                    validation=validation.title,
                    rule="min",
                    pick={"model": chosen.axes[-1].label(int(shares.argmax()))},
                    share=float(shares.max()),
                    figures=_outcomes(result, group, place),
                )


def _outcomes(result: StoredResult, group: h5py.Group, place: Mapping[str, int]) -> dict[str, Figure]:
    def read(name: str) -> float | None:
        return finite(float(View(group[name], result.part.shared).read(place)))

    return {name: Figure(read(name), read(f"{name}_se")) for name in _OUTCOMES if name in group}
