"""Schemes that judge a fit by its training rows and its complexity, with no refitting."""

import math

import numpy as np

from riskcurve.plugin import API_VERSION, Floats, FormulaScheme, Settings, Training


def _spare_share(training: Training) -> Floats:
    """1 - dof / rows, and NaN for a fit that uses up every row: its errors say nothing."""
    spare = 1 - training.offer("dof") / training.shape.rows
    return np.where(spare > 1e-9, spare, np.nan)


def _penalised_deviance(training: Training, cost: float) -> tuple[Floats, Floats]:
    score = training.deviance() + cost * training.offer("dof") + 0 * _spare_share(training)
    return score, np.zeros_like(score)


class Gcv(FormulaScheme):
    """Generalised cross-validation: the training error over (1 - dof / n)²."""

    api_version = API_VERSION
    needs = "dof"
    tasks = ("regression",)

    def estimate(self, settings: Settings, training: Training) -> tuple[Floats, Floats]:
        inflation = _spare_share(training) ** -2
        return training.error() * inflation, training.error_se() * inflation


class Aic(FormulaScheme):
    """Akaike's criterion: -2 log likelihood + 2 dof."""

    api_version = API_VERSION
    needs = "dof"
    stores = "score"

    def estimate(self, settings: Settings, training: Training) -> tuple[Floats, Floats]:
        return _penalised_deviance(training, 2)


class Bic(FormulaScheme):
    """Schwarz's criterion: -2 log likelihood + log(n) dof."""

    api_version = API_VERSION
    needs = "dof"
    stores = "score"

    def estimate(self, settings: Settings, training: Training) -> tuple[Floats, Floats]:
        return _penalised_deviance(training, math.log(training.shape.rows))


class MarginalLikelihood(FormulaScheme):
    """-2 log marginal likelihood of a Bayesian model, on the scale of `aic` and `bic`."""

    api_version = API_VERSION
    needs = "marginal_likelihood"
    stores = "score"

    def estimate(self, settings: Settings, training: Training) -> tuple[Floats, Floats]:
        score = -2 * training.offer("marginal_likelihood")
        return score, np.zeros_like(score)
