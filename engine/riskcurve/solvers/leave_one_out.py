"""Leave-one-out predictions from the full fit, by its leverages."""

from collections.abc import Callable

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, mask_bits, store_some
from riskcurve.contracts.sets import HeldOut, Splits
from riskcurve.solvers.solution import Leverage


def leave_one_out(splits: Splits, y: Floats, at_rows: Callable[[slice], tuple[Floats, Leverage]]) -> HeldOut:
    """For splits of one row each. `at_rows` gives the fitted values and leverages of a range of rows."""
    rows = slice(int(splits.held.min()), int(splits.held.max()) + 1)
    fitted, leverage = at_rows(rows)
    # The formula divides by 1 - leverage, which magnifies its rounding.
    margin = np.clip(leverage.error * 1e8, 1e-7, 1e-2)
    predictions, refit = np.empty((len(splits), fitted.shape[2])), np.zeros(len(splits), np.bool_)
    _predict(
        fitted,
        leverage.values,
        leverage.base,
        y,
        margin,
        splits.owner,
        splits.held,
        rows.start,
        predictions,
        refit,
    )
    return HeldOut(predictions, refit)


@kernel
def _predict(
    fitted: Floats,
    leverage: Floats,
    base: Floats,
    y: Floats,
    margin: Floats,
    owner: Ints,
    held: Ints,
    first: int,
    out: Floats,
    refit: Bools,
) -> None:
    for k in range(len(owner)):
        s, i, target = owner[k], held[k] - first, y[owner[k], held[k]]
        for c in range(0, out.shape[1], LANES):
            left = out.shape[1] - c
            room = (1.0 - base[s, i]) - load_some(leverage, (s, i, c), left)
            store_some(out, (k, c), target - (target - load_some(fitted, (s, i, c), left)) / room, left)
            refit[k] |= mask_bits(~(room > margin[s])) != 0
