"""riskcurve show"""

import json
from pathlib import Path

import click


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def show(result: Path, as_json: bool) -> None:
    """Summarise a result file, finished or not."""
    if as_json:
        from dataclasses import asdict

        from riskcurve.analysis.summary import summarise

        click.echo(json.dumps(asdict(summarise(result)), indent=2, allow_nan=False))
    else:
        print_summary(result, with_notes=True)


def print_summary(result: Path, *, with_notes: bool) -> None:
    from riskcurve.analysis.summary import summarise
    from riskcurve.analysis.tables import render

    click.echo(render(summarise(result), with_notes=with_notes))
