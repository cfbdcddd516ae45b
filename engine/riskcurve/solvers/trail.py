"""Follows a run of descent: keeps the weights at the steps asked for, and applies the patience.

A run hands over a few steps at a time, as the rows of a `trail`, so that one matrix product scores them.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import helper, inline
from riskcurve.compute.lanes import LANES, load, load_some, splat, store, total
from riskcurve.compute.matrices import SET, multiply

STEPS_AT_ONCE = 8

# The steps asked for, rising; each one's place among the candidates; and the patience, or 0 for none.
Schedule: TypeAlias = tuple[Ints, Ints, int]
# How many of the steps asked for are done, the step of the best weights, and their error.
Progress: TypeAlias = tuple[int, int, float]
# The monitored rows as (coordinates, rows), their targets, and room for a trail's predictions.
Watch: TypeAlias = tuple[Floats, Floats, Floats]
# The best weights so far; and the weights and steps kept, as (coordinates, steps asked for) and (those,).
Kept: TypeAlias = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Monitor:
    """The rows set aside."""

    z: Floats  # (problems, rows, terms), framed
    y: Floats
    patience: int


def kernel_arguments(steps: Ints, monitor: Monitor | None, problems: int) -> tuple[Schedule, Floats, Floats]:
    """The schedule, and the monitored rows and targets, of which there may be none."""
    monitor = monitor or Monitor(np.empty((problems, 0, 0)), np.empty((problems, 0)), 0)
    order = np.argsort(steps)
    return (steps[order], order, monitor.patience), monitor.z, monitor.y


@helper
def begin(schedule: Schedule, watch: Watch, kept: Kept) -> Progress:
    """`record_start` for squared error."""
    _, targets, predictions = watch
    predictions[0].fill(0.0)
    return record_start(schedule, _squared_distance(predictions[0], targets), kept)


@helper
def review(
    trail: Floats, used: int, step: int, schedule: Schedule, watch: Watch, kept: Kept, progress: Progress
) -> Progress:
    """`record` for squared error."""
    columns, targets, predictions = watch
    if schedule[2]:
        multiply(trail[1:], columns[:used], predictions, SET)
        for t in range(STEPS_AT_ONCE):
            # The first row is used up by now, and holds at least one whole vector.
            predictions[0, t] = _squared_distance(predictions[t], targets)
    return record(trail, used, step, schedule, predictions[0], kept, progress)


@inline
def record_start(schedule: Schedule, error: float, kept: Kept) -> Progress:
    """Step 0, at which every weight is 0."""
    best, weights, stopped = kept
    best.fill(0.0)
    weights.fill(0.0)
    done = 0
    while done < len(schedule[0]) and schedule[0][done] == 0:
        stopped[schedule[1][done]] = 0.0
        done += 1
    return done, 0, error


@inline
def record(
    trail: Floats, used: int, step: int, schedule: Schedule, errors: Floats, kept: Kept, progress: Progress
) -> Progress:
    """`trail[0]` holds the weights at `step`, and is left holding the last of the later rows.

    Only the first `used` coordinates may differ from 0. With a patience, `errors` scores the later rows.
    """
    wanted, places, patience = schedule
    best, weights, stopped = kept
    done, best_step, lowest = progress
    # Weights that a step leaves as they were will never change again.
    over = _equal(trail[STEPS_AT_ONCE], trail[STEPS_AT_ONCE - 1], used)
    for t in range(1, STEPS_AT_ONCE + 1):
        if not patience:
            best_step = step + t
        elif step + t - best_step > patience:
            over = True
        elif errors[t - 1] < lowest:
            best_step, lowest = step + t, errors[t - 1]
        while done < len(wanted) and (wanted[done] == step + t or (over and t == STEPS_AT_ONCE)):
            source = trail[best_step - step] if best_step > step else best
            for j in range(used):
                weights[j, places[done]] = source[j]
            stopped[places[done]] = best_step
            done += 1
    for j in range(0, used, LANES):
        if patience and best_step > step:
            store(best, j, load(trail, (best_step - step, j)))
        store(trail, (0, j), load(trail, (STEPS_AT_ONCE, j)))
    return done, best_step, lowest


@inline
def _equal(a: Floats, b: Floats, count: int) -> bool:
    j = 0
    while j < count and a[j] == b[j]:
        j += 1
    return j == count


@inline
def _squared_distance(predictions: Floats, targets: Floats) -> float:
    sums = splat(0.0)
    for j in range(0, len(targets), LANES):
        left = len(targets) - j
        miss = load_some(predictions, j, left) - load_some(targets, j, left)
        sums += miss * miss
    return total(sums)  # type: ignore[no-any-return]
