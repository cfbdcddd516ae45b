"""The models worth trying on a table, with grids that follow its size, width and units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskcurve.diagnosis.survey import Survey
from riskcurve.solvers.basis import monomial_count

_HIGHEST_DEGREES = {1: 9, 2: 6, 3: 5}  # by the number of inputs
_HIGHEST_DEGREE = 4
_MOST_TERMS = 500
_MOST_FLOATS = 1 << 25  # in the basis of one training set
_MOST_NEIGHBOURS = (512, 64)


@dataclass(frozen=True)
class Recipe:
    name: str
    comment: str
    settings: dict[str, Any]  # the model's table in the study


Versions = list[Recipe]  # of one idea, from the fullest to the cheapest


def baseline(survey: Survey) -> Recipe:
    if survey.classes:
        return Recipe(
            "baseline", "Ignores the inputs: the class shares.", {"family": "logistic", "degree": 0}
        )
    return Recipe("baseline", "Ignores the inputs: the mean.", {"family": "linear", "terms": 0})


def menu(survey: Survey, n: int, probabilities: bool) -> list[Versions]:
    """For training sets of up to n rows. Simpler models come first, since ties go to the first."""
    if survey.classes:
        smooth = [] if probabilities else list(_machines(survey))
    else:
        smooth = [*_processes(survey), *_random_features(survey, n)]
    ideas = [[_ridge(survey, n)], list(_lassos(survey, n)), list(_polynomials(survey, n))]
    return [versions for versions in (*ideas, [_tree(n)], list(_neighbours(n)), smooth) if versions]


def _ridge(survey: Survey, n: int) -> Recipe:
    family, kind = _linear(survey)
    # Standardised columns have squared length n, or rows `width`. Far beyond both, the fit is the baseline.
    lams = _decades(1e-3 if survey.classes else 1e-5, 100 * max(n, survey.width), 2)
    return Recipe("ridge", f"{kind}, shrunk more as lam grows.", {"family": family, "ridge": {"lam": lams}})


def _lassos(survey: Survey, n: int) -> Iterator[Recipe]:
    family, kind = _linear(survey)
    empty = n * (0.5 if survey.classes else 2 * survey.spread)  # no coefficient survives this penalty
    for least in (1e-3, 1e-2) if survey.width > n else (1e-5, 1e-3):
        settings = {"family": family, "lasso": {"lam": _decades(least * empty, empty, 4)}}
        yield Recipe("lasso", f"{kind}, on fewer inputs as lam grows.", settings)


def _linear(survey: Survey) -> tuple[str, str]:
    return ("logistic", "Logistic regression") if survey.classes else ("linear", "Linear regression")


def _polynomials(survey: Survey, n: int) -> Iterator[Recipe]:
    highest = min(_HIGHEST_DEGREES.get(survey.width, _HIGHEST_DEGREE), n // 3)
    for degree in range(highest, 1, -1):
        if monomial_count(survey.width, degree) <= min(_MOST_TERMS, 2 * n, _MOST_FLOATS // n):
            settings = {
                "family": "logistic" if survey.classes else "polynomial",
                "degree": {"from": 1, "to": degree},
                "ridge": {"lam": _decades(1e-3 if survey.classes else 1e-5, 100 * n, 1)},
            }
            yield Recipe("polynomial", "Ridge on the powers and products of the inputs.", settings)


def _tree(n: int) -> Recipe:
    return Recipe("tree", "One decision tree.", {"family": "tree", "leaves": _counts(n)})


def _neighbours(n: int) -> Iterator[Recipe]:
    for most in _MOST_NEIGHBOURS:
        yield Recipe("knn", "The k nearest rows.", {"family": "knn", "k": _counts(min(n, most))})


def _processes(survey: Survey) -> Iterator[Recipe]:
    for bandwidths in _bandwidths(survey):
        settings = {"family": "gaussian_process", "bandwidth": bandwidths}
        comment = "A smooth function of any shape; lam is the ratio of noise to signal."
        yield Recipe("gaussian_process", comment, settings | {"ridge": {"lam": _decades(1e-7, 100, 2)}})


def _random_features(survey: Survey, n: int) -> Iterator[Recipe]:
    for terms in (512, 256, 128):
        settings = {"family": "random_features", "terms": terms, "bandwidth": _bandwidths(survey)[-1]}
        comment = "Stands in for a Gaussian process, which would take too long on this many rows."
        yield Recipe("random_features", comment, settings | {"ridge": {"lam": _decades(1e-6, n, 1)}})


def _machines(survey: Survey) -> Iterator[Recipe]:
    for bandwidths in _bandwidths(survey):
        settings = {"family": "svm", "bandwidth": bandwidths, "ridge": {"lam": _decades(1e-3, 10, 2)}}
        yield Recipe("svm", "A support vector machine with a Gaussian kernel; C is 1 / (2 lam).", settings)


def _bandwidths(survey: Survey) -> tuple[list[float], list[float]]:
    """A fine and a coarse grid about the usual distance between standardised rows.

    In few dimensions rows have close neighbours, so that narrower kernels can serve.
    """
    narrowest = -4 if survey.width <= 5 else -3 if survey.width <= 20 else -2
    fine = [float(f"{math.sqrt(survey.width) * 2.0**power:.2g}") for power in range(narrowest, 4)]
    return fine, fine[1::2]


def _decades(low: float, high: float, steps: int) -> dict[str, Any]:
    """A range between the powers of ten that enclose the two, with so many steps to each power."""
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    count = steps * (last - first) + 1
    return {"from": float(f"1e{first}"), "to": float(f"1e{last}"), "count": count, "scale": "log"}


def _counts(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, ... up to `most`."""
    counts = np.outer(2 ** np.arange(most.bit_length()), (2, 3)).ravel()
    return [1, *counts[counts <= most].tolist()]
