"""Dates and times, as the day numbers that spreadsheets use."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAY = timedelta(days=1)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE = re.compile(
    rf"""(?P<date>\d{{4}}([-/.])\d\d?\2\d\d? | \d\d?([-/.])\d\d?\3(?:\d\d){{1,2}} | \d{{4}}-(?:0\d|1[012])
        | (?:\d\d?[-./\ ]+{_MONTH}[-./,\ ]+ | {_MONTH}\.?\ \d\d?,?\ | {_MONTH}-)(?:\d\d){{1,2}}
        | \d\d?/\d{{4}} | {_MONTH}[.,]?\ \d{{4}})?
    (?:(?:^|,?\ |T)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?
        \ ?(?P<half>[ap]m)?\ ?(?:Z|UTC|(?P<east>[-+]\d\d):?(?P<east_minutes>\d\d)?)?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NAMED_MONTHS = ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y", "%b %y")
# Within one order, no date can be read in two ways.
_ORDERS = {
    "day first": ("%Y %m %d", "%d %m %Y", "%d %m %y", "%Y %m", "%m %Y", *_NAMED_MONTHS),
    "month first": ("%Y %m %d", "%m %d %Y", "%m %d %y", "%Y %m", "%m %Y", *_NAMED_MONTHS),
}


def is_date(word: str) -> bool:
    return _DATE.fullmatch(word) is not None


def read_dates(words: Sequence[str]) -> dict[str, list[float | None]]:
    """For each order of day and month, each word's value, or None where it is no date in that order."""
    matches = [_DATE.fullmatch(word) for word in words]
    dates = {match["date"] for match in matches if match}
    readings = {}
    for order in _ORDERS:
        days = {date: _days(date, order) for date in dates}
        readings[order] = [
            None if not match or (day := days[match["date"]]) is None else day + _time(match)
            for match in matches
        ]
    return readings


def _days(date: str | None, order: str) -> float | None:
    if date is None:
        return 0.0
    parts = " ".join(part if part.isdigit() else part[:3] for part in re.findall(r"\w+", date))
    # Nobody who writes dots puts the month first.
    for layout in _ORDERS["day first" if "." in date else order]:
        try:
            return (datetime.strptime(parts, layout).replace(tzinfo=UTC) - _EPOCH) / _DAY
        except ValueError:
            continue
    return None


def _time(match: re.Match[str]) -> float:
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    minutes = 60 * hour + int(match["minute"] or 0)
    if east := match["east"]:
        minutes -= 60 * int(east) + int(east[0] + (match["east_minutes"] or "0"))
    return (60 * minutes + float(match["second"] or 0)) / 86_400
