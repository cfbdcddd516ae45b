"""One plugin's table of a study, parsed, with no range expanded yet."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from riskcurve.contracts.base import Settings
from riskcurve.errors import InputError
from riskcurve.study.entries import Entry, Sweep, parse_entry
from riskcurve.study.fields import Accepts, shown
from riskcurve.study.hints import unknown_key


@dataclass(frozen=True, eq=False)
class Slot:
    """A place for one value: a setting, or one `item` of a setting that is a table, such as `params`."""

    key: str
    field: str
    item: str | None
    accepts: Accepts
    entry: Entry

    def put(self, values: dict[str, Any], value: Any) -> None:
        values[self.field] = value if self.item is None else {**values.get(self.field, {}), self.item: value}

    def get(self, settings: Settings) -> Any:
        value = getattr(settings, self.field)
        return value if self.item is None else value[self.item]


@dataclass(frozen=True)
class Table:
    key: str  # "data", "models.poly.ridge"
    prefix: str  # of its axes' names: "", "ridge_"
    schema: type[Settings]
    slots: tuple[Slot, ...]  # in the order of the study file

    @property
    def lengths(self) -> dict[str, int]:
        return {slot.key: slot.entry.count for slot in self.slots if isinstance(slot.entry, Sweep)}


def parse_table(
    key: str, prefix: str, schema: type[Settings], given: Mapping[str, Any], data_names: Collection[str]
) -> Table:
    """`data_names` are the data settings that an `expr` may use."""
    fields = schema.model_fields
    slots: list[Slot] = []
    for name, value in given.items():
        if name not in fields:
            raise unknown_key(key, name, fields)
        slots += _slots(f"{key}.{name}", name, value, Accepts.of(fields[name]), data_names)
    return Table(key, prefix, schema, tuple(slots))


def _slots(key: str, field: str, given: Any, accepts: Accepts, data_names: Collection[str]) -> Iterator[Slot]:
    inner = accepts.entries
    if inner is None or given is None:
        yield Slot(key, field, None, accepts, parse_entry(key, given, accepts, data_names))
        return
    for item, value in as_table(key, given, f"{field}.NAME = VALUE").items():
        item_key = f"{key}.{item}"
        yield Slot(item_key, field, item, inner, parse_entry(item_key, value, inner, data_names))


def as_table(key: str, given: Any, example: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{key}: expected a table, as in {example}, not {shown(given)}.")
    return given
