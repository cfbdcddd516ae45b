"""Where an axis of the sweep, and a range of losses, lie on the page."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PageAxis

from riskcurve.analysis.axes import Axis, spread
from riskcurve.analysis.figures.canvas import literal, short
from riskcurve.analysis.text import label
from riskcurve.arrays import Array, Floats

_MOST_POINTS = 400
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Scale:
    """An axis in rising order, thinned to what a page can show. Words are evenly spaced."""

    def __init__(self, axis: Axis, most: int = _MOST_POINTS) -> None:
        self.axis, self.name = axis, axis.name
        self.measured = axis.numeric and bool(np.isfinite(axis.values).all())
        order = np.argsort(axis.values) if axis.numeric else np.arange(axis.size)
        self.indices = order[spread(axis.size, most)]
        self.x: Floats = (
            axis.values[self.indices] * 1.0 if self.measured else np.arange(float(len(self.indices)))
        )
        self.logarithmic = self.measured and _even_in_log(self.x)

    @property
    def ordered(self) -> bool:
        """Whether a line may join the values, as it may for depths of 2, 4 and no limit."""
        return self.axis.numeric or any(self.text(index)[:1].isdigit() for index in self.indices)

    @property
    def title(self) -> str:
        ranks = self.axis.simplicity
        # An axis with no simpler end is ranked as it was written, which says nothing.
        falls = self.measured and ranks[self.indices[0]] > ranks[self.indices[-1]] and ranks[0] > ranks[-1]
        return "training rows, n" if self.name == "n" else self.name + " (larger is simpler)" * bool(falls)

    def text(self, index: int) -> str:
        value = self.axis.label(index)
        return number(value) if isinstance(value, float) else short(label(value))

    def position(self, index: int) -> float:
        return float(self.axis.values[index] if self.measured else np.abs(self.indices - index).argmin())

    def lay_out(self, axes: Axes) -> None:
        """As the horizontal axis, to scale."""
        most = _room(axes)
        if not self.measured:
            self.mark(axes.xaxis, most)
            axes.set_xlim(-0.5, len(self.x) - 0.5)
            return
        if self.logarithmic and self.x[0] > 0:
            axes.set_xscale("log")
            log_ticks(axes.xaxis, self.x[0], self.x[-1], most)
        elif self.logarithmic:
            gap = max(math.log10(self.x[-1] / self.x[1]) / 8, 0.3)
            axes.set_xscale("symlog", linthresh=self.x[1], linscale=gap)
            log_ticks(axes.xaxis, self.x[1], self.x[-1], most - 1, also=[0])
        else:
            whole = self.axis.values.dtype.kind == "i"
            axes.xaxis.set_major_locator(ticker.MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10]))
        if len(self.x) <= most and _well_spaced(axes.xaxis.get_transform().transform(self.x), most):
            axes.set_xticks(self.x, [self.text(index) for index in self.indices])
        # Values that no fit reached still belong on the axis.
        axes.update_datalim(np.column_stack([self.x, self.x]), updatey=False)
        axes.autoscale(axis="x")

    def mark(self, side: PageAxis, most: int | None = None) -> None:
        """Labels the values at 0, 1, 2, ..., as bars and heat maps place them."""
        most = most or _room(side.axes)
        places = np.arange(0, len(self.x), math.ceil(len(self.x) / most))
        texts = [literal(self.text(index)) for index in self.indices[places]]
        crowded = side is side.axes.xaxis and max(map(len, texts)) * len(texts) > 7 * most
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        side.set_ticks(places, texts, **slant)


def _room(axes: Axes) -> int:
    """How many ticks fit along a panel."""
    return {1: 11, 2: 6}.get(axes.get_gridspec().ncols, 4)  # type: ignore[union-attr]


def _even_in_log(values: Floats) -> bool:
    positive = values[values > 0]
    if values[0] < 0 or len(positive) < 3 or positive[-1] < 12 * positive[0]:
        return False
    return _widest_gap(np.log(positive)) < _widest_gap(positive)


def _widest_gap(values: Floats) -> float:
    return float(np.diff(values).max() / np.ptp(values))


def _well_spaced(places: Floats, most: int) -> bool:
    return bool(np.diff(places).min() > 0.7 * np.ptp(places) / most)


def number(value: float, _: object = None) -> str:
    """Three digits, with a power of ten where they would be lost among zeros."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    digits, _, power = f"{value:.1e}".partition("e")
    ten = "10" + str(int(power)).translate(_SUPERSCRIPTS)
    return ten if digits == "1.0" else f"{digits.removesuffix('.0')}×{ten}"


def log_ticks(side: PageAxis, low: float, high: float, most: int, also: Sequence[float] = ()) -> None:
    """The densest round ticks of which at most `most` lie in the range."""
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [each * 10.0**power for power in range(first, last + 1) for each in multiples]
        ticks = [tick for tick in ticks if 0.999 * low <= tick <= 1.001 * high]
        if len(ticks) <= most and (last - first <= 3 or len(multiples) == 1):
            break
    side.set_major_locator(ticker.FixedLocator([*also, *ticks[:: math.ceil(len(ticks) / most) or 1]]))
    side.set_major_formatter(ticker.FuncFormatter(number))
    side.set_minor_locator(ticker.NullLocator())


def finite(values: Sequence[Array]) -> Floats:
    joined: Floats = np.concatenate([np.empty(0), *map(np.ravel, values)])
    return joined[np.isfinite(joined)]


def log_range(axes: Axes, low: float, high: float) -> None:
    margin = max((high / low) ** 0.05, 1.1)
    axes.set_yscale("log")
    axes.set_ylim(low / margin, high * margin)
    log_ticks(axes.yaxis, low / margin, high * margin, 8)


def linear_range(axes: Axes, low: float, high: float) -> None:
    margin = 0.06 * (high - low or abs(high) or 1)
    axes.set_ylim(low - margin * (0.3 if low == 0 else 1), high + margin)
