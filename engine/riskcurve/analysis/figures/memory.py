"""Lays a DataTree out as a result file in memory, so that figures have one way to read."""

import contextlib
import io
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import h5py
import numpy as np

from riskcurve.arrays import Array
from riskcurve.errors import InputError
from riskcurve.store.format import DONE, REPLICATE

if TYPE_CHECKING:
    import xarray as xr


@contextlib.contextmanager
def as_file(tree: "xr.DataTree") -> Iterator[h5py.File]:
    if not (hasattr(tree, "subtree") and "study" in tree.attrs and DONE in tree):
        raise InputError("plot takes a result file's path, or the whole DataTree that run or load returned.")
    with h5py.File(io.BytesIO(), "w", track_order=True) as file:
        _add(file, tree, {})
        yield file


def _add(group: h5py.Group, node: "xr.DataTree", inherited: dict[str, h5py.Dataset]) -> None:
    group.attrs.update(node.attrs)
    own = node.to_dataset(inherit=False)
    scales = dict(inherited)
    for name in map(str, own.indexes):
        scales[name] = scale = group.create_dataset(name, data=_storable(own[name].values), track_order=True)
        scale.make_scale(name)
        if "simplicity" in own[name].attrs:
            scale.attrs["simplicity"] = _ranks(own[name].attrs["simplicity"], len(scale))
    for key, variable in own.data_vars.items():
        if REPLICATE not in variable.dims:
            dataset = group.create_dataset(key, data=_storable(variable.values))
            for number, dimension in enumerate(variable.dims):
                dataset.dims[number].attach_scale(scales[str(dimension)])
    for name, child in node.children.items():
        _add(group.create_group(name, track_order=True), child, scales)


def _storable(values: Array) -> Array:
    kinds = {"b": "i1", "U": h5py.string_dtype(), "O": h5py.string_dtype(), "T": h5py.string_dtype()}
    return values.astype(kinds.get(values.dtype.kind, values.dtype), copy=False)


def _ranks(stored: str, size: int) -> str:
    """The ranks of an axis. Where the user has cut it with xarray, only their direction still holds."""
    ranks = json.loads(stored)
    return (
        stored
        if len(ranks) == size
        else json.dumps(np.arange(size)[:: 1 if ranks[0] <= ranks[-1] else -1].tolist())
    )
