"""riskcurve run"""

import contextlib
import sys
from pathlib import Path

import click

from riskcurve.analysis.text import printable
from riskcurve_cli.feedback import compile_notice, progress_bar
from riskcurve_cli.show import print_summary


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The HDF5 file to write.")
@click.option("--threads", type=int, help="Worker threads.  [default: every CPU this process may use]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--replicates", type=int, help="Replaces the study's number of replicates.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Replaces a key: data.n=50.")
@click.option("--dry-run", is_flag=True, help="Only say how large the study is, and how long it would take.")
@click.option("--overwrite", is_flag=True, help="Start again, and replace the output.")
@click.option("--quiet", is_flag=True, help="Print nothing but errors.")
def run(
    study: Path,
    output: Path | None,
    threads: int | None,
    scheduler: str | None,
    replicates: int | None,
    overrides: tuple[str, ...],
    dry_run: bool,
    overwrite: bool,
    quiet: bool,
) -> None:
    """Run a study and print its summary.

    If the output holds the same study, the run goes on from where it stopped.
    """
    from riskcurve.evaluation.plan import Plan
    from riskcurve.study.load import load_study
    from riskcurve.sweep.choice import thread_count, workers_for
    from riskcurve.sweep.memory import keep_freed_memory
    from riskcurve.sweep.run import run_plan
    from riskcurve_cli.dry_run import print_forecast

    if output is None and not dry_run:
        raise click.UsageError("Missing option '-o' / '--output'.")
    with contextlib.ExitStack() as feedback:
        progress = None
        if not quiet:
            feedback.enter_context(compile_notice())
        plan = Plan(load_study(study, replicates=replicates, overrides=overrides))
        keep_freed_memory()
        for note in () if quiet else plan.notes:
            click.echo(printable(note))
        if dry_run or output is None:
            print_forecast(plan, thread_count(threads))
            return
        if not quiet and sys.stderr.isatty():
            progress = feedback.enter_context(progress_bar(plan.cells * plan.replicates))
        run_plan(plan, output, workers_for(plan, threads, scheduler), overwrite=overwrite, progress=progress)
    if not quiet:
        print_summary(output, with_notes=False)
