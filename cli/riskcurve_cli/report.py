"""riskcurve report"""

from pathlib import Path

import click

from riskcurve.analysis.text import printable
from riskcurve_cli.options import output_option, select_option


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@output_option("FILE.html", "The page to write.")
@select_option
def report(result: Path, output: Path, select: tuple[str, ...]) -> None:
    """Write a result's findings, figures and tables as one HTML page."""
    from riskcurve.analysis.report import write_report

    write_report(result, output, select)
    click.echo(f"Report: {printable(str(output.absolute()))}")
