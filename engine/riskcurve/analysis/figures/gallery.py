"""Which figures a result gets, under which names, and what is left out."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from riskcurve.analysis.figures import (
    coefficients,
    comparison,
    decomposition,
    fits,
    heat,
    learning,
    picks,
    validation,
)
from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.source import MOST_PANELS, Result
from riskcurve.analysis.result import StoredResult

MOST_FIGURES = 60
_KINDS = (decomposition, fits, validation, learning, coefficients, heat, picks)
# When there are too many figures, kinds late in this list are the first to go.
_WORTH = (
    *("models", "validation", "descent", "bias-variance", "fits", "regions", "models-chosen", "learning"),
    *("coefficients", "heat", "sweep", "chosen", "regret", "criteria", "stopping"),
)
_LONGEST_PART = 40


@dataclass(frozen=True)
class Gallery:
    charts: dict[str, Chart]  # by a name that is safe as a file's
    omissions: list[str]  # in words


def gallery(stored: StoredResult, most: int = MOST_FIGURES) -> Gallery:
    result = Result(stored)
    if not (started := int(result.started().sum())):
        return Gallery({}, ["No replicate is done yet, so there is nothing to draw."])
    # Each model has a figure before any has two, so those past this many would have none.
    models = comparison.best_first(result)
    drawn, skipped = models[:most], models[most:]
    found = [
        *comparison.charts(result),
        *(chart for model in drawn for kind in _KINDS for chart in kind.charts(model)),
    ]
    worth = list(_worth(found))
    kept = sorted(sorted(range(len(found)), key=worth.__getitem__)[:most])
    charts: dict[str, Chart] = {}
    for chart in map(found.__getitem__, kept):
        charts[_name(chart, {name.casefold() for name in charts})] = chart
    omissions = []
    if len(found) > most:
        omissions.append(
            f"{len(found) - most:,}{' or more' * bool(skipped)} figures are left out. "
            "Use --select model=NAME for all of one model's."
        )
    if started > 1:
        some = f"{MOST_PANELS} of the {started:,} cells" if started > MOST_PANELS else "each cell"
        omissions.append(
            f"Figures with panels of cells show {some}, and others {result.held(result.leading[0])}. "
            f"Use --select {result.axes[0].name}=VALUE for another."
        )
    return Gallery(charts, omissions if charts else ["No fit has a result, so there is nothing to draw."])


def _worth(charts: Iterable[Chart]) -> Iterator[tuple[int, int]]:
    """Lower is better. A model's second figure of one kind comes after every first."""
    seen: Counter[tuple[str, str]] = Counter()
    for chart in charts:
        yield seen[chart.model, chart.kind] if chart.model else 0, _WORTH.index(chart.kind)
        seen[chart.model, chart.kind] += 1


def _name(chart: Chart, taken: Container[str]) -> str:
    """Distinct even on a file system that ignores letter case."""
    parts = (re.sub(r"[^\w-]+", "_", part).strip("-") for part in (chart.model, chart.kind, *chart.axes))
    name = stem = "-".join(part.encode()[:_LONGEST_PART].decode(errors="ignore") for part in parts if part)
    copy = 1
    while name.casefold() in taken:
        copy += 1
        name = f"{stem}-{copy}"
    return name
