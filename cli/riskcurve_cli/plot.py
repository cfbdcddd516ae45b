"""riskcurve plot"""

from pathlib import Path

import click

from riskcurve.analysis.text import printable
from riskcurve_cli.options import output_option, select_option


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@output_option("DIR", "The folder for the figures.")
@click.option(
    "--format",
    type=click.Choice(["png", "svg", "pdf"], case_sensitive=False),
    default="png",
    show_default=True,
)
@select_option
def plot(result: Path, output: Path, format: str, select: tuple[str, ...]) -> None:
    """Draw every figure that fits a result, and list the files."""
    from riskcurve.analysis.figures.output import write_figures

    paths, omissions = write_figures(result, output, format, select)
    for path in paths:
        click.echo(printable(str(path)))
    for omission in omissions:
        click.echo(printable(omission), err=True)
