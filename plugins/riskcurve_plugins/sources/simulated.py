"""What the simulated sources share: sizes, column names and noise."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np

from riskcurve.plugin import (
    Field,
    Floats,
    InputError,
    SettingError,
    Settings,
    Shape,
    Streams,
    elementary,
    kernel,
)

MOST_ROWS, MOST_FEATURES, MOST_TEST_POINTS = 10**8, 10**5, 2**20
MOST_VALUES, MOST_TEST_VALUES = 2 * 10**9, 10**8
# Error bars take the fourth power of a target, which must not overflow.
LARGEST = 1e60

NoiseLaw: TypeAlias = Literal["normal", "laplace", "student"]


class SimulationSettings(Settings):
    n: int = Field(ge=1, le=MOST_ROWS, description="rows in a training set")
    test_points: int = Field(
        default=512, ge=1, le=MOST_TEST_POINTS, description="points that estimate a risk with no exact form"
    )


def shape_of(settings: SimulationSettings, features: int, classes: tuple[str, ...] = ()) -> Shape:
    """Raises `SettingError` for arrays that would be too large."""
    for key, most in (("n", MOST_VALUES), ("test_points", MOST_TEST_VALUES)):
        if (values := getattr(settings, key) * features) > most:
            raise SettingError(
                key, f"{key} × features may be {most:,}, and this is {values:,}. Lower either."
            )
    return Shape(settings.n, _column_names(features), classes)


@functools.lru_cache(maxsize=64)
def _column_names(features: int) -> tuple[str, ...]:
    return ("x",) if features == 1 else tuple(f"x{j}" for j in range(1, features + 1))


@contextlib.contextmanager
def blaming(key: str) -> Iterator[None]:
    """Names the setting in an expression's errors."""
    try:
        yield
    except InputError as error:
        raise SettingError(key, str(error)) from None


def unit_noise(streams: Streams, rows: int, law: NoiseLaw = "normal", freedom: float = math.inf) -> Floats:
    """(streams, rows) numbers of mean 0 and variance 1. More rows start with the same ones as fewer."""
    streams = streams.role("noise")
    if law == "normal":
        return streams.normal(rows)
    if law == "laplace":
        signed = streams.uniform(rows, low=-1, high=1)
        return np.copysign(np.log1p(-np.abs(signed)) * math.sqrt(0.5), signed)
    # The polar method for Student's law: one coordinate of a radius and an angle.
    pairs = streams.uniform(rows, 2)
    radius: Floats = np.sqrt((freedom - 2) * np.expm1(np.log(pairs[..., 0]) * (-2 / freedom)))
    return radius * elementary.array_cos(pairs[..., 1] * (2 * math.pi))


def both_classes(probability: Floats) -> Floats:
    """(..., 2) from the probability of class 1."""
    both = np.empty((*probability.shape, 2))
    np.subtract(1, probability, out=both[..., 0])
    both[..., 1] = probability
    return both


def class_numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


@kernel
def add_scaled(noise: Floats, sigma: float, y: Floats) -> None:
    for s in range(len(y)):
        for i in range(y.shape[1]):
            y[s, i] += sigma * noise[s, i]
