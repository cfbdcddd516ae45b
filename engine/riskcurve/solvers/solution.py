"""What every solver of a linear family offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from riskcurve.arrays import Array, Bools, Floats
from riskcurve.solvers.design import Design, Moments


@dataclass
class Solution:
    coef: Floats  # (problems, terms, candidates), on the framed terms
    status: Array | None = None
    message: str = ""
    stopped_step: Floats | None = None


@dataclass(frozen=True)
class Leverage:
    """The diagonal of the matrix that takes the targets to the fitted values."""

    values: Floats  # (problems, rows, candidates)
    base: Floats  # (problems, rows): the intercept's part, which `values` leave out
    error: Floats  # (problems,): roughly the rounding error


class Solver(ABC):
    smoother = (
        False  # whether it has `leverage`: fits are linear in the targets, and minimise a sum over rows
    )

    @property
    def unpenalised(self) -> bool:
        """Whether the fits depend only on the span of the terms, where the rows determine them."""
        return False

    @abstractmethod
    def solve(self, design: Design) -> Solution: ...

    def from_moments(self, moments: Moments) -> tuple[Floats, Bools]:
        """Coefficients without the rows, and the problems for which that is not safe."""
        raise NotImplementedError

    def suits_moments(self, rank: int) -> bool:
        """Whether `from_moments` is worth trying on rows that determine this many terms."""
        return False

    def dof(self, design: Design, coef: Floats) -> Floats:
        """(problems, candidates): the effective degrees of freedom, without the intercept."""
        raise NotImplementedError

    def leverage(self, design: Design, rows: slice) -> Leverage:
        raise NotImplementedError
