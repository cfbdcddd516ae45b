"""Ranges such as `{ from = 1, to = 10 }`, whose length is known before they are expanded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from pydantic import Field

from riskcurve.contracts.base import Settings
from riskcurve.errors import InputError
from riskcurve.study.fields import Accepts, shown, validate
from riskcurve.study.limits import check_integer

KEYS = ("from", "to", "step", "count", "scale")


class _Written(Settings):
    start: int | float = Field(alias="from")
    to: int | float
    step: int | float | None = None
    count: int | None = Field(None, ge=1)
    scale: Literal["linear", "log"] = "linear"


@dataclass(frozen=True)
class Range:
    """Ends are exact fractions of the decimals as written, so that -0.3 + 3 × 0.1 is 0."""

    first: Fraction
    last: Fraction
    count: int  # rounding to integers can leave fewer values
    log: bool
    rounded: bool  # to integers, for a setting that takes nothing else
    written_whole: bool

    def values(self) -> list[Any]:
        points = self._log() if self.log else self._linear()
        if self.rounded:
            return list(dict.fromkeys(map(nearest_integer, points)))
        points = [twelve_digits(point) for point in points]
        if self.written_whole and all(point.is_integer() for point in points):
            return [int(point) for point in points]
        return points

    def _linear(self) -> list[Any]:
        step = (self.last - self.first) / max(self.count - 1, 1)
        scale = math.lcm(self.first.denominator, step.denominator)
        start, stride = int(self.first * scale), int(step * scale)
        points = [start + stride * index for index in range(self.count)]
        return points if scale == 1 else [point / scale for point in points]

    def _log(self) -> list[Any]:
        return list(np.geomspace(float(self.first), float(self.last), self.count).tolist())


def twelve_digits(value: float) -> float:
    return float(f"{value:.12g}")


def nearest_integer(value: float) -> int:
    """Halves go up, also where rounding error has left them just short."""
    return value if isinstance(value, int) else math.floor(twelve_digits(value) + 0.5)


def parse_range(key: str, table: Mapping[str, Any], accepts: Accepts) -> Range:
    if not accepts.number:
        raise InputError(f"{key}: a range needs a setting that takes a number. List the values instead.")
    for name in ("from", "to"):
        if name not in table:
            raise InputError(f"{key}.{name}: a range needs both ends, as in {{ from = 1, to = 10 }}.")
        check_integer(f"{key}.{name}", table[name])
    written = validate(_Written, table, key)
    ends = (written.start, written.to)
    first, last = (Fraction(str(end)) for end in ends)
    if written.count is None:
        step = _step(key, written, accepts)
        count = abs(last - first) // step + 1
        last = first + (count - 1) * (step if last >= first else -step)
    else:
        count = written.count
        _check_count(key, written)
    whole = all(isinstance(number, int) for number in (*ends, written.step or 1))
    return Range(first, last, count, written.scale == "log", accepts.only_integers, whole)


def _step(key: str, written: _Written, accepts: Accepts) -> Fraction:
    """The size of a step, whichever way it goes."""
    start, step = written.start, 1 if written.step is None else written.step
    if written.scale == "log":
        raise InputError(f'{key}: a range with scale = "log" takes count, the number of values, and no step.')
    if written.step is None and (start % 1 or written.to % 1):
        raise InputError(f"{key}: a range whose ends are not whole numbers needs step or count.")
    if step == 0 or (step < 0 and start < written.to):
        raise InputError(f"{key}.step: steps of {step} never get from {start} to {written.to}.")
    if accepts.only_integers and (start % 1 or step % 1):
        raise InputError(f"{key}: this setting takes whole numbers, so from and step must be whole.")
    return abs(Fraction(str(step)))


def _check_count(key: str, written: _Written) -> None:
    if written.step is not None:
        raise InputError(f"{key}: a range takes step or count, not both.")
    if written.count == 1 and written.start != written.to:
        raise InputError(f"{key}.count: a range includes both ends, so count must be at least 2.")
    if written.scale == "log" and (low := min(written.start, written.to)) <= 0:
        raise InputError(f'{key}: a range with scale = "log" needs ends above 0, not {shown(low)}.')
