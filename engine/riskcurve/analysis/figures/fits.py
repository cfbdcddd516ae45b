"""The fits themselves: curves over one input, regions or surfaces over two, and else against the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from riskcurve.analysis.figures.canvas import (
    BLUE,
    GREY,
    INK,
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
from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.learning import contrasts
from riskcurve.analysis.figures.scales import finite, linear_range
from riskcurve.analysis.figures.source import Model, Place, Quantity, settings
from riskcurve.arrays import Floats

_MOST_ROWS, _MOST_CLASSES = 400, 10
_CONTRAST = "The panels go from the simplest candidate, through the best, to the most complex."


@dataclass(frozen=True)
class _Scene:
    """What the candidates of one cell share. Cells of different sizes are padded with NaN in the file."""

    model: Model
    places: Sequence[Place]
    points: Floats  # (points, inputs)
    inputs: list[str]
    classes: list[str]

    @classmethod
    def of(cls, model: Model, cell: Place) -> "_Scene":
        points = model.read(Quantity("point_x"), cell)
        points = points[np.isfinite(points[:, 0])][:, np.isfinite(points[0])]
        columns, last = model.view("point_x").axes[-1], model.view("fit_mean").axes[-1]
        names = [short(str(columns.label(index))) for index in range(points.shape[1])]
        classes = (
            [short(str(last.label(index))) for index in range(last.size)] if last.name == "class" else []
        )
        return cls(model, contrasts(model, cell), points, names, classes)

    def at_points(self, name: str, at: Place) -> Floats:
        """With the points first."""
        values = self.model.read(Quantity(name), at)
        return np.asarray(np.moveaxis(values, 0, 1) if name == "sample_fit" else values)[: len(self.points)]

    @property
    def truth(self) -> Floats:
        return self.at_points("true_mean", self.places[0])

    @property
    def data(self) -> tuple[Floats, Floats]:
        x, y = (self.model.read(Quantity(name), self.places[0]) for name in ("sample_x", "sample_y"))
        rows = np.flatnonzero(np.isfinite(y))
        rows = rows[:: -(-len(rows) // _MOST_ROWS)]
        return x[rows], y[rows]

    @property
    def target(self) -> str:
        return short(str(self.model.result.study["data"].get("target", "y")))

    @property
    def grid(self) -> tuple[Floats, Floats] | None:
        """The values of each of two inputs, if the points are every pair of them."""
        first, second = (np.unique(column) for column in self.points.T[[0, -1]])
        whole = len(self.inputs) == 2 and len(first) * len(second) == len(self.points)
        return (first, second) if whole and min(len(first), len(second)) > 1 else None

    def panels(self, subject: str, first: Sequence[str] = ()) -> tuple[Picture, list[Axes]]:
        model = self.model
        held = model.result.held(self.places[0], model.swept[1:])
        titles = [*first, *(settings(model.swept[:1], at) for at in self.places)]
        return panels(f"{model.name}: {subject}" + f" at {held}" * bool(held), titles)


def charts(model: Model) -> Iterator[Chart]:
    for cell in model.result.leading if model.has("fit_mean") else ():
        scene = _Scene.of(model, cell) if model.knows(Quantity("fit_mean"), [model.best(cell)]) else None
        if scene is None:
            continue
        if len(scene.inputs) == 1:
            kind, draw = "fits", _curves
            caption = (
                "Each thin line is the fit to one training set. Their spread is the variance, and the gap "
            )
            caption += "from their mean to the truth is the bias."
        elif scene.grid and scene.classes:
            kind, draw = "regions", _regions
            caption = "Shading is the class that the fit to these training rows predicts. Thin lines are the "
            caption += "boundaries of fits to other training sets."
        elif scene.grid:
            kind, draw, caption = "fits", _surfaces, "The mean fit over both inputs, on one scale of colour."
        elif np.isfinite(scene.truth).any():
            kind, draw = "fits", _against_truth
            caption = (
                "Each point is one input. Distance from the diagonal is bias, and a bar is one standard "
            )
            caption += "deviation of the fits."
        else:
            continue
        yield Chart(
            kind, caption + f" {_CONTRAST}" * (len(scene.places) == 3), partial(draw, scene), model.name
        )


def _curves(scene: _Scene) -> Picture:
    figure, made = scene.panels("the fits")
    x, (rows, y), truth = scene.points[:, 0], scene.data, scene.truth
    many = len(scene.classes) > 2
    for axes, at in zip(made, scene.places, strict=True):
        mean, samples = scene.at_points("fit_mean", at), scene.at_points("sample_fit", at)
        if many:
            _class_curves(axes, scene, mean, samples)
            continue
        last = (..., -1) if scene.classes else ...
        axes.plot(rows[:, 0], y, "o", color=GREY, markersize=2.6, alpha=0.7, mew=0, label="one training set")
        axes.plot(x, samples[last], color=SKY, linewidth=0.6, alpha=0.6)[0].set_label("sample fits")
        axes.plot(x, mean[last], color=BLUE, linewidth=2, label="mean fit")
        if np.isfinite(truth).any():
            axes.plot(x, truth[last], "--", color=RED, linewidth=1.6, label="truth")
    shown = np.array([0.0, 1.0]) if scene.classes else finite([y, truth])
    linear_range(made[0], shown.min() - 0.05 * np.ptp(shown), shown.max() + 0.05 * np.ptp(shown))
    name = "probability" + f" of class {scene.classes[-1]}" * (not many) if scene.classes else scene.target
    return finish(figure, made, scene.inputs[0], name)


def _class_curves(axes: Axes, scene: _Scene, mean: Floats, samples: Floats) -> None:
    x = scene.points[:, 0]
    for number, name in enumerate(scene.classes[:_MOST_CLASSES]):
        axes.plot(x, samples[..., number], color=colour(number), linewidth=0.4, alpha=0.25)
        axes.plot(x, mean[:, number], color=colour(number), linewidth=2, label=literal(f"mean fit: {name}"))
        axes.plot(x, scene.truth[:, number], "--", color=colour(number), linewidth=1.2)


def _regions(scene: _Scene) -> Picture:
    figure, made = scene.panels("decision regions")
    rows, y = scene.data
    for axes, at in zip(made, scene.places, strict=True):
        first, *others = np.moveaxis(scene.at_points("sample_fit", at), 1, 0)
        for number, lead in enumerate(_leads(scene, first)):
            tint = 0.78 + 0.22 * to_rgba_array(colour(number))
            axes.contourf(*scene.grid or (), lead, [0, np.inf], colors=tint, zorder=0)
        for other in others[:6]:
            _boundary(axes, scene, other, "other fits", color=GREY, linewidth=0.4)
        _boundary(
            axes, scene, scene.truth, "best possible boundary", color=INK, linewidth=1.3, linestyle="--"
        )
        for number, name in enumerate(scene.classes):
            label = literal(f"class {name}") if number < _MOST_CLASSES else None
            style: dict[str, Any] = {"color": colour(number), "ms": 3.6, "mec": "white", "mew": 0.3}
            axes.plot(*rows[y == number, :2].T, marker(number), label=label, **style)
        axes.grid(False)
        axes.margins(0)
    return finish(figure, made, *scene.inputs)


def _leads(scene: _Scene, probabilities: Floats) -> Iterator[Floats]:
    """How far each class is ahead of its closest rival, on the grid. It is zero along the boundary."""
    assert scene.grid
    values = np.nan_to_num(probabilities)
    runner_up, winner = np.sort(values, axis=-1)[:, -2:].T
    for own in values.T:
        yield (own - np.where(own == winner, runner_up, winner)).reshape(len(scene.grid[0]), -1).T


def _boundary(axes: Axes, scene: _Scene, probabilities: Floats, label: str, **style: Any) -> None:
    leads = [lead for lead in list(_leads(scene, probabilities))[1:] if lead.min() < 0 < lead.max()]
    for lead in leads:
        axes.contour(*scene.grid or (), lead, [0], **{f"{key}s": value for key, value in style.items()})
    if leads:
        axes.plot([], [], label=label, **style)


def _surfaces(scene: _Scene) -> Picture:
    assert scene.grid
    truths = [scene.truth] if np.isfinite(scene.truth).any() else []
    figure, made = scene.panels("the mean fit", ["truth"] * len(truths))
    shown = finite(truths or [scene.data[1]])
    for axes, values in zip(
        made, [*truths, *(scene.at_points("fit_mean", at) for at in scene.places)], strict=True
    ):
        image = values.reshape(len(scene.grid[0]), -1).T
        mesh = axes.pcolormesh(*scene.grid, image, cmap="viridis", vmin=shown.min(), vmax=shown.max())
        mesh.set_rasterized(True)
        axes.grid(False)
    figure.colorbar(mesh, ax=made, label=literal(scene.target), aspect=30)
    return finish(figure, made, *scene.inputs)


def _against_truth(scene: _Scene) -> Picture:
    figure, made = scene.panels("the mean fit against the truth")
    shown: Any = (slice(None, None, -(-len(scene.points) // 120)), *[-1] * bool(scene.classes))
    truth = scene.truth[shown]
    for axes, at in zip(made, scene.places, strict=True):
        mean, variance = (scene.at_points(name, at)[shown] for name in ("fit_mean", "fit_variance"))
        style: dict[str, Any] = {"color": BLUE, "ecolor": SKY, "elinewidth": 0.7, "markersize": 2.6}
        axes.errorbar(truth, mean, np.sqrt(np.maximum(variance, 0)), fmt="o", label="mean fit", **style)
        axes.axline((truth.mean(), truth.mean()), slope=1, color=RED, linestyle="--", label="no bias")
    reach = 0.25 * np.ptp(finite([truth]))
    linear_range(made[0], np.nanmin(truth) - reach, np.nanmax(truth) + reach)
    what = f"probability of class {scene.classes[-1]}" if scene.classes else "mean"
    return finish(figure, made, f"true {what}", f"fitted {what}")
