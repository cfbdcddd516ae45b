"""Numbers, names and findings in words, for any view of a result."""

import math
from collections.abc import Iterator, Mapping

from riskcurve.analysis.axes import Label
from riskcurve.analysis.picks import Pick, Picks
from riskcurve.analysis.stored import Figure
from riskcurve.analysis.summary import Summary, Trouble
from riskcurve.analysis.text import printable
from riskcurve.store.format import StopReason

UNKNOWN = "-"
REGRET_ON_A_TABLE = "On a table, regret is biased upward: test-row noise flatters the best candidate."
_HEADINGS = {
    "bias2": "bias²",
    "bias2_plus_noise": "bias² + noise",
    "bayes_risk": "Bayes risk",
    "train_error": "training error",
    "stopped_step": "stopped step",
    "nonzero_terms": "nonzero terms",
    "chosen_risk": "chosen risk",
    "hit_rate": "hit rate",
}
_MARGINS = {
    "fold_se": "one standard error of {}",
    "test_se": "one standard error of the test rows",
    "one_percent": "1% of the best risk",
    "monte_carlo": "two Monte Carlo errors",
}


def headline(summary: Summary) -> str:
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


def best(finding: Picks, by: str) -> str:
    return f"Best{_in_cell(finding)}: {_pick(finding.best, by)}."


def simplest_adequate(finding: Picks, by: str) -> str | None:
    pick, margin = finding.simplest_adequate, finding.margin
    if pick is None or margin is None:
        return None
    basis = _MARGINS[margin.basis].format(margin.validation)
    return f"Simplest adequate{_in_cell(finding)}: {_pick(pick, by)}, within {basis} ({margin.value:.2g})."


def edges(finding: Picks) -> Iterator[str]:
    for edge in finding.edges:
        yield f"The best lies on the edge of its grid, at the {edge.end} {edge.axis}. Try a wider grid."


def trouble(found: Trouble) -> str:
    what = "failed" if found.kind == "failed" else "did not converge"
    line = f"Up to {percent(found.largest_share)} of fits {what}, for {_count(found.candidates, 'candidate')}"
    return f"{line}: {found.message}" if found.message else f"{line}."


def heading(key: str) -> str:
    return _HEADINGS.get(key, key.replace("/", " "))


def label(value: Label) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def plain(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def rounded(figure: Figure) -> tuple[str, str]:
    """The value and its error, to the error's first digit, or to its second where the first is small."""
    value, se = figure.value, figure.se
    if value is None or not se or se < 1e-10 * abs(value):
        return plain(value), ""
    if se < 1e-5 * abs(value):
        return f"{value:.6g}", f"{se:.0e}"
    place = math.floor(math.log10(se / 3))
    if place >= -7 and max(abs(value), se) < 1e6:
        return f"{value:.{max(-place, 0)}f}", f"{se:.{max(-place, 0)}f}"
    digits = min(max(math.floor(math.log10(max(abs(value), se))) - place, 1), 5)
    return f"{value:.{digits}e}", f"{se:.0e}"


def _pick(pick: Pick, by: str) -> str:
    return f"{_settings(pick.candidate)} ({heading(by)} {plain(pick.value)})"


def _in_cell(finding: Picks) -> str:
    return f" at {_settings(finding.cell)}" if finding.cell else ""


def _settings(labels: Mapping[str, Label]) -> str:
    return ", ".join(f"{name} = {label(value)}" for name, value in labels.items())


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
