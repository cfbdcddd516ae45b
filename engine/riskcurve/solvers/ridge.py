"""Least squares and ridge: minimises |y - Zw|² + lam |w|² over each number of leading terms, and each lam.

Each problem takes the fastest way that is accurate for it: the Gram matrix of its terms; that of its
rows, where terms outnumber them; or else QR and singular values, which also give the smallest-norm fit.
"""

from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import padded, scratch
from riskcurve.compute.matrices import ADD_LOWER, add_scaled, multiply, products, transpose_into
from riskcurve.contracts.family import Path
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.design import Design, Moments
from riskcurve.solvers.positive import EPSILON, Grid, solve_nested, solve_positive
from riskcurve.solvers.singular import orthogonal_rows
from riskcurve.solvers.solution import Leverage, Solution, Solver
from riskcurve.solvers.triangular import compress, inverse_transpose


@dataclass(frozen=True)
class Ridge(Solver):
    sizes: Ints
    lams: Floats  # (sizes, lams)

    smoother = True

    @staticmethod
    def of(basis: Basis, path: Path) -> "Ridge":
        return Ridge(basis.sizes, path.ridge / basis.units[:, None] ** 2)

    @staticmethod
    def has_dof(path: Path) -> bool:
        return True

    @staticmethod
    def seconds(path: Path, rows: int, terms: int) -> float:
        """Roughly how long one problem takes, once its Gram matrix is known."""
        small = min(terms, rows + 4)
        return 4e-11 * small * small * (small + path.size) + 3e-10 * (terms + 4) * (path.size + 20)

    @property
    def unpenalised(self) -> bool:
        return not self.lams.any()

    def solve(self, design: Design) -> Solution:
        return Solution(_flat(self._grid(design, None).coef))

    def suits_moments(self, rank: int) -> bool:
        return bool(self.sizes.max() <= rank)

    def from_moments(self, moments: Moments) -> tuple[Floats, Bools]:
        grid = solve_positive(moments.gram, self.sizes, self.lams)
        return _flat(grid.coef), np.asarray(grid.unsafe.any(axis=1))

    def leverage(self, design: Design, rows: slice) -> Leverage:
        grid = self._grid(design, rows)
        weights = np.ones_like(design.y[:, rows]) if design.weights is None else design.weights[:, rows]
        return Leverage(
            _flat(grid.quadratic), weights * (design.intercept / design.mass[:, None]), grid.error
        )

    def dof(self, design: Design, coef: Floats) -> Floats:
        """Each term counts 1, less lam times its entry on the diagonal of (G + lam I)⁻¹."""
        if self.suits_moments(design.rank):
            varies = design.frame.gain > 0
            units = np.eye(varies.shape[1]) * varies[:, None]
            grid = solve_positive(design.moments.gram, self.sizes, self.lams, units)
            if not grid.unsafe.any():
                counts = varies @ (np.arange(varies.shape[1])[:, None] < self.sizes).astype(np.float64)
                dof: Floats = counts[..., None] - self.lams * grid.quadratic.sum(axis=1)
                return dof.reshape(len(design), -1)
        return self._summed_leverages(design, coef)

    def _summed_leverages(self, design: Design, coef: Floats) -> Floats:
        step = max((1 << 20) // (len(design) * sum(coef.shape[1:])), 4096)
        parts = (slice(start, start + step) for start in range(0, design.z.shape[1], step))
        return np.asarray(sum(self.leverage(design, rows).values.sum(axis=1) for rows in parts))

    def _grid(self, design: Design, rows: slice | None) -> Grid:
        vectors = None if rows is None else design.rows(rows)
        narrow = self.sizes <= design.rank
        if narrow.all():
            grid = solve_positive(design.moments.gram, self.sizes, self.lams, vectors)
        else:
            grid = Grid.blank(
                len(design), design.z.shape[2], 0 if vectors is None else vectors.shape[1], self.lams
            )
            if narrow.any():
                part = solve_positive(
                    design.leading(self.sizes[narrow].max()).moments.gram,
                    self.sizes[narrow],
                    self.lams[narrow],
                    vectors,
                )
                _place(grid, narrow, part)
            _solve_wide(design, self.sizes, self.lams, rows, grid)
        members = np.flatnonzero(grid.unsafe.any(axis=1))
        if len(members):
            careful = Grid(
                grid.coef[members], grid.unsafe[members], grid.quadratic[members], grid.error[members]
            )
            _solve_carefully(design.take(members), self.sizes, self.lams, rows, careful)
            grid.coef[members], grid.quadratic[members], grid.error[members] = (
                careful.coef,
                careful.quadratic,
                careful.error,
            )
        return grid


def _flat(values: Floats) -> Floats:
    return values.reshape(*values.shape[:2], values.shape[2] * values.shape[3])


def _place(grid: Grid, sizes: Bools, part: Grid) -> None:
    grid.coef[:, : part.coef.shape[1], sizes], grid.quadratic[:, :, sizes] = part.coef, part.quadratic
    grid.unsafe[:, sizes], grid.error = part.unsafe, part.error


def _solve_wide(design: Design, sizes: Ints, lams: Floats, rows: slice | None, grid: Grid) -> None:
    """w = Z'(ZZ' + lam I)⁻¹y."""
    values, count = design.rows(), design.z.shape[1]
    gram, done = np.zeros((len(design), count + 1, count + 1)), 0
    gram[:, -1, :-1] = values[..., -2]
    # Centring leaves one direction without an eigenvalue. The target has no part in it, so give it one.
    ones = values[..., -1] * (design.intercept / np.sqrt(design.mass)[:, None])
    filler, units = np.zeros(len(design)), None if rows is None else np.eye(count)[None, rows].copy()
    for place in (place for place in np.argsort(sizes) if sizes[place] > design.rank):
        size = int(sizes[place])
        _add_terms(values, done, size, ones, filler, gram)
        part, done = solve_positive(gram, np.array([count]), lams[place, None], units), size
        grid.coef[:, :size, place] = products(values[..., :size].swapaxes(1, 2), part.coef[:, :, 0])
        grid.unsafe[:, place] = part.unsafe[:, 0] | ~np.einsum("pii->pi", gram)[:, :-1].all(axis=1)
        if rows is not None:
            filled = ones[:, rows, None] ** 2 * (filler[:, None] / (filler[:, None] + lams[place]))[:, None]
            grid.quadratic[:, :, place] = 1 - lams[place] * part.quadratic[:, :, 0] - filled
            np.maximum(grid.error, part.error, out=grid.error)


@kernel
def _add_terms(values: Floats, start: int, stop: int, ones: Floats, filler: Floats, gram: Floats) -> None:
    """Adds these terms' products of rows, and raises the eigenvalue along `ones` by the mean of theirs."""
    count = values.shape[1]
    columns = scratch((64, padded(count)))
    for s in range(len(values)):
        own, before = gram[s, :count, :count], 0.0
        for i in range(count):
            before += own[i, i]
        for first in range(start, stop, len(columns)):
            part = values[s, :, first : min(first + len(columns), stop)]
            transpose_into(part, columns)
            multiply(part, columns[: part.shape[1]], own, ADD_LOWER)
        rise = -before / count
        for i in range(count):
            rise += own[i, i] / count
        filler[s] += rise
        for i in range(count):
            add_scaled(ones[s], rise * ones[s, i], gram[s, i, : i + 1])


def _solve_carefully(design: Design, sizes: Ints, lams: Floats, rows: slice | None, grid: Grid) -> None:
    """Replaces what is unsafe in the grid."""
    values, terms = design.rows(), design.z.shape[2]
    vectors = None if rows is None else design.rows(rows)
    tall = values.shape[1] > terms
    factor = compress(values, terms + 1) if tall else values
    noise = column_noise(design, factor[..., :terms])
    if tall and not lams.any():
        size = int(sizes.max())
        inverse, target = inverse_transpose(factor, size), factor[:, :, -1]
        for place in range(lams.shape[1]):
            closeness = solve_nested(inverse, target, True, noise**2, sizes, vectors, grid, place)
        # That is about (rounding / smallest singular value)². Near 1, the singular values must decide.
        grid.unsafe = ~(closeness < 1)
        grid.error = np.sqrt(np.max(closeness, axis=1, where=~grid.unsafe, initial=0)) / 32
    for place in np.flatnonzero(grid.unsafe.any(axis=0)).tolist():
        members, size = np.flatnonzero(grid.unsafe[:, place]), sizes[place]
        part = factor[members, : size if tall else None][..., [*range(size), terms]]
        own = None if vectors is None else vectors[members]
        coef, quadratic, error = _by_singular_values(
            np.ascontiguousarray(part), noise[members, :size], lams[place], own
        )
        grid.coef[members, :size, place], grid.quadratic[members, :, place] = coef, quadratic
        grid.error[members] = np.maximum(grid.error[members], error)


def column_noise(design: Design, columns: Floats) -> Floats:
    """(problems, terms): how far each framed column may be from its true value, through rounding alone."""
    squares = np.einsum("prt,prt->pt", columns, columns)
    # The rounding happened before centring, so a column far from 0 has lost more of its spread.
    squares += design.mass[:, None] * (design.frame.shift * design.frame.gain) ** 2
    inherited = 1 if design.blur is None else 1 + design.blur
    return np.asarray(EPSILON * (32 + np.sqrt(design.z.shape[1])) * np.sqrt(squares) * inherited)


def _by_singular_values(
    rows: Floats, noise: Floats, lams: Floats, vectors: Floats | None
) -> tuple[Floats, Floats, Floats]:
    rotated = orthogonal_rows(rows, noise)
    directions, targets = rotated[..., :-1].swapaxes(1, 2), rotated[..., -1:]
    squares = np.einsum("ptk,ptk->pk", directions, directions)
    rounding = np.sqrt(np.einsum("ptk,ptk,pt->pk", directions, directions, noise**2))
    real = squares > rounding
    gains = np.where(real[..., None], 1 / (squares[..., None] + lams), 0)
    error = np.max(rounding / (squares + lams.min()), axis=1, where=real, initial=0) / 32
    quadratic = np.empty((len(rows), 0, len(lams)))
    if vectors is not None:
        weights = np.where(real[..., None], gains / squares[..., None], 0)
        quadratic = products(products(vectors, directions) ** 2, weights)
    return products(directions, gains * targets), quadratic, error
