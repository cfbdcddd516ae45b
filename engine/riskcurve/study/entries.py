"""What a study says about one setting: one value, several, or a tie to data settings."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from riskcurve.data.expression import Expression
from riskcurve.errors import InputError, suggest
from riskcurve.study import ranges
from riskcurve.study.fields import Accepts, shown

_FORMS = (*ranges.KEYS, "value", "expr")


@dataclass(frozen=True)
class Fixed:
    value: Any


@dataclass(frozen=True)
class Sweep:
    count: int
    expand: Callable[[], list[Any]]


class Tie:
    """A setting computed from data settings."""

    def __init__(self, key: str, text: Any, accepts: Accepts, data_names: Collection[str]) -> None:
        if not isinstance(text, str):
            raise InputError(f'{key}.expr: expected text in quotes, such as "n / 2", not {shown(text)}.')
        if not accepts.number:
            raise InputError(f"{key}: only a setting that takes a number can be tied with expr.")
        try:
            self._expression = Expression(text, data_names)
        except InputError as error:
            raise InputError(f"{key}.expr: {error}") from None
        self.key = key
        self.text = text
        self.variables = sorted(self._expression.variables)
        self._accepts = accepts
        self._remembered = lru_cache(maxsize=4096)(self._compute)

    def value(self, data: Mapping[str, Any]) -> float:
        for name in self.variables:
            if not isinstance(data.get(name), int | float):
                raise InputError(f"{self.key}.expr: {self.text!r} needs data.{name} to be set to a number.")
        return self._remembered(*(data[name] for name in self.variables))

    def _compute(self, *inputs: float) -> float:
        try:
            result = self._expression.evaluate(dict(zip(self.variables, map(float, inputs), strict=True)))
        except InputError as error:
            raise InputError(f"{self.key}.expr: {error}") from None
        value = ranges.twelve_digits(result.item())
        if self._accepts.only_integers or (value.is_integer() and float not in self._accepts.types):
            return ranges.nearest_integer(int(value) if value.is_integer() else value)
        return value


Entry: TypeAlias = Fixed | Sweep | Tie


def parse_entry(key: str, given: Any, accepts: Accepts, data_names: Collection[str]) -> Entry:
    if isinstance(given, list) and is_axis(given, accepts):
        if not given:
            raise InputError(f"{key}: the list is empty. Give at least one value, or leave the key out.")
        return Sweep(len(given), lambda: [_one_value(key, item, accepts) for item in given])
    if not isinstance(given, dict) or _is_wrapped(given):
        return Fixed(_one_value(key, given, accepts))
    for name in given:
        if name not in _FORMS:
            raise InputError(f"{key}.{name}: unknown key. {suggest(name, _FORMS)}")
    if given.keys() == {"expr"}:
        return Tie(key, given["expr"], accepts, data_names)
    if given.keys() - ranges.KEYS:
        raise InputError(f"{key}: value and expr each stand alone in their braces.")
    span = ranges.parse_range(key, given, accepts)
    return Sweep(span.count, span.values)


def is_axis(given: list[Any], accepts: Accepts) -> bool:
    return not accepts.lists or any(isinstance(item, list) or _is_wrapped(item) for item in given)


def _is_wrapped(given: Any) -> bool:
    return isinstance(given, dict) and given.keys() == {"value"}


def _one_value(key: str, given: Any, accepts: Accepts) -> Any:
    if _is_wrapped(given):
        given = given["value"]
    elif isinstance(given, dict):
        raise InputError(f"{key}: a list holds plain values. A range or expr takes the place of the list.")
    return accepts.convert(given)
