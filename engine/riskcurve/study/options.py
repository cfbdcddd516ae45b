"""The keys at the top of a study."""

from typing import Literal

from pydantic import Field

from riskcurve.contracts.base import Settings
from riskcurve.study import limits


class Options(Settings):
    seed: int = Field(0, ge=0)
    replicates: int | None = Field(None, ge=1, le=limits.REPLICATES)
    loss: Literal["squared", "zero_one", "brier", "log"] | None = None
    keep: list[Literal["coef", "replicates", "curves"]] = Field(default_factory=list)
    precision: float | None = Field(None, gt=0, le=1)
