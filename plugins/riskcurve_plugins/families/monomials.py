"""What `polynomial` and `logistic` share."""

from collections.abc import Sequence

from riskcurve.plugin import (
    API_VERSION,
    Basis,
    LinearFamily,
    Monomials,
    Path,
    Shape,
    TrainingSets,
    monomial_count,
    monomial_names,
)


class MonomialFamily(LinearFamily):
    """The terms are all monomials up to the setting `degree`."""

    api_version = API_VERSION
    path = ("degree", *LinearFamily.PATH)
    random = False
    raw_inputs = True
    size_setting = "degree"

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        return Monomials(sets, path.axes["degree"], path.settings.standardize)

    def width(self, path: Path, shape: Shape) -> int:
        return monomial_count(len(shape.columns), self.highest_degree(path))

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        return ("intercept", *monomial_names(shape.columns, self.highest_degree(path)))

    @staticmethod
    def highest_degree(path: Path) -> int:
        return int(path.axes["degree"].max())
