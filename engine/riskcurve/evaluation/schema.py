"""Which groups, dimensions and variables a study's result has."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from riskcurve.arrays import Array, Floats
from riskcurve.contracts.source import Sample, Simulation
from riskcurve.evaluation.cell_setup import CellSetup
from riskcurve.evaluation.results import sample_rows
from riskcurve.evaluation.selection import OUTCOMES, RULES
from riskcurve.evaluation.tally import QUANTILES, SAMPLE_FITS
from riskcurve.evaluation.variables import VARIABLES, declare
from riskcurve.layout import Dimension, Group, Variable
from riskcurve.study.model import Axis, Model, Study


@dataclass
class Extent:
    """What the cells need between them, gathered as each is checked."""

    simulated: bool = False
    classes: tuple[str, ...] = ()
    terms: dict[str, dict[str, int]] = field(default_factory=dict)
    validations: dict[str, set[str]] = field(default_factory=dict)  # that each model supports
    patient: set[str] = field(default_factory=set)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # the models that a validation chooses among
    columns: tuple[str, ...] = ()
    rows: int = 0
    table_rows: set[int] = field(default_factory=set)  # that each cell's table is tested on
    points: int = 0
    grid: Floats | None = None  # the curve's points, while they are one input that all cells share

    def include(self, cell: CellSetup) -> None:
        self.simulated = isinstance(cell.population, Simulation)
        if isinstance(table := cell.population, Sample):
            self.table_rows.add(cell.shape.rows if table.test_y is None else len(table.test_y))
        self.classes = _shared_classes(self.classes, cell.shape.classes)
        for entry in cell.entries:
            self.validations.setdefault(entry.model.name, set()).update(entry.validations)
            if entry.paths[0][0].patient:
                self.patient.add(entry.model.name)
        for name, (validation, _) in cell.validations.items():
            models = [model for model, supported in self.validations.items() if name in supported]
            if len(models) > 1 and validation.scheme.stores == "error":
                self.rivals[name] = models
        for entry in cell.entries if "coef" in cell.study.keep else ():
            places = self.terms.setdefault(entry.model.name, {})
            for path, _ in entry.paths:
                for term in entry.model.family.terms(path, cell.shape):
                    places.setdefault(term, len(places))
        if "curves" in cell.study.keep:
            x = cell.curve.x
            same = not self.points or (self.grid is not None and np.array_equal(self.grid, x[:, 0]))
            self.grid = x[:, 0] if same and x.shape[1] == 1 else None
            self.columns = max(self.columns, cell.shape.columns, key=len)
            self.rows, self.points = max(self.rows, sample_rows(cell)), max(self.points, len(x))


def _shared_classes(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    """The longer list of names, or numbers where cells give one place different names."""
    fewer, more = sorted((first, second), key=len)
    return more if more[: len(fewer)] == fewer else tuple(map(str, range(len(more))))


def axis_dimensions(axes: Sequence[Axis]) -> tuple[Dimension, ...]:
    return tuple(
        Dimension(
            axis.name, axis.labels, axis.long_name, {"simplicity": json.dumps(axis.simplicity.tolist())}
        )
        for axis in axes
    )


def groups(study: Study, extent: Extent, replicates: int) -> Iterator[Group]:
    for model in study.models.values():
        axes = _names(model.axes)
        variables = tuple(
            declare(_model_variables(study, model, extent), axes, without="" if extent.classes else "class")
        )
        below = list(_validation_groups(study, model, extent))
        used = [*variables, *(variable for group in below for variable in group.variables)]
        dimensions = axis_dimensions(model.axes) + _extra_dimensions(used, model, extent, replicates)
        yield Group(model.name, dimensions, variables, {"family": model.family_name})
        yield from below
    if extent.rivals:
        yield Group("selection", (), ())
    for name, models in extent.rivals.items():
        validation = study.validations[name]
        own = _names(validation.axes)
        chosen = Variable("chosen", (*own, "model"), VARIABLES["chosen"].long_name)
        dimensions = (*axis_dimensions(validation.axes), Dimension("model", np.array(models), "model"))
        variables = (chosen, *declare(OUTCOMES, (), own, without="rule"))
        yield Group(f"selection/{name}", dimensions, variables, {"scheme": validation.scheme_name})


def _names(axes: Sequence[Axis]) -> tuple[str, ...]:
    return tuple(axis.name for axis in axes)


def _model_variables(study: Study, model: Model, extent: Extent) -> list[str]:
    parts = (
        ["bias2", "variance", "noise"] if extent.simulated else ["test_se", "variance", "bias2_plus_noise"]
    )
    names = ["risk", *parts, "train_error", "risk_quantile", "heavy_tail", "unconverged", "failed"]
    if extent.simulated and extent.classes:
        names.append("bayes_risk")
    if model.name in extent.patient:
        names.append("stopped_step")
    if extent.terms.get(model.name):
        names += ["coef", "selected_share"]
    if "curves" in study.keep:
        names += ["fit_mean", "fit_variance", "sample_fit", "true_mean", "point_x", "sample_x", "sample_y"]
    if "replicates" in study.keep:
        names += ["replicate_risk", "replicate_train_error"]
    return names


def _validation_groups(study: Study, model: Model, extent: Extent) -> Iterator[Group]:
    for name, validation in study.validations.items():
        if name not in extent.validations[model.name]:
            continue
        stores = validation.scheme.stores
        names = [stores, "fold_se", "heavy_tail", "chosen", *OUTCOMES]
        names = [name for name in names if stores == "error" or name not in ("fold_se", "optimism")]
        names += [f"replicate_{stores}"] * ("replicates" in study.keep)
        variables = tuple(declare(names, _names(model.axes), _names(validation.axes)))
        attributes = {"scheme": validation.scheme_name}
        yield Group(f"{model.name}/{name}", axis_dimensions(validation.axes), variables, attributes)


def _extra_dimensions(
    variables: list[Variable], model: Model, extent: Extent, replicates: int
) -> tuple[Dimension, ...]:
    known: dict[str, tuple[Array | range, str]] = {
        "quantile": (QUANTILES, "quantile"),
        "rule": (np.array(RULES), "selection rule"),
        "term": (np.array(list(extent.terms.get(model.name, ()))), "term of the model"),
        "point": (range(extent.points) if extent.grid is None else extent.grid, "point of the curve"),
        "class": (np.array(extent.classes), "class"),
        "sample": (range(SAMPLE_FITS), "replicate"),
        "row": (range(extent.rows), "training row"),
        "column": (np.array(extent.columns), "input column"),
        "replicate": (range(replicates), "replicate"),
    }
    used = {name for variable in variables for name in variable.dimensions}
    return tuple(Dimension(name, *described) for name, described in known.items() if name in used)
