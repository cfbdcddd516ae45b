"""The rules for penalties, stopping rules and transformations of the rows."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskcurve.arrays import Array, Floats
from riskcurve.checks import cases
from riskcurve.checks.cases import EVERY, SETS, Case, OnSets, Rule, require, require_close
from riskcurve.checks.subject import Subject
from riskcurve.compute.kernel import kernel
from riskcurve.contracts.regularizer import Penalty, RowTransform, Stopping, StoppingRule
from riskcurve.contracts.sets import Shape, TrainingSets
from riskcurve.data.scaling import scaling_of
from riskcurve.solvers.proximal import CompiledPenalty, compiled_penalty, prox, value

_SIZES = np.geomspace(0.003, 30, 40)
_TARGETS = np.concatenate([-_SIZES[::-1], [0.0], _SIZES])
# The solver's step is about 1 / (2 × a column's squares), which columns in small units make large.
_STEPS, _LAMS = (0.01, 0.3, 0.9, 2.5, 20.0), (0.05, 1.0, 7.0)


def regularizer_cases(subject: Subject, example: Mapping[str, Any]) -> Iterator[Case]:
    plugin = subject.plugin
    shapes = [cases.sample_shape("regression", 4), cases.sample_shape("classification", 16)]
    for settings in subject.settings(example):
        if isinstance(plugin, Penalty):
            yield PenaltyCase(plugin, settings)
        elif isinstance(plugin, StoppingRule):
            yield StoppingCase(plugin, settings)
        elif isinstance(plugin, RowTransform):
            accepted = (shape for shape in shapes if subject.accepts(plugin.check, settings, shape))
            yield from (TransformCase(plugin, settings, shape) for shape in accepted)


class PenaltyCase(Case):
    def __init__(self, plugin: Penalty, settings: Any) -> None:
        self._plugin, self._settings = plugin, settings
        self.label = f"settings {settings.model_dump(exclude={'lam'})}"

    def rules(self) -> Iterator[Rule]:
        yield "compiles, and gives the same numbers at each call", self._compiles
        yield "has a proximal step that minimises its own objective", self._minimises
        if self._plugin.l1_share(self._settings) is not None:
            yield "is the elastic net that `l1_share` declares", self._elastic

    def _values(self, w: Floats, lam: float) -> Floats:
        out = np.empty(w.shape)
        _values(compiled_penalty(self._plugin, self._settings), w.ravel(), lam, out.ravel())
        return out

    def _proximal(self, step: float, lam: float) -> Floats:
        out = np.empty_like(_TARGETS)
        _proximal(compiled_penalty(self._plugin, self._settings), _TARGETS, step, lam, out)
        return out

    def _compiles(self) -> None:
        require(hasattr(self._settings, "lam"), "Its Settings have no `lam`. Subclass PenaltySettings.")
        for name in ("value", "prox"):
            function = getattr(self._plugin, name, None)
            require(function is not None, f"It has no `{name}`.")
            require(not hasattr(function, "__self__"), f"Write `{name} = staticmethod(...)`.")
        first, second = (np.stack([self._values(_TARGETS, 1.0), self._proximal(0.3, 1.0)]) for _ in range(2))
        require(not np.isnan(first).any(), "`value` or `prox` gives NaN.")
        require_close(first, second, 0, "`value` and `prox` must depend on their arguments alone.")

    def _minimises(self) -> None:
        z = _TARGETS[:, None]
        for step, lam in itertools.product(_STEPS, _LAMS):
            found = self._proximal(step, lam)[:, None]
            nearby = found + np.array([-1e-2, -1e-4, 1e-4, 1e-2]) * (np.abs(found) + 0.01)
            w = np.hstack([found, nearby, z * np.arange(-100, 301) / 200])
            objective = (w - z) ** 2 / 2 + step * self._values(w, lam)
            best = np.fmin.reduce(objective, axis=1)
            for i in np.flatnonzero(~(objective[:, 0] <= best + 1e-9 * (np.abs(best) + 1e-3)))[:1]:
                raise cases.Breach(
                    f"prox(z={_TARGETS[i]:.6g}, step={step:g}, lam={lam:g}) gives {w[i, 0]:.6g}, where "
                    f"(w - z)² / 2 + step * value(w) is {objective[i, 0]:.9g}. "
                    f"It is {best[i]:.9g} at w = {w[i, np.argmax(objective[i] == best[i])]:.6g}."
                )

    def _elastic(self) -> None:
        share = self._plugin.l1_share(self._settings) or 0.0
        expected = 2 * (share * np.abs(_TARGETS) + (1 - share) * _TARGETS**2)
        fault = "`value` is not lam * (s|w| + (1 - s)w²), which is what would be fitted. Remove `l1_share`."
        require_close(self._values(_TARGETS, 2.0), expected, cases.ROUNDING, fault)


@kernel
def _values(penalty: CompiledPenalty, w: Floats, lam: float, out: Floats) -> None:
    for i in range(len(w)):
        out[i] = value(penalty, w[i], lam)


@kernel
def _proximal(penalty: CompiledPenalty, z: Floats, step: float, lam: float, out: Floats) -> None:
    for i in range(len(z)):
        out[i] = prox(penalty, z[i], step, lam)


class StoppingCase(Case):
    def __init__(self, plugin: StoppingRule, settings: Any) -> None:
        self._plugin, self._settings, self.label = plugin, settings, f"settings {settings.model_dump()}"

    def rules(self) -> Iterator[Rule]:
        yield "describes a descent that can be run", self._sound

    def _sound(self) -> None:
        require(isinstance(getattr(self._settings, "steps", None), int), "Its Settings need a whole `steps`.")
        found = self._plugin.stopping(self._settings)
        require(isinstance(found, Stopping), f"`stopping` gave a {type(found).__name__}, and not a Stopping.")
        require(found == self._plugin.stopping(self._settings), "The same settings gave two rules.")
        require(found.rate is None or found.rate > 0, "`rate` must be above 0, or None.")
        if found.patience is not None:
            require(found.patience >= 1, "`patience` must be 1 or more, or None.")
            require(0 < found.fraction < 1, "With a patience, `fraction` must be between 0 and 1.")


class TransformCase(OnSets):
    def __init__(self, plugin: RowTransform, settings: Any, shape: Shape) -> None:
        self._plugin, self._settings, self._shape = plugin, settings, shape
        self.sets, self.label = cases.sample_sets(shape), cases.describe(shape, settings.model_dump())
        if plugin.after_scaling:
            self.sets = replace(self.sets, scaling=scaling_of(self.sets.x))

    def apply(self, sets: TrainingSets) -> Sequence[Array]:
        found = self._plugin.transform(self._settings, sets)
        weights = np.ones_like(found.y) if found.weights is None else found.weights
        return list(np.dstack([found.x, found.y, weights]))

    def shapes(self) -> None:
        shape = replace(self._shape, rows=self._plugin.rows(self._settings, self._shape.rows))
        cases.require_sets(self._plugin.transform(self._settings, self.sets.take(EVERY)), SETS, shape)
