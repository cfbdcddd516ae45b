"""Validation schemes: estimates of a fit's error from its training set alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from riskcurve.arrays import Floats
from riskcurve.contracts.base import Plugin
from riskcurve.contracts.sets import Shape, Splits, Task, TrainingSets
from riskcurve.contracts.source import Population


class Training(ABC):
    """How the fits to whole training sets do on their own rows. Each figure is (sets, candidates)."""

    shape: Shape

    @abstractmethod
    def error(self) -> Floats:
        """The mean loss."""

    @abstractmethod
    def error_se(self) -> Floats:
        """Its standard error over the rows."""

    @abstractmethod
    def deviance(self) -> Floats:
        """-2 log likelihood. For numbers, the noise is normal, with the variance that fits best."""

    @abstractmethod
    def offer(self, name: str) -> Floats:
        """What the `Fits` method that the scheme `needs` returns."""


class Scheme(Plugin, ABC):
    tasks: ClassVar[Sequence[Task]] = ("regression", "classification")
    needs: ClassVar[str | None] = None  # a name in `Family.offers`; models without it are skipped
    stores: ClassVar[Literal["error", "score"]] = "error"  # a score is not in the units of the loss

    def columns(self, settings: Any) -> tuple[str, ...]:
        """Columns of a table that the scheme reads through `Population.column`."""
        return ()

    def check(self, settings: Any, population: Population) -> None:
        """Raises `SettingError` if the scheme cannot be used on this cell."""


class SplitScheme(Scheme):
    """A scheme that refits on some rows and scores on others."""

    @abstractmethod
    def splits(self, settings: Any, sets: TrainingSets, population: Population) -> Splits:
        """The splits of every set. Randomness comes from `sets.streams` alone."""

    @abstractmethod
    def count(self, settings: Any, population: Population) -> int:
        """About how many splits one set has, so that the engine can size its work."""

    def random(self, settings: Any) -> bool:
        """Whether the splits of one training set differ from replicate to replicate."""
        return True

    def combine(
        self, settings: Any, error: Floats, fold_se: Floats, training: Training
    ) -> tuple[Floats, Floats]:
        """The estimate and its standard error, from those of the held-out rows."""
        return error, fold_se


class FormulaScheme(Scheme):
    """A scheme that needs no refitting."""

    @abstractmethod
    def estimate(self, settings: Any, training: Training) -> tuple[Floats, Floats]:
        """The estimate, where lower is better, and its standard error. NaN rules a candidate out."""
