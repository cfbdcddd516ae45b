"""Training error against validation error and risk, along complexity or along the steps of a descent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from riskcurve.analysis.figures import lines
from riskcurve.analysis.figures.canvas import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    Picture,
    colour,
    finish,
    literal,
    marker,
    panels,
    short,
)
from riskcurve.analysis.figures.chart import HEAVY, Chart, bands
from riskcurve.analysis.figures.lines import Line
from riskcurve.analysis.figures.source import RISK, TRAINING, Cut, Model, Place, Quantity, cuts, without

_STEPS = "early_stopping_steps"
_STOPPED = Quantity("stopped_step")
_PICK_STYLES = {"min": (BLUE, "-."), "one_se": (RED, ":"), "min and one_se": (RED, "-.")}
_ERROR_STYLES = ((BLUE, "s"), (GREEN, "D"), (PINK, "v"), (SKY, "P"))


def charts(model: Model) -> Iterator[Chart]:
    for view in cuts(model):
        axis = view[0].scale
        names = (axis.name,)
        if not model.knows(Quantity("failed"), [cut.at for cut in view]):
            continue
        kind = "descent" if axis.name == _STEPS else "validation"
        yield Chart(kind, _caption(view), partial(_errors, view), model.name, names)
        if model.scores:
            caption = (
                "Each criterion's mean, less its own lowest value. Criteria rank one model's candidates only."
            )
            yield Chart("criteria", caption, partial(_criteria, view), model.name, names)
        if model.has(_STOPPED.name) and axis.name != _STEPS:
            caption = "The step with the lowest error on the rows set aside, averaged over training sets."
            yield Chart("stopping", caption, partial(_stopping, view), model.name, names)


def _caption(view: Sequence[Cut]) -> str:
    model = view[0].model
    words = ["Training error is measured on the rows that were fitted, so it flatters a flexible fit."]
    if model.knows(RISK, [cut.at for cut in view]):
        words.append("Risk is the loss on new data.")
    if (errors := model.errors) and model.stored.whole:
        words.append(
            f"The upright lines are the usual picks by {errors[0].title}: min takes the lowest error, "
            "and one_se the simplest candidate within one standard error of it."
        )
    if len(errors) > len(_ERROR_STYLES):
        words.append(f"Only the first {len(_ERROR_STYLES)} of {len(errors)} validations are drawn.")
    if len(model.swept) > 1:
        words.append("The picks are made over all of the model's settings, and not only those drawn.")
    if any(line.wild.any() for cut in view for line in _lines(cut)):
        words.append(HEAVY)
    return " ".join([*words, bands(model.result)])


def _lines(cut: Cut) -> list[Line]:
    errors = [
        Line.of(cut, error, *style, "--")
        for error, style in zip(cut.model.errors, _ERROR_STYLES, strict=False)
    ]
    risk = Line.of(cut, RISK, INK, "o")
    return [Line.of(cut, TRAINING, ORANGE, "^"), risk, *lines.median(cut, risk), *errors, lines.floor(cut)]


def _errors(view: Sequence[Cut]) -> Picture:
    model, scale = view[0].model, view[0].scale
    subject = "training and validation error" if model.errors else "training error and risk"
    figure, made = panels(f"{model.name}: {subject} against {scale.name}", [cut.title for cut in view])
    drawn = [_lines(cut) for cut in view]
    for axes, cut, own in zip(made, view, drawn, strict=True):
        lines.draw_cut(axes, cut, own)
        _mark_lowest_risk(axes, cut)
        _mark_picks(axes, cut)
        if scale.name == _STEPS and scale.measured:
            _mark_stops(axes, cut)
    lines.fit_range(made[0], [line for own in drawn for line in own if line.known])
    return finish(figure, made, scale.title, model.result.loss_words)


def _mark_lowest_risk(axes: Axes, cut: Cut) -> None:
    if np.isfinite(risk := cut.model.read(RISK, cut.through)):
        x = cut.scale.position(cut.through[cut.scale.name])
        axes.plot(x, risk, "o", color=INK, markersize=11, markerfacecolor="none", label="lowest risk")


def _cell(cut: Cut) -> Place:
    return without(cut.through, *(axis.name for axis in cut.model.axes))


def _mark_picks(axes: Axes, cut: Cut) -> None:
    model, cell, rules = cut.model, _cell(cut), defaultdict(list)
    for error in model.errors[:1] if model.stored.whole else ():
        for rule, name in enumerate(("min", "one_se")):
            shares = model.read(error.beside("chosen", rule=rule), cell)
            if shares.max() > 0:
                rules[model.simplest(cell, shares == shares.max())[cut.scale.name]].append(name)
    for index, names in rules.items():
        tone, dashes = _PICK_STYLES[words := " and ".join(names)]
        style: dict[str, Any] = {"color": tone, "linestyle": dashes, "linewidth": 1.3, "zorder": 1.5}
        axes.axvline(cut.scale.position(index), label=f"usual {words} pick", **style)


def _mark_stops(axes: Axes, cut: Cut) -> None:
    """Where patience stops this descent, whether in this model or in a twin that has it."""
    twins = [model for model in cut.model.result.models if _descent(model) == _descent(cut.model)]
    for number, model in enumerate(twin for twin in twins if twin.has(_STOPPED.name)):
        at = {**model.best(_cell(cut)), **(cut.at if model is cut.model else {})}
        if model is cut.model:
            at[_STEPS] = int(cut.scale.indices[-1])
        if np.isfinite(step := float(model.read(_STOPPED, at))):
            label = literal(f"where {short(model.name)} stops, on average")
            axes.axvline(step, color=colour(number + 2), linestyle="-.", linewidth=1.3, label=label)


def _descent(model: Model) -> Mapping[str, Any]:
    """A model's settings, apart from when it stops."""
    own = model.result.study["models"][model.name]
    return {**own, "early_stopping": own.get("early_stopping", {}).get("rate")}


def _criteria(view: Sequence[Cut]) -> Picture:
    model, scale = view[0].model, view[0].scale
    figure, made = panels(f"{model.name}: criteria against {scale.name}", [cut.title for cut in view])
    for axes, cut in zip(made, view, strict=True):
        for number, score in enumerate(model.scores):
            line = Line.of(cut, score, colour(number), marker(number))
            replace(line, y=line.y - np.fmin.reduce(line.y), bar=None).draw(axes, scale)
        scale.lay_out(axes)
    return finish(figure, made, scale.title, "score above its lowest")


def _stopping(view: Sequence[Cut]) -> Picture:
    model, scale = view[0].model, view[0].scale
    figure, made = panels(
        f"{model.name}: the stopping step against {scale.name}", [cut.title for cut in view]
    )
    for axes, cut in zip(made, view, strict=True):
        lines.draw_cut(axes, cut, [Line.of(cut, _STOPPED, BLUE, "o")])
    return finish(figure, made, scale.title, "step")
