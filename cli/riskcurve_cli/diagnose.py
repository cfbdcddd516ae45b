"""riskcurve diagnose"""

import contextlib
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from riskcurve.analysis.text import printable
from riskcurve_cli.feedback import compile_notice, progress_bar
from riskcurve_cli.options import output_option

_WIDEST = 100


@click.command()
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--target", required=True, metavar="NAME", help="The column to predict.")
@output_option("DIR", "The folder to write.")
@click.option("--column", "columns", multiple=True, metavar="NAME", help="An input; repeat it for each.")
@click.option("--drop", multiple=True, metavar="NAME", help="A column that is no input; repeat it for each.")
@click.option("--group-column", metavar="NAME", help="Rows that agree in it stay together in every split.")
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="[default: classification for a text or 0/1 target]",
)
@click.option(
    "--loss",
    type=click.Choice(["zero_one", "brier", "log"]),
    help="For classes.  [default: zero_one, or brier where one class holds 80% of the rows]",
)
@click.option("--sheet", help="A workbook's sheet, by name or by number from 1.")
@click.option(
    "--duplicates", type=click.Choice(["group", "separate"]), help="Identical rows.  [default: group]"
)
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the table leaves it open."
)
@click.option("--encoding", metavar="NAME", help="For text that is neither Unicode nor Windows-1252.")
@click.option("--seed", type=int, default=0, show_default=True, help="Decides the splits.")
@click.option("--threads", type=int, help="Worker threads.  [default: every CPU this process may use]")
@click.option("--overwrite", is_flag=True, help="Start again, and replace the three files.")
@click.option("--quiet", is_flag=True, help="Print nothing but errors.")
def diagnose(table: Path, output: Path, quiet: bool, **options: Any) -> None:
    """Say which model suits a table, how complex, how good, and whether more rows would help.

    Writes study.toml, result.h5 and report.html. After an interruption, the same command goes on.
    """
    from riskcurve.diagnosis.folder import REPORT
    from riskcurve.diagnosis.run import Request, run_diagnosis
    from riskcurve.sweep.memory import keep_freed_memory

    keep_freed_memory()
    how = {name: options.pop(name) for name in ("loss", "seed", "threads", "overwrite")}
    settings = options | {name: list(options[name]) or None for name in ("columns", "drop")}
    if (sheet := options["sheet"]) and sheet.isdecimal():
        settings["sheet"] = int(sheet)
    request = Request(table, settings, output, **how)
    if quiet:
        run_diagnosis(request, lambda *_: contextlib.nullcontext())
        return
    with compile_notice():
        _, answers = run_diagnosis(request, _watch)
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    for answer in answers:
        click.secho(f"\n{answer.question}", bold=True)
        for line in answer.lines:
            click.echo(textwrap.fill(printable(line), width, initial_indent="  ", subsequent_indent="  "))
    click.echo(f"\nReport: {printable(str(output / REPORT))}")


@contextlib.contextmanager
def _watch(notes: list[str], total: int) -> Iterator[Callable[[int], None] | None]:
    for note in notes:
        click.echo(printable(note))
    with progress_bar(total) if sys.stderr.isatty() else contextlib.nullcontext() as bar:
        yield bar
