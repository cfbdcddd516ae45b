"""The source `function`: a formula of independent inputs gives a mean, or a class's probability."""

import functools
import math
from abc import ABC
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    ClassNoise,
    Context,
    Curve,
    Field,
    Floats,
    Ints,
    Probe,
    SettingError,
    Shape,
    Simulation,
    Source,
    Streams,
    TrainingSets,
)
from riskcurve_plugins.sources.formula import Deviation, Formula, Probability
from riskcurve_plugins.sources.laws import Law, Normal, Uniform, grid_points
from riskcurve_plugins.sources.quadrature import polynomial_probe
from riskcurve_plugins.sources.simulated import (
    LARGEST,
    MOST_FEATURES,
    NoiseLaw,
    SimulationSettings,
    add_scaled,
    both_classes,
    class_numbers,
    shape_of,
    unit_noise,
)

_GRID_CHUNK = 2**16


class FunctionSettings(SimulationSettings):
    truth: str | float | None = Field(
        default=None, description="the true mean: an expression in x, or in x1, x2, ..."
    )
    probability: str | float | None = Field(
        default=None, description="for two classes, in place of truth: the probability of class 1"
    )
    features: int | None = Field(
        default=None, ge=1, le=MOST_FEATURES, description="inputs; by default, up to the highest one used"
    )
    inputs: Literal["uniform", "normal", "grid"] = Field(default="uniform", description="the inputs' law")
    low: float | None = Field(default=None, description="the lower end of each input; 0 by default")
    high: float | None = Field(default=None, description="the upper end of each input; 1 by default")
    test_low: float | None = Field(default=None, description="the lower end of a uniform test law")
    test_high: float | None = Field(default=None, description="the upper end of a uniform test law")
    sigma: float | str = Field(default=1.0, description="the noise's standard deviation, or an expression")
    noise_law: NoiseLaw = Field(default="normal", description="the shape of the noise")
    degrees_of_freedom: float = Field(default=5.0, gt=2, description="of Student noise")


@dataclass(frozen=True)
class _Grid:
    """The same evenly spaced inputs in every training set."""

    law: Uniform
    side: int
    features: int

    def points(self, start: int, stop: int) -> Floats:
        return grid_points(self.law.low, self.law.high, self.side, self.features, np.arange(start, stop))

    def draw(self, streams: Streams, rows: int, features: int) -> Floats:
        return np.tile(self.points(0, rows), (len(streams), 1, 1))

    def check(self, formula: Formula) -> None:
        rows = self.side**self.features
        for start in range(0, rows, _GRID_CHUNK):
            formula(self.points(start, min(start + _GRID_CHUNK, rows)))


@dataclass(frozen=True)
class _Design:
    """Where the training rows and the test points lie."""

    shape: Shape
    inputs: Law | _Grid
    test_law: Law
    test_points: int

    def draw(self, streams: Streams) -> Floats:
        return self.inputs.draw(streams.role("inputs"), self.shape.rows, len(self.shape.columns))

    def probe(self, streams: Streams, truth: Callable[[Floats], Floats]) -> Probe:
        x = self.test_law.cover(streams, self.test_points, len(self.shape.columns))
        return Probe(x, truth(x), np.full(self.test_points, 1 / self.test_points))

    def curve_points(self) -> Floats:
        return self.test_law.curve_points(len(self.shape.columns))


class Function(Source):
    """Independent inputs, and an expression for the true mean or for the probability of class 1."""

    api_version = API_VERSION
    Settings = FunctionSettings
    examples = ({"truth": "sin(x)", "inputs": ["uniform", "normal", "grid"]}, {"probability": "x1 * x2"})

    def __init__(self) -> None:
        self.formula = functools.cache(Formula)
        self.deviation = functools.cache(Deviation)
        self.probability = functools.cache(Probability)
        self.check = functools.cache(lambda formula, law: formula.check(law))
        self.class_noise = functools.cache(Probability.noise)
        self.check_grid = functools.cache(_Grid.check)
        self.mean_square = functools.cache(Formula.mean_square)
        self.polynomial_probe = functools.cache(polynomial_probe)
        self._notes: dict[str, None] = {}

    def open(self, settings: FunctionSettings, context: Context) -> Simulation:
        _check_task(settings)
        if settings.probability is not None:
            probability = self.probability("probability", str(settings.probability))
            return _Classes(self, self._design(settings, [probability], class_numbers(2)), probability)
        truth, sigma = self.formula("truth", str(settings.truth)), self._sigma(settings.sigma)
        design = self._design(settings, [truth, sigma] if isinstance(sigma, Formula) else [truth])
        return _Numbers(self, design, settings, truth, sigma)

    def notes(self) -> list[str]:
        return list(self._notes)

    def _design(
        self, settings: FunctionSettings, formulas: list[Formula], classes: tuple[str, ...] = ()
    ) -> _Design:
        features = _features(settings.features, formulas)
        shape = shape_of(settings, features, classes)
        law = _training_law(settings)
        test_law = _test_law(settings, law)
        grid = _grid(settings.n, features, law) if settings.inputs == "grid" else None
        for formula in formulas:
            if grid:
                self.check_grid(grid, formula)
            else:
                self.check(formula, law)
            self.check(formula, test_law)
        self._take_notes(settings)
        return _Design(shape, grid or law, test_law, settings.test_points)

    def _sigma(self, sigma: float | str) -> Formula | float:
        if isinstance(sigma, str):
            return self.deviation("sigma", sigma)
        if not 0 <= sigma <= LARGEST:
            raise SettingError("sigma", f"a standard deviation is from 0 to {LARGEST:g}, not {sigma:g}.")
        return float(sigma)

    def _take_notes(self, settings: FunctionSettings) -> None:
        if settings.inputs == "normal" and settings.low is not None:
            note = "Normal inputs take the mean and variance of the uniform law from low to high."
            self._notes[note] = None
        if settings.noise_law != "student" and _is_set(settings, "degrees_of_freedom"):
            self._notes['degrees_of_freedom has an effect only where noise_law is "student".'] = None


@dataclass
class _Population(Simulation, ABC):
    source: Function
    design: _Design

    def __post_init__(self) -> None:
        self.shape, self.test_points = self.design.shape, self.design.test_points


@dataclass
class _Numbers(_Population):
    settings: FunctionSettings
    truth: Formula
    sigma: Formula | float

    @property
    def noise(self) -> float:
        if isinstance(self.sigma, Formula):
            return self.source.mean_square(self.sigma, self.design.test_law)
        return self.sigma**2

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        streams, settings = Streams.of(seed, replicates), self.settings
        x = self.design.draw(streams)
        y = self.truth(x)
        noise = unit_noise(streams, settings.n, settings.noise_law, settings.degrees_of_freedom)
        if isinstance(self.sigma, Formula):
            y += self.sigma(x) * noise
        else:
            add_scaled(noise, self.sigma, y)
        return TrainingSets(x, y, streams)

    def probe(self, streams: Streams) -> Probe:
        return self.design.probe(streams, lambda x: self.truth(x)[..., None])

    def exact_probe(self, degree: int) -> Probe | None:
        if len(self.shape.columns) > 1:
            return None
        return self.source.polynomial_probe(self.truth.of_one_input, self.design.test_law, degree)

    def curve(self) -> Curve:
        x = self.design.curve_points()
        return Curve(x, self.truth.where_finite(x)[:, None])


@dataclass
class _Classes(_Population):
    probability: Probability

    @property
    def noise(self) -> ClassNoise:
        return self.source.class_noise(self.probability, self.design.test_law)

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        streams = Streams.of(seed, replicates)
        x = self.design.draw(streams)
        y = streams.role("noise").uniform(self.shape.rows)
        return TrainingSets(x, np.less(y, self.probability(x), out=y), streams, classes=2)

    def probe(self, streams: Streams) -> Probe:
        return self.design.probe(streams, lambda x: both_classes(self.probability(x)))

    def curve(self) -> Curve:
        x = self.design.curve_points()
        return Curve(x, both_classes(np.clip(self.probability.where_finite(x), 0, 1)))


def _is_set(settings: FunctionSettings, key: str) -> bool:
    return bool(getattr(settings, key) != FunctionSettings.model_fields[key].default)


def _check_task(settings: FunctionSettings) -> None:
    if settings.probability is None:
        if settings.truth is None:
            raise SettingError("truth", 'it is missing. Add truth = "sin(x)", or probability for classes.')
        return
    for key in ("truth", "sigma", "noise_law", "degrees_of_freedom"):
        if _is_set(settings, key):
            raise SettingError(key, "it is for a numeric target, and probability gives classes. Remove one.")


def _features(given: int | None, formulas: list[Formula]) -> int:
    widest = max(formulas, key=lambda formula: formula.features)
    if given is not None and given < widest.features:
        raise SettingError(
            "features", f"{widest.key} uses x{widest.features}, but features is {given}. Raise or remove it."
        )
    return given or widest.features


def _training_law(settings: FunctionSettings) -> Law:
    if settings.inputs != "normal":
        return _uniform("", settings.low, settings.high, (0.0, 1.0))
    if settings.low is None and settings.high is None:
        return Normal()
    like = _uniform("", settings.low, settings.high, (None, None))
    return Normal((like.low + like.high) / 2, (like.high - like.low) / math.sqrt(12))


def _test_law(settings: FunctionSettings, law: Law) -> Law:
    if settings.test_low is None and settings.test_high is None:
        return law
    ends = law.reach() if isinstance(law, Uniform) else (settings.low, settings.high)
    return _uniform("test_", settings.test_low, settings.test_high, ends)


def _uniform(
    prefix: str, low: float | None, high: float | None, defaults: tuple[float | None, float | None]
) -> Uniform:
    keys = f"{prefix}low", f"{prefix}high"
    blamed = keys[high is not None]
    low, high = defaults[0] if low is None else low, defaults[1] if high is None else high
    if low is None or high is None:
        raise SettingError(blamed, f"normal inputs take both {keys[0]} and {keys[1]}, or neither.")
    if low >= high:
        raise SettingError(blamed, f"{keys[0]} ({low:g}) must be below {keys[1]} ({high:g}).")
    if max(-low, high) > LARGEST or high - low < 1 / LARGEST:
        raise SettingError(
            keys[high > -low], f"the range from {low:g} to {high:g} is too extreme. Rescale it."
        )
    return Uniform(float(low), float(high))


def _grid(rows: int, features: int, law: Law) -> _Grid:
    side = round(rows ** (1 / features))
    if side**features != rows:
        raise SettingError(
            "n",
            f"a grid of {features} inputs has k^{features} points, and {rows:,} is no such number. "
            'Change n, or use inputs = "uniform".',
        )
    return _Grid(Uniform(*law.reach()), side, features)
