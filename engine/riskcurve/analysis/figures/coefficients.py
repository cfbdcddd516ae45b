"""Coefficient paths, or the coefficients of a model that has no axis."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from riskcurve.analysis.figures.canvas import BLUE, GREY, INK, Picture, colour, finish, literal, panels, short
from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.scales import Scale, finite
from riskcurve.analysis.figures.source import Cut, Model, Place, Quantity
from riskcurve.arrays import Floats, Ints

_COEF, _SHARE = Quantity("coef"), Quantity("selected_share")
_MOST_NAMED, _MOST_DRAWN, _MOST_BARS, _MOST_STEPS = 8, 100, 20, 120
_UNITS = "Coefficients are means over training sets, in the units of the columns, so size is not importance."


def charts(model: Model) -> Iterator[Chart]:
    for cell in model.result.leading if model.has("coef") else ():
        best = model.best(cell)
        if not model.knows(_COEF, [best]) or not len(terms := _terms(model)):
            continue
        for axis in model.swept:
            cut = Cut(model, Scale(axis, _MOST_STEPS), best)
            caption = f"{_UNITS} {_limit(len(terms), _MOST_DRAWN)}The intercept is left out."
            yield Chart("coefficients", caption, partial(_paths, cut), model.name, (axis.name,))
        if not model.swept:
            caption = f"{_UNITS} {_limit(len(terms), _MOST_BARS)}The intercept is left out."
            yield Chart("coefficients", caption, partial(_bars, model, best), model.name)


def _limit(terms: int, most: int) -> str:
    return f"The largest {most} of {terms:,} are drawn. " if terms > most else ""


def _terms(model: Model) -> Ints:
    return np.flatnonzero(model.view("coef").axes[-1].values != b"intercept")


def _name(model: Model, term: int) -> str:
    return literal(short(str(model.view("coef").axes[-1].label(term))))


def _largest(model: Model, sizes: Floats, most: int) -> Ints:
    terms = _terms(model)
    return terms[np.argsort(-np.nan_to_num(np.abs(sizes[terms])), kind="stable")[:most]]


def _along(cut: Cut, quantity: Quantity) -> Floats:
    """(values of the axis, terms)"""
    return np.array([cut.model.read(quantity, at) for at in cut.places])


def _paths(cut: Cut) -> Picture:
    model, scale = cut.model, cut.scale
    paths, shares = _along(cut, _COEF), _along(cut, _SHARE)
    sparse = bool(((shares > 0) & (shares < 1)).any())
    titles = [cut.title, "share of fits where it is not zero"][: 1 + sparse]
    figure, made = panels(f"{model.name}: coefficients against {scale.name}", titles, share=False)
    at_best = np.nan_to_num(model.read(_COEF, cut.through))
    terms = _largest(model, np.abs(at_best) + 1e-9 * np.fmax.reduce(np.abs(paths)), _MOST_DRAWN)
    typical = float(np.abs(at_best[terms]).max())
    # Among many terms, a name for one that is next to nothing would only single out noise.
    notable = len(terms) if len(terms) <= _MOST_NAMED else (np.abs(at_best[terms]) >= 0.02 * typical).sum()
    for axes, values in zip(made, (paths, shares), strict=False):
        for rank, term in enumerate(terms):
            style: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.7, "zorder": 1.6, "label": "others"}
            if rank < min(notable, _MOST_NAMED):
                dashes = "-" if rank < _MOST_NAMED / 2 else "--"
                style = {"color": colour(rank), "linestyle": dashes, "label": _name(model, term)}
            axes.plot(scale.x, values[:, term], marker="" if scale.ordered else "o", **style)
        by = model.criterion([cut.through]).words
        x = scale.position(cut.through[scale.name])
        axes.axvline(x, color=INK, linestyle=":", linewidth=1.1, label=literal(f"lowest {by}"))
        scale.lay_out(axes)
    made[0].axhline(0, color=GREY, linewidth=0.8, zorder=1)
    # Unpenalised coefficients can dwarf those of the best fit by many powers of ten.
    if 0 < 50 * typical < np.abs(finite([paths[:, terms]])).max():
        made[0].set_yscale("symlog", linthresh=10 ** np.floor(np.log10(typical)))
    return finish(figure, made, scale.title, "mean coefficient")


def _bars(model: Model, at: Place) -> Picture:
    values = model.read(_COEF, at)
    terms = _largest(model, values, _MOST_BARS)[::-1]
    title = model.result.held(at, model.axes)
    figure, (axes,) = panels(f"{model.name}: coefficients", [title], height=0.4 + 0.24 * len(terms))
    axes.barh(range(len(terms)), values[terms], color=BLUE, tick_label=[_name(model, term) for term in terms])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.grid(False, axis="y")
    return finish(figure, [axes], "mean coefficient", "")
