"""Learning curves, and their like for any other setting of the data."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from riskcurve.analysis.axes import Axis
from riskcurve.analysis.figures import lines
from riskcurve.analysis.figures.canvas import BLUE, INK, ORANGE, Picture, finish, panels
from riskcurve.analysis.figures.chart import HEAVY, Chart, bands
from riskcurve.analysis.figures.lines import Line
from riskcurve.analysis.figures.scales import Scale
from riskcurve.analysis.figures.source import RISK, TRAINING, Cut, Model, Place, without


def charts(model: Model) -> Iterator[Chart]:
    for axis in model.result.axes:
        view = _view(model, axis)
        if model.knows(TRAINING, [cut.at for cut in view]):
            kind = "learning" if axis.name == "n" else "sweep"
            yield Chart(kind, _caption(view), partial(_draw, view), model.name, (axis.name,))


def contrasts(model: Model, cell: Place) -> list[Place]:
    """The simplest, the best and the most complex candidate that has a result, along the first axis."""
    best = model.best(cell)
    if not model.swept:
        return [best]
    axis = model.swept[0]
    fitted = np.isfinite(model.read(TRAINING, without(best, axis.name)))
    ranked = [int(index) for index in np.argsort(axis.simplicity) if fitted[index]]
    return [
        {**best, axis.name: index} for index in dict.fromkeys([*ranked[:1], best[axis.name], *ranked[-1:]])
    ]


def _view(model: Model, axis: Axis) -> list[Cut]:
    """A panel for each of three candidates, or for each of a few cells where the data has another axis."""
    result, scale = model.result, Scale(axis)
    view = []
    for cell in (cells := result.cells(axis)):
        started = scale.indices[result.done(cell)[scale.indices] > 0]
        for last in ({**cell, axis.name: int(index)} for index in started[-1:]):
            places = contrasts(model, last) if len(cells) == 1 else [model.best(last)]
            view += [Cut(model, scale, place) for place in places]
    return view


def _caption(view: Sequence[Cut]) -> str:
    model, name = view[0].model, view[0].scale.name
    words = [f"How the losses move with {name}."]
    if name == "n":
        words = ["More rows close the gap between the curves. They do little once the curves have met."]
    if model.swept:
        words.append(f"The candidate that is best at the last {name} is among those drawn.")
    if any(line.wild.any() for cut in view for line in _lines(cut)):
        words.append(HEAVY)
    return " ".join([*words, bands(model.result)])


def _lines(cut: Cut) -> list[Line]:
    risk = Line.of(cut, RISK, INK, "o")
    errors = [Line.of(cut, error, BLUE, "s", "--") for error in cut.model.errors[:1]]
    return [Line.of(cut, TRAINING, ORANGE, "^"), risk, *lines.median(cut, risk), *errors, lines.floor(cut)]


def _draw(view: Sequence[Cut]) -> Picture:
    model, scale = view[0].model, view[0].scale
    subject = "learning curves" if scale.name == "n" else f"losses against {scale.name}"
    figure, made = panels(f"{model.name}: {subject}", [cut.title for cut in view])
    drawn = [_lines(cut) for cut in view]
    for axes, cut, own in zip(made, view, drawn, strict=True):
        lines.draw_cut(axes, cut, own)
    lines.fit_range(made[0], [line for own in drawn for line in own if line.known])
    return finish(figure, made, scale.title, model.result.loss_words)
