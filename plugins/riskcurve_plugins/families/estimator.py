"""Any scikit-learn-compatible estimator as a family."""

import functools
import importlib
import inspect
import sys
import threading
import warnings
from importlib.metadata import packages_distributions, version
from typing import Any

from riskcurve.plugin import (
    API_VERSION,
    FamilySettings,
    Field,
    Path,
    Predictor,
    Problem,
    SettingError,
    Shape,
    SimpleFamily,
    suggest,
)

# Python's warning filters belong to the whole process.
_WATCHING = threading.Lock()


class EstimatorSettings(FamilySettings):
    estimator: str = Field(description='The class\'s dotted path, such as "sklearn.svm.SVR".')
    params: dict[str, Any] = Field(
        default_factory=dict, description="The estimator's parameters. Each can be an axis."
    )


class Estimator(SimpleFamily):
    """A scikit-learn-compatible regressor or classifier. The engine seeds its `random_state`."""

    api_version = API_VERSION
    Settings = EstimatorSettings
    tasks = ("regression", "classification")
    takes = ("rows",)
    examples = (
        {"estimator": "sklearn.tree.ExtraTreeRegressor"},
        {"estimator": "sklearn.naive_bayes.GaussianNB"},
    )

    def __init__(self) -> None:
        # Settings that a fit has accepted. Validating them again costs a tenth of a small fit or more.
        self._valid: set[str] = set()

    def fit(self, problem: Problem, settings: EstimatorSettings) -> Predictor:
        kind, params = _estimator_class(settings.estimator), settings.params
        key = f"{settings.estimator}{params}"
        # Standardised rows are finite, even for an estimator that works in float32.
        config = sys.modules["sklearn"].config_context(
            skip_parameter_validation=key in self._valid, assume_finite=settings.standardize
        )
        if "random_state" in _parameters(kind) and "random_state" not in params:
            params = params | {"random_state": problem.seed}
        estimator = kind(**params)
        weights = {"sample_weight": problem.weights.copy()} if (problem.weights != 1).any() else {}
        with _WATCHING, config, warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always")
            # Copies, since some estimators write to their inputs.
            estimator.fit(problem.x.copy(), problem.y.copy(), **weights)
        self._valid.add(key)
        problem.converged = not any(warning.category.__name__ == "ConvergenceWarning" for warning in raised)
        if problem.probabilities:
            return lambda x: estimator.predict_proba(x.copy())
        return lambda x: estimator.predict(x.copy()).ravel()

    def check(self, path: Path, shape: Shape) -> None:
        name = path.settings.estimator
        estimator = _instance(name, path.settings.params)
        if (task := _task(estimator)) != shape.task:
            fit = f"does {task}" if task else "is neither a regressor nor a classifier"
            raise SettingError("estimator", f"{name} {fit}, and this study needs one for {shape.task}.")
        if shape.probabilities and not hasattr(estimator, "predict_proba"):
            raise SettingError("estimator", f"{name} gives no probabilities. Use loss = 'zero_one'.")
        if path.transforms and "sample_weight" not in inspect.signature(estimator.fit).parameters:
            raise SettingError("estimator", f"{name} takes no row weights, which this regularizer needs.")

    def libraries(self, settings: EstimatorSettings) -> dict[str, str]:
        return _versions(settings.estimator.partition(".")[0])


@functools.cache
def _estimator_class(name: str) -> Any:
    """Nothing is called until it is known to be an estimator class."""
    module_name, _, class_name = name.rpartition(".")
    if not module_name or not all(word.isidentifier() and word != "__main__" for word in name.split(".")):
        raise SettingError("estimator", f"{name!r} is not a dotted path such as 'sklearn.svm.SVR'.")
    try:
        importlib.import_module("sklearn")
        module = importlib.import_module(module_name)
    except ImportError as error:
        fix = "Install scikit-learn." if error.name == "sklearn" else "Check the name, or install it."
        raise SettingError("estimator", f"cannot import {module_name} ({error}). {fix}") from None
    kind = vars(module).get(class_name)
    if kind is None:
        known = [word for word, value in vars(module).items() if _is_estimator(value)]
        raise SettingError("estimator", f"{module_name} has no {class_name}. {suggest(class_name, known)}")
    if not _is_estimator(kind):
        raise SettingError(
            "estimator", f"{name} is not an estimator class, with fit, predict and get_params."
        )
    return kind


def _is_estimator(value: Any) -> bool:
    return isinstance(value, type) and all(hasattr(value, name) for name in ("fit", "predict", "get_params"))


@functools.cache
def _parameters(kind: type) -> frozenset[str]:
    """Those of its base classes count too, where the estimator passes keywords on."""
    own = inspect.signature(kind).parameters.values()
    names = {parameter.name for parameter in own if parameter.kind != parameter.VAR_KEYWORD}
    return frozenset(names if len(names) == len(own) else names | kind().get_params().keys())


def _instance(name: str, params: dict[str, Any]) -> Any:
    kind = _estimator_class(name)
    try:
        return kind(**params)
    except TypeError as error:
        for unknown in (word for word in params if word not in _parameters(kind)):
            hint = suggest(unknown, sorted(_parameters(kind)))
            raise SettingError(f"params.{unknown}", f"{name} has no such parameter. {hint}") from None
        raise SettingError("params", f"{name} cannot be made from these ({error}).") from None


def _task(estimator: Any) -> str | None:
    if hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
    else:
        kind = "classifier" if hasattr(estimator, "predict_proba") else "regressor"
    return {"regressor": "regression", "classifier": "classification"}.get(kind)


@functools.cache
def _versions(module: str) -> dict[str, str]:
    packages = ["scikit-learn"] if module == "sklearn" else packages_distributions().get(module, [])
    return {package: version(package) for package in packages}
