"""A summary as plain text."""

import itertools
import math
from collections.abc import Callable, Iterator

from riskcurve.analysis.summary import Figure, Label, ModelSummary, Row, Summary
from riskcurve.analysis.text import printable
from riskcurve.store.format import StopReason

_HEADINGS = {"bias2": "bias²", "bias2_plus_noise": "bias² + noise", "train_error": "training error"}
_BEST, _HEAVY, _UNKNOWN = "*", "!", "-"


def render(summary: Summary, *, with_notes: bool = True) -> str:
    lines = [*(summary.notes if with_notes else ()), _headline(summary)]
    for model in summary.models:
        if model.rows:
            lines += ["", *_model(model, summary.cells)]
    if any(model.rows for model in summary.models):
        lines += ["", *_legend(summary)]
    return "\n".join(printable(line.rstrip()) for line in lines)


def _headline(summary: Summary) -> str:
    done = _count(summary.most_done, "replicate")
    if summary.fewest_done < summary.most_done:
        done = f"{summary.fewest_done:,} to {done}"
    if summary.cells > 1:
        done += f" in each of {summary.cells:,} cells"
    line = f"{summary.task.capitalize()}, {summary.source} source, {summary.loss} loss: {done}."
    if precise := summary.stop_reasons[StopReason.PRECISION]:
        line += f" {_count(precise, 'cell')} reached the precision asked for."
    if summary.stop_reasons[StopReason.UNFINISHED]:
        line += f" Unfinished: {summary.replicates:,} were asked for."
    return line


def _model(model: ModelSummary, cells: int) -> Iterator[str]:
    yield f"{model.name} ({model.family})"
    yield from _table(model)
    if len(model.rows) < (rows := cells * model.candidates):
        yield f"  {len(model.rows):,} of {rows:,} rows are shown; riskcurve.load reads them all."
    if model.best_by and any(row.best for row in model.rows):
        yield f"  {_BEST} lowest {_heading(model.best_by)}{' in its cell' if cells > 1 else ''}"
    for trouble in model.troubles:
        what = "failed" if trouble.kind == "failed" else "did not converge"
        line = f"  Up to {100 * trouble.largest_share:.3g}% of fits {what}"
        line += f", for {_count(trouble.candidates, 'candidate')}"
        yield f"{line}: {trouble.message}" if trouble.message else f"{line}."


def _table(model: ModelSummary) -> Iterator[str]:
    rows = model.rows
    columns = [[_BEST if row.best else " " for row in rows]]
    columns[0].insert(0, " ")
    for name in rows[0].cell | rows[0].candidate:
        columns.append(_pad([name, *(_label((row.cell | row.candidate)[name]) for row in rows)], str.rjust))
    for key in rows[0].figures:
        figures = [row.figures[key] for row in rows]
        if any(figure.value is not None for figure in figures):
            columns.append(_pad([_heading(key), *_column(figures)], str.ljust))
        if any(figure.heavy_tail and figure.median is not None for figure in figures):
            medians = (_plain(figure.median) if figure.heavy_tail else "" for figure in figures)
            columns.append(_pad(["median", *medians], str.ljust))
    lines = ("  ".join(entries) for entries in zip(*columns, strict=True))
    yield next(lines)
    for number, (_, group) in enumerate(itertools.groupby(rows, _cell)):
        if number and model.candidates > 1:
            yield ""
        yield from itertools.islice(lines, len(list(group)))


def _cell(row: Row) -> dict[str, Label]:
    return row.cell


def _column(figures: list[Figure]) -> list[str]:
    """Entries with their decimal points, and their ± signs, above one another."""
    pairs = [_rounded(figure) for figure in figures]
    parts = [value.partition(".") for value, _ in pairs]
    wholes = _pad([whole for whole, _, _ in parts], str.rjust)
    fractions = _pad([point + fraction for _, point, fraction in parts], str.ljust)
    errors = _pad([f" ± {error}" if error else "" for _, error in pairs], str.ljust)
    flags = [f" {_HEAVY}" if figure.heavy_tail else "" for figure in figures]
    return ["".join(entry) for entry in zip(wholes, fractions, errors, flags, strict=True)]


def _rounded(figure: Figure) -> tuple[str, str]:
    """The value and its error, to the error's first digit, or to its second where the first is small."""
    value, se = figure.value, figure.se
    if value is None or not se or se < 1e-10 * abs(value):
        return _plain(value), ""
    if se < 1e-5 * abs(value):
        return f"{value:.6g}", f"{se:.0e}"
    place = math.floor(math.log10(se / 3))
    if place >= -7 and max(abs(value), se) < 1e6:
        return f"{value:.{max(-place, 0)}f}", f"{se:.{max(-place, 0)}f}"
    digits = min(max(math.floor(math.log10(max(abs(value), se))) - place, 1), 5)
    return f"{value:.{digits}e}", f"{se:.0e}"


def _plain(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _legend(summary: Summary) -> Iterator[str]:
    if summary.finite_data:
        yield "± is one standard error from the finite held-out rows; more replicates do not cut it."
    else:
        yield "± is one standard error of the simulation; more replicates cut it."
    rows = (row for model in summary.models for row in model.rows)
    if any(figure.heavy_tail for row in rows for figure in row.figures.values()):
        yield f"{_HEAVY} heavy tail: a few wild fits rule the mean, so trust neither it nor its error."


def _heading(key: str) -> str:
    return _HEADINGS.get(key, key.replace("/", " "))


def _label(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return f"{label:.6g}" if isinstance(label, float) else printable(str(label))


def _pad(entries: list[str], justify: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, entries))
    return [justify(entry, width) for entry in entries]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
