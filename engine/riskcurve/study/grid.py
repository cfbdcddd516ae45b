"""A table with its axes expanded and validated: the settings at any point of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Ints
from riskcurve.contracts.base import Settings, Simpler
from riskcurve.errors import InputError
from riskcurve.study.entries import Fixed, Sweep, Tie, is_axis
from riskcurve.study.fields import Accepts, recorded, shown, validate
from riskcurve.study.limits import check_integer
from riskcurve.study.table import Slot, Table


@dataclass(frozen=True, eq=False)
class Axis:
    name: str  # of the dimension: "n", "ridge_lam"
    key: str  # "data.n"
    values: Sequence[Any]
    labels: Array  # the coordinate: numbers, booleans or strings
    long_name: str
    simplicity: Ints  # the rank of each value; 0 is the simplest


class Grid:
    """`data` is a cell's data settings, to which ties refer. It is None for the data's own grid."""

    def __init__(self, table: Table, data: Settings | None) -> None:
        self.table = table
        self._fixed: dict[str, Any] = {}
        self._swept: list[tuple[Slot, list[Any]]] = []
        self._ties: list[tuple[Slot, Tie]] = []
        for slot in table.slots:
            match slot.entry:
                case Fixed(value):
                    check_integer(slot.key, value)
                    slot.put(self._fixed, value)
                case Sweep(expand=expand):
                    self._swept.append((slot, expand()))
                case tie:
                    self._ties.append((slot, tie))
        if data is None:
            self._ties = _in_dependency_order(self._ties)
        self._defaults = {name: field.default for name, field in table.schema.model_fields.items()}
        self.first = self.settings([0] * len(self._swept), data)
        self.axes = tuple(self._axis(position, data) for position in range(len(self._swept)))

    def settings(self, point: Sequence[int], data: Settings | None) -> Any:
        """The settings with each axis at its index in `point`."""
        values = dict(self._fixed)
        for (slot, choices), index in zip(self._swept, point, strict=True):
            slot.put(values, choices[index])
        for slot, tie in self._ties:
            value = tie.value(self._defaults | values if data is None else vars(data))
            check_integer(slot.key, value)
            slot.put(values, value)
        try:
            return validate(self.table.schema, values, self.table.key)
        except InputError as error:
            for slot, tie in self._ties:
                if str(error).startswith(f"{slot.key}:"):
                    raise InputError(f"{error} That value comes from expr = {tie.text!r}.") from None
            raise

    def tied(self, data: Settings) -> tuple[float, ...]:
        """All that the settings take from the data settings."""
        return tuple(tie.value(vars(data)) for _, tie in self._ties)

    def describe(self) -> dict[str, Any]:
        """The table as a study would give it, with defaults filled in, and the axes last and in order."""
        table = {
            name: _written(recorded(getattr(self.first, name)), Accepts.of(field))
            for name, field in self.table.schema.model_fields.items()
        }
        for slot, tie in self._ties:
            slot.put(table, {"expr": tie.text})
        for (slot, _), axis in zip(self._swept, self.axes, strict=True):
            table[slot.field] = table.pop(slot.field)
            if slot.item is not None:
                del table[slot.field][slot.item]
            slot.put(table, [_written(recorded(value), slot.accepts) for value in axis.values])
        return table

    def _axis(self, position: int, data: Settings | None) -> Axis:
        """Each value is validated once, with the other axes at their first."""
        slot, choices = self._swept[position]
        point = [0] * len(self._swept)
        values = []
        for index, choice in enumerate(choices):
            check_integer(slot.key, choice)
            point[position] = index
            values.append(slot.get(self.settings(point, data)))
        name = slot.item or self.table.prefix + slot.field
        description = None if slot.item else self.table.schema.model_fields[slot.field].description
        long_name = (description or name).removesuffix(".")
        labels = _labels(slot.key, values)
        return Axis(name, slot.key, values, labels, long_name, _simplicity(values, slot.accepts.simpler))


def _written(value: Any, accepts: Accepts) -> Any:
    """One value, written so that it does not read as an axis or a range."""
    if isinstance(value, dict) and (inner := accepts.entries):
        return {item: _written(value[item], inner) for item in sorted(value)}
    ambiguous = isinstance(value, dict) or (isinstance(value, list) and is_axis(value, accepts))
    return {"value": value} if ambiguous else value


def _in_dependency_order(ties: list[tuple[Slot, Tie]]) -> list[tuple[Slot, Tie]]:
    by_name = {slot.key.removeprefix("data."): (slot, tie) for slot, tie in ties}
    graph = {name: tie.variables for name, (_, tie) in by_name.items()}
    try:
        return [by_name[name] for name in TopologicalSorter(graph).static_order() if name in by_name]
    except CycleError as error:
        cycle = error.args[1]
        raise InputError(
            f"data.{cycle[0]}: its expr depends on itself ({' -> '.join(cycle)}). Give one of these a value."
        ) from None


def _labels(key: str, values: Sequence[Any]) -> Array:
    types = set(map(type, values))
    numeric = types <= {int, float} or types == {bool}
    labels = np.array(values if numeric else [_text(value) for value in values])
    _, firsts, counts = np.unique(labels, return_index=True, return_counts=True)
    if len(firsts) < len(values):
        repeated = shown(values[firsts[counts > 1].min()])
        raise InputError(
            f"{key}: {repeated} comes more than once, and the values of an axis must differ. "
            "For one value that is a list, write { value = [...] }."
        )
    return labels


def _text(value: Any) -> str:
    value = recorded(value)
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)


def _simplicity(values: Sequence[Any], simpler: Simpler | None) -> Ints:
    if simpler is None or not all(value is None or isinstance(value, int | float) for value in values):
        return np.arange(len(values))
    # None lifts a limit or a penalty, so it is the least simple: it becomes NaN, which sorts last.
    numbers = np.array(values, dtype=float)
    return np.argsort(np.argsort(numbers if simpler.end == "low" else -numbers, kind="stable"))


def unravel(index: int, axes: Sequence[Axis]) -> list[int]:
    """The point with this flat C-order index, at a fraction of the cost of NumPy's `unravel_index`."""
    point = []
    for axis in reversed(axes):
        index, position = divmod(index, len(axis.values))
        point.append(position)
    return point[::-1]
