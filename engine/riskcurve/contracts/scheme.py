"""Validation schemes: estimates of a fit's error from its training set alone."""

from abc import ABC, abstractmethod
from typing import Any

from riskcurve.contracts.base import Plugin
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.contracts.source import Population


class Scheme(Plugin, ABC):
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
