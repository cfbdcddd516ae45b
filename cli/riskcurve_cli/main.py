"""The `riskcurve` command. Each subcommand imports the engine only when it runs."""

from typing import Any

import click

from riskcurve.analysis.text import printable
from riskcurve.errors import InputError, RunError
from riskcurve_cli import process
from riskcurve_cli.diagnose import diagnose
from riskcurve_cli.example import example
from riskcurve_cli.export import export
from riskcurve_cli.plot import plot
from riskcurve_cli.plugins import plugins
from riskcurve_cli.report import report
from riskcurve_cli.run import run
from riskcurve_cli.show import show

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = f"Error: {error}", BAD_INPUT
        except RunError as error:
            message, status = f"Error: {error}", FAILED
        except MemoryError:
            message, status = "Error: out of memory. Try fewer threads, rows or candidates.", FAILED
        except KeyboardInterrupt:
            message, status = "Interrupted.", INTERRUPTED
        click.echo("\n".join(map(printable, message.split("\n"))), err=True)
        raise click.exceptions.Exit(status)


@click.group(
    cls=_Commands,
    commands=[run, show, plot, report, export, diagnose, example, plugins],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="riskcurve", prog_name="riskcurve")
def commands() -> None:
    """Simulate and validate model selection: bias, variance, learning curves."""


def main() -> None:
    process.prepare()
    try:
        commands()
    except SystemExit as stop:
        process.leave(stop.code)
