"""A figure that suits a result, described before it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

from riskcurve.analysis.figures.canvas import Picture
from riskcurve.analysis.figures.source import Result

HEAVY = (
    "Hollow points have heavy tails: a few wild fits rule the mean, so trust neither it nor its error. "
    "A line that leaves the top of a panel goes on rising."
)


@dataclass(frozen=True)
class Chart:
    kind: str
    caption: str
    draw: Callable[[], Picture]  # reads the file, which must still be open
    model: str = ""  # empty for a figure of all the models
    axes: tuple[str, ...] = ()


def bands(result: Result) -> str:
    if result.finite_data:
        return "Bands and bars are ± one standard error, which counts the table's finite size."
    return "Bands and bars are ± one standard error of the simulation, and may be too narrow to see."
