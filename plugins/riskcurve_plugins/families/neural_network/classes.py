"""Which output of a network stands for which class. The rows decide, since labels can be spelt any way."""

import numpy as np

from riskcurve.plugin import Floats, Ints, TrainingSets


def class_outputs(sets: TrainingSets) -> tuple[Ints, Ints]:
    """Each class's output as (sets, classes), and how many classes each set holds.

    Classes go by the sum of their inputs, and then by their first row. Those with no rows come last.
    """
    count, rows = sets.y.shape
    cells = (sets.y.astype(np.int64) + sets.classes * np.arange(count)[:, None]).ravel()
    firsts = np.full((count, sets.classes), rows)
    np.minimum.at(firsts.reshape(-1), cells, np.tile(np.arange(rows), count))
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.bincount(cells, sets.x.sum(axis=2).ravel(), firsts.size).reshape(firsts.shape)
    absent = firsts == rows
    return np.lexsort((firsts, sums, absent)).argsort(axis=1), sets.classes - absent.sum(axis=1)


def start_absent_alike(initial: Floats, outputs: Ints, present: Ints) -> None:
    """Nothing tells classes with no rows apart, so they all start from the weights of the last.

    `outputs` is (classes, terms): where each output's weights lie in the (sets, weights) `initial`.
    """
    for s in np.flatnonzero(present < len(outputs) - 1):
        initial[s, outputs[present[s] :]] = initial[s, outputs[-1]]
