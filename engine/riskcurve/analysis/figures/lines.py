"""Lines of losses with their uncertainty, and a vertical range that keeps them readable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from riskcurve.analysis.figures.canvas import GREY, INK, RED, literal
from riskcurve.analysis.figures.scales import Scale, finite, linear_range, log_range
from riskcurve.analysis.figures.source import RISK, Cut, Quantity
from riskcurve.arrays import Bools, Floats

_MEDIAN = "median risk"
_MOST_MARKERS = 25
_WIDE = 20  # a ratio of losses that calls for a log scale
_WILD = 30  # how far above the trusted losses a heavy-tailed mean may stretch the range


@dataclass(frozen=True)
class Line:
    label: str
    y: Floats
    colour: str
    marker: str = ""
    dashes: str = "-"
    bar: Floats | None = None
    heavy: Bools | None = None

    @classmethod
    def of(cls, cut: Cut, quantity: Quantity, colour: str, marker: str = "", dashes: str = "-") -> "Line":
        exempt = quantity.name in ("train_error", "noise", "bayes_risk", "stopped_step")
        heavy = None if exempt else cut.read(quantity.beside("heavy_tail")) == 1
        return cls(quantity.words, cut.read(quantity), colour, marker, dashes, cut.bar(quantity), heavy)

    @property
    def known(self) -> bool:
        return bool(np.isfinite(self.y).any())

    @property
    def wild(self) -> Bools:
        return np.zeros(len(self.y), bool) if self.heavy is None else self.heavy & np.isfinite(self.y)

    @property
    def trusted(self) -> Floats:
        return np.where(self.wild, np.nan, self.y)

    def draw(self, axes: Axes, scale: Scale) -> None:
        if not (points := int(np.isfinite(self.y).sum())):
            return
        level = not self.marker and np.ptp(self.y) == 0
        joined = points > 1 and (scale.ordered or level)
        every = 1 if points <= _MOST_MARKERS or not joined else points // 12
        style: dict[str, Any] = {"color": self.colour, "marker": self.marker, "markersize": 4.2}
        if not (self.marker or joined):
            style |= {"marker": "_", "markersize": 14}
        dashes, label = self.dashes if joined else "none", literal(self.label)
        axes.plot(scale.x, self.y, linestyle=dashes, linewidth=1.6, label=label, markevery=every, **style)
        if self.marker and (shown := np.flatnonzero(self.wild[::every]) * every).size:
            axes.plot(scale.x[shown], self.y[shown], linestyle="none", markerfacecolor="white", **style)
        if self.bar is None or not np.isfinite(self.bar).any():
            return
        y, bar = self.trusted, self.bar
        if joined:
            axes.fill_between(scale.x, y - bar, y + bar, color=self.colour, alpha=0.16, linewidth=0)
        else:
            axes.errorbar(scale.x, y, bar, fmt="none", color=self.colour, capsize=3, linewidth=1)


def floor(cut: Cut) -> Line:
    return Line.of(cut, cut.model.floor, GREY, dashes="--")


def median(cut: Cut, risk: Line) -> list[Line]:
    """The median risk, to stand beside a mean that has heavy tails."""
    if not risk.wild.any():
        return []
    middle = cut.read(RISK.beside("risk_quantile", quantile=2))
    return [replace(risk, label=_MEDIAN, y=middle, marker="", dashes=":", bar=None, heavy=None)]


def draw_all(axes: Axes, scale: Scale, lines: Sequence[Line]) -> None:
    for line in lines:
        line.draw(axes, scale)
    if any(line.wild.any() and line.marker for line in lines):
        axes.plot([], [], "o", color=INK, markerfacecolor="white", markersize=4.2, label="heavy tail")
    scale.lay_out(axes)


def draw_cut(axes: Axes, cut: Cut, lines: Sequence[Line]) -> None:
    """The lines, with the spread of risk about a median and a sign where fits failed."""
    scale = cut.scale
    draw_all(axes, scale, lines)
    if any(line.label == _MEDIAN for line in lines) and scale.ordered:
        low, high = (cut.read(RISK.beside("risk_quantile", quantile=level)) for level in (0, 4))
        axes.fill_between(scale.x, low, high, color=INK, alpha=0.08, linewidth=0, label="90% of fits' risks")
    if (failed := cut.read(Quantity("failed")) > 0).any():
        style: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "color": RED,
            "label": "fits failed",
        }
        axes.plot(scale.x[failed], np.full(failed.sum(), 0.04), "x", **style)


def is_wide(lines: Sequence[Line]) -> bool:
    """Whether the losses span too much for a linear scale."""
    values = finite([line.y for line in lines])
    return bool((values > 0).any() and values.max() > _WIDE * values[values > 0].min())


def top(lines: Sequence[Line], stretch: float) -> float:
    """The highest loss, but for heavy-tailed means over `stretch` times the highest of the rest."""
    values = finite([line.y for line in lines])
    trusted = finite([line.trusted for line in lines if line.heavy is not None])
    medians = [float(np.nanmin(line.y)) for line in lines if line.label == _MEDIAN and line.known]
    reach = max([*trusted, *medians], default=np.inf)
    return float(min(values.max(initial=0), stretch * reach))


def fit_range(axes: Axes, lines: Sequence[Line]) -> None:
    """A log scale where the losses on new data span much, and else a linear one that holds the bands."""
    values = finite([line.y for line in lines])
    tested = [line for line in lines if line.heavy is not None] or lines
    if not values.size:
        return
    if is_wide(tested):
        # A training error that falls to nothing would leave no room for the rest.
        least = finite([line.y for line in tested])
        log_range(axes, float(values[values > least[least > 0].min() / _WIDE].min()), top(lines, _WILD))
        return
    ends = finite(
        [line.trusted + sign * line.bar for line in lines if line.bar is not None for sign in (-1, 1)]
    )
    low = max(min(values.min(), ends.min(initial=np.inf)), min(values.min(), 0))
    linear_range(axes, low, max(top(lines, 2), ends.max(initial=-np.inf)))
