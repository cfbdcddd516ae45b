"""Where a key that a table does not know was probably meant to go."""

from collections.abc import Iterable
from contextlib import suppress

from riskcurve import registry
from riskcurve.errors import InputError, suggest
from riskcurve.study.options import Options

_HOMES: dict[registry.Kind, str] = {
    "source": "[data]",
    "family": "[models.NAME]",
    "scheme": "[validation.NAME]",
}


def unknown_key(table: str, name: str, known: Iterable[str]) -> InputError:
    key = f"{table}.{name}" if table else name
    return InputError(f"{key}: unknown key. {_elsewhere(table, name) or suggest(name, known)}")


def _elsewhere(table: str, name: str) -> str | None:
    if name in Options.model_fields:
        return f"{name!r} belongs at the top of the study, before the first [table]."
    regularizers = " or ".join(repr(f"{owner}.{name}") for owner in _owners("regularizer", name))
    if regularizers and table.startswith("models."):
        return f"Did you mean {regularizers}?"
    # A plugin of the table's own kind is the likeliest to have been meant.
    for kind in sorted(
        _HOMES, key=lambda kind: _HOMES[kind].strip("[]").split(".")[0] != table.split(".")[0]
    ):
        if name == kind:
            return f"{name!r} belongs in {_HOMES[kind]}."
        if owners := _owners(kind, name):
            return f"{name!r} goes with {kind} = {' or '.join(map(repr, owners))}, in {_HOMES[kind]}."
    if regularizers or name in registry.installed("regularizer"):
        return f"Regularizers and their settings belong in {_HOMES['family']}."
    return None


def _owners(kind: registry.Kind, setting: str) -> list[str]:
    """The built-ins that have the setting. Other packages are not imported for the sake of a hint."""
    owners = []
    for name in registry.installed(kind):
        if registry.claims(kind, name)[0].built_in:
            with suppress(InputError):
                if setting in registry.find(kind, name).plugin.Settings.model_fields:
                    owners.append(name)
    return owners
