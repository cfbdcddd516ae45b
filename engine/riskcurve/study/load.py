"""Reads a study and validates every key of it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from riskcurve import registry
from riskcurve.contracts.base import Plugin, Settings
from riskcurve.errors import InputError
from riskcurve.study import document, limits, sections
from riskcurve.study.fields import Accepts, validate
from riskcurve.study.grid import Grid
from riskcurve.study.hints import unknown_key
from riskcurve.study.model import Data, Model, Study, Validation
from riskcurve.study.names import check_names
from riskcurve.study.options import Options
from riskcurve.study.paths import Part, Paths
from riskcurve.study.sections import ModelSections, Section
from riskcurve.study.table import as_table

_TABLES = ("data", "models", "validation")


def load_study(
    source: str | PathLike[str] | Mapping[str, Any],
    *,
    replicates: int | None = None,
    overrides: Sequence[str] = (),
    plugins: Mapping[str, type] | None = None,
) -> Study:
    """The study in a TOML file or a mapping. Each override is a `KEY=VALUE`, and `replicates` comes last."""
    plugins = dict(plugins or {})
    if isinstance(source, Mapping):
        raw, folder = document.plain(_by_name(source, plugins)), Path.cwd()
    else:
        raw, folder = document.read(Path(source)), Path(source).absolute().parent
    for assignment in overrides:
        document.override(raw, assignment)
    if replicates is not None:
        raw["replicates"] = replicates
    return build_study(document.plain(raw), folder, plugins)


def _by_name(value: Any, plugins: dict[str, type], depth: int = 3) -> Any:
    """Puts a name in the place of each plugin class, and adds the class to `plugins`."""
    if isinstance(value, Mapping) and depth:
        return {key: _by_name(item, plugins, depth - 1) for key, item in value.items()}
    if not isinstance(value, type):
        return value
    if not issubclass(value, Plugin):
        return f"{value.__module__}.{value.__qualname__}"  # such as an estimator
    if plugins.setdefault(value.__name__, value) is not value:
        raise InputError(f"two plugin classes are named {value.__name__!r}. Rename one.")
    return value.__name__


def build_study(raw: dict[str, Any], folder: Path, plugins: Mapping[str, type] | None = None) -> Study:
    """The study that a document of plain values describes, such as `Study.raw`."""
    options = _options(raw)
    with registry.including(plugins or {}):
        source, models, schemes = _parse(raw)
    _check_limits(source, models, schemes)
    grid = Grid(source.table, None)
    built_models = {name: _model(name, parsed, grid.first) for name, parsed in models.items()}
    built_schemes = {name: _validation(name, section, grid.first) for name, section in schemes.items()}
    used = [source, *(section for model in models.values() for section in model.all), *schemes.values()]
    study = Study(
        seed=options.seed,
        replicates=options.replicates,
        loss=options.loss,
        keep=frozenset(options.keep),
        precision=options.precision,
        folder=folder,
        data=Data(source.found.plugin, grid.axes, grid),
        models={name: model for name, (model, _) in built_models.items()},
        validations={name: validation for name, (validation, _) in built_schemes.items()},
        versions={f"{s.kind} {s.found.name}": f"{s.found.package} {s.found.version}" for s in used},
        description={
            **options.model_dump(exclude={"replicates"}),
            "keep": sorted(set(options.keep)),
            "data": {"source": source.found.name, **grid.describe()},
            "models": {name: table for name, (_, table) in built_models.items()},
            "validation": {name: table for name, (_, table) in built_schemes.items()},
        },
        raw=raw,
        plugins=plugins or {},
        holds_lock=any(section.found.plugin.holds_lock for section in used),
    )
    check_names(study)
    return study


def _options(raw: Mapping[str, Any]) -> Options:
    fields = Options.model_fields
    values = {}
    for name, value in raw.items():
        if name in fields:
            values[name] = Accepts.of(fields[name]).convert(value)
        elif name not in _TABLES:
            raise unknown_key("", name, [*fields, *_TABLES])
    return validate(Options, values, "")


def _parse(raw: Mapping[str, Any]) -> tuple[Section, dict[str, ModelSections], dict[str, Section]]:
    if "data" not in raw:
        raise InputError('data: the study needs a [data] table, with a source such as source = "function".')
    source = sections.parse_data(raw["data"])
    numbers = sections.numbers_of(source.found)
    models = as_table("models", raw.get("models", {}), "[models.NAME]")
    if not models:
        raise InputError('models: the study needs a [models.NAME] table, with a family such as "linear".')
    schemes = as_table("validation", raw.get("validation", {}), "[validation.NAME]")
    return (
        source,
        {name: sections.parse_model(name, given, numbers) for name, given in models.items()},
        {name: sections.parse_validation(name, given, numbers) for name, given in schemes.items()},
    )


def _check_limits(
    source: Section, models: Mapping[str, ModelSections], schemes: Mapping[str, Section]
) -> None:
    cells = limits.within(limits.CELLS, "cells", source.table.lengths)
    candidates = [limits.within(limits.CANDIDATES, "candidates a model", m.lengths) for m in models.values()]
    variants = [
        limits.within(limits.VARIANTS, "settings a validation", s.table.lengths) for s in schemes.values()
    ]
    limits.check_total(cells, sum(candidates), max(variants, default=1))


def _model(name: str, parsed: ModelSections, data: Settings) -> tuple[Model, dict[str, Any]]:
    """The model and its description."""
    family = parsed.family.found
    own = Grid(parsed.family.table, data)
    parts = [Part("family", family.plugin, own)]
    table = {"family": family.name, **own.describe()}
    for section in parsed.regularizers:
        plugin, grid = section.found.plugin, Grid(section.table, data)
        parts.append(Part(plugin.kind, plugin, grid))
        table[section.found.name] = grid.describe()
    # Axes of the family and of its regularizers interleave as their keys do in the study.
    words = {
        axis: axis.key.removeprefix(f"{own.table.key}.").partition(".")[0]
        for part in parts
        for axis in part.grid.axes
    }
    axes = tuple(sorted(words, key=lambda axis: parsed.order.index(words[axis])))
    ordered = {*words.values(), *(section.found.name for section in parsed.regularizers)}
    for word in parsed.order:
        if word in ordered:
            table[word] = table.pop(word)
    return Model(name, family.name, family.plugin, axes, Paths(parts, axes)), table


def _validation(name: str, section: Section, data: Settings) -> tuple[Validation, dict[str, Any]]:
    """The validation and its description."""
    found, grid = section.found, Grid(section.table, data)
    return Validation(name, found.name, found.plugin, grid.axes, grid), {
        "scheme": found.name,
        **grid.describe(),
    }
