"""The state of a search, and its L-BFGS steps, which build on a factor of the Hessian or on a diagonal."""

from typing import NamedTuple

from riskcurve.arrays import Floats, integer
from riskcurve.compute.kernel import helper, inline
from riskcurve.compute.lanes import LANES, load, padded, splat, store
from riskcurve.solvers.inverse_factor import backward, dot, forward

MEMORY = 12  # the steps that are remembered

# The rows of `Search.vectors`; the latest solutions start at the last. Numba would compile `blend` once for
# each plain integer.
W, GRADIENT, STEP, TRIAL, NEXT_GRADIENT, DIAGONAL, HALF, SPARE, PAST = map(integer, range(9))
# The places in `Search.state`: whether there is a factor, whether rounding blurs it or has cost it a term,
# the steps since, its scale, the objective, and the least weight of a row.
FACTORED, BLURRED, LOST, AGE, SCALE, VALUE, LIGHTEST = range(7)


class Search(NamedTuple):
    vectors: Floats
    moves: Floats  # the latest steps
    changes: Floats  # and what they did to the gradient
    numbers: Floats  # (2, memory): 1 / the product of each such pair, and room
    state: Floats
    factor: Floats
    patience: float  # the steps that cost as much as a factor


@inline
def blend(out: Floats, row: int, kept: float, source: Floats, other: int, factor: float) -> None:
    """`out[row] = kept * out[row] + factor * source[other]`."""
    for u in range(0, out.shape[1], LANES):
        old = load(out, (row, u)) * kept if kept else splat(0.0)
        store(out, (row, u), old + load(source, (other, u)) * factor)


@helper
def _precondition(search: Search, size: int, vector: Floats, out: Floats) -> None:
    vectors = search.vectors
    if search.state[FACTORED]:
        forward(search.factor, size, vector, vectors[HALF])
        backward(search.factor, size, vectors[HALF], out)
    else:
        for u in range(0, padded(size), LANES):
            store(out, u, load(vector, u) * load(vectors, (DIAGONAL, u)))


@inline
def direction(search: Search, size: int, pairs: int) -> None:
    vectors, moves, changes, numbers = search.vectors, search.moves, search.changes, search.numbers
    step, oldest = vectors[STEP], max(pairs - MEMORY, 0)
    blend(vectors, STEP, 0.0, vectors, GRADIENT, -1.0)
    for pair in range(pairs - 1, oldest - 1, -1):
        i = pair % MEMORY
        numbers[1, i] = numbers[0, i] * dot(moves, i, step, size)
        blend(vectors, STEP, 1.0, changes, i, -numbers[1, i])
    _precondition(search, size, step, step)
    blend(vectors, STEP, 0.0, vectors, STEP, search.state[SCALE])
    for pair in range(oldest, pairs):
        i = pair % MEMORY
        blend(vectors, STEP, 1.0, moves, i, numbers[1, i] - numbers[0, i] * dot(changes, i, step, size))


@inline
def remember(search: Search, size: int, pairs: int) -> bool:
    """Takes in the new gradient. Returns whether the step showed some curvature, and was kept."""
    vectors, i = search.vectors, pairs % MEMORY
    blend(vectors, TRIAL, 0.0, vectors, NEXT_GRADIENT, 1.0)
    blend(vectors, TRIAL, 1.0, vectors, GRADIENT, -1.0)
    blend(vectors, GRADIENT, 0.0, vectors, NEXT_GRADIENT, 1.0)
    product = dot(vectors, STEP, vectors[TRIAL], size)
    if not product > 0:
        return False
    blend(search.moves, i, 0.0, vectors, STEP, 1.0)
    blend(search.changes, i, 0.0, vectors, TRIAL, 1.0)
    _precondition(search, size, vectors[TRIAL], vectors[SPARE])
    search.numbers[0, i] = 1 / product
    search.state[SCALE] = product / dot(vectors, SPARE, vectors[TRIAL], size)
    return True
