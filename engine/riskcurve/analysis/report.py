"""One self-contained HTML page about a result: findings, figures, tables, and what was run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from riskcurve.analysis.figures.chart import Chart
from riskcurve.analysis.figures.gallery import gallery
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.saving import check_destination, replacing
from riskcurve.analysis.summary import summarise
from riskcurve.analysis.tables import headline, legend, tables
from riskcurve.store.reading import open_result

MOST_FIGURES = 20
_MOST_VALUES = 12


@dataclass(frozen=True)
class _Image:
    model: str
    heading: str
    caption: str
    address: str
    size: tuple[int, int]


def write_report(result_path: Path, html_path: Path, select: Sequence[str] = ()) -> None:
    """`select` holds NAME=VALUE words."""
    check_destination(html_path, result_path)
    summary = summarise(result_path, select)
    with open_result(result_path) as file:
        result = StoredResult(file, select)
        figures = gallery(result, MOST_FIGURES)
        images = [_image(chart) for chart in figures.charts.values()]
        versions = {name: file.attrs[f"{name.lower()}_version"] for name in ("riskcurve", "NumPy", "Numba")}
    page = _template().render(
        title=_title(result.study, result_path),
        headline=headline(summary),
        select=select,
        answers=[finding for finding in summary.findings if finding.kind != "caution"],
        cautions=[finding for finding in summary.findings if finding.kind == "caution"],
        images=images,
        omissions=figures.omissions,
        tables=tables(summary),
        legend=list(legend(summary)),
        notes=summary.notes,
        settings=list(_settings(result.study)),
        versions=versions,
    )
    with replacing(html_path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(files("riskcurve.analysis").joinpath("report.html").read_text("utf-8"))


def _image(chart: Chart) -> _Image:
    figure = chart.draw()
    size = round(120 * figure.get_figwidth()), round(120 * figure.get_figheight())
    return _Image(chart.model, figure.heading, chart.caption, figure.address(), size)


def _title(study: Mapping[str, Any], result: Path) -> str:
    target = study["data"].get("target")
    return f"Predicting {target}" if isinstance(target, str) else result.stem


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value, under the key that --set takes."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        elif isinstance(value, list) and len(value) > _MOST_VALUES:
            first, last = (json.dumps(part, ensure_ascii=False) for part in (value[:3], value[-1:]))
            yield prefix + key, f"{first[:-1]}, …, {last[1:]} ({len(value):,} values)"
        elif value not in (None, []):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
