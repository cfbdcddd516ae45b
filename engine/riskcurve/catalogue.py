"""What is installed, and what each plugin declares, in words. The command line and the manual share it."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo

from riskcurve import registry
from riskcurve.errors import InputError
from riskcurve.study.fields import Accepts, recorded

_TYPES = {
    bool: "true or false",
    int: "integer",
    float: "number",
    str: "text",
    list: "list",
    tuple: "list",
    dict: "table",
}
_LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_REGULARIZERS = {
    "ridge": "ridge",
    "penalty": "penalties",
    "stopping": "stopping rules",
    "rows": "row transformations",
}


@dataclass(frozen=True)
class Listing:
    """One package's claim to a name."""

    name: str
    package: str  # with its version
    summary: str = ""
    problem: str = ""  # why studies cannot use it


class Setting(NamedTuple):
    setting: str
    type: str
    default: str
    limits: str
    simpler: str
    meaning: str


def listings(kind: registry.Kind) -> Iterator[Listing]:
    """Imports every plugin of the kind, to learn whether it loads."""
    for name in registry.installed(kind):
        claims = registry.claims(kind, name)
        for claim in claims:
            package = f"{claim.package} {claim.version}"
            if claims[0].built_in and not claim.built_in:
                problem = (
                    f"the package {package} claims the name of a built-in {kind}. Rename or uninstall it."
                )
                yield Listing(name, package, problem=problem)
                continue
            try:
                yield Listing(name, package, paragraphs(registry.find(kind, name).plugin)[0])
            except InputError as error:
                yield Listing(name, package, problem=str(error))


def paragraphs(plugin: Any) -> list[str]:
    """Those of its own docstring, each on one line."""
    text = inspect.cleandoc(type(plugin).__doc__ or "It has no description.")
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def supports(kind: registry.Kind, plugin: Any) -> dict[str, str]:
    found = {"Tasks": ", ".join(plugin.tasks)} if kind in ("family", "scheme") else {}
    if kind == "family":
        found["Regularizers"] = ", ".join(_REGULARIZERS.get(own, own) for own in plugin.takes) or "none"
        found["Row weights"] = "yes" if "rows" in plugin.takes else "no"
        if "classification" in plugin.tasks:
            found["Class probabilities"] = "yes" if plugin.probabilities else "no"
        if plugin.path:
            found["Fitted at once"] = ", ".join(plugin.path)
    elif kind == "regularizer":
        found["For families that take"] = _REGULARIZERS[plugin.kind]
    elif kind == "scheme":
        found["Stored as"] = plugin.stores
        if plugin.needs:
            found["For models that offer"] = plugin.needs
    return found


def settings(plugin: Any) -> list[Setting]:
    """Required settings come first."""
    fields = sorted(plugin.Settings.model_fields.items(), key=lambda item: not item[1].is_required())
    return [_setting(name, field) for name, field in fields]


def _setting(name: str, field: FieldInfo) -> Setting:
    accepts = Accepts.of(field)
    marks = [mark for part in accepts.parts for mark in getattr(part, "metadata", [part])]
    limits = [
        f"{sign} {_number(getattr(mark, bound))}"
        for bound, sign in _LIMITS.items()
        for mark in marks
        if isinstance(getattr(mark, bound, None), int | float)
    ]
    types = dict.fromkeys(word for part in accepts.parts for word in _type_words(part))
    simpler = accepts.simpler.end if accepts.simpler else ""
    meaning = (field.description or "").removesuffix(".")
    meaning = meaning[:1].upper() + meaning[1:] + "." * bool(meaning)
    return Setting(name, ", ".join(types) or "any", _default(field), ", ".join(limits), simpler, meaning)


def _type_words(part: Any) -> list[str]:
    if get_origin(part) is Literal:
        return [json.dumps(choice) for choice in get_args(part)]
    return [word for kind, word in _TYPES.items() if (get_origin(part) or part) is kind]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True, validated_data={})
    if isinstance(default, int | float) and not isinstance(default, bool):
        return _number(default)
    return "" if default is None else json.dumps(recorded(default), ensure_ascii=False)


def _number(value: float) -> str:
    """Round numbers of a million and more are written as 1e6."""
    if value == round(value) and (abs(value) < 1e6 or float(f"{value:g}") != value):
        return f"{round(value):,}"
    return f"{value:g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
