"""`--select NAME=VALUE`: the part of a sweep that a reader keeps.

    part = choose(file, ["n=50,100", "model=poly"])
    for name in part.models:
        tree[name].to_dataset().isel(part.of(name), missing_dims="ignore")  # xarray
        View(file[name]["risk"], part.of(name)).read()                      # h5py

NAME is `model`, or an axis of the data, of a model or of a validation. A model that lacks the axis is
kept whole, and one that has the axis but none of the values is left out.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import h5py
import numpy as np

from riskcurve.analysis.axes import Axis, spread
from riskcurve.analysis.text import label
from riskcurve.arrays import Ints
from riskcurve.errors import InputError, suggest

_MODEL = "model"
_ROUNDING = 5e-4  # of a value: four digits of it are enough
_MOST_LISTED = 12


@dataclass(frozen=True)
class Slice:
    """Increasing indices along each selected axis. An axis that is not named is kept whole."""

    shared: Mapping[str, Ints]  # along the axes of the data and of the validations
    models: Mapping[str, Mapping[str, Ints]]  # those kept, in the file's order, each with its own axes

    def of(self, model: str) -> dict[str, Ints]:
        return {**self.shared, **self.models[model]}


def choose(file: h5py.File, select: Iterable[str] = ()) -> Slice:
    """Each of `select` is NAME=VALUE or NAME=VALUE,VALUE. Values given for one name add up."""
    groups = {name: node for name, node in file.items() if "family" in node.attrs}
    wanted = _parse(select)
    if not wanted:
        return Slice({}, {name: {} for name in groups})
    below = [node for group in groups.values() for node in group.values() if isinstance(node, h5py.Group)]
    shared = {axis.name: axis for group in [file, *below] for axis in _axes(group)}
    own = {name: {axis.name: axis for axis in _axes(group)} for name, group in groups.items()}
    known = [_MODEL, *shared, *(name for axes in own.values() for name in axes)]
    if unknown := next((name for name in wanted if name not in known), None):
        choices = ", ".join(dict.fromkeys(known))
        raise InputError(f"--select {unknown}: the result has no such axis. The choices are: {choices}.")
    names = _models(wanted.pop(_MODEL, list(groups)), list(groups))
    everywhere = [shared, *own.values()]
    values = {
        name: _values(name, texts, [axes[name] for axes in everywhere if name in axes])
        for name, texts in wanted.items()
    }
    models = {name: _indices(own[name], values) for name in names}
    models = {name: kept for name, kept in models.items() if all(map(len, kept.values()))}
    if not models:
        raise InputError("--select: no one model has all of these values. Select fewer axes at once.")
    return Slice(_indices(shared, values), models)


def _parse(select: Iterable[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for word in select:
        name, _, text = (part.strip() for part in word.partition("="))
        if not name or not text:
            raise InputError(f"--select {word!r}: write NAME=VALUE, such as n=100 or degree=1,3.")
        wanted.setdefault(name, []).append(text)
    return wanted


def _axes(group: h5py.Group) -> Iterator[Axis]:
    return (Axis(node) for node in group.values() if "simplicity" in node.attrs)


def _models(texts: Sequence[str], known: Sequence[str]) -> list[str]:
    names = [name for text in texts for name in ([text] if text in known else _split(text))]
    for name in names:
        if name not in known:
            raise InputError(f"--select model={name}: the result has no such model. {suggest(name, known)}")
    return [name for name in known if name in names]


def _values(name: str, texts: Sequence[str], axes: Sequence[Axis]) -> list[str]:
    """The single values that the texts name. A label with commas of its own is taken whole."""

    def exists(text: str) -> bool:
        return any(_match(axis, text) is not None for axis in axes)

    values = [value for text in texts for value in ([text] if exists(text) else _split(text))]
    for value in values:
        if not exists(value):
            raise InputError(f"--select {name}={value}: {name} has no such value. {_choices(axes)}")
    return values


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _indices(axes: Mapping[str, Axis], values: Mapping[str, Sequence[str]]) -> dict[str, Ints]:
    found = {name: {_match(axes[name], text) for text in values[name]} for name in values if name in axes}
    return {
        name: np.array(sorted(place for place in places if place is not None), np.int64)
        for name, places in found.items()
    }


def _match(axis: Axis, text: str) -> int | None:
    """The place of the label with that text, or of the nearest number within rounding."""
    if not axis.numeric:
        labels = [axis.label(index) for index in range(axis.size)]
        bare = [(label(each) if isinstance(each, bool) else str(each)).replace(" ", "") for each in labels]
        text = text.lower() if isinstance(labels[0], bool) else text.replace(" ", "")
        return bare.index(text) if text in bare else None
    try:
        number = float(text)
    except ValueError:
        return None
    if (equal := np.flatnonzero(axis.values == number)).size:
        return int(equal[0])
    if axis.values.dtype.kind == "i" or not np.isfinite(number):
        return None
    gaps = np.abs(axis.values - number)
    return int(gaps.argmin()) if gaps.min() <= _ROUNDING * abs(number) else None


def _choices(axes: Sequence[Axis]) -> str:
    shown = (label(axis.label(index)) for axis in axes for index in spread(axis.size, _MOST_LISTED))
    listed = ", ".join(dict.fromkeys(shown))
    whole = all(axis.size <= _MOST_LISTED for axis in axes)
    return f"The choices are: {listed}." if whole else f"The choices include: {listed}."
