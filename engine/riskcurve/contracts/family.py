"""Model families, and the fits that they return."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.contracts.base import Plugin, Settings
from riskcurve.contracts.regularizer import Penalty, RowTransform, Stopping
from riskcurve.contracts.sets import HeldOut, Shape, Splits, Task, TrainingSets


class FamilySettings(Settings):
    standardize: bool = Field(
        True, description="Give each input mean 0 and standard deviation 1 on the training rows."
    )


@dataclass(frozen=True, eq=False)
class Path:
    """Candidates that a family fits at once: every combination of the values in `axes`, in C order.

    `axes` has an entry for each name in `Family.path` that applies, in that order, even where the study
    gives one value. A name is a setting of the family, or `ridge` (the weight of the quadratic
    penalty), `lam` (that of any other penalty) or `steps`. Values come in the study's order.
    """

    settings: Any  # the family's; those in `axes` have their first value
    axes: Mapping[str, Array] = field(default_factory=dict)
    penalty: tuple[Penalty, Any] | None = None  # with its settings
    stopping: Stopping | None = None
    transforms: tuple[tuple[RowTransform, Any], ...] = ()  # the engine applies these

    @property
    def size(self) -> int:
        return math.prod(len(values) for values in self.axes.values())

    @property
    def plain(self) -> bool:
        """Whether nothing but the family's own settings limits the fits."""
        return not self.ridge.any() and self.penalty is None and self.stopping is None

    @property
    def patient(self) -> bool:
        """Whether rows are set aside, as `TrainingSets.monitor`."""
        return self.stopping is not None and self.stopping.patience is not None

    @property
    def changes_rows(self) -> bool:
        return self.patient or bool(self.transforms)

    def seen(self, shape: Shape) -> Shape:
        """The shape of what the family is given."""
        for transform, settings in self.transforms:
            shape = replace(shape, rows=transform.rows(settings, shape.rows))
        return shape

    @property
    def ridge(self) -> Floats:
        return self.axes.get("ridge", np.zeros(1))

    @property
    def lam(self) -> Floats:
        return self.axes.get("lam", np.zeros(1))

    @property
    def steps(self) -> Ints:
        return self.axes["steps"]


class Status(IntEnum):
    OK = 0
    UNCONVERGED = 1
    FAILED = 2


class Fits(ABC):
    """Every candidate of a path, fitted to every set of a batch."""

    status: Array | None = None  # (sets, candidates) of `Status`; None means all are OK
    message: str = ""  # why the first failed fit failed
    stopped_step: Floats | None = None  # (sets, candidates), where there is a patience

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Predictions at x, which is (sets, points, columns), or (1, points, columns) for all sets alike.

        Returns a new (sets, points, candidates) array, or class probabilities as
        (sets, points, classes, candidates).
        """

    def lead(self, x: Floats) -> Floats | None:
        """A shortcut for the 0-1 loss of two classes: (sets, points, candidates), and NaN for a failed fit.

        It has the sign of the second class's probability less the first's, and near 0 also its size.
        """
        return None

    def train_error(self) -> Floats | None:
        """A shortcut: the mean squared error on the training rows, as (sets, candidates)."""
        return None

    def held_out(self, splits: Splits) -> HeldOut | None:
        """A shortcut: what refitting on each split's training rows would predict, scaling included."""
        return None

    def held_out_error(self, splits: Splits) -> Floats | None:
        """A shortcut past `held_out`: each split's mean squared error, as (splits, candidates)."""
        return None

    def coefficients(self) -> Floats:
        """(sets, terms, candidates) in the units of the user's columns, for a family that names terms."""
        raise NotImplementedError

    def dof(self) -> Floats:
        """(sets, candidates): effective degrees of freedom, the intercept included, where offered."""
        raise NotImplementedError


class Family(Plugin, ABC):
    """A kind of model. A set's fit must not depend on which other sets are in its batch."""

    Settings: ClassVar[type[Any]] = FamilySettings
    tasks: ClassVar[Sequence[Task]] = ("regression",)
    takes: ClassVar[Sequence[str]] = ()  # kinds of regularizer; "rows" means that it honours row weights
    path: ClassVar[Sequence[str]] = ()  # what `fit_path` varies at once; has ridge, lam, steps if taken
    random: ClassVar[bool] = True  # whether fits draw random numbers
    probabilities: ClassVar[bool] = True  # if not, it only picks classes, and takes the 0-1 loss alone
    raw_inputs: ClassVar[bool] = False  # whether it acts on `standardize` itself

    @abstractmethod
    def fit_path(self, sets: TrainingSets, path: Path) -> Fits: ...

    def check(self, path: Path, shape: Shape) -> None:
        """Raises `SettingError` if the path cannot be fitted to training sets of this shape."""

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        """The names of `Fits.coefficients`; empty if there are none."""
        return ()

    def centres(self, path: Path) -> bool:
        """Whether standardising subtracts the mean."""
        return True

    def offers(self, path: Path) -> Collection[str]:
        """The names of the optional `Fits` methods that schemes may call, such as `dof`."""
        return ()

    def degree(self, path: Path) -> int | None:
        """A bound on the degree, if every fit is a polynomial in the inputs: risk can then be exact."""
        return None

    def libraries(self, settings: Any) -> Mapping[str, str]:
        """The versions of other packages that decide the fits. A result records them."""
        return {}

    def seconds(self, path: Path, shape: Shape) -> float:
        """Roughly how long one set takes. It sizes the blocks of work, so it must not be measured."""
        return path.size * (1e-3 + 1e-7 * shape.rows * len(shape.columns))

    def refits(self, path: Path, shape: Shape, splits: int) -> float:
        """Roughly how many fits' time this many splits take: fewer, where there is a shortcut."""
        return splits

    def floats(self, path: Path, shape: Shape) -> int:
        """Roughly how many numbers one set's fits hold in memory. It sizes the batches."""
        return (shape.rows + path.size) * len(shape.columns)
