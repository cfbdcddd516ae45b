"""The source `function`: a formula of independent inputs, plus noise."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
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
from riskcurve_plugins.sources.formula import Formula
from riskcurve_plugins.sources.laws import Law, Normal, Uniform, grid_points
from riskcurve_plugins.sources.quadrature import polynomial_probe
from riskcurve_plugins.sources.simulated import (
    LARGEST,
    MOST_FEATURES,
    NoiseLaw,
    SimulationSettings,
    add_scaled,
    shape_of,
    unit_noise,
)

_GRID_CHUNK = 2**16


class FunctionSettings(SimulationSettings):
    truth: str | float = Field(description="the true mean: an expression in x, or in x1, x2, ...")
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


class Function(Source):
    """Independent inputs, a true mean given by an expression, and noise."""

    api_version = API_VERSION
    Settings = FunctionSettings

    def __init__(self) -> None:
        self.formula = functools.cache(Formula)
        self.check = functools.cache(Formula.check)
        self.check_grid = functools.cache(_Grid.check)
        self.mean_square = functools.cache(Formula.mean_square)
        self.polynomial_probe = functools.cache(polynomial_probe)
        self._notes: dict[str, None] = {}

    def open(self, settings: FunctionSettings, context: Context) -> Simulation:
        truth = self.formula("truth", str(settings.truth))
        sigma = self._sigma(settings.sigma)
        formulas = [truth, sigma] if isinstance(sigma, Formula) else [truth]
        features = _features(settings.features, formulas)
        shape = shape_of(settings, features)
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
        return _Function(self, settings, shape, truth, sigma, grid or law, test_law)

    def notes(self) -> list[str]:
        return list(self._notes)

    def _sigma(self, sigma: float | str) -> Formula | float:
        if isinstance(sigma, str):
            return self.formula("sigma", sigma, signed=False)
        if not 0 <= sigma <= LARGEST:
            raise SettingError("sigma", f"a standard deviation is from 0 to {LARGEST:g}, not {sigma:g}.")
        return float(sigma)

    def _take_notes(self, settings: FunctionSettings) -> None:
        if settings.inputs == "normal" and settings.low is not None:
            note = "Normal inputs take the mean and variance of the uniform law from low to high."
            self._notes[note] = None
        if (
            settings.noise_law != "student"
            and settings.degrees_of_freedom != type(settings).model_fields["degrees_of_freedom"].default
        ):
            self._notes['degrees_of_freedom has an effect only where noise_law is "student".'] = None


@dataclass
class _Function(Simulation):
    source: Function
    settings: FunctionSettings
    shape: Shape
    truth: Formula
    sigma: Formula | float
    inputs: Law | _Grid
    test_law: Law

    def __post_init__(self) -> None:
        self.test_points = self.settings.test_points
        self.features = len(self.shape.columns)

    @property
    def noise(self) -> float:
        if isinstance(self.sigma, Formula):
            return self.source.mean_square(self.sigma, self.test_law)
        return self.sigma**2

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        streams, settings = Streams.of(seed, replicates), self.settings
        x = self.inputs.draw(streams.role("inputs"), settings.n, self.features)
        y = self.truth(x)
        noise = unit_noise(streams, settings.n, settings.noise_law, settings.degrees_of_freedom)
        if isinstance(self.sigma, Formula):
            y += self.sigma(x) * noise
        else:
            add_scaled(noise, self.sigma, y)
        return TrainingSets(x, y, streams)

    def probe(self, streams: Streams) -> Probe:
        x = self.test_law.cover(streams, self.test_points, self.features)
        return Probe(x, self.truth(x)[..., None], np.full(self.test_points, 1 / self.test_points))

    def exact_probe(self, degree: int) -> Probe | None:
        if self.features > 1:
            return None
        return self.source.polynomial_probe(self.truth.of_one_input, self.test_law, degree)

    def curve(self) -> Curve:
        x = self.test_law.curve_points(self.features)
        return Curve(x, self.truth.where_finite(x)[:, None])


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
