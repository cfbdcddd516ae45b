from collections.abc import Sequence
from typing import Annotated

from riskcurve.plugin import FamilySettings, Field, LogisticFamily, Path, Shape, Simpler
from riskcurve_plugins.families.monomials import MonomialFamily


class Logistic(LogisticFamily, MonomialFamily):
    """Logistic regression on all monomials up to a degree; multinomial for more than two classes."""

    class Settings(FamilySettings):
        degree: Annotated[int, Simpler("low")] = Field(
            1, ge=0, le=200, description="The highest total degree of the log odds in the inputs."
        )

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        return self.for_each_class(super().terms(path, shape), shape)
