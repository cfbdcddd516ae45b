"""The loss over two axes at once."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from riskcurve.analysis.axes import Axis
from riskcurve.analysis.figures.canvas import PALE, Picture, finish, literal, panels
from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.scales import Scale, finite, log_ticks
from riskcurve.analysis.figures.source import Model, Place, Quantity, without
from riskcurve.arrays import Floats

_MOST_SQUARES, _MOST_PAIRS = 150, 3
_RANGE = 30  # times the lowest loss; beyond it, colour would say nothing about the good candidates


def charts(model: Model) -> Iterator[Chart]:
    for pair in itertools.islice(_pairs(model), _MOST_PAIRS):
        names = tuple(axis.name for axis in pair)
        places = [without(at, *names) for at in _through(model, pair)]
        if places and model.knows(by := model.criterion(places), places):
            caption = f"Darker is lower {by.words}, and grey has no value."
            yield Chart("heat", caption, partial(_draw, model, pair, places, by), model.name, names)


def _pairs(model: Model) -> Iterator[tuple[Axis, ...]]:
    """Two of the model's axes, or else the data's with them, where both are long enough to show a shape."""
    if len(model.swept) > 1:
        return itertools.combinations(model.swept, 2)
    return itertools.combinations([axis for axis in (*model.result.axes, *model.swept) if axis.size > 2], 2)


def _through(model: Model, pair: Sequence[Axis]) -> list[Place]:
    of_the_data = any(axis in model.result.axes for axis in pair)
    return [model.best(cell) for cell in (model.result.leading if of_the_data else model.result.cells())]


def _draw(model: Model, pair: Sequence[Axis], places: Sequence[Place], by: Quantity) -> Picture:
    down, across = (Scale(axis, _MOST_SQUARES) for axis in pair)
    heading = f"{model.name}: {by.words} over {across.name} and {down.name}"
    figure, made = panels(heading, [model.result.held(at, model.axes) for at in places])
    for axes, at in zip(made, places, strict=True):
        losses = model.read(by, at)[np.ix_(down.indices, across.indices)]
        label = model.result.loss_words if by.name != "score" else by.words
        _paint(figure, axes, losses, label * (len(made) == 1))
        across.mark(axes.xaxis)
        down.mark(axes.yaxis, 8)
        if pair[1] in model.axes:
            _mark_lowest(axes, losses, down.name if pair[0] in model.result.axes else "")
    return finish(figure, made, across.title, down.title)


def _paint(figure: Picture, axes: Axes, losses: Floats, label: str) -> None:
    """Each panel has its own colours, since cells differ by more than the candidates within one do."""
    values = finite([losses])
    norm = _norm(values)
    image = axes.imshow(losses, "viridis", norm, aspect="auto", origin="lower", interpolation="none")
    axes.set_facecolor(PALE)
    axes.grid(False)
    beyond = "max" if (values > (norm.vmax or 0)).any() else "neither"
    bar = figure.colorbar(image, ax=axes, label=literal(label), extend=beyond, aspect=30)
    bar.ax.tick_params(labelsize=9)
    if isinstance(norm, LogNorm):
        log_ticks(bar.ax.yaxis, norm.vmin or 0, norm.vmax or 0, 7)


def _norm(values: Floats) -> Normalize:
    if not values.size:
        return Normalize(0, 1)
    low, high = float(values.min()), float(values.max())
    if (most := float(np.quantile(values, 0.9, method="higher"))) > low:
        high = most
    if 0 < 3 * low < high:
        return LogNorm(low, max(min(high, _RANGE * low), float(np.median(values))))
    return Normalize(low, high)


def _mark_lowest(axes: Axes, losses: Floats, each: str) -> None:
    """In each row if the rows are cells, which are not rivals, and else in the whole map."""
    known = np.nan_to_num(losses, nan=np.inf)
    rows = np.flatnonzero(np.isfinite(losses).any(1))
    if not each:
        rows = rows[known[rows].min(1, initial=np.inf) == known.min()][:1]
    style: dict[str, Any] = {
        "color": "white",
        "markeredgecolor": "black",
        "markeredgewidth": 0.6,
        "markersize": 11,
    }
    label = literal(f"lowest at each {each}") if each else "lowest"
    axes.plot(known[rows].argmin(1), rows, "*", label=label, scalex=False, scaley=False, **style)
