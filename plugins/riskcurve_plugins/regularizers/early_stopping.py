"""Gradient descent, stopped before it converges."""

from typing import Annotated

from riskcurve.plugin import (
    API_VERSION,
    Field,
    SettingError,
    Settings,
    Shape,
    Simpler,
    Stopping,
    StoppingRule,
    held_rows,
)

MOST_STEPS = 10**7
FRACTION = 0.2


class EarlyStoppingSettings(Settings):
    steps: Annotated[int, Simpler("low")] = Field(
        1000, ge=0, le=MOST_STEPS, description="The number of gradient steps; with a patience, the most."
    )
    rate: Annotated[float | None, Simpler("low")] = Field(
        None,
        gt=0,
        description="The size of a step. For a linear family the default is 1 / the largest curvature "
        "of each training set, which never diverges. For a neural network it is the smaller of 0.01 and "
        "0.5 / width with Adam, and 1 / an estimate of the starting curvature with sgd.",
    )
    patience: Annotated[int | None, Simpler("low")] = Field(
        None,
        ge=1,
        le=MOST_STEPS,
        description="Set rows aside, stop after this many steps without a new lowest error on them, "
        "and keep the best weights.",
    )
    fraction: float | None = Field(
        None,
        gt=0,
        lt=1,
        description=f"The share of rows that a patience sets aside. The default is {FRACTION}.",
    )


class EarlyStopping(StoppingRule):
    """Gradient descent for a number of steps, or until the error on rows set aside stops falling."""

    api_version = API_VERSION
    Settings = EarlyStoppingSettings
    examples = ({}, {"patience": 5})

    def stopping(self, settings: EarlyStoppingSettings) -> Stopping:
        return Stopping(settings.rate, settings.patience, settings.fraction or FRACTION)

    def check(self, settings: EarlyStoppingSettings, shape: Shape) -> None:
        if settings.patience is not None:
            _check_split(settings.fraction or FRACTION, shape)
        elif settings.fraction is not None:
            raise SettingError(
                "fraction", "rows are set aside only for a patience. Add patience, or remove fraction."
            )


def _check_split(fraction: float, shape: Shape) -> None:
    held = held_rows(fraction, shape.rows)
    if not 0 < held < shape.rows:
        problem, fix = ("none to train on", "Lower") if held else ("none to set aside", "Raise")
        raise SettingError(
            "fraction", f"{fraction:g} of {shape.rows:,} rows leaves {problem}. {fix} it, or use a larger n."
        )
    if shape.groups == 1:
        raise SettingError(
            "patience",
            "a training set can be one group of rows, which leaves none to set aside. Use a larger n.",
        )
