"""The sources `circles`, `moons` and `blobs`: classes that lie in a plane."""

import math

import numpy as np

from riskcurve.plugin import Array, Field, Floats
from riskcurve_plugins.sources.mixture import MixtureSettings, MixtureSource
from riskcurve_plugins.sources.simulated import MOST_FEATURES, class_numbers

_SIGMA = "the standard deviation of the noise on each input"
_FEATURES = "inputs; those after the first two are pure noise"


class ArcSettings(MixtureSettings):
    sigma: float = Field(default=0.2, ge=0.01, le=1e6, description=_SIGMA)
    features: int = Field(default=2, ge=2, le=MOST_FEATURES, description=_FEATURES)


class CirclesSettings(ArcSettings):
    radius: float = Field(default=0.5, ge=0, le=1, description="of the inner circle; the outer one's is 1")


class BlobsSettings(MixtureSettings):
    classes: int = Field(default=3, ge=2, le=100, description="the number of blobs")
    features: int = Field(default=2, ge=1, le=MOST_FEATURES, description=_FEATURES)
    distance: float = Field(default=3.0, ge=0, le=1e6, description="between neighbouring centres")
    sigma: float = Field(default=1.0, ge=0, le=1e6, description=_SIGMA)


class Circles(MixtureSource):
    """Class 0 on a circle and class 1 on a smaller one inside it, with normal noise."""

    Settings = CirclesSettings

    def centres(self, settings: CirclesSettings) -> dict[str, Floats]:
        return {
            "0": _arc(1.0, math.tau, settings.sigma),
            "1": _arc(settings.radius, math.tau, settings.sigma),
        }


class Moons(MixtureSource):
    """Two classes on interlocking half circles, with normal noise."""

    Settings = ArcSettings

    def centres(self, settings: ArcSettings) -> dict[str, Floats]:
        upper = _arc(1.0, math.pi, settings.sigma)
        return {"0": upper, "1": np.array([1.0, 0.5]) - upper}


class Blobs(MixtureSource):
    """Normal classes about the corners of a regular polygon, or along a line for one input."""

    Settings = BlobsSettings

    def centres(self, settings: BlobsSettings) -> dict[str, Floats]:
        count, steps = settings.classes, np.arange(settings.classes)
        if settings.features == 1:
            corners = steps[:, None] - (count - 1) / 2
        else:
            corners = -_on_circle(steps * (math.tau / count)) / (2 * math.sin(math.pi / count))
        return dict(zip(class_numbers(count), settings.distance * corners[:, None], strict=True))


def _arc(radius: float, angle: float, sigma: float) -> Floats:
    """Centres so close, at half a standard deviation, that the noise blurs them into an even curve."""
    count = max(math.ceil(2 * radius * angle / sigma), 32)
    return radius * _on_circle((np.arange(count) + 0.5) * (angle / count))


def _on_circle(angles: Array) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)
