"""Runs of training: for given numbers of steps, with or without a patience, or to a plateau."""

from typing import NamedTuple, cast

import numpy as np

from riskcurve.plugin import Array, Floats, Ints, Status, inline, kernel, lanes, shuffle
from riskcurve_plugins.families.neural_network.optimizers import (
    BEST,
    GRADIENT,
    PENALISED,
    STATE_ROWS,
    WEIGHTS,
    adam_step,
    copy,
    penalty,
    restart,
    sgd_step,
)
from riskcurve_plugins.families.neural_network.passes import (
    Network,
    fill_table,
    new_network,
    new_table,
    total_loss,
)

# The steps in a round. Mini-batches need more, to rise above their noise, and at least an epoch.
ROUND, NOISY_ROUND, MOST_ROUNDS = 100, 500, 200
# It stalls if the objective falls by less than GAIN of itself plus FLOOR of the baseline.
GAIN, FLOOR = 0.01, 1e-4
STALLS = 3  # in a row, to end a run
# Small weights give almost a line, and bending it can take many flat rounds. Those are waited out, for so
# many rounds, while the objective is above this share of the baseline and the decay leaves room to bend.
GRACE, UNLEARNT, LIGHT_DECAY = 40, 0.5, 1e-3
_JITTER = 1.2  # how far such a round may end above the lowest objective
# A loss this many times the first one plus the baseline has diverged.
DIVERGED = 1e6

_START = cast(int, np.int64(0))  # given a plain 0, Numba would compile a step twice
_OK, _UNCONVERGED, _FAILED = map(int, Status)


class Rows(NamedTuple):
    x: Floats  # (sets, rows, columns)
    y: Floats  # (sets, rows)
    weights: Floats  # (sets, rows)


class Job(NamedTuple):
    """One run for each training set and penalty."""

    layouts: Ints  # see `Architecture`
    activation: int
    adam: bool
    batch: int  # at most the number of rows
    rows: Rows
    keys: Array  # (sets,): of the streams that shuffle
    initial: Floats  # (sets, weights)
    penalised: Floats  # (weights,): 0 for a bias, and otherwise 1
    baselines: Floats  # (sets,): about the mean loss of a model that has learnt nothing
    decays: Floats  # (sets, penalties): the objective holds the squared weights times half of this
    rates: Floats  # (sets, penalties)


class _Room(NamedTuple):
    """What the runs of a job take turns to use."""

    network: Network
    state: Floats  # see optimizers.py
    whole: Floats  # the table of all the training rows
    part: Floats  # that of a mini-batch
    order: Ints  # of the rows, in this epoch


@kernel
def _new_room(job: Job) -> _Room:
    _, rows, columns = job.rows.x.shape
    state = lanes.scratch((STATE_ROWS, lanes.padded(len(job.penalised))))
    state.fill(0.0)
    copy(job.penalised, state[PENALISED])
    whole, part = new_table(rows, columns), new_table(job.batch * (job.batch < rows), columns)
    return _Room(new_network(job.layouts, job.activation), state, whole, part, np.empty(rows, np.int64))


@inline
def _fill_in_order(rows: Rows, s: int, order: Ints, table: Floats) -> float:
    for i in range(len(order)):
        order[i] = i
    return fill_table(rows.x[s], rows.y[s], rows.weights[s], order, table)


@inline
def _loss(room: _Room, table: Floats, count: int) -> float:
    """The summed loss of the present weights, with no gradient."""
    return total_loss(room.network, room.state[WEIGHTS], table, count, room.state[GRADIENT, :0])


@inline
def _batch_gradient(job: Job, room: _Room, s: int, step: int, mass: float) -> tuple[float, float]:
    """Finds the gradient after so many steps. Returns the batch's mean loss, and 1 / its total weight."""
    order, table, count = room.order, room.whole, len(room.order)
    if job.batch < len(order):
        epoch, place = divmod(step, -(-len(order) // job.batch))
        if place == 0:
            for i in range(len(order)):
                order[i] = i
            shuffle(job.keys[s] + np.uint64(epoch), order)
        chosen = order[place * job.batch : (place + 1) * job.batch]
        mass = fill_table(job.rows.x[s], job.rows.y[s], job.rows.weights[s], chosen, room.part)
        table, count = room.part, len(chosen)
    return total_loss(room.network, room.state[WEIGHTS], table, count, room.state[GRADIENT]) / mass, 1 / mass


@inline
def _update(adam: bool, state: Floats, share: float, decay: float, rate: float, step: int) -> None:
    if adam:
        adam_step(state, share, decay, rate, step)
    else:
        sgd_step(state, share, decay, rate)


@kernel
def train_for_steps(
    job: Job, wanted: Ints, patience: int, monitor: Rows, weights: Floats, stopped: Floats
) -> None:
    """Fills (sets, penalties, wanted, ...) weights, and the steps that they come from, which are NaN from
    a divergence on. `wanted` rises. A patience of 0 is none.
    """
    room, watched = _new_room(job), np.empty(monitor.y.shape[1], np.int64)
    table = new_table(len(watched), monitor.x.shape[2])
    for s in range(len(weights)):
        mass = _fill_in_order(job.rows, s, room.order, room.whole)
        if patience:
            _fill_in_order(monitor, s, watched, table)
        for r in range(weights.shape[1]):
            _follow(
                job,
                room,
                (s, r, mass),
                (wanted, patience, table, len(watched)),
                (weights[s, r], stopped[s, r]),
            )


@inline
def _follow(
    job: Job,
    room: _Room,
    run: tuple[int, int, float],
    schedule: tuple[Ints, int, Floats, int],
    kept: tuple[Floats, Floats],
) -> None:
    (s, r, mass), (wanted, patience, monitor, watched), (weights, stopped) = run, schedule, kept
    state, done, step = room.state, 0, _START
    best_step, lowest, limit = step, np.inf, np.inf
    restart(state, job.initial[s])
    stopped.fill(np.nan)
    while done < len(wanted):
        loss, share = _batch_gradient(job, room, s, step, mass)
        if not loss < limit:
            return
        if step == 0:
            limit = DIVERGED * (loss + job.baselines[s])
        if patience:
            error = _loss(room, monitor, watched)
            if error < lowest or step == 0:
                best_step, lowest = step, error
                copy(state[WEIGHTS], state[BEST])
        while done < len(wanted) and (wanted[done] == step or 0 < patience <= step - best_step):
            copy(state[BEST if patience else WEIGHTS], weights[done])
            stopped[done] = best_step if patience else step
            done += 1
        step += 1
        _update(job.adam, state, share, job.decays[s, r], job.rates[s, r], step)


@kernel
def train_to_plateau(job: Job, weights: Floats, status: Ints) -> None:
    """Fills (sets, penalties, ...) weights, and each run's `Status`."""
    room = _new_room(job)
    for s in range(len(weights)):
        mass = _fill_in_order(job.rows, s, room.order, room.whole)
        for r in range(weights.shape[1]):
            status[s, r] = _settle(job, room, (s, r, mass), weights[s, r])


@inline
def _settle(job: Job, room: _Room, run: tuple[int, int, float], best: Floats) -> int:
    s, r, mass = run
    state, decay, rate = room.state, job.decays[s, r], job.rates[s, r]
    steps = ROUND if job.batch == len(room.order) else max(NOISY_ROUND, -(-len(room.order) // job.batch))
    copy(job.initial[s], best)
    restart(state, best)
    first = lowest = _loss(room, room.whole, len(room.order)) / mass + penalty(state, decay)
    if not np.isfinite(first):
        return _FAILED
    # Plain descent starts at a cautious rate, so its stalls count only once a rate has proved too high.
    step, stalls, cautious, floor = _START, 0, not job.adam, FLOOR * job.baselines[s]
    for done in range(MOST_ROUNDS):
        for _ in range(steps):
            _, share = _batch_gradient(job, room, s, step, mass)
            step += 1
            _update(job.adam, state, share, decay, rate, step)
        objective = _loss(room, room.whole, len(room.order)) / mass + penalty(state, decay)
        stalled = not lowest - objective > GAIN * objective + floor
        early = done < GRACE and decay < LIGHT_DECAY
        waiting = early and lowest > UNLEARNT * job.baselines[s] and objective < _JITTER * lowest
        if objective < lowest:
            lowest, rate = objective, rate * (2 if stalled and cautious else 1)
            copy(state[WEIGHTS], best)
        elif not waiting:
            cautious, rate = False, rate / 2
        if objective <= first + floor or waiting:
            stalls = stalls + 1 if stalled and not (cautious or waiting) else 0
        else:
            # The rate was the family's choice, so a divergence is the family's to undo.
            restart(state, best)
            step = _START
        if stalls == STALLS:
            return _OK
    return _UNCONVERGED
