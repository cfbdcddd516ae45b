"""A result as one long table: a row for each model, cell and candidate, read a block at a time."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import h5py
import numpy as np

from riskcurve.analysis.axes import Axis, Grid, View
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import StoredModel
from riskcurve.analysis.text import Label
from riskcurve.arrays import Array
from riskcurve.store.format import DONE, REASON

Kind = Literal["int", "float", "bool", "text"]
Block = dict[str, Array]  # by column; those that a model lacks are absent

_VALUES_AT_ONCE = 1 << 19
_TOO_LONG = {"point", "row", "sample", "replicate"}  # dimensions whose variables have no place in a row


@dataclass(frozen=True)
class _Variable:
    view: View
    columns: list[str]  # one for each combination of the dimensions that the rows do not run along


class Records:
    def __init__(self, result: StoredResult) -> None:
        self._result = result
        self._variables = {model.name: list(_variables(result, model)) for model in result.models}
        self.columns: dict[str, Kind] = {"model": "text"}
        for axis in (axis for model in result.models for axis in _row_axes(model)):
            self.columns[axis.name] = _common_kind(self.columns.get(axis.name), _kind(axis.values.dtype))
        self.keys = list(self.columns)  # that name a row
        for variable in itertools.chain(*self._variables.values()):
            self.columns |= dict.fromkeys(variable.columns, _kind(variable.view.dataset.dtype))

    def blocks(self) -> Iterator[Block]:
        limit = max(1, _VALUES_AT_ONCE // len(self.columns))
        for model in self._result.models:
            axes = _row_axes(model)
            for ranges in _boxes([axis.size for axis in axes], limit):
                yield self._block(model, axes, ranges)

    def _block(self, model: StoredModel, axes: tuple[Axis, ...], ranges: tuple[slice, ...]) -> Block:
        shape = [each.stop - each.start for each in ranges]
        rows, box = math.prod(shape), {axis.name: each for axis, each in zip(axes, ranges, strict=True)}
        block: Block = {"model": np.full(rows, model.name, object)}
        for axis, places in zip(axes, np.indices(shape).reshape(len(shape), rows), strict=True):
            block[axis.name] = self._typed(axis.name, axis.values[box[axis.name]])[places]
        for variable in self._variables[model.name]:
            own = {axis.name for axis in variable.view.axes}
            lengths = [size if axis.name in own else 1 for axis, size in zip(axes, shape, strict=True)]
            values = variable.view.read(box).reshape(*lengths, -1)
            values = np.broadcast_to(values, (*shape, values.shape[-1])).reshape(rows, -1)
            block |= {name: self._typed(name, values[:, i]) for i, name in enumerate(variable.columns)}
        return block

    def _typed(self, column: str, stored: Array) -> Array:
        kind = self.columns[column]
        if kind != "text":
            return np.ascontiguousarray(
                stored, {"int": np.int64, "float": np.float64, "bool": np.bool_}[kind]
            )
        plain = stored.astype(np.bool_) if stored.dtype == np.int8 else stored
        return np.array([_spelt(each) for each in plain.tolist()], object)


def _row_axes(model: StoredModel) -> tuple[Axis, ...]:
    return (*model.cells.axes, *model.candidates.axes)


def _variables(result: StoredResult, model: StoredModel) -> Iterator[_Variable]:
    along = {axis.name for axis in _row_axes(model)}
    progress = {name: View(result.file[name], result.part.shared) for name in (DONE, REASON)}
    views = _views(model, model.group, "") | progress
    for name, group in model.subgroups.items():
        views |= _views(model, group, f"{name}/")
    flat = [path.replace("/", "_") for path in views]
    taken = {axis.name for each in result.models for axis in _row_axes(each)}
    for name, (path, view) in zip(flat, views.items(), strict=True):
        extra = Grid(tuple(axis for axis in view.axes if axis.name not in along))
        if not _TOO_LONG & {axis.name for axis in extra.axes}:
            # A validation named "train" must not take the place of train_error.
            stem = path if flat.count(name) > 1 or name in taken else name
            yield _Variable(
                view, [stem + _suffix(extra.labels(extra.point(i)), path) for i in range(extra.size)]
            )


def _views(model: StoredModel, group: h5py.Group, prefix: str) -> dict[str, View]:
    names = (name for name, node in group.items() if isinstance(node, h5py.Dataset) and not node.is_scale)
    return {prefix + name: model.view(prefix + name) for name in names}


def _suffix(labels: Mapping[str, Label], path: str) -> str:
    """cv_error_folds_5 for a validation's own axis; cv_regret_min and coef_x for the others."""
    own = f"{path.partition('/')[0]}_"
    parts = (
        f"_{name.removeprefix(own)}_{_spelt(value)}"
        if "/" in path and name != "rule"
        else f"_{_spelt(value)}"
        for name, value in labels.items()
    )
    return "".join(parts)


def _spelt(value: Label | bytes) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.decode() if isinstance(value, bytes) else str(value)


def _kind(dtype: np.dtype) -> Kind:
    kinds: dict[str, Kind] = {"i": "int", "f": "float"}
    return "bool" if dtype == np.int8 else kinds.get(dtype.kind, "text")


def _common_kind(first: Kind | None, second: Kind) -> Kind:
    if first in (None, second):
        return second
    return "float" if {first, second} == {"int", "float"} else "text"


def _boxes(shape: list[int], limit: int) -> Iterator[tuple[slice, ...]]:
    """Cuts an array into boxes of at most `limit` entries, which follow one another in C order."""
    steps = [min(size, max(1, limit // math.prod(shape[place + 1 :]))) for place, size in enumerate(shape)]
    cuts = (
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(shape, steps, strict=True)
    )
    return itertools.product(*cuts)
