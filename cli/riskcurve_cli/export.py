"""riskcurve export"""

from pathlib import Path

import click

from riskcurve_cli.options import output_option, select_option


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@output_option("FILE", "A .csv, .parquet, .md or .tex file.")
@select_option
@click.option(
    "--columns", default="", metavar="NAME,NAME", help="Only these variables, such as risk,risk_se."
)
def export(result: Path, output: Path, select: tuple[str, ...], columns: str) -> None:
    """Write a row for each model, cell and candidate."""
    from riskcurve.analysis.export import export as write

    write(result, output, select, filter(None, map(str.strip, columns.split(","))))
