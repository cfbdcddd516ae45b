"""One step of plain gradient descent, or of Adam."""

import math

from riskcurve.plugin import Floats, inline, lanes

# The rows of a run's state, each as long as the weights and padded with zeros.
# PENALISED is 1 for a weight and 0 for a bias; FIRST and SECOND are Adam's moments.
WEIGHTS, GRADIENT, PENALISED, FIRST, SECOND, BEST = range(6)
STATE_ROWS = 6

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
# The moments of a dead unit would decay into subnormal numbers, on which some processors crawl.
_NEGLIGIBLE = 1e-290


@inline
def _take_gradient(state: Floats, j: int, share: float, decay: float) -> lanes.Lanes:
    """The objective's gradient. That of the summed losses is cleared for the next step."""
    losses = lanes.load(state, (GRADIENT, j))
    lanes.store(state, (GRADIENT, j), lanes.splat(0.0))
    if decay == 0:
        return losses * share
    return losses * share + lanes.load(state, (WEIGHTS, j)) * lanes.load(state, (PENALISED, j)) * decay


@inline
def sgd_step(state: Floats, share: float, decay: float, rate: float) -> None:
    """The objective is `share` times the summed losses, plus `decay` / 2 times the squared weights."""
    for j in range(0, state.shape[1], lanes.LANES):
        move = _take_gradient(state, j, share, decay) * rate
        lanes.store(state, (WEIGHTS, j), lanes.load(state, (WEIGHTS, j)) - move)


@inline
def adam_step(state: Floats, share: float, decay: float, rate: float, step: int) -> None:
    """As `sgd_step`. Steps count from 1."""
    root = math.sqrt(1 - _BETA2**step)
    pace = rate * root / (1 - _BETA1**step)
    for j in range(0, state.shape[1], lanes.LANES):
        gradient = _take_gradient(state, j, share, decay)
        first = lanes.load(state, (FIRST, j)) * _BETA1 + gradient * (1 - _BETA1)
        second = lanes.load(state, (SECOND, j)) * _BETA2 + gradient * gradient * (1 - _BETA2)
        lanes.store(state, (FIRST, j), lanes.where(abs(first) < _NEGLIGIBLE, 0.0, first))
        lanes.store(state, (SECOND, j), second)
        move = first * pace / (lanes.sqrt(second) + _EPSILON * root)
        lanes.store(state, (WEIGHTS, j), lanes.load(state, (WEIGHTS, j)) - move)


@inline
def penalty(state: Floats, decay: float) -> float:
    squares = lanes.splat(0.0)
    for j in range(0, state.shape[1], lanes.LANES):
        weights = lanes.load(state, (WEIGHTS, j))
        squares += weights * weights * lanes.load(state, (PENALISED, j))
    return decay / 2 * float(lanes.total(squares))


@inline
def restart(state: Floats, weights: Floats) -> None:
    """Starts from these weights, with no memory of earlier gradients."""
    copy(weights, state[WEIGHTS])
    for row in (GRADIENT, FIRST, SECOND):
        state[row].fill(0.0)


@inline
def copy(source: Floats, out: Floats) -> None:
    for j in range(min(len(source), len(out))):
        out[j] = source[j]
