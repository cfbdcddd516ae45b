"""Regularizers: penalties on the coefficients, stopping rules, and transformations of the rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from riskcurve.arrays import Floats
from riskcurve.contracts.base import Plugin, Settings, Simpler
from riskcurve.contracts.sets import Shape, TrainingSets


class Regularizer(Plugin):
    kind: ClassVar[str]  # what a family must list in `takes`

    def check(self, settings: Any, shape: Shape) -> None:
        """Raises `SettingError` if the regularizer cannot be used on training sets of this shape."""


class PenaltySettings(Settings):
    lam: Annotated[float, Simpler("high")] = Field(1.0, ge=0, description="The weight of the penalty.")


class Quadratic(Regularizer):
    """Adds `lam` times the sum of squared coefficients, which families solve for directly."""

    kind = "ridge"
    Settings: ClassVar[type[Any]] = PenaltySettings


class Penalty(Regularizer):
    """Adds a penalty that is a sum over the coefficients.

    `value(w, lam, parameters)` is one coefficient's penalty, its weight `lam` included.
    `prox(z, step, lam, parameters)` is the w that minimises (w - z)² / 2 + step * value(w).
    Both are compiled with Numba and wrapped in `staticmethod`.
    """

    kind = "penalty"
    Settings: ClassVar[type[Any]] = PenaltySettings
    value: Callable[[float, float, Floats], float]
    prox: Callable[[float, float, float, Floats], float]

    def parameters(self, settings: Any) -> tuple[float, ...]:
        """The settings other than `lam`, as `value` and `prox` receive them."""
        return ()

    def l1_share(self, settings: Any) -> float | None:
        """The s for which the penalty is lam * (s|w| + (1 - s)w²), if any: those have exact solvers."""
        return None


@dataclass(frozen=True)
class Stopping:
    """How gradient descent runs. The numbers of steps are `Path.steps`."""

    rate: float | None  # None leaves the family to pick a safe one
    patience: int | None
    fraction: float  # the share of rows set aside where there is a patience


class StoppingRule(Regularizer, ABC):
    """Replaces the exact fit by gradient descent. Its settings include `steps`."""

    kind = "stopping"

    @abstractmethod
    def stopping(self, settings: Any) -> Stopping: ...


class RowTransform(Regularizer, ABC):
    """Changes the training rows, for any family that takes row weights."""

    kind = "rows"
    after_scaling: ClassVar[bool] = False  # if so, `sets.scaling` is fixed before the rows change

    @abstractmethod
    def transform(self, settings: Any, sets: TrainingSets) -> TrainingSets:
        """New training sets. Randomness comes from `sets.streams` alone."""

    def rows(self, settings: Any, rows: int) -> int:
        """How many rows come out."""
        return rows
