"""Numbers and names in words, for any view of a result."""

import math
from collections.abc import Mapping, Sequence

from riskcurve.analysis.stored import Figure, finite
from riskcurve.analysis.text import Label
from riskcurve.analysis.text import label as label

_MOST_LISTED = 5
UNKNOWN = "-"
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


def heading(key: str) -> str:
    return _HEADINGS.get(key, key.replace("/", " "))


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def rough_percent(share: float) -> str:
    """For estimates, whose third digit would mean nothing."""
    return f"{100 * share:,.{int(abs(share) < 0.0295)}f}%"


def rough(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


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
        return f"{value:#.5g}".rstrip("."), ""
    place = math.floor(math.log10(se / 3))
    if place >= -7 and max(abs(value), se) < 1e6:
        return f"{value:z.{max(-place, 0)}f}", f"{se:.{max(-place, 0)}f}"
    digits = min(max(math.floor(math.log10(max(abs(value), se))) - place, 1), 5)
    return f"{value:.{digits}e}", f"{se:.0e}"


def with_error(value: float, se: float) -> str:
    return " ± ".join(filter(None, rounded(Figure(finite(value), finite(se)))))


def settings(labels: Mapping[str, Label]) -> str:
    return ", ".join(f"{name} = {label(value)}" for name, value in labels.items())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """As in a sentence, and cut short where there are many."""
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
