"""Risk and its parts, against complexity or against a setting of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from riskcurve.analysis.figures import lines
from riskcurve.analysis.figures.canvas import BLUE, GREY, INK, RED, Picture, finish, panels
from riskcurve.analysis.figures.chart import HEAVY, Chart, bands
from riskcurve.analysis.figures.lines import Line
from riskcurve.analysis.figures.scales import Scale, finite, linear_range, log_range
from riskcurve.analysis.figures.source import RISK, Cut, Model, Place, Quantity, cuts
from riskcurve.arrays import Bools, Floats

_BIAS, _VARIANCE = Quantity("bias2"), Quantity("variance")
_DEPTH = 1e-7  # of a log scale, as a share of the lowest risk


def charts(model: Model) -> Iterator[Chart]:
    result = model.result
    views = cuts(model)
    for axis in () if model.swept else result.axes:
        only = dict.fromkeys((each.name for each in model.axes), 0)
        views.append([Cut(model, Scale(axis), {**cell, **only}) for cell in result.cells(axis)])
    for view in views:
        if view := [cut for cut in view if np.isfinite(cut.read(_VARIANCE)).any()]:
            yield Chart(
                "bias-variance", _caption(view), partial(_draw, view), model.name, (view[0].scale.name,)
            )


def _caption(view: Sequence[Cut]) -> str:
    model = view[0].model
    words = ["Risk is the sum of bias², variance and noise."]
    if model.result.finite_data:
        words = [
            "Risk is variance plus the rest. A table has no known truth, so bias² and noise come as one."
        ]
    elif model.has("bayes_risk"):
        words.append("The best possible classifier can have a bias² too, so judge against the Bayes risk.")
    if any(_unresolved(Line.of(cut, _BIAS, BLUE)).any() for cut in view) and _needs_log(view):
        words.append("An arrow is an upper limit: that bias² is within two standard errors of zero.")
    if any(Line.of(cut, RISK, INK).wild.any() for cut in view):
        words.append(HEAVY)
    return " ".join([*words, bands(model.result)])


def _parts(cut: Cut) -> list[Line]:
    risk = Line.of(cut, RISK, INK, "o")
    bias = Quantity("bias2_plus_noise") if cut.model.result.finite_data else _BIAS
    parts = [risk, Line.of(cut, bias, BLUE, "s"), Line.of(cut, _VARIANCE, RED, "^")]
    parts.append(Line.of(cut, Quantity("noise"), GREY, dashes="--"))
    if cut.model.has("bayes_risk") and cut.model.result.loss == "zero_one":
        parts.append(replace(lines.floor(cut), dashes="-."))
    return [*parts, *lines.median(cut, risk)]


def _needs_log(view: Sequence[Cut]) -> bool:
    return lines.is_wide([line for cut in view for line in _parts(cut) if line.marker])


def _draw(view: Sequence[Cut]) -> Picture:
    model, scale, logarithmic = view[0].model, view[0].scale, _needs_log(view)
    heading = f"{model.name}: bias and variance against {scale.name}"
    if logarithmic and len(view) == 1:
        titles = [", ".join(filter(None, [view[0].title, kind])) for kind in ("linear scale", "log scale")]
        figure, made = panels(heading, titles, share=False)
        _linear(made[:1], view)
        _logarithmic(made[1:], view)
    else:
        figure, made = panels(heading, [cut.title for cut in view])
        (_logarithmic if logarithmic else _linear)(made, view, pointwise=True)
    return finish(figure, made, scale.title, model.result.loss_words)


def _linear(made: Sequence[Axes], view: Sequence[Cut], *, pointwise: bool = False) -> None:
    drawn: list[Line] = []
    largest: list[Line] = []
    for axes, cut in zip(made, view, strict=True):
        parts, extra = _parts(cut), _largest(cut) if pointwise else []
        lines.draw_cut(axes, cut, [*parts, *extra])
        drawn, largest = drawn + parts, largest + extra
    # One very high risk would flatten the minimum, which is what the reader looks for.
    risks = finite([line.y for line in drawn if line.label == RISK.words])
    high = min(lines.top(drawn, 1.5), 6 * float(np.median(risks)))
    linear_range(made[0], 0, max(high, finite([line.y for line in largest]).max(initial=0)))


def _logarithmic(made: Sequence[Axes], view: Sequence[Cut], *, pointwise: bool = True) -> None:
    drawn: list[Line] = []
    for axes, cut in zip(made, view, strict=True):
        parts = [*_parts(cut), *(_largest(cut) if pointwise else ())]
        if parts[1].label == _BIAS.words:
            limits, hidden = _upper_limits(parts[1]), _unresolved(parts[1])
            parts[1] = replace(parts[1], y=np.where(hidden, np.nan, parts[1].y))
            _draw_limits(axes, cut.scale, limits)
            drawn.append(Line("", limits / 2, BLUE))
        lines.draw_cut(axes, cut, parts)
        drawn += parts
    values = finite([line.y for line in drawn])
    risks = finite([line.y for line in drawn if line.label == RISK.words])
    low = values[values > max(_DEPTH * risks.min(), 0)].min()
    log_range(made[0], float(low), lines.top(drawn, 30))


def _unresolved(bias: Line) -> Bools:
    assert bias.bar is not None
    return np.asarray(bias.y <= 2 * np.nan_to_num(bias.bar))


def _upper_limits(bias: Line) -> Floats:
    assert bias.bar is not None
    return np.where(_unresolved(bias), np.maximum(bias.y, 0) + 2 * bias.bar, np.nan)


def _draw_limits(axes: Axes, scale: Scale, limits: Floats) -> None:
    if np.isfinite(limits).any():
        shown = np.flatnonzero(np.isfinite(limits))[:: max(len(limits) // 25, 1)]
        arrow = [(-1, 0), (1, 0), (0, 0), (0, -2.4), (-0.7, -1.4), (0, -2.4), (0.7, -1.4), (0, -2.4), (0, 0)]
        label = "upper limit on bias²"
        axes.plot(
            scale.x[shown], limits[shown], marker=arrow, ms=16, mfc="none", ls="", color=BLUE, label=label
        )


def _largest(cut: Cut) -> list[Line]:
    """The bias² and the variance at the worst of the kept points. 0-1 parts do not follow from the curves."""
    model = cut.model
    if not model.has("fit_mean") or model.result.loss not in ("squared", "brier"):
        return []
    worst = np.array([_worst(model, at) for at in cut.places])
    return [
        Line("largest pointwise bias²", worst[:, 0], BLUE, dashes="-."),
        Line("largest pointwise variance", worst[:, 1], RED, dashes="-."),
    ]


def _worst(model: Model, at: Place) -> tuple[float, float]:
    def total(squares: Floats) -> Floats:
        return squares if squares.ndim == 1 else np.nansum(squares, -1) / 2

    mean, variance, truth = (
        model.read(Quantity(name), at) for name in ("fit_mean", "fit_variance", "true_mean")
    )
    # The mean of finitely many fits scatters by this much, which is no bias.
    scatter = total(variance) / max(int(model.result.done(at)), 1)
    squared = total((mean - truth) ** 2)
    bias = np.where(squared > 16 * scatter, squared - scatter, np.nan)
    return float(np.fmax.reduce(bias)), float(np.fmax.reduce(total(variance)) or np.nan)
