"""A study, checked against its data and ready to run."""

import functools
import json
import math
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np

from riskcurve.contracts.source import Context, Sample
from riskcurve.errors import SettingError
from riskcurve.evaluation import moments, schema
from riskcurve.evaluation.cell import Cell
from riskcurve.evaluation.cell_setup import CellSetup
from riskcurve.evaluation.losses import Loss
from riskcurve.evaluation.risk import POOLS
from riskcurve.evaluation.tally import MESSAGE_BYTES, QUANTILE_SETS
from riskcurve.evaluation.variables import VARIABLES, declared
from riskcurve.layout import Layout
from riskcurve.study.model import Model, Study

_MOST_FLOATS = 1 << 31  # that one replicate may hold at a time: 16 GiB


class Plan:
    """Every error in the input is raised here, before any work."""

    def __init__(self, study: Study, copies: Mapping[str, Path] | None = None) -> None:
        """`copies` stand in for the files that the study names."""
        self.study, self.cells = study, study.data.cells
        self.files = dict(copies or {})
        self._context = Context(study.folder, self._reserved_columns(), self.files)
        # Cells in progress keep what they have worked out; finished ones must not pile up.
        self._setup = functools.lru_cache(maxsize=256)(self._open)
        first = self._setup(0)
        self.replicates = study.replicates or (10 if first.whole else 1000)
        self._extent = schema.Extent()
        self.fits, self.seconds = 0, np.empty(self.cells)  # of one replicate: in all, and roughly by cell
        extra_floats = [self._survey(index) for index in range(self.cells)]
        self.notes = [*study.data.source.notes(), *_skipped(first)]
        groups = tuple(schema.groups(study, self._extent, self.replicates))
        self.layout = Layout(schema.axis_dimensions(study.data.axes), groups, self._attributes(first))
        self._shapes = _shapes(self.layout)
        stateful = [floats for floats in extra_floats if floats is not None]
        self.state_bytes = self._common_state_bytes() + 8 * max(stateful) if stateful else 0

    def cell(self, index: int) -> Cell:
        return Cell(self._setup(index), self._shapes, self._extent)

    def _reserved_columns(self) -> tuple[str, ...]:
        data = self.study.data.settings(0)
        names = (
            name
            for validation in self.study.validations.values()
            for settings in validation.settings(data)
            for name in validation.scheme.columns(settings)
        )
        return tuple(dict.fromkeys(names))

    def _open(self, index: int) -> CellSetup:
        try:
            return CellSetup(self.study, index, self._context)
        except SettingError as error:
            raise error.within("data") from None

    def _survey(self, index: int) -> int | None:
        """Checks a cell. Returns the numbers that its state has beyond the variables, if it has a state."""
        _check(cell := self._setup(index))
        self.fits, self.seconds[index] = self.fits + cell.fits, cell.seconds
        self._extent.include(cell)
        first_block = cell.block_end(0)
        if self.replicates < first_block:
            return None
        early = min(self.replicates, QUANTILE_SETS) if first_block < QUANTILE_SETS else 0
        return sum(
            entry.model.candidates
            * (early + (POOLS * (entry.probe.truth.size + 1) if entry.pooled and entry.probe else 0))
            for entry in cell.entries
        )

    def _common_state_bytes(self) -> int:
        """At most: for each variable, its entry in the header and the moments that it comes from."""
        total = 6 * MESSAGE_BYTES * len(self.study.models)  # JSON may spell a byte with six
        for name, (axes, extra) in self._shapes.items():
            kind = name.rpartition("/")[2]
            has_moments = declared(kind).se or kind == "fit_mean"
            if "replicate" not in declared(kind).extra:
                total += (
                    64
                    + len(name.encode())
                    + 8 * math.prod(axes + extra) * (moments.ROWS if has_moments else 1)
                )
        return total

    def _attributes(self, cell: CellSetup) -> dict[str, str]:
        study = self.study
        return {
            "study": json.dumps({"replicates": self.replicates} | study.description),
            "riskcurve_version": version("riskcurve"),
            "numpy_version": np.__version__,
            "numba_version": numba.__version__,
            "plugin_versions": json.dumps({**study.versions, **_libraries(cell)}),
            "source": study.description["data"]["source"],
            "task": cell.shape.task,
            "loss": cell.loss.name.lower(),
            "notes": "\n".join(self.notes),
            **study.data.source.fingerprints(),
            **({"table_rows": str(*rows)} if len(rows := self._extent.table_rows) == 1 else {}),
        }


def _libraries(cell: CellSetup) -> dict[str, str]:
    found = (entry.model.family.libraries(path.settings) for entry in cell.entries for path, _ in entry.paths)
    return {f"library {name}": version for own in found for name, version in own.items()}


def _check(cell: CellSetup) -> None:
    study, population = cell.study, cell.population
    if cell.shape.classes and cell.loss == Loss.SQUARED:
        raise SettingError("loss", "'squared' is for numbers, and this target is a class. Use 'brier'.")
    if not cell.shape.classes and cell.loss != Loss.SQUARED:
        raise SettingError(
            "loss", f"{study.loss!r} is for classes, and this target is a number. Use 'squared'."
        )
    if study.precision and isinstance(population, Sample) and population.test_y is None:
        raise SettingError(
            "precision", "it watches the risk, which needs test rows. Set data.n or data.test_path."
        )
    for model in study.models.values():
        _check_task(cell, model)
        model.check(cell.settings, cell.shape)
    for name, (validation, grid) in cell.validations.items():
        try:
            for settings in grid:
                validation.scheme.check(settings, population)
        except SettingError as error:
            raise error.within(f"validation.{name}") from None
    if cell.floats > _MOST_FLOATS:
        problem = (
            f"one replicate would need {cell.floats / 2**27:,.0f} GiB, and the limit is {_MOST_FLOATS >> 27}."
        )
        raise SettingError("models", f"{problem} Use fewer rows, terms, candidates or test points.")


def _check_task(cell: CellSetup, model: Model) -> None:
    key, name = f"models.{model.name}.family", model.family_name
    if cell.shape.task not in model.family.tasks:
        able = "'logistic', 'knn' or 'tree'" if cell.shape.classes else "'linear', 'knn' or 'tree'"
        raise SettingError(
            key, f"{name!r} cannot do {cell.shape.task}. Use a family that can, such as {able}."
        )
    if cell.shape.probabilities and not model.family.probabilities:
        raise SettingError(
            key, f"{name!r} gives no probabilities for this loss. Use loss = 'zero_one', or 'logistic'."
        )


def _skipped(cell: CellSetup) -> list[str]:
    return [
        f"Validation {name} is skipped for model {model.name}: {obstacle}."
        for model in cell.study.models.values()
        for name in cell.validations
        if (obstacle := cell.obstacle(model, name))
    ]


def _shapes(layout: Layout) -> dict[str, tuple[tuple[int, ...], tuple[int, ...]]]:
    """Each variable's shape in one cell, split into its axes and the dimensions that follow them."""
    shapes = {}
    sizes: dict[str, int] = {}
    extras = {name for variable in VARIABLES.values() for name in variable.extra}
    for group in layout.groups:
        # Parents come just before their children, so the latest size under a name is the right one.
        sizes |= {dimension.name: len(dimension.labels) for dimension in group.dimensions}
        for variable in group.variables:
            axes = tuple(sizes[name] for name in variable.dimensions if name not in extras)
            extra = tuple(sizes[name] for name in variable.dimensions if name in extras)
            shapes[f"{group.path}/{variable.name}"] = axes, extra
    return shapes
