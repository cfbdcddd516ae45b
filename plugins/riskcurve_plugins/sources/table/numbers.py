"""Numbers as people write them: 1,234.5, 1.234,5, (12), 5 %, $3 and 12 kg."""

import functools
import re
import unicodedata
from typing import NamedTuple

from riskcurve_plugins.sources.table.cells import Cells

_CURRENCY = r"(?:US|[ACR]|AU|CA|NZ|HK)?[$¢£¥\u20a0-\u20c0]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)(?= )"
_WRITTEN = re.compile(
    rf"""(?P<before>[-+(]?)\ ?(?P<currency>{_CURRENCY})?\ ?(?P<sign>[-+(]?)
    (?P<digits>[.,]?[0-9](?:[0-9.,]|[ '](?=[0-9]{{2}}))*)(?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?
    (?P<after>[-)]?)\ ?(?P<unit>(?:[%‰°]|{_CURRENCY}|[^\W\d_])[^\s()]{{0,11}})?(?P<end>\)?)""",
    re.VERBOSE,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_TYPOGRAPHY = str.maketrans("−–\u2019", "--'")
_POWERS = {"%": -2, "‰": -3}
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
# What follows the digits of 2nd, 4-door and 2020Q1.
_is_label = re.compile(r"st|nd|rd|th|-[^\W\d_].*|[A-Z]+\d.*").fullmatch
is_currency = re.compile(_CURRENCY).fullmatch


def _digits_with(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two come before the last in India: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:([ '{other}])(?:\d{{3}}\1)*|(,)(?:\d\d,)+(?<={re.escape(other)}))\d{{3}}"
    return re.compile(rf"(?:\d*|{grouped})(?:[{mark}]\d*)?")


_DIGITS = {".": _digits_with(".", ","), ",": _digits_with(",", ".")}


class Written(NamedTuple):
    """A word that is a number."""

    values: dict[str, float]  # for each decimal mark with which it can be read
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


@functools.lru_cache(maxsize=1 << 16)
def read_number(word: str) -> Written | None:
    if not word.isascii():
        word = "".join(c if c in "²³½¼¾" else unicodedata.normalize("NFKC", c) for c in word)
        word = word.translate(_TYPOGRAPHY)
    if zero := _ACCOUNTING_ZERO.fullmatch(word):
        return Written(dict.fromkeys(_DIGITS, 0.0), zero[1] or zero[2])
    if not (match := _WRITTEN.fullmatch(word)):
        return None
    sign = _SIGNS.get("".join(match.group("before", "sign", "after", "end")))
    if sign is None or _is_label(f"{match['after']}{match['unit'] or ''}"):
        return None
    unit = (match["currency"] or "") + (match["unit"] or "")
    # A percentage moves the exponent, so that the value is rounded once.
    exponent = int(match["exponent"] or 0) + _POWERS.get(unit, 0)
    values = {
        mark: float(f"{sign}{re.sub(f'[^0-9{mark}]', '', match['digits']).replace(',', '.')}e{exponent}")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(match["digits"])
    }
    return Written(values, unit) if values else None


def decimal_marks(cells: Cells) -> set[str]:
    """The decimal marks that a column of numbers is sure to use. A column of text has none."""
    written = [number for word in cells.words if (number := read_number(word))]
    if 2 * len(written) < len(cells.words) and not cells.decimal:
        return set()
    return {
        *cells.decimal,
        *(mark for number in written if len(number.values) == 1 for mark in number.values),
    }
