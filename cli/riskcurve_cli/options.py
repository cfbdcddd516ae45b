"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def output_option(metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(
        "-o", "--output", required=True, type=click.Path(path_type=Path), metavar=metavar, help=help
    )


select_option = click.option(
    "--select",
    multiple=True,
    metavar="NAME=VALUE",
    help="Keep these values of an axis, or these models: n=100, degree=1,3, model=poly. Repeatable.",
)
