"""The source `linear`: correlated normal inputs, a linear truth and normal noise."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Context,
    Curve,
    Expression,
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
    kernel,
)
from riskcurve_plugins.sources.laws import Normal
from riskcurve_plugins.sources.simulated import (
    LARGEST,
    MOST_FEATURES,
    SimulationSettings,
    add_scaled,
    blaming,
    shape_of,
    unit_noise,
)

# The exact probe holds features² numbers.
_MOST_EXACT_FEATURES = 2048


class LinearSettings(SimulationSettings):
    features: int = Field(ge=1, le=MOST_FEATURES, description="inputs")
    correlation: float = Field(default=0.0, ge=-1, le=1, description="between neighbouring inputs")
    nonzero: int | None = Field(default=None, ge=0, description="leading coefficients of 1; by default, all")
    coefficients: str | float | None = Field(default=None, description="an expression in j = 1, 2, ...")
    sigma: float | None = Field(
        default=None, ge=0, le=LARGEST, description="the noise's standard deviation; 1 by default"
    )
    snr: float | None = Field(
        default=None, ge=1 / LARGEST, description="the variance of the truth over that of the noise"
    )


class _Signal:
    """The law of the inputs, and the truth."""

    def __init__(self, features: int, correlation: float, coefficients: str) -> None:
        self.features, self.correlation = features, correlation
        with blaming("coefficients"):
            self.coefficients = Expression(coefficients, ["j"]).evaluate({"j": np.arange(1.0, features + 1)})
        if np.abs(self.coefficients).max() > LARGEST:
            raise SettingError("coefficients", f"the size of one is above {LARGEST:g}. Rescale them.")

    @functools.cached_property
    def variance(self) -> float:
        """The truth is a sum over independent steps, each of which reaches all the later inputs."""
        backward = self.coefficients[::-1].tolist()
        *later, first = itertools.accumulate(backward, lambda reach, own: own + self.correlation * reach)
        return float(first**2 + (1 - self.correlation**2) * math.fsum(reach**2 for reach in later))

    def correlate(self, x: Floats) -> Floats:
        """Turns independent standard (sets, rows, features) inputs into this law's, and gives their truth."""
        truth = np.empty(x.shape[:2])
        _correlate(self.correlation, self.coefficients, x.reshape(-1, self.features), truth.reshape(-1))
        return truth

    def probe(self, x: Floats) -> Probe:
        return Probe(x, self.correlate(x)[..., None], np.full(x.shape[1], 1 / x.shape[1]))

    def exact_probe(self) -> Probe:
        """The corners of a regular simplex (Helmert's contrasts) have the law's mean and covariance."""
        column = np.arange(1.0, self.features + 1)
        corners = np.triu(np.ones((self.features + 1, self.features)))
        np.fill_diagonal(corners[1:], -column)
        corners *= np.sqrt((self.features + 1) / (column * (column + 1)))
        return self.probe(corners[None])


class Linear(Source):
    """Standard normal inputs with correlation `correlation`^|i - j|, and a truth that is linear in them."""

    api_version = API_VERSION
    Settings = LinearSettings
    examples = ({"features": 3, "correlation": 0.5},)

    def __init__(self) -> None:
        self.signal = functools.cache(_Signal)
        self.exact_probe = functools.lru_cache(maxsize=8)(_Signal.exact_probe)
        self._short_of_features = False

    def open(self, settings: LinearSettings, context: Context) -> Simulation:
        for first, second in (("nonzero", "coefficients"), ("sigma", "snr")):
            if getattr(settings, first) is not None and getattr(settings, second) is not None:
                raise SettingError(second, f"{first} and {second} set the same thing. Remove one.")
        shape = shape_of(settings, settings.features)
        signal = self.signal(settings.features, float(settings.correlation), _coefficients(settings))
        self._short_of_features |= (settings.nonzero or 0) > settings.features
        return _Linear(self, shape, settings.test_points, signal, _sigma(settings, signal))

    def notes(self) -> list[str]:
        return ["Where nonzero is above features, every coefficient is 1."] if self._short_of_features else []


@dataclass
class _Linear(Simulation):
    source: Linear
    shape: Shape
    test_points: int
    signal: _Signal
    sigma: float

    @property
    def noise(self) -> float:
        return self.sigma**2

    def draw(self, seed: int, replicates: Ints) -> TrainingSets:
        streams = Streams.of(seed, replicates)
        x = streams.role("inputs").normal(self.shape.rows, self.signal.features)
        y = self.signal.correlate(x)
        add_scaled(unit_noise(streams, self.shape.rows), self.sigma, y)
        return TrainingSets(x, y, streams)

    def probe(self, streams: Streams) -> Probe:
        return self.signal.probe(Normal().cover(streams, self.test_points, self.signal.features))

    def exact_probe(self, degree: int) -> Probe | None:
        if degree > 1 or self.signal.features > _MOST_EXACT_FEATURES:
            return None
        return self.source.exact_probe(self.signal)

    def curve(self) -> Curve:
        x = Normal().curve_points(self.signal.features)
        # One or two inputs are shown on a grid, which stays as it is.
        truth = x @ self.signal.coefficients if self.signal.features <= 2 else self.signal.correlate(x[None])
        return Curve(x, truth.reshape(-1, 1))


def _coefficients(settings: LinearSettings) -> str:
    if settings.nonzero is not None:
        return f"j <= {min(settings.nonzero, settings.features)}"
    return "1" if settings.coefficients is None else str(settings.coefficients)


def _sigma(settings: LinearSettings, signal: _Signal) -> float:
    if settings.snr is None:
        return 1.0 if settings.sigma is None else float(settings.sigma)
    if signal.variance == 0:
        raise SettingError("snr", "the truth is 0 everywhere, so no noise has this ratio. Set sigma.")
    return math.sqrt(signal.variance / settings.snr)


@kernel
def _correlate(correlation: float, coefficients: Floats, x: Floats, truth: Floats) -> None:
    """Each input is a share of the one before it, plus a step of its own."""
    fresh = math.sqrt((1 - correlation) * (1 + correlation))
    for i in range(len(x)):
        value = x[i, 0]
        total = coefficients[0] * value
        for j in range(1, x.shape[1]):
            value = correlation * value + fresh * x[i, j]
            x[i, j] = value
            total += coefficients[j] * value
        truth[i] = total
