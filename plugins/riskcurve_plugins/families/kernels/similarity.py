"""Kernel functions, and weighted sums of them."""

from typing import TypeAlias

import numpy as np

from riskcurve.plugin import (
    Floats,
    Ints,
    Path,
    SettingError,
    Shape,
    TrainingSets,
    gaussian_block,
    helper,
    kernel,
    lanes,
    matrices,
    total_spread,
)

MOST_ROWS = 20_000
GAUSSIAN = 0
_POINTS_AT_ONCE = 16

# (degree, gamma, offset) stands for (offset + gamma x·x')^degree.
# A degree of `GAUSSIAN` stands for exp(-gamma |x - x'|²).
Form: TypeAlias = tuple[int, float, float]


def check_rows(name: str, path: Path, shape: Shape) -> None:
    if (rows := path.seen(shape).rows) > MOST_ROWS:
        fewer = "data.n or copies" if path.transforms else "data.n"
        raise SettingError(
            "family",
            f"{name!r} would need {rows**2 / 2**27:,.1f} GiB of memory for the kernel matrix of {rows:,} "
            f"training rows, and its limit is {MOST_ROWS:,} rows. Use a smaller {fewer}, or the family "
            "'random_features', which approximates the Gaussian kernel.",
        )


def gammas_of(sets: TrainingSets, bandwidth: float | None) -> Floats:
    """1 / (2 bandwidth²) for each set. The default is 1 over the inputs' total variance."""
    if bandwidth is None:
        return total_spread(sets) ** -2.0
    # Finite, so that a distance of 0 still gives 1.
    return np.full(len(sets), min(0.5 / bandwidth / bandwidth, 1e308))


def by_column(x: Floats) -> Floats:
    return np.ascontiguousarray(x.swapaxes(1, 2))


@helper
def similarities(form: Form, x: Floats, centres: Floats, count: int, out: Floats) -> None:
    """Fills `out[:len(x), :count]` with the kernel between rows of x and columns of `centres`."""
    degree, gamma, offset = form
    if degree == GAUSSIAN:
        gaussian_block(x, centres, -gamma, count, out)
        return
    matrices.multiply(x, centres, out[: len(x), :count], matrices.SET)
    for i in range(len(x)):
        for c in range(0, count, lanes.LANES):
            power = base = lanes.load_some(out, (i, c), count - c) * gamma + offset
            for _ in range(1, degree):
                power *= base
            lanes.store_some(out, (i, c), power, count - c)


@helper
def self_similarity(form: Form, x: Floats) -> float:
    degree, gamma, offset = form
    return 1.0 if degree == GAUSSIAN else (offset + gamma * matrices.row_dot(x, x)) ** degree


@kernel
def weighted_sums(
    form: tuple[int, Floats, float], x: Floats, centres: Floats, coef: Floats, starts: Ints, base: Floats
) -> Floats:
    """(sets, points, groups, outputs): `base`, plus the sum of coefficient × kernel over a group's centres.

    `form` has a gamma for each set. x is (sets or 1, points, columns), `centres` (sets, columns, rows),
    `coef` (sets, rows, outputs), `starts` (sets, groups + 1) and `base` (sets, groups, outputs).
    """
    sets, groups, outputs = base.shape
    out = np.empty((sets, x.shape[1], groups, outputs))
    block = lanes.scratch((_POINTS_AT_ONCE, lanes.padded(centres.shape[2])))
    sums = lanes.scratch((_POINTS_AT_ONCE, lanes.padded(outputs)))
    for s in range(sets):
        for first in range(0, x.shape[1], _POINTS_AT_ONCE):
            points = x[min(s, len(x) - 1), first : first + _POINTS_AT_ONCE]
            similarities((form[0], form[1][s], form[2]), points, centres[s], starts[s, -1], block)
            for g in range(groups):
                low, high = starts[s, g], starts[s, g + 1]
                matrices.multiply(block[:, low:high], coef[s, low:high], sums[:, :outputs], matrices.SET)
                for i in range(len(points)):
                    for c in range(0, outputs, lanes.LANES):
                        value = lanes.load(sums, (i, c)) + lanes.load_some(base, (s, g, c), outputs - c)
                        lanes.store_some(out, (s, first + i, g, c), value, outputs - c)
    return out
