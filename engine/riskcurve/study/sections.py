"""The sections of a study, each with its plugins found and its tables parsed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from riskcurve import registry
from riskcurve.errors import InputError, suggest
from riskcurve.study.fields import Accepts, shown
from riskcurve.study.hints import unknown_key
from riskcurve.study.table import Table, as_table, parse_table


@dataclass(frozen=True)
class Section:
    """One plugin, and what the study says about it."""

    kind: registry.Kind
    found: registry.Found
    table: Table


@dataclass(frozen=True)
class ModelSections:
    family: Section
    regularizers: tuple[Section, ...]
    order: tuple[str, ...]  # the keys of the model's table

    @property
    def all(self) -> tuple[Section, ...]:
        return (self.family, *self.regularizers)

    @property
    def lengths(self) -> dict[str, int]:
        return {key: length for section in self.all for key, length in section.table.lengths.items()}


def parse_data(given: Any) -> Section:
    found, rest = _chosen("data", "source", given)
    return Section("source", found, parse_table("data", "", found.plugin.Settings, rest, numbers_of(found)))


def numbers_of(source: registry.Found) -> list[str]:
    """The data settings that an `expr` may use."""
    fields = source.plugin.Settings.model_fields
    return [name for name, field in fields.items() if {int, float} & Accepts.of(field).types]


def parse_validation(name: str, given: Any, data_names: Collection[str]) -> Section:
    key = f"validation.{name}"
    found, rest = _chosen(key, "scheme", given)
    return Section("scheme", found, parse_table(key, f"{name}_", found.plugin.Settings, rest, data_names))


def parse_model(name: str, given: Any, data_names: Collection[str]) -> ModelSections:
    key = f"models.{name}"
    family, rest = _chosen(key, "family", given)
    fields, installed = family.plugin.Settings.model_fields, registry.installed("regularizer")
    regularizers = []
    for word, value in rest.items():
        if word not in fields:
            if word not in installed:
                raise unknown_key(key, word, [*fields, *installed])
            regularizers.append(_regularizer(f"{key}.{word}", word, value, data_names))
    _check_combination(key, family, regularizers)
    own = {word: value for word, value in rest.items() if word in fields}
    table = parse_table(key, "", family.plugin.Settings, own, data_names)
    return ModelSections(Section("family", family, table), tuple(regularizers), tuple(rest))


def _regularizer(key: str, name: str, given: Any, data_names: Collection[str]) -> Section:
    found = _find(key, "regularizer", name)
    schema = found.plugin.Settings
    example = next((f"{name}.{field} = VALUE" for field in schema.model_fields), f"{name} = {{}}")
    table = parse_table(key, f"{name}_", schema, as_table(key, given, example), data_names)
    return Section("regularizer", found, table)


def _check_combination(key: str, family: registry.Found, regularizers: list[Section]) -> None:
    seen: dict[str, str] = {}
    for section in regularizers:
        name, kind = section.found.name, section.found.plugin.kind
        if kind not in family.plugin.takes:
            raise InputError(
                f"{key}.{name}: the family {family.name!r} does not take the regularizer {name!r}. "
                "Remove it, or choose another family."
            )
        if kind != "rows" and kind in seen:
            raise InputError(f"{key}: {seen[kind]!r} and {name!r} cannot be combined. Keep one of them.")
        seen[kind] = name


def _chosen(key: str, kind: registry.Kind, given: Any) -> tuple[registry.Found, Mapping[str, Any]]:
    """The plugin that a table names under the key `kind`, and the table's other keys."""
    header = key if kind == "source" else f"{key.partition('.')[0]}.NAME"
    rest = dict(as_table(key, given, f'[{header}] with {kind} = "..." under it'))
    if kind not in rest:
        for typo in get_close_matches(kind, rest, n=1, cutoff=0.75):
            raise InputError(f"{key}.{typo}: unknown key. Did you mean {kind!r}?")
        raise InputError(f"{key}.{kind}: this key is required. {suggest('', registry.installed(kind))}")
    name = rest.pop(kind)
    if not isinstance(name, str):
        raise InputError(f"{key}.{kind}: expected one name in quotes, not {shown(name)}.")
    return _find(f"{key}.{kind}", kind, name), rest


def _find(key: str, kind: registry.Kind, name: str) -> registry.Found:
    try:
        return registry.find(kind, name)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
