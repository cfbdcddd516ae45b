"""The models side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker

from riskcurve.analysis.axes import Axis, Grid, View
from riskcurve.analysis.figures import lines
from riskcurve.analysis.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Picture,
    colour,
    finish,
    literal,
    marker,
    panels,
    short,
)
from riskcurve.analysis.figures.chart import Chart, bands
from riskcurve.analysis.figures.lines import Line
from riskcurve.analysis.figures.scales import Scale, finite, log_ticks
from riskcurve.analysis.figures.source import RISK, TRAINING, Cut, Model, Place, Quantity, Result, settings
from riskcurve.analysis.stored import validations

_MOST_ROWS, _MOST_LINES, _MOST_CELLS, _MOST_VALIDATIONS = 25, 8, 40, 4
_HINDSIGHT = "Each model is at its best candidate, chosen in hindsight, which flatters those with many."


def charts(result: Result) -> Iterator[Chart]:
    models = result.models
    for cell in result.leading:
        by = _yardstick(models, [cell])
        ranked = _ranked(models, cell, by)
        if ranked and (len(models) > 1 or not models[0].swept):
            caption = _caption(result, len(ranked), _MOST_ROWS)
            yield Chart("models", caption, partial(_side_by_side, ranked[:_MOST_ROWS], cell))
        if len(models) > 1 and (shares := _selections(result, cell)):
            caption = "The share of replicates in which each model has the lowest validation error of all."
            yield Chart("models-chosen", caption, partial(_chosen, result, cell, shares))
        for axis in result.axes if len(ranked) > 1 else ():
            if cells := result.cells(axis):
                caption = _caption(result, len(ranked), _MOST_LINES)
                yield Chart(
                    "models", caption, partial(_along, ranked[:_MOST_LINES], axis, cells), axes=(axis.name,)
                )


def best_first(result: Result) -> list[Model]:
    """In the leading cell. Models that have no figure there come last."""
    ranked = _ranked(result.models, result.leading[0], _yardstick(result.models, result.leading))
    return list(dict.fromkeys([*ranked, *result.models]))


def _caption(result: Result, models: int, most: int) -> str:
    words = [_HINDSIGHT] * any(model.swept for model in result.models)
    words += [f"The best {most} of {models:,} models are drawn."] * (models > most)
    return " ".join([*words, bands(result)])


def _yardstick(models: Sequence[Model], places: Sequence[Place]) -> Quantity:
    """One measure for all: the risk, or else the validation error that most of the models have."""
    errors = [error for model in models for error in model.errors]
    for quantity in (RISK, *sorted(errors[:50], key=errors.count, reverse=True)):
        if any(model.knows(quantity, places) for model in models):
            return quantity
    return TRAINING


def _ranked(models: Sequence[Model], cell: Place, by: Quantity) -> list[Model]:
    known = [model for model in models if model.knows(by, [cell])]
    return sorted(known, key=lambda model: float(np.nanmin(model.read(by, cell))))


def _side_by_side(models: Sequence[Model], cell: Place) -> Picture:
    result, by = models[0].result, _yardstick(models, [cell])
    heading = "The models compared" if len(models) > 1 else f"{models[0].name}: its losses"
    figure, (axes,) = panels(heading, [result.held(cell)], height=0.7 + 0.45 * len(models))
    bests = [model.best(cell, by) for model in models]
    errors = [by] if by.validation else models[0].errors[:1]
    styles = [(TRAINING, ORANGE, "^"), *((error, BLUE, "s") for error in errors), (RISK, INK, "o")]
    tested = []
    for offset, (quantity, tone, shape) in enumerate(styles):
        pairs = list(zip(models, bests, strict=True))
        x = np.array([model.read(quantity, at) for model, at in pairs])
        if np.isfinite(x).any():
            y = np.arange(len(models)) + 0.2 * (offset - (len(styles) - 1) / 2)
            heavy = np.array([model.read(quantity.beside("heavy_tail"), at) == 1 for model, at in pairs])
            heavy &= quantity is not TRAINING
            bar = np.where(heavy, np.nan, [model.bar(quantity, at) for model, at in pairs])
            axes.errorbar(
                x, y, xerr=bar, fmt=shape, color=tone, ms=5.5, lw=1.2, label=literal(quantity.words)
            )
            axes.plot(x[heavy], y[heavy], shape, color=tone, mfc="white", ms=5.5, zorder=3)
            tested += [x] * (quantity is not TRAINING)
    least = models[0].floor
    if np.isfinite(floor := float(models[0].read(least, bests[0]))):
        axes.axvline(floor, color=GREY, linestyle="--", label=least.words)
    if (values := finite(tested)).size and 0 < 20 * values.min() < values.max():
        axes.set(xscale="log", xlim=(values.min() / 5, values.max() * 2))
        log_ticks(axes.xaxis, *axes.get_xlim(), 6)
    axes.set_yticks(range(len(models)), [_name(model, at) for model, at in zip(models, bests, strict=True)])
    axes.set_ylim(len(models) - 0.5, -0.5)
    return finish(figure, [axes], result.loss_words, "")


def _name(model: Model, at: Place) -> str:
    return "\n".join(literal(text, 34) for text in (short(model.name), settings(model.swept, at)) if text)


def _along(models: Sequence[Model], axis: Axis, cells: Sequence[Place]) -> Picture:
    result, scale, by = models[0].result, Scale(axis, _MOST_CELLS), _yardstick(models, cells)
    heading = f"The models compared: {by.words} against {axis.name}"
    figure, made = panels(heading, [result.held(cell) for cell in cells])
    drawn = []
    for axes, cell in zip(made, cells, strict=True):
        own = [_envelope(model, scale, cell, by, number) for number, model in enumerate(models)]
        cut = Cut(models[0], scale, {**cell, **dict.fromkeys((each.name for each in models[0].axes), 0)})
        drawn += (own := [*own, lines.floor(cut)])
        lines.draw_all(axes, scale, own)
    lines.fit_range(made[0], [line for line in drawn if line.known])
    return finish(figure, made, scale.title, result.loss_words)


def _envelope(model: Model, scale: Scale, cell: Place, by: Quantity, number: int) -> Line:
    """The loss of the model's best candidate at each value of the axis."""
    y, bar, heavy = np.full((3, len(scale.x)), np.nan)
    for point, index in enumerate(scale.indices):
        at = model.best({**cell, scale.name: int(index)}, by)
        y[point], bar[point] = model.read(by, at), model.bar(by, at)
        heavy[point] = model.read(by.beside("heavy_tail"), at)
    return Line(short(model.name), y, colour(number), marker(number), bar=bar, heavy=heavy == 1)


def _selections(result: Result, cell: Place) -> dict[str, dict[str, float]]:
    """For a few validations, the share of replicates that pick each model."""
    stored, found = result.stored, {}
    for name, group in stored.file.get("selection", {}).items() if stored.whole else ():
        view = View(group["chosen"], stored.part.shared)
        *own, rivals = view.axes[len(result.axes) :]
        for validation in validations(name, Grid(tuple(own))):
            if np.isfinite(shares := view.read({**cell, **dict(validation.place)})).all():
                found[validation.title] = {
                    str(rivals.label(index)): share for index, share in enumerate(shares)
                }
    return dict(list(found.items())[:_MOST_VALIDATIONS])


def _chosen(result: Result, cell: Place, selections: dict[str, dict[str, float]]) -> Picture:
    totals: Counter[str] = Counter()
    for shares in selections.values():
        totals.update(shares)
    names = [name for name, _ in totals.most_common(_MOST_ROWS)]
    height = 0.6 + len(names) * (0.15 + 0.15 * len(selections))
    figure, (axes,) = panels("How often each model is chosen", [result.held(cell)], height=height)
    for column, (title, shares) in enumerate(selections.items()):
        y = np.arange(len(names)) + (thickness := 0.75 / len(selections)) * (
            column - (len(selections) - 1) / 2
        )
        style: dict[str, Any] = {"color": colour(column), "label": literal(f"by {short(title)}")}
        axes.barh(y, [shares.get(name, 0) for name in names], thickness, **style)
    axes.set_yticks(range(len(names)), [literal(short(name)) for name in names])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.grid(False, axis="y")
    return finish(figure, [axes], "share of replicates", "")
