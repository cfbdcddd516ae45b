"""Turns terms that are dependent, or too many for the rows, into fewer that are orthogonal.

A rotation keeps the norm of the coefficients. So it changes no ridge fit, and it makes the unpenalised fit
the one with the smallest norm.
"""

from collections.abc import Iterator

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.data.scaling import scaling_of
from riskcurve.solvers.design import Design
from riskcurve.solvers.positive import EPSILON
from riskcurve.solvers.triangular import compress, inverse_cholesky

_MOST_CONDITION = 1e7


def rotations(design: Design, ridge: float) -> Iterator[tuple[Ints, Floats | None]]:
    """Groups of problems, each with (problems, terms, directions) orthonormal or zero columns, or None."""
    _, rows, terms = design.z.shape
    # A row's curvature is at most 1/4, and the ridge's is twice its weight.
    floor = 8 * ridge
    if terms > 2 * rows or (terms >= rows and not ridge):
        easy, turn = _from_gram(design, floor)
    else:
        easy, turn = _well_conditioned(design, floor), None
    if easy.any():
        yield np.flatnonzero(easy), turn
    if len(hard := np.flatnonzero(~easy)):
        yield hard, _from_rows(design.take(hard))


def _well_conditioned(design: Design, floor: float) -> Bools:
    terms, gain = design.z.shape[2], design.frame.gain
    own = gain if design.standardize else scaling_of(design.z, design.weights).gain
    squares = design.mass[:, None] * np.divide(gain, own, out=np.zeros_like(gain), where=gain > 0) ** 2
    easy: Bools = squares.sum(axis=1) <= _MOST_CONDITION * floor
    if not easy.all():
        inverse = inverse_cholesky(design.moments.gram, terms, floor)
        easy |= np.einsum("pij,pij,pj->p", inverse, inverse, squares + floor) < _MOST_CONDITION
    return easy


def _from_gram(design: Design, floor: float) -> tuple[Bools, Floats]:
    """The problems whose rows' Gram matrix loses nothing but what centring removed, and their rotations."""
    values = design.rows()[..., :-2]
    squares, left = np.linalg.eigh(np.nan_to_num(values @ values.swapaxes(1, 2)))
    easy = squares[:, -1] < _MOST_CONDITION * (squares[:, 1] + floor)
    squares[squares <= 64 * EPSILON * squares[:, -1:]] = np.inf
    squares[:, 0] = np.inf
    return easy, values[easy].swapaxes(1, 2) @ (left / np.sqrt(squares)[:, None])[easy]


def _from_rows(design: Design) -> Floats:
    """The rank is judged with each column in units of its own rounding error."""
    frame, terms = design.frame, design.z.shape[2]
    values = design.rows()
    values = compress(values, terms) if values.shape[1] > terms else values[..., :terms]
    noise = np.linalg.norm(values, axis=1) * (1 if design.blur is None else 1 + design.blur)
    noise += np.sqrt(design.mass)[:, None] * np.abs(frame.shift) * frame.gain
    noise[~((noise > 0) & (noise < np.inf))] = 1.0
    _, sizes, right = np.linalg.svd(np.nan_to_num(values / noise[:, None]), full_matrices=False)
    kept = sizes > 32 * EPSILON * np.sqrt(terms)
    _, _, right = np.linalg.svd((sizes * kept)[..., None] * right * noise[:, None], full_matrices=False)
    return np.asarray(right.swapaxes(1, 2) * kept[:, None])
