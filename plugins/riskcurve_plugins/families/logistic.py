from collections.abc import Sequence
from typing import Annotated

from riskcurve.plugin import (
    API_VERSION,
    Basis,
    FamilySettings,
    Field,
    LogisticFamily,
    Monomials,
    Path,
    Shape,
    Simpler,
    TrainingSets,
    monomial_count,
    monomial_names,
)


class Logistic(LogisticFamily):
    """Logistic regression on all monomials up to a degree; multinomial for more than two classes."""

    api_version = API_VERSION
    path = ("degree", *LogisticFamily.PATH)
    random = False
    raw_inputs = True
    size_setting = "degree"

    class Settings(FamilySettings):
        degree: Annotated[int, Simpler("low")] = Field(
            1, ge=0, le=200, description="The highest total degree of the log odds in the inputs."
        )

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        return Monomials(sets, path.axes["degree"], path.settings.standardize)

    def width(self, path: Path, shape: Shape) -> int:
        return monomial_count(len(shape.columns), int(path.axes["degree"].max()))

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        names = monomial_names(shape.columns, int(path.axes["degree"].max()))
        return self.for_each_class(("intercept", *names), shape)
