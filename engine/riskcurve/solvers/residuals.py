"""The squared error of linear fits from the Gram matrix where that keeps its digits."""

import math

import numpy as np

from riskcurve.arrays import Bools, Floats
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, mask_bits, padded, scratch, splat, store_some
from riskcurve.compute.matrices import SET, multiply
from riskcurve.solvers.design import Design
from riskcurve.solvers.matrix_vector import fill_symmetric

_LEAST_SHARE = 1e-4  # of the terms that cancel, for a sum to keep eleven digits
_FLOATS_AT_ONCE = 1 << 19


def mean_squared_residuals(design: Design, coef: Floats) -> Floats:
    """(problems, candidates), from (problems, terms, candidates) coefficients on the framed terms."""
    sums, unsafe = squared_residuals(design.moments.gram, coef)
    if len(members := np.flatnonzero(unsafe)):
        sums[members] = _from_rows(design.take(members), coef[members])
    return sums / design.mass[:, None]


def squared_residuals(gram: Floats, coef: Floats) -> tuple[Floats, Bools]:
    """Their (problems, candidates) sums, and the problems in which too many digits cancelled."""
    sums, unsafe = np.empty((len(coef), coef.shape[2])), np.zeros(len(coef), np.bool_)
    _from_gram(gram, coef, sums, unsafe)
    return sums, unsafe


def _from_rows(design: Design, coef: Floats) -> Floats:
    sums, step = np.zeros((len(coef), coef.shape[2])), max(_FLOATS_AT_ONCE // sum(coef.shape[1:]), 1)
    for start in range(0, design.z.shape[1], step):
        rows = slice(start, start + step)
        misses = design.frame.predict(coef, np.ascontiguousarray(design.z[:, rows]))
        misses -= design.y[:, rows, None]
        weighted = misses if design.weights is None else misses * design.weights[:, rows, None]
        sums += np.einsum("prc,prc->pc", weighted, misses)
    return sums


@kernel
def _from_gram(gram: Floats, coef: Floats, sums: Floats, unsafe: Bools) -> None:
    """y'y + w'(Gw - 2b)."""
    _, terms, candidates = coef.shape
    matrix, product = scratch((terms, padded(terms))), scratch((terms, padded(candidates)))
    lengths = np.empty(terms + 1)
    for p in range(len(coef)):
        fill_symmetric(gram[p], matrix)
        multiply(matrix, coef[p], product[:, :candidates], SET)
        for j in range(terms + 1):
            lengths[j] = math.sqrt(gram[p, j, j])
        for c in range(0, candidates, LANES):
            total, size = splat(gram[p, terms, terms]), splat(lengths[terms])
            for j in range(terms):
                w = load_some(coef, (p, j, c), candidates - c)
                total += w * (load_some(product, (j, c), candidates - c) - 2 * gram[p, terms, j])
                size += abs(w) * lengths[j]
            store_some(sums, (p, c), total, candidates - c)
            unsafe[p] |= mask_bits(~(total >= size * size * _LEAST_SHARE)) != 0
