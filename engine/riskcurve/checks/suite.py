"""Runs every rule that applies to a plugin, and reports on them."""

import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from riskcurve import registry
from riskcurve.checks.cases import ROWS, Breach, Case, require
from riskcurve.checks.family import family_cases
from riskcurve.checks.regularizer import regularizer_cases
from riskcurve.checks.scheme import scheme_cases
from riskcurve.checks.source import source_cases
from riskcurve.checks.subject import Subject
from riskcurve.errors import InputError
from riskcurve.evaluation.guarded import plugin_traceback
from riskcurve.evaluation.plan import Plan
from riskcurve.sweep.job import hold_libraries_to_one_thread

_CASES: Mapping[registry.Kind, Callable[[Subject, Mapping[str, Any]], Iterator[Case]]] = {
    "family": family_cases,
    "regularizer": regularizer_cases,
    "source": source_cases,
    "scheme": scheme_cases,
}
_RUNS = "runs in a study"


@dataclass
class Report:
    kind: registry.Kind
    name: str
    faults: dict[str, str] = field(default_factory=dict)  # for each rule tried: its first breach, or ""

    @property
    def passed(self) -> bool:
        return not any(self.faults.values())

    def __str__(self) -> str:
        lines = [f"The {self.kind} {self.name} {'keeps' if self.passed else 'breaks'} the contract."]
        for rule, fault in self.faults.items():
            lines.append(f"  FAIL  {rule}\n{textwrap.indent(fault, ' ' * 8)}" if fault else f"  ok    {rule}")
        return "\n".join(lines)

    @contextmanager
    def trying(self, rule: str, label: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            fault = str(error) if isinstance(error, Breach | InputError) else plugin_traceback(error)
            self.faults[rule] = self.faults.get(rule) or f"{fault}\nFound with {label}."


def examine_all(
    plugin: str | type, settings: Mapping[str, Any] | None = None, kind: registry.Kind | None = None
) -> Iterator[Report]:
    """A report for each plugin of this name. Raises `InputError` if there is none, or it does not load."""
    name, plugins = (plugin, {}) if isinstance(plugin, str) else (plugin.__name__, {plugin.__name__: plugin})
    with registry.including(plugins):
        kinds = registry.kinds_of(name, kind)
    for own in kinds:
        with hold_libraries_to_one_thread(), np.errstate(all="ignore"):
            report = _examine(Subject(own, name, plugins), settings)
        yield report


def _examine(subject: Subject, settings: Mapping[str, Any] | None) -> Report:
    report = Report(subject.kind, subject.name)
    if settings is None:
        subject.look_beside_module()
    for given in subject.plugin.examples if settings is None else [settings]:
        example = _completed(subject, given)
        with report.trying(_RUNS, f"settings {example}"):
            found = list(_CASES[subject.kind](subject, example))
            require(found or not subject.refusal, f"It refuses all the checker's data: {subject.refusal}")
            for case in found:
                _try_rules(case, report)
            if report.passed:
                report.faults[_RUNS] = report.faults.pop(_RUNS, "")
                _run(subject, example)
    return report


def _completed(subject: Subject, given: Mapping[str, Any]) -> dict[str, Any]:
    fields, example = subject.plugin.Settings.model_fields, dict(given)
    missing = [name for name, field in fields.items() if field.is_required() and name not in example]
    if subject.kind == "source" and "n" in missing:
        example["n"] = ROWS
        missing.remove("n")
    if missing:
        raise InputError(
            f"the {subject.kind} {subject.name!r} cannot be checked without a value for {missing[0]!r}. "
            f'Give its class `examples = ({{"{missing[0]}": ...}},)`, or use --set {missing[0]}=VALUE.'
        )
    return example


def _try_rules(case: Case, report: Report) -> None:
    for number, (rule, run) in enumerate(case.rules()):
        if not report.faults.setdefault(rule, ""):
            with report.trying(rule, case.label):
                run()
        if number == 0 and report.faults[rule]:
            return


def _run(subject: Subject, example: Mapping[str, Any]) -> None:
    """One block, of each task for which the plugin accepts the study."""
    for task in getattr(subject.plugin, "tasks", ("regression",)):
        subject.accepts(partial(_run_block, subject, example, task))


def _run_block(subject: Subject, example: Mapping[str, Any], task: str) -> None:
    Plan(subject.load(example, task)).cell(0).run(0, 4, threading.Event())
