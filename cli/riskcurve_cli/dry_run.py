"""What `riskcurve run --dry-run` prints."""

import click

from riskcurve.evaluation.plan import Plan
from riskcurve.store.structure import MAX_FILE_BYTES, size_in_words
from riskcurve.sweep.forecast import forecast

_UNITS = {"years": 365 * 86_400, "days": 86_400, "hours": 3600, "minutes": 60}


def print_forecast(plan: Plan, threads: int) -> None:
    found = forecast(plan)
    at_most = "at most " * (plan.study.precision is not None)
    time = f"{at_most}about {_duration(found.seconds)} on one thread"
    if threads > 1:
        time += f", or {_duration(found.seconds / threads)} on {threads}"
    size = size_in_words(found.file_bytes)
    if found.file_bytes > MAX_FILE_BYTES:
        size += f", which is past the limit of {size_in_words(MAX_FILE_BYTES)}"
    click.echo(f"cells       {found.cells:,}")
    click.echo(f"replicates  {at_most}{found.replicates:,} in each")
    click.echo(f"fits        {at_most}{found.fits:,}")
    click.echo(f"file size   about {size}")
    click.echo(f"time        {time}, by a trial on this machine")


def _duration(seconds: float) -> str:
    unit, length = next((pair for pair in _UNITS.items() if seconds >= 2 * pair[1]), ("seconds", 1))
    count = max(seconds / length, 0.1)
    return f"{count:,.{int(count < 10)}f} {unit}"
