"""The description of a result file: what evaluation declares and the store lays out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from riskcurve.arrays import Array


@dataclass(frozen=True)
class Dimension:
    name: str
    labels: Array | range  # numbers, booleans or strings
    long_name: str
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Variable:
    """One array for each cell. In the file, the data axes come before `dimensions`."""

    name: str
    dimensions: tuple[str, ...]
    long_name: str
    dtype: Literal["float", "bool"] = "float"


@dataclass(frozen=True)
class Group:
    """A group of the file. Its variables may also use the dimensions of the groups above it."""

    path: str  # "poly", "poly/cv10"
    dimensions: tuple[Dimension, ...]
    variables: tuple[Variable, ...]
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    cell_dimensions: tuple[Dimension, ...]  # the data axes; cells are numbered in C order
    groups: tuple[Group, ...]  # parents first
    attributes: Mapping[str, str]
