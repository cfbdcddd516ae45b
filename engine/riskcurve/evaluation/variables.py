"""Every variable of a result, declared once. The file's layout and the manual's table come from here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from riskcurve.layout import Variable


@dataclass(frozen=True)
class Declared:
    long_name: str
    extra: tuple[str, ...] = ()  # dimensions after the axes; `class` is dropped for regression
    se: bool = False  # whether it has a twin NAME_se
    tested: bool = False  # whether it depends on the test points
    candidates: bool = True  # whether it runs along the model's axes
    dtype: Literal["float", "bool"] = "float"


def _of_the_pick(long_name: str) -> Declared:
    return Declared(long_name, ("rule",), se=True, tested=True, candidates=False)


_POINTS = ("point", "class")

VARIABLES = {
    "risk": Declared("expected loss on new data", se=True, tested=True),
    "bias2": Declared("squared bias", se=True),
    "variance": Declared("variance of the fit over training sets", se=True),
    "noise": Declared("irreducible noise"),
    "bayes_risk": Declared("risk of the best possible classifier"),
    "bias2_plus_noise": Declared("squared bias plus noise", se=True),
    "train_error": Declared("mean loss on the training rows", se=True),
    "test_se": Declared("standard error of the risk that the table's finite test rows give"),
    "risk_quantile": Declared("quantile of the risk over training sets", ("quantile",)),
    "heavy_tail": Declared("whether the mean and its error bar cannot be trusted", dtype="bool"),
    "unconverged": Declared("share of fits that missed their tolerance"),
    "failed": Declared("share of fits that raised or diverged"),
    "stopped_step": Declared("mean step whose weights the patience kept"),
    "coef": Declared("mean coefficient, in the units of the columns", ("term",)),
    "selected_share": Declared("share of fits whose coefficient is not 0", ("term",)),
    "fit_mean": Declared("mean prediction", _POINTS),
    "fit_variance": Declared("variance of the prediction", _POINTS),
    "sample_fit": Declared("predictions of the first fits", ("sample", *_POINTS)),
    "true_mean": Declared("true mean of the target", _POINTS, candidates=False),
    "point_x": Declared("inputs at each point", ("point", "column"), candidates=False),
    "sample_x": Declared("inputs of the first training set", ("row", "column"), candidates=False),
    "sample_y": Declared("targets of the first training set", ("row",), candidates=False),
    "replicate_risk": Declared("risk of each training set's fit", ("replicate",)),
    "replicate_train_error": Declared("training error of each training set's fit", ("replicate",)),
    "error": Declared("mean loss on held-out rows", se=True),
    "fold_se": Declared("standard error that one data set's folds give"),
    "score": Declared("criterion, where lower is better", se=True),
    "replicate_error": Declared("validation error of each training set", ("replicate",)),
    "replicate_score": Declared("criterion of each training set", ("replicate",)),
    "chosen": Declared("share of training sets that pick it", ("rule",)),
    "chosen_risk": _of_the_pick("risk of the pick"),
    "regret": _of_the_pick("risk of the pick, minus the best candidate's on the same training set"),
    "hit_rate": _of_the_pick("share of training sets where the pick is the best candidate"),
    "optimism": _of_the_pick("risk of the pick, minus its validation error"),
}


def declared(name: str) -> Declared:
    """The declaration of a variable, or of the one that it is the twin of."""
    return VARIABLES[name if name in VARIABLES else name.removesuffix("_se")]


def declare(
    names: Sequence[str], axes: tuple[str, ...], own: tuple[str, ...] = (), without: str = ""
) -> Iterator[Variable]:
    """The named variables and their twins, under a model with `axes`, in a group with `own` axes."""
    for name in names:
        found = VARIABLES[name]
        extra = tuple(dimension for dimension in found.extra if dimension != without)
        dimensions = (axes if found.candidates else ()) + own + extra
        yield Variable(name, dimensions, found.long_name, found.dtype)
        if found.se:
            yield Variable(f"{name}_se", dimensions, f"Monte Carlo standard error of {name}")
