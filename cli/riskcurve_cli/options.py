"""Options that several commands share."""

import click

select_option = click.option(
    "--select",
    multiple=True,
    metavar="NAME=VALUE",
    help="Keep these values of an axis, or these models: n=100, degree=1,3, model=poly. Repeatable.",
)
