"""Finds plugins by their entry points, and imports one only when it is named."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from types import CodeType, FunctionType
from typing import Any, Literal, TypeAlias, get_args

from riskcurve.contracts.base import API_VERSION, Plugin, Settings
from riskcurve.contracts.family import Family
from riskcurve.contracts.regularizer import Penalty, Quadratic, RowTransform, StoppingRule
from riskcurve.contracts.scheme import Scheme
from riskcurve.contracts.sets import Task
from riskcurve.contracts.source import Source
from riskcurve.errors import InputError, suggest

Kind: TypeAlias = Literal["family", "regularizer", "source", "scheme"]

GROUPS: Mapping[Kind, str] = {
    "family": "riskcurve.families",
    "regularizer": "riskcurve.regularizers",
    "source": "riskcurve.sources",
    "scheme": "riskcurve.schemes",
}
_REGULARIZERS = (Quadratic, Penalty, StoppingRule, RowTransform)
_CONTRACTS: Mapping[Kind, tuple[type[Plugin], ...]] = {
    "family": (Family,),
    "regularizer": _REGULARIZERS,
    "source": (Source,),
    "scheme": (Scheme,),
}
_UNPACKAGED: ContextVar[Mapping[str, type]] = ContextVar("unpackaged")


@dataclass(frozen=True)
class Claim:
    """One package's entry point for a name."""

    entry: EntryPoint
    package: str
    version: str

    @property
    def built_in(self) -> bool:
        return self.package == "riskcurve"


@dataclass(frozen=True)
class Found:
    name: str
    plugin: Any  # an instance of the contract of its kind
    package: str
    version: str


@contextlib.contextmanager
def including(plugins: Mapping[str, type]) -> Iterator[None]:
    """Meanwhile, these classes count as plugins, although no package claims them."""
    for name, plugin in plugins.items():
        kinds = [kind for kind in GROUPS if _is_of_kind(plugin, kind)]
        if not kinds:
            raise InputError(f"plugins: {name!r} is not a subclass of a contract in riskcurve.plugin.")
        if any(claim.built_in for claim in claims(kinds[0], name)):
            raise InputError(f"plugins: {name!r} is the name of a built-in {kinds[0]}. Use another.")
    token = _UNPACKAGED.set(plugins)
    try:
        yield
    finally:
        _UNPACKAGED.reset(token)


def installed(kind: Kind) -> list[str]:
    """The names that packages claim, whether or not they would load."""
    return sorted({*_scan()[kind], *_unpackaged(kind)})


def kinds_of(name: str, kind: Kind | None = None) -> list[Kind]:
    """The kinds that have a plugin of this name, or only the given kind. Raises `InputError` if none does."""
    known = {own: installed(own) for own in GROUPS if kind in (None, own)}
    if found := [own for own, names in known.items() if name in names]:
        return found
    hint = suggest(name, (other for names in known.values() for other in names))
    raise InputError(f"no {kind or 'plugin'} is named {name!r}. {hint}")


def claims(kind: Kind, name: str) -> list[Claim]:
    """Every package that claims the name, riskcurve itself first. More than one is a clash."""
    found = [Claim(entry, *_package(entry.dist)) for entry in _scan()[kind].get(name, ())]
    return sorted(found, key=lambda claim: (not claim.built_in, claim.package))


def find(kind: Kind, name: str) -> Found:
    """A fresh instance of the plugin. A built-in keeps its name whoever else claims it."""
    if plugin := _unpackaged(kind).get(name):
        if breach := _breach(kind, plugin):
            raise InputError(f"the {kind} {name!r} {breach}.")
        return Found(name, plugin(), "unpackaged", _digest(plugin))
    rivals = claims(kind, name)
    if not rivals:
        raise InputError(f"no {kind} is named {name!r}. {suggest(name, installed(kind))}")
    claim = rivals[0]
    if len(rivals) > 1 and not claim.built_in:
        packages = " and ".join(f"{rival.package} {rival.version}" for rival in rivals)
        raise InputError(f"the {kind} {name!r} is claimed by the packages {packages}. Keep only one of them.")
    return Found(name, _instance(kind, claim), claim.package, claim.version)


def _unpackaged(kind: Kind) -> dict[str, type]:
    return {name: plugin for name, plugin in _UNPACKAGED.get({}).items() if _is_of_kind(plugin, kind)}


def _digest(plugin: type) -> str:
    """Stands in for a version, so that a run is not resumed after its class was edited."""
    members = (getattr(member, "__func__", member) for _, member in sorted(vars(plugin).items()))
    functions = (getattr(member, "py_func", member) for member in members)
    parts = [_instructions(function.__code__) for function in functions if isinstance(function, FunctionType)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _instructions(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_instructions(constant) for constant in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _is_of_kind(plugin: Any, kind: Kind) -> bool:
    return isinstance(plugin, type) and issubclass(plugin, _CONTRACTS[kind])


@cache
def _scan() -> Mapping[Kind, Mapping[str, Sequence[EntryPoint]]]:
    # Each call of `entry_points` reads a file of every installed package, so there is only one.
    everything = entry_points()
    named: dict[Kind, dict[str, list[EntryPoint]]] = {kind: {} for kind in GROUPS}
    for kind, group in GROUPS.items():
        for entry in everything.select(group=group):
            named[kind].setdefault(entry.name, []).append(entry)
    return named


@cache
def _package(distribution: Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


def _instance(kind: Kind, claim: Claim) -> Any:
    who = f"the {kind} {claim.entry.name!r} of the package {claim.package} {claim.version}"
    try:
        plugin = claim.entry.load()
        breach = _breach(kind, plugin)
        if breach is None:
            return plugin()
    except (Exception, SystemExit) as error:
        breach = f"failed to load ({type(error).__name__}: {error})"
    raise InputError(f"{who} {breach}. Repair, upgrade or uninstall that package.")


def _breach(kind: Kind, plugin: Any) -> str | None:
    """How the object falls short of the contract of its kind, if it does."""
    if not _is_of_kind(plugin, kind):
        return f"is not a subclass of {' or '.join(contract.__name__ for contract in _CONTRACTS[kind])}"
    version = getattr(plugin, "api_version", None)
    if version is None:
        return f"has no api_version: its class needs the line `api_version = {API_VERSION}`"
    if version != API_VERSION:
        return f"has api_version {version!r}, and this riskcurve needs {API_VERSION}"
    if not (isinstance(plugin.Settings, type) and issubclass(plugin.Settings, Settings)):
        return "has Settings that are not a subclass of riskcurve.plugin.Settings"
    return _misdeclared(plugin) if kind == "family" else None


def _misdeclared(family: type[Family]) -> str | None:
    allowed = {
        "tasks": get_args(Task),
        "takes": [contract.kind for contract in _REGULARIZERS],
        "path": [*family.Settings.model_fields, "ridge", "lam", "steps"],
    }
    for attribute, known in allowed.items():
        names = getattr(family, attribute)
        if isinstance(names, str):
            return f'has a string for `{attribute}`: write `{attribute} = ("{names}",)`, with the comma'
        if unknown := [name for name in names if name not in known]:
            return f"has {unknown[0]!r} in `{attribute}`, which may hold only {', '.join(known)}"
    return None
