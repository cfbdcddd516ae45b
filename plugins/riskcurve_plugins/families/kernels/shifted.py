"""Cholesky factors of a band matrix plus lam I, for eight values of lam side by side.

`factor[i, d]` is L[i, i - d], and the diagonal holds reciprocals. Vectors are tall, with a column a lam.
"""

from riskcurve.plugin import Floats, elementary, helper, lanes
from riskcurve_plugins.families.kernels.tiles import SIDE, row, set_row


@helper
def factorise(bands: Floats, lams: Floats, factor: lanes.LaneArray) -> lanes.Lanes:
    """For the first eight `lams`. Returns the log determinants."""
    shift = lanes.where(lanes.lane_numbers() < len(lams), lanes.load_some(lams, 0, len(lams)), 1.0)
    log_det = lanes.splat(0.0)
    for i in range(len(factor)):
        own, reach, pivot = factor[i], min(i, SIDE), shift + bands[i, 0]
        for d in range(reach, 0, -1):
            above, value = factor[i - d], lanes.splat(bands[i, d])
            for e in range(reach, d, -1):
                value -= own[e] * above[e - d]
            own[d] = value = value * above[0]
            pivot -= value * value
        own[0] = 1.0 / lanes.sqrt(pivot)
        log_det += elementary.log(pivot)
    return log_det


@helper
def forward(factor: lanes.LaneArray, x: Floats) -> lanes.Lanes:
    """Multiplies x by the inverse of L. Returns the result's sum of squares."""
    squares = lanes.splat(0.0)
    for i in range(len(factor)):
        value = row(x, i)
        for d in range(min(i, SIDE), 0, -1):
            value -= factor[i, d] * row(x, i - d)
        value *= factor[i, 0]
        set_row(x, i, value)
        squares += value * value
    return squares


@helper
def backward(factor: lanes.LaneArray, x: Floats) -> None:
    """Multiplies x by the inverse of L'."""
    for i in range(len(factor) - 1, -1, -1):
        value = row(x, i)
        for d in range(min(len(factor) - 1 - i, SIDE), 0, -1):
            value -= factor[i + d, d] * row(x, i + d)
        set_row(x, i, value * factor[i, 0])
