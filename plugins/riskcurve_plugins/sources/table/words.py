"""How text is compared, and which words mean that a value is missing."""

import re
import unicodedata
from collections.abc import Sequence

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV")
DASHES = ("-", "--", "---", "–", "—", "−")
# These are matched with their letter case: "Na" is an element, and "Nan" a name.
MISSING = frozenset(
    {"", "?", ".", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "nan", "NAN", "NaT", "<NA>"}
    | {"NULL", "null", "Null", "(null)", "\\N", *_SPREADSHEET_ERRORS, *DASHES}
)
# Among numbers these mean the same. Among labels they are labels.
_NO_NUMBER = {mark.casefold() for mark in MISSING} | {"none", "missing", "unknown", "..", "...", "??"}

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u200e\u200f\ufeff]")


def tidy(text: str) -> str:
    """The text as it looks: one form of each accent, single spaces, and nothing invisible."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """What two spellings of one name or label have in common."""
    return tidy(text).casefold()


def is_no_number(word: str) -> bool:
    return word.casefold() in _NO_NUMBER


def spell(number: float) -> str:
    """A number as a label."""
    return repr(float(number) + 0.0).removesuffix(".0")


def quote(word: str) -> str:
    return repr(word if len(word) <= 60 else word[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return ", ".join(items[:8]) + (f" and {len(items) - 8:,} more" if len(items) > 8 else "")
