"""Lays out a whole file at once, so that a run never has to change its structure."""

import json
import math
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeVar

import h5py
import numpy as np

from riskcurve.errors import InputError, RunError
from riskcurve.layout import Dimension, Group, Layout
from riskcurve.store import format as names
from riskcurve.store.slots import region_bytes

T = TypeVar("T")

MAX_FILE_BYTES = 10**12
_TYPES: dict[str, np.dtype] = {"float": np.dtype("<f8"), "bool": np.dtype("i1")}
_LABELS_AT_ONCE = 1 << 20


def cell_count(layout: Layout) -> int:
    return math.prod(len(dimension.labels) for dimension in layout.cell_dimensions)


def arrangement(layout: Layout) -> str:
    """The order of groups and dimensions, which two studies with equal settings need not share."""
    order = [["", *(dimension.name for dimension in layout.cell_dimensions)]]
    order += [[group.path, *(dimension.name for dimension in group.dimensions)] for group in layout.groups]
    return json.dumps(order)


def file_bytes(layout: Layout, state_bytes: int) -> int:
    """The size of the file, but for a few kilobytes of headers a group."""
    cells = cell_count(layout)
    total = cells * (8 + names.REFERENCE_BYTES) + region_bytes(cells, state_bytes)
    lengths: dict[str, dict[str, int]] = {".": {}}
    for group in layout.groups:
        own = {dimension.name: len(dimension.labels) for dimension in group.dimensions}
        known = lengths[group.path] = _inherited(lengths, group) | own
        total += 8 * sum(own.values())
        for variable in group.variables:
            values = cells * math.prod(known[name] for name in variable.dimensions)
            total += values * _TYPES[variable.dtype].itemsize
    return total


def check_room(size: int, path: Path) -> None:
    advice = "Use fewer cells or candidates, or keep less."
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} would take {size_in_words(size)}; the limit is {size_in_words(MAX_FILE_BYTES)}. {advice}"
        )
    if size > (free := shutil.disk_usage(path.parent).free):
        raise RunError(
            f"{path} would take {size_in_words(size)}; the disk has {size_in_words(free)} free. {advice}"
        )


def size_in_words(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 10**9 else f"{max(size / 1e6, 0.1):.1f} MB"


def lay_out(path: Path, layout: Layout, state_bytes: int) -> None:
    """Writes every group, coordinate and attribute, and sets aside the place of every value."""
    with h5py.File(
        path,
        "w",
        libver=("earliest", "v108"),
        locking=False,
        track_order=True,
        alignment_interval=names.REFERENCE_BYTES,
    ) as file:
        file.attrs["format_version"] = names.FORMAT_VERSION
        file.attrs.update(layout.attributes)
        cell_scales = [_add_scale(file, dimension) for dimension in layout.cell_dimensions]
        _add_progress(file, cell_scales)
        state = _allocate(file, names.STATE, (max(region_bytes(cell_count(layout), state_bytes), 1),), "u1")
        _hide(state)
        state.attrs.update(state_bytes=state_bytes, arrangement=arrangement(layout))
        scales: dict[str, dict[str, h5py.Dataset]] = {".": {}}
        for group in layout.groups:
            scales[group.path] = _add_group(file, group, cell_scales, _inherited(scales, group))


def _inherited(known: Mapping[str, T], group: Group) -> T:
    return next(known[str(above)] for above in PurePosixPath(group.path).parents if str(above) in known)


def _add_progress(file: h5py.File, cell_scales: list[h5py.Dataset]) -> None:
    _add_variable(file, names.DONE, cell_scales, "<i8", "replicates done")
    _add_variable(file, names.REASON, cell_scales, h5py.string_dtype(), "why the cell stopped")
    words = [reason.value for reason in names.StopReason]
    _hide(file.create_dataset(names.REASON_WORDS, data=words, dtype=h5py.string_dtype()))


def _hide(dataset: h5py.Dataset) -> None:
    """netCDF readers take a scale of this name for a bare dimension, and neither list nor load it."""
    dataset.make_scale(f"This is a netCDF dimension but not a netCDF variable.{len(dataset):10}")


def _add_group(
    file: h5py.File, group: Group, cell_scales: list[h5py.Dataset], inherited: dict[str, h5py.Dataset]
) -> dict[str, h5py.Dataset]:
    """Returns the scales that the group's children may use."""
    node = file.create_group(group.path, track_order=True)
    node.attrs.update(group.attributes)
    scales = inherited | {dimension.name: _add_scale(node, dimension) for dimension in group.dimensions}
    for variable in group.variables:
        axes = [*cell_scales, *(scales[name] for name in variable.dimensions)]
        dataset = _add_variable(node, variable.name, axes, _TYPES[variable.dtype], variable.long_name)
        if variable.dtype == "bool":
            dataset.attrs["dtype"] = "bool"
        if variable.name == names.FAILED:
            dataset.attrs.create(names.MESSAGE, b"", dtype=h5py.string_dtype("utf-8", names.MESSAGE_BYTES))
    return scales


def _add_scale(node: h5py.Group, dimension: Dimension) -> h5py.Dataset:
    labels = dimension.labels
    if isinstance(labels, range):
        scale = node.create_dataset(dimension.name, (len(labels),), "<i8", track_order=True)
        for start in range(0, len(labels), _LABELS_AT_ONCE):
            part = labels[start : start + _LABELS_AT_ONCE]
            scale[start : start + len(part)] = np.arange(part.start, part.stop, part.step)
    else:
        kinds = {"b": "i1", "U": h5py.string_dtype(), "O": h5py.string_dtype()}
        stored = labels.astype(kinds.get(labels.dtype.kind, labels.dtype))
        # Tracking the order also lifts the 64 kB limit on the list of variables that use the scale.
        scale = node.create_dataset(dimension.name, data=stored, track_order=True)
        if labels.dtype.kind == "b":
            scale.attrs["dtype"] = "bool"
    scale.make_scale(dimension.name)
    scale.attrs.update(dimension.attributes, long_name=dimension.long_name)
    return scale


def _add_variable(
    node: h5py.Group, name: str, scales: list[h5py.Dataset], dtype: np.dtype | str, long_name: str
) -> h5py.Dataset:
    dataset = _allocate(node, name, tuple(len(scale) for scale in scales), dtype)
    dataset.attrs["long_name"] = long_name
    for axis, scale in enumerate(scales):
        h5py.h5ds.attach_scale(dataset.id, scale.id, axis)
    return dataset


def _allocate(node: h5py.Group, name: str, shape: tuple[int, ...], dtype: np.dtype | str) -> h5py.Dataset:
    """A contiguous dataset whose place in the file is fixed from now on. HDF5 leaves it unwritten."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_obj_track_times(False)
    # Not `create_dataset`, which drops these properties for a scalar.
    kind, space = h5py.h5t.py_create(np.dtype(dtype), logical=True), h5py.h5s.create_simple(shape)
    return h5py.Dataset(h5py.h5d.create(node.id, name.encode(), kind, space, dcpl=properties))
