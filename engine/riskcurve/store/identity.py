"""Decides whether an existing file holds the study that is about to run."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import h5py

from riskcurve.layout import Layout
from riskcurve.store.format import STATE
from riskcurve.store.structure import arrangement

# Recorded, but no reason to refuse a file.
_INFORMATIVE = {"notes", "numpy_version", "numba_version"}
_SHOWN_DIFFERENCES = 5
_SHOWN_CHARACTERS = 80


def difference(file: h5py.File, layout: Layout) -> str | None:
    """What, other than the number of replicates, sets the file's study apart from the layout's."""
    theirs, ours = _study(file.attrs), _study(layout.attributes)
    found = list(differences(theirs, ours))
    if not found:
        compared = [name for name in layout.attributes if name not in {"study", *_INFORMATIVE}]
        theirs = {name: file.attrs.get(name) for name in compared}
        found = list(differences(theirs, {name: layout.attributes[name] for name in compared}))
    if not found and file[STATE].attrs["arrangement"] != arrangement(layout):
        return "its models, validations or axes come in another order"
    if len(found) > _SHOWN_DIFFERENCES:
        found[_SHOWN_DIFFERENCES:] = [f"and {len(found) - _SHOWN_DIFFERENCES} more"]
    return "; ".join(found) or None


def _study(attributes: Mapping[str, str]) -> dict[str, Any]:
    return {key: value for key, value in json.loads(attributes["study"]).items() if key != "replicates"}


def differences(theirs: Any, ours: Any, key: str = "") -> Iterator[str]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for name in theirs | ours:
            yield from differences(theirs.get(name), ours.get(name), f"{key}.{name}" if key else name)
    elif theirs != ours:
        yield f"{key} is {_shown(theirs)} there and {_shown(ours)} here"


def _shown(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
