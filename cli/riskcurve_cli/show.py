"""riskcurve show"""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from riskcurve_cli.options import select_option


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@select_option
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def show(result: Path, select: tuple[str, ...], as_json: bool) -> None:
    """Print a result's tables and findings, whether or not the run has finished."""
    if as_json:
        from dataclasses import asdict

        from riskcurve.analysis.summary import summarise

        click.echo(json.dumps(asdict(summarise(result, select)), indent=2, allow_nan=False))
    else:
        print_summary(result, select, with_notes=True)


def print_summary(result: Path, select: Sequence[str] = (), *, with_notes: bool) -> None:
    from riskcurve.analysis.summary import summarise
    from riskcurve.analysis.terminal import render

    click.echo(render(summarise(result, select), with_notes=with_notes))
