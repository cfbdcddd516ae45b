"""What every kind of plugin has: a version of the contract, and settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

API_VERSION = 1


@dataclass(frozen=True)
class Simpler:
    """Marks the end of a setting's range that gives the simpler model.

    Use it as `Annotated[int, Simpler("low")]`. Without it, the value listed first is the simplest.
    """

    end: Literal["low", "high"]


class Settings(BaseModel):
    """One value for each setting. Fields give the types, defaults, limits and descriptions.

    In a study, a list or range for a field that takes one value is an axis. A field that takes a
    list is an axis only when it is given a list of lists.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


class Plugin:
    """One instance serves a whole study, on many threads at once. Its docstring is its description."""

    api_version: ClassVar[int]
    Settings: ClassVar[type[Any]] = Settings
    examples: ClassVar[Sequence[Mapping[str, Any]]] = ({},)  # settings to check it with, as in a study
    holds_lock: ClassVar[bool] = False  # whether it spends its time in Python: it then runs in processes
