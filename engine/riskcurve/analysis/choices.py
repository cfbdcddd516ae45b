"""How each validation chooses, within a model and among models, and what its choice costs."""

from collections.abc import Iterator
from dataclasses import dataclass

import h5py
import numpy as np

from riskcurve.analysis.axes import Grid, Label, Point
from riskcurve.analysis.stored import Figure, StoredModel, finite, validations

_OUTCOMES = ("chosen_risk", "regret", "hit_rate", "optimism")


@dataclass(frozen=True)
class Choice:
    cell: dict[str, Label]
    validation: str
    rule: str
    pick: dict[str, Label]  # the most frequent
    share: float  # of the training sets that make that pick
    figures: dict[str, Figure]  # over all picks


def within_model(model: StoredModel, cell: Point, finite_data: bool) -> Iterator[Choice]:
    grid = model.candidates
    for estimate in model.estimates:
        validation, chosen = estimate.validation, estimate.beside("chosen")
        if validation is None or chosen not in model or grid.size == 1:
            continue
        group = model.subgroups[validation.name]
        (rules,) = Grid.of(group["chosen"], start=-1).axes
        # With no standard error, every rule is the first: the minimum.
        has_error_bar = np.isfinite(model.read(estimate.beside("fold_se"), cell)).any()
        for rule in range(rules.size if has_error_bar else 1):
            shares = model.read(chosen, cell, rule)
            if shares.max() > 0:
                yield Choice(
                    cell=model.cells.labels(cell),
                    validation=validation.title,
                    rule=str(rules.label(rule)),
                    pick=grid.labels(grid.point(grid.simplest(shares == shares.max()))),
                    share=float(shares.max()),
                    figures=_outcomes(group, (*cell, *validation.point, rule), finite_data),
                )


def among_models(selection: h5py.Group, cell: Point, finite_data: bool) -> Iterator[Choice]:
    for name, group in selection.items():
        chosen = group["chosen"]
        for validation in validations(name, Grid.of(chosen, len(cell), -1)):
            place = (*cell, *validation.point)
            shares = chosen[place]
            if shares.max() > 0:
                yield Choice(
                    cell=Grid.of(chosen, stop=len(cell)).labels(cell),
                    validation=validation.title,
                    rule="min",
                    pick=Grid.of(chosen, start=-1).labels((shares.argmax(),)),
                    share=float(shares.max()),
                    figures=_outcomes(group, place, finite_data),
                )


def _outcomes(group: h5py.Group, place: Point, finite_data: bool) -> dict[str, Figure]:
    """On a table, the Monte Carlo error would understate the doubt, so it is left out."""
    return {
        name: Figure(finite(group[name][place]), None if finite_data else finite(group[f"{name}_se"][place]))
        for name in _OUTCOMES
        if name in group
    }
