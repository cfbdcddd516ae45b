"""Least squares with a penalty, over each number of leading terms, each ridge and each lam.

Lasso and elastic net have exact solvers, and any other penalty goes through its proximal step. A problem
is tried on its Gram matrix where that is small, then on its rows if the result could not be certified.
"""

from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.contracts.family import Path, Status
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.coordinate import proximal_paths
from riskcurve.solvers.design import Design, Moments
from riskcurve.solvers.elastic import Candidates, elastic_paths
from riskcurve.solvers.elastic_dual import dual_paths
from riskcurve.solvers.proximal import NO_PENALTY, CompiledPenalty, compiled_penalty
from riskcurve.solvers.ridge import Ridge
from riskcurve.solvers.solution import Solution, Solver
from riskcurve.solvers.triangular import compress

_SPARE_SLOTS = 8  # active terms beyond the number of rows
_NO_DOF = np.empty((0, 0))


@dataclass(frozen=True)
class Penalised(Solver):
    terms: int
    count: int  # of all candidates
    candidates: Candidates  # those with a penalty
    penalty: CompiledPenalty  # `NO_PENALTY` for lasso and elastic net
    plain: Ridge | None  # solves the other candidates
    plain_places: Ints

    @staticmethod
    def of(basis: Basis, path: Path) -> Solver:
        assert path.penalty is not None
        share = _l1_share(path)
        lams, squared = (
            path.lam * (1 if share is None else share),
            path.lam * (0 if share is None else 1 - share),
        )
        ridges = (path.ridge[:, None] + squared) / basis.units[:, None, None] ** 2
        places, zero = np.arange(ridges.size).reshape(ridges.shape), lams == 0
        plain = Ridge(basis.sizes, ridges[..., zero].reshape(len(ridges), -1)) if zero.any() else None
        if plain is not None and zero.all():
            return plain
        order = np.argsort(-lams, kind="stable")[: np.count_nonzero(lams)]
        sequence = places[..., order].ravel()
        size, lam = sequence // ridges[0].size, sequence % len(lams)
        sizes, units = basis.sizes[size].astype(np.int64), basis.units[size]
        candidates = sequence, sizes, lam == order[0], units, ridges.ravel()[sequence], lams[lam]
        penalty = compiled_penalty(*path.penalty) if share is None else NO_PENALTY
        return Penalised(int(sizes.max()), ridges.size, candidates, penalty, plain, places[..., zero].ravel())

    @staticmethod
    def has_dof(path: Path) -> bool:
        return _l1_share(path) is not None

    @staticmethod
    def seconds(path: Path, rows: int, terms: int) -> float:
        """Roughly how long one problem takes, once its Gram matrix is known."""
        active, lams = min(terms, rows + 4), len(path.lam)
        step = 5e-8 + 2e-9 * terms + 5e-11 * active * terms
        return path.size / lams * (lams + active) * step * (1 if _l1_share(path) == 1 else 4)

    def suits_moments(self, rank: int) -> bool:
        return self._suits_gram(rank) and (self.plain is None or self.plain.suits_moments(rank))

    def from_moments(self, moments: Moments) -> tuple[Floats, Bools]:
        coef, missed = self._paths(moments.gram, 0, self.terms, _NO_DOF)
        unsafe = np.asarray(missed.any(axis=1))
        if self.plain is not None:
            coef[..., self.plain_places], inexact = self.plain.from_moments(moments)
            unsafe |= inexact
        return coef, unsafe

    def solve(self, design: Design) -> Solution:
        coef, missed = self._solve(design, _NO_DOF)
        if self.plain is not None:
            coef[..., self.plain_places] = self.plain.solve(design).coef
        return Solution(coef, missed * np.int8(Status.UNCONVERGED) if missed.any() else None)

    def dof(self, design: Design, coef: Floats) -> Floats:
        dof = np.zeros((len(design), self.count))
        if self._has_ridge:
            self._solve(design, dof)
        else:
            dof += np.count_nonzero(coef, axis=1)  # the active terms of a lasso are independent
        if self.plain is not None:
            dof[:, self.plain_places] = self.plain.dof(design, coef[..., self.plain_places])
        return dof

    @property
    def _has_ridge(self) -> bool:
        return bool(self.candidates[4].any())

    def _suits_gram(self, rank: int) -> bool:
        # Without a ridge, no more terms are active than there are rows, so a wider matrix still pays.
        return self.terms <= max(rank, min(512, (2 if self._has_ridge else 16) * rank))

    def _solve(self, design: Design, dof: Floats) -> tuple[Floats, Bools]:
        if not self._suits_gram(design.rank):
            return self._solve_rows(design, dof)
        coef, missed = self._paths(design.moments.gram, 0, self.terms, dof)
        if len(members := np.flatnonzero(missed.any(axis=1))):
            own = dof[members] if dof.size else dof
            coef[members], missed[members] = self._solve_rows(design.take(members), own)
            if dof.size:
                dof[members] = own
        return coef, missed

    def _solve_rows(self, design: Design, dof: Floats) -> tuple[Floats, Bools]:
        values = design.rows()
        if values.shape[1] > 4 * (self.terms + 8):
            values = compress(values, self.terms + 1)
        rows = values.shape[1]
        coef, missed = self._paths(values, rows, min(self.terms, rows + _SPARE_SLOTS), dof)
        if self.penalty is NO_PENALTY and self.terms > rows and self._has_ridge and missed.any():
            dual_paths(values, self.candidates, coef, missed, dof)
        return coef, missed

    def _paths(self, problems: Floats, rows: int, slots: int, dof: Floats) -> tuple[Floats, Bools]:
        coef = np.zeros((len(problems), self.terms, self.count))
        missed = np.zeros((len(problems), self.count), np.bool_)
        if self.penalty is NO_PENALTY:
            elastic_paths(problems, rows, slots, self.candidates, coef, missed, dof)
        else:
            proximal_paths(problems, rows, slots, self.candidates, self.penalty, coef, missed)
        return coef, missed


def _l1_share(path: Path) -> float | None:
    return None if path.penalty is None else path.penalty[0].l1_share(path.penalty[1])
