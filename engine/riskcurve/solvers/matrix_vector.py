"""Products of one vector with a matrix, for solvers that take many of them in turn."""

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import helper
from riskcurve.compute.lanes import LANES, load, load_some, splat, store, store_some
from riskcurve.compute.matrices import transpose_into


@helper
def fill_symmetric(lower: Floats, out: Floats) -> None:
    """As many rows and columns of the whole matrix as `out` has rows."""
    order = len(out)
    transpose_into(lower[:order, :order], out)
    for i in range(order):
        for j in range(0, i, LANES):
            store_some(out, (i, j), load_some(lower, (i, j), i - j), i - j)


@helper
def combine(rows: Floats, factors: Floats, out: Floats) -> None:
    """`out = factors @ rows`, over the length of `factors`. `out` and the rows hold whole vectors."""
    last = len(out) - LANES
    for j in range(0, len(out), 4 * LANES):
        # A vector past the end repeats the last, which does no harm.
        j1, j2, j3 = min(j + LANES, last), min(j + 2 * LANES, last), min(j + 3 * LANES, last)
        s0 = s1 = s2 = s3 = splat(0.0)
        for k in range(len(factors)):
            factor = factors[k]
            s0, s1 = s0 + load(rows, (k, j)) * factor, s1 + load(rows, (k, j1)) * factor
            s2, s3 = s2 + load(rows, (k, j2)) * factor, s3 + load(rows, (k, j3)) * factor
        store(out, j, s0)
        store(out, j1, s1)
        store(out, j2, s2)
        store(out, j3, s3)
