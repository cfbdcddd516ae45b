"""Least squares or ridge on the best subset of the terms, for each size of subset and each lam."""

from dataclasses import dataclass, replace

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, padded, scratch, splat, store
from riskcurve.compute.matrices import SET, multiply
from riskcurve.solvers.design import Design, Frame, Moments
from riskcurve.solvers.matrix_vector import fill_symmetric
from riskcurve.solvers.ridge import Ridge, column_noise
from riskcurve.solvers.solution import Solution, Solver
from riskcurve.solvers.subset_search import search
from riskcurve.solvers.triangular import compress, inverse_cholesky

_MOST_INFLATION = 1e6  # of a column's variance by the others, for which a Gram matrix is accurate enough
_COLUMNS_A_STEP = 16


@dataclass(frozen=True)
class Subsets(Solver):
    sizes: Ints
    lams: Floats
    exact: bool
    columns: int

    def solve(self, design: Design) -> Solution:
        if not self.suits_moments(design.rank):
            return Solution(self._from_rows(design))
        coef, unsafe = self.from_moments(design.moments)
        if len(members := np.flatnonzero(unsafe)):
            coef[members] = self._from_rows(design.take(members))
        return Solution(coef)

    def _from_rows(self, design: Design) -> Floats:
        rows, terms = design.rows(), design.z.shape[2]
        if rows.shape[1] > terms and (self.exact or 4 * self.sizes.max() > terms):
            rows = compress(rows, terms + 1)
        coef, used = self._search(rows, 16 * column_noise(design, rows[..., :terms]))
        for p, k, c in np.argwhere(used.sum(axis=1) < self.sizes[:, None]).tolist():
            # Too few columns are independent. Others fill the subset, and the smallest norm decides.
            subset = np.argsort(~used[p, :, k, c], kind="stable")[: self.sizes[k]]
            if design.frame.gain[p, subset[used[p, :, k, c].sum() :]].any():
                solver = Ridge(self.sizes[k, None], self.lams[None, c, None])
                coef[p, subset, k, c] = solver.solve(_only(design, p, subset)).coef[0, :, 0]
        return coef.reshape(len(design), terms, -1)

    def suits_moments(self, rank: int) -> bool:
        """A few forward steps among many columns cost less than their Gram matrix."""
        return self.columns <= rank and (
            self.exact or self.columns <= _COLUMNS_A_STEP * int(self.sizes.max())
        )

    def from_moments(self, moments: Moments) -> tuple[Floats, Bools]:
        terms = self.columns
        rows, unsafe = np.zeros((len(moments.gram), terms, terms + 1)), np.empty(len(moments.gram), np.bool_)
        _factor_rows(moments.gram, inverse_cholesky(moments.gram, terms, 0.0), rows, unsafe)
        noise = 1e-8 * np.sqrt(np.einsum("pii->pi", moments.gram)[:, :terms])
        return self._search(rows, noise)[0].reshape(len(rows), terms, -1), unsafe

    def dof(self, design: Design, coef: Floats) -> Floats:
        """That of the chosen columns, as if they had not been searched for."""
        used, lams = coef != 0, np.tile(self.lams, len(self.sizes))
        dof: Floats = np.minimum(used.sum(axis=1), design.rank).astype(np.float64)
        for c in np.flatnonzero(lams):
            own = used[:, :, None, c] * design.moments.gram[:, :-1, :-1] * used[:, None, :, c]
            values = np.maximum(np.linalg.eigvalsh(own), 0)
            dof[:, c] = np.sum(values / (values + lams[c]), axis=1)
        return dof

    def _search(self, rows: Floats, noise: Floats) -> tuple[Floats, Bools]:
        shape = *noise.shape, len(self.sizes), len(self.lams)
        coef, used = np.zeros(shape), np.zeros(shape, np.bool_)
        search(rows, noise**2, self.sizes, self.lams, self.exact, coef, used)
        return coef, used


@kernel
def _factor_rows(gram: Floats, inverse: Floats, rows: Floats, unsafe: Bools) -> None:
    """Rows with this Gram matrix, and the target last, from its inverse factor. Unsafe ones stay 0."""
    terms = inverse.shape[1]
    matrix, inflations = scratch((terms + 1, padded(terms + 1))), scratch((padded(terms),))
    for p in range(len(gram)):
        for j in range(0, terms, LANES):
            squares = splat(0.0)
            for i in range(j, terms):
                entries = load_some(inverse, (p, i, j), terms - j)
                squares += entries * entries
            store(inflations, j, squares)
        inflation = 0.0
        for j in range(terms):
            inflation += inflations[j] * gram[p, j, j]
        unsafe[p] = not inflation < _MOST_INFLATION
        if not unsafe[p]:
            fill_symmetric(gram[p], matrix)
            multiply(inverse[p], matrix[:terms], rows[p], SET)


def _only(design: Design, problem: int, subset: Ints) -> Design:
    one = design.take(slice(problem, problem + 1))
    z, shift, gain = (part.take(subset, axis=-1) for part in (one.z, one.frame.shift, one.frame.gain))
    return replace(one, z=z, frame=Frame(shift, gain, one.frame.offset))
