"""What a plugin's `Settings` declare, and their complaints as one message."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from riskcurve.contracts.base import Settings, Simpler
from riskcurve.errors import InputError, SettingError, suggest

S = TypeVar("S", bound=Settings)

_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "text in quotes",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
}


@dataclass(frozen=True)
class Accepts:
    """The values that one setting takes, read from its annotation."""

    parts: tuple[Any, ...]  # the members of its union, and the marks on them

    @classmethod
    def of(cls, field: FieldInfo) -> "Accepts":
        return cls((*_parts(field.annotation), *field.metadata))

    @cached_property
    def types(self) -> frozenset[Any]:
        found = set()
        for part in self.parts:
            origin = get_origin(part)
            if origin is Literal:
                found |= set(map(type, get_args(part)))
            elif origin or isinstance(part, type):
                found.add(origin or part)
        return frozenset(found)

    @property
    def anything(self) -> bool:
        return not self.types.isdisjoint((Any, object))

    @property
    def number(self) -> bool:
        return self.anything or not self.types.isdisjoint((int, float))

    @cached_property
    def only_integers(self) -> bool:
        return int in self.types and float not in self.types

    @property
    def lists(self) -> bool:
        return not self.types.isdisjoint((list, tuple, Sequence))

    @property
    def entries(self) -> "Accepts | None":
        """What each entry takes, where the setting is a table of names and values."""
        for part in self.parts:
            if (get_origin(part) or part) in (dict, Mapping):
                return Accepts(tuple(_parts((get_args(part) or (Any,))[-1])))
        return None

    @property
    def simpler(self) -> Simpler | None:
        return next((part for part in self.parts if isinstance(part, Simpler)), None)

    def convert(self, value: Any) -> Any:
        """Bridges what TOML cannot say and strict settings insist on: tuples, paths, and 1e6 as a count."""
        if isinstance(value, float) and self.only_integers and value.is_integer():
            return int(value)
        if isinstance(value, list) and tuple in self.types:
            return tuple(value)
        if isinstance(value, str) and Path in self.types and str not in self.types:
            return Path(value)
        return value


def _parts(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Union, UnionType, Annotated):
        for part in get_args(annotation):
            yield from _parts(part)
    else:
        yield annotation


def validate(schema: type[S], values: Mapping[str, Any], table: str) -> S:
    """The settings, or an `InputError` that names the first bad key within `table`."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        complaint = _complaint(schema, error.errors())
    key = ".".join(filter(None, (table, complaint.key)))
    raise InputError(f"{key}: {complaint.problem}")


def _complaint(schema: type[Settings], errors: Sequence[Any]) -> SettingError:
    name = "".join(errors[0]["loc"][:1])
    # A union fails once for each member. A member of the right type has the most to say.
    errors = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    error = next((error for error in errors if error["type"] not in _EXPECTED), None)
    if error is None:
        expected = " or ".join(dict.fromkeys(_EXPECTED[error["type"]] for error in errors))
        return SettingError(name, f"expected {expected}, not {shown(errors[0]['input'])}.")
    if cause := error.get("ctx", {}).get("error"):
        return cause if isinstance(cause, SettingError) else SettingError(name, str(cause))
    fields = {field.alias or key: field for key, field in schema.model_fields.items()}
    given = error["input"]
    if error["type"] == "missing":
        return SettingError(name, f"this setting is required. {fields[name].description or ''}".strip())
    if error["type"] == "literal_error" and isinstance(given, str):
        choices = suggest(given, _words(fields[name].annotation))
        return SettingError(name, f"{shown(given)} is not known. {choices}")
    return SettingError(name, f"{error['msg'].removeprefix('Input ')}, not {shown(given)}.")


def _words(annotation: Any) -> Iterator[str]:
    for part in get_args(annotation):
        yield from [str(part)] if get_origin(annotation) is Literal else _words(part)


def shown(value: Any) -> str:
    """A value as a message quotes it: short, whatever its size."""
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(recorded(value))


def recorded(value: Any) -> Any:
    """A value as JSON can hold it. Data held in memory becomes a placeholder."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Mapping):
        return {name: recorded(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return str(value) if isinstance(value, Path) else f"<{type(value).__name__}>"
