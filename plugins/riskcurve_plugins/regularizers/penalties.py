"""Penalties on the coefficients."""

import math

from riskcurve.plugin import API_VERSION, Field, Floats, Penalty, PenaltySettings, Quadratic, kernel


class Ridge(Quadratic):
    """The sum of the squared coefficients."""

    api_version = API_VERSION


@kernel
def _value(w: float, lam: float, parameters: Floats) -> float:
    share: float = parameters[0]
    return lam * (share * abs(w) + (1 - share) * w * w)


@kernel
def _prox(z: float, step: float, lam: float, parameters: Floats) -> float:
    share: float = parameters[0]
    excess = abs(z) - step * lam * share
    if excess <= 0:
        return 0.0
    return math.copysign(excess, z) / (1 + 2 * step * lam * (1 - share))


class Lasso(Penalty):
    """The sum of the absolute coefficients, which sets some of them to exactly zero."""

    api_version = API_VERSION
    value = staticmethod(_value)
    prox = staticmethod(_prox)

    def parameters(self, settings: PenaltySettings) -> tuple[float, ...]:
        return (1.0,)

    def l1_share(self, settings: PenaltySettings) -> float:
        return 1.0


class ElasticNetSettings(PenaltySettings):
    l1_share: float = Field(
        0.5, ge=0, le=1, description="The lasso's share of the penalty; the rest is ridge."
    )


class ElasticNet(Penalty):
    """A mix of lasso and ridge, which keeps similar columns together."""

    api_version = API_VERSION
    Settings = ElasticNetSettings
    value = staticmethod(_value)
    prox = staticmethod(_prox)

    def parameters(self, settings: ElasticNetSettings) -> tuple[float, ...]:
        return (settings.l1_share,)

    def l1_share(self, settings: ElasticNetSettings) -> float:
        return settings.l1_share
