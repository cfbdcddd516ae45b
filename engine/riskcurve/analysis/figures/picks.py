"""How often each candidate is chosen, and what the choosing costs."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker

from riskcurve.analysis.axes import Axis
from riskcurve.analysis.figures.canvas import BLUE, INK, ORANGE, Picture, finish, literal, panels
from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.scales import Scale
from riskcurve.analysis.figures.source import RISK, Model, Place, Quantity
from riskcurve.arrays import Floats

_MOST_VALIDATIONS, _MOST_BARS = 6, 40
_RULES = (("min", BLUE), ("one_se", ORANGE))


def charts(model: Model) -> Iterator[Chart]:
    result, estimates = model.result, model.estimates[:_MOST_VALIDATIONS]
    # Within a slice of the candidates, the stored picks were made among others too.
    if not (model.swept and estimates and model.stored.whole):
        return
    limit = f" Only the first {len(estimates)} validations are drawn." * (
        len(model.estimates) > len(estimates)
    )
    for cell in result.leading:
        for axis in model.swept if model.knows(estimates[0], [cell]) else ():
            caption = f"The share of replicates that pick each value of {axis.name}.{limit}"
            yield Chart(
                "chosen", caption, partial(_shares, model, axis, cell, estimates), model.name, (axis.name,)
            )
    if cells := [cell for cell in result.cells() if model.knows(estimates[0].beside("regret"), [cell])]:
        caption = "Regret is the pick's risk, less that of the best candidate on the same training set. "
        if result.finite_data:
            caption += (
                "On a table it is biased upward, since noise in the test rows flatters the best candidate."
            )
        else:
            caption += "Bars are ± one standard error of the simulation."
        yield Chart("regret", caption + limit, partial(_regret, model, cells, estimates), model.name)


def _rules(estimate: Quantity) -> Sequence[tuple[str, str]]:
    """A score has no standard error, so its two rules are one."""
    return _RULES if estimate.name == "error" else _RULES[:1]


def _shares(model: Model, axis: Axis, cell: Place, estimates: Sequence[Quantity]) -> Picture:
    held = model.result.held(cell)
    heading = f"{model.name}: the {axis.name} that validation picks" + f" at {held}" * bool(held)
    figure, made = panels(heading, [estimate.title for estimate in estimates])
    whole, bars = Scale(axis, axis.size), Scale(axis, _MOST_BARS)
    # With too many values for a bar each, a bar takes in those nearest to its own.
    bins = np.linspace(0, len(bars.x) - 1, axis.size).round().astype(int)
    others = tuple(number for number, each in enumerate(model.axes) if each is not axis)
    best = bins[whole.indices == model.best(cell)[axis.name]] if model.knows(RISK, [cell]) else []
    for axes, estimate in zip(made, estimates, strict=True):
        width = 0.8 / len(rules := _rules(estimate))
        for rule, (name, colour) in enumerate(rules):
            shares = np.nansum(model.read(estimate.beside("chosen", rule=rule), cell), others)[whole.indices]
            x = np.arange(len(bars.x)) - 0.4 + (rule + 0.5) * width
            axes.bar(x, np.bincount(bins, shares), width, color=colour, label=f"{name} rule")
        for place in best:
            axes.axvline(place, color=INK, linestyle=":", linewidth=1.1, label="lowest risk")
        bars.mark(axes.xaxis)
        axes.grid(False, axis="x")
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    return finish(figure, made, bars.title, "share of replicates")


def _regret(model: Model, cells: Sequence[Place], estimates: Sequence[Quantity]) -> Picture:
    result = model.result
    titles = [result.held(cell) for cell in cells]
    figure, made = panels(f"{model.name}: the regret of choosing", titles, height=0.8 + 0.4 * len(estimates))
    for axes, cell in zip(made, cells, strict=True):
        for row, estimate in enumerate(estimates):
            for rule, (name, colour) in enumerate(rules := _rules(estimate)):
                regret, bar = (
                    _outcome(model, estimate.beside(key, rule=rule), cell) for key in ("regret", "regret_se")
                )
                style: dict[str, Any] = {"xerr": None if result.finite_data else bar, "label": f"{name} rule"}
                axes.barh(row + 0.36 * (rule - (len(rules) - 1) / 2), regret, 0.36, color=colour, **style)
        axes.set_yticks(range(len(estimates)), [literal(estimate.title) for estimate in estimates])
        axes.set_ylim(len(estimates) - 0.4, -0.6)
        axes.set_xlim(left=0)
        axes.locator_params("x", nbins=6 if len(cells) == 1 else 3)
        axes.grid(False, axis="y")
    return finish(figure, made, f"extra {result.loss_words}", "")


def _outcome(model: Model, quantity: Quantity, cell: Place) -> Floats:
    return np.atleast_1d(model.read(quantity, cell))
