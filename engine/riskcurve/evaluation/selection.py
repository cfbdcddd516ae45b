"""Which candidate each training set's validation picks, and what that choice costs."""

from collections.abc import Sequence

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.study.model import Axis

RULES = ("min", "one_se")
OUTCOMES = ("chosen_risk", "regret", "hit_rate", "optimism")
# Figures that differ by less than this share are tied: equal fits, reached by different sums.
_TIE = 1e-11


def simplest_first(axes: Sequence[Axis]) -> Ints:
    """The candidates in order of simplicity, where earlier axes count first."""
    order = np.zeros(1, np.int64)
    for axis in axes:
        order = (order[:, None] * len(axis.values) + np.argsort(axis.simplicity)).ravel()
    return order


def select(error: Floats, fold_se: Floats, risk: Floats | None, order: Ints) -> dict[str, Floats]:
    """From (sets, validations, candidates) errors and (sets, candidates) risks.

    `chosen` counts the picks, as (validations, rules, candidates). Each of `OUTCOMES` is
    (sets, validations, rules, 1), where there are risks.
    """
    sets, validations, candidates = error.shape
    chosen = np.zeros((validations, len(RULES), candidates))
    outcomes = np.empty((len(OUTCOMES), sets * (risk is not None), validations, len(RULES), 1))
    _select(error, fold_se, np.empty((0, 0)) if risk is None else risk, order, chosen, outcomes)
    return {"chosen": chosen} | ({} if risk is None else dict(zip(OUTCOMES, outcomes, strict=True)))


def select_model(
    errors: Sequence[Floats], risks: Sequence[Floats | None], orders: Sequence[Ints]
) -> dict[str, Floats]:
    """The `min` rule over several models' candidates. `chosen` is (validations, models, 1)."""
    starts = np.cumsum([0, *map(len, orders)])[:-1]
    error, known = np.concatenate(errors, axis=2), [risk for risk in risks if risk is not None]
    order = np.concatenate([order + start for order, start in zip(orders, starts, strict=True)])
    found = select(error, error, np.concatenate(known, axis=1) if known else None, order)
    chosen = np.add.reduceat(found.pop("chosen")[:, 0], starts, axis=1)
    return {"chosen": chosen[..., None]} | {name: values[:, :, 0] for name, values in found.items()}


@kernel
def _select(
    error: Floats, fold_se: Floats, risk: Floats, order: Ints, chosen: Floats, outcomes: Floats
) -> None:
    """A candidate that failed has NaN, and is never picked."""
    for s in range(len(error)):
        best = np.inf
        for c in range(risk.shape[1]):
            best = risk[s, c] if risk[s, c] < best else best
        for v in range(error.shape[1]):
            lowest, pick = np.inf, -1
            for c in range(len(order)):
                lowest = error[s, v, c] if error[s, v, c] < lowest else lowest
            for rule in range(2):
                bar = lowest + _TIE * abs(lowest) if lowest < np.inf else np.nan
                if rule and fold_se[s, v, pick] > 0:
                    bar += fold_se[s, v, pick]
                for c in order:
                    if error[s, v, c] <= bar:
                        pick = c
                        chosen[v, rule, c] += 1
                        break
                if len(risk):
                    own = risk[s, pick] if pick >= 0 else np.nan
                    outcomes[0, s, v, rule, 0] = own
                    outcomes[1, s, v, rule, 0] = own - best
                    outcomes[2, s, v, rule, 0] = own <= best + _TIE * abs(best)
                    outcomes[3, s, v, rule, 0] = own - error[s, v, pick]
