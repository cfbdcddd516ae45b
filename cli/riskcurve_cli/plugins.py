"""riskcurve plugins"""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from riskcurve.analysis.text import printable

_WIDTH = 100
_kind_option = click.option(
    "--kind",
    type=click.Choice(["family", "regularizer", "source", "scheme"]),
    help="Only the plugin of this kind, where several have the name.",
)


@click.group()
def plugins() -> None:
    """List, describe, check and start plugins."""


@plugins.command("list")
def list_all() -> None:
    """List what is installed, and what cannot be used."""
    from riskcurve import catalogue, registry

    for kind, group in registry.GROUPS.items():
        _echo([group.removeprefix("riskcurve.").capitalize()])
        for entry in catalogue.listings(kind):
            start = f"  {entry.name:20} {entry.package:22} "
            _echo(_wrapped(f"UNUSABLE: {entry.problem}" if entry.problem else entry.summary, start))


@plugins.command()
@click.argument("name")
@_kind_option
def show(name: str, kind: Any) -> None:
    """Describe a plugin and its settings."""
    from riskcurve import registry

    for number, own in enumerate(registry.kinds_of(name, kind)):
        _echo([""] * bool(number) + list(_description(own, name)))


@plugins.command()
@click.argument("name")
@_kind_option
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="A setting to check it with.")
def check(name: str, kind: Any, overrides: tuple[str, ...]) -> None:
    """Check that a plugin keeps the contract. The exit status is 1 if it does not."""
    from riskcurve.checks.suite import examine_all
    from riskcurve.study.document import override

    settings: dict[str, Any] = {}
    for assignment in overrides:
        override(settings, assignment)
    passed = True
    for report in examine_all(name, settings or None, kind):
        _echo(str(report).split("\n"))
        passed &= report.passed
    if not passed:
        raise click.exceptions.Exit(1)


@plugins.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(["family", "regularizer"]), default="family", show_default=True)
def new(name: str, kind: Any) -> None:
    """Write a working plugin package in ./NAME."""
    from riskcurve_cli.scaffold import write_package

    module = write_package(name, kind, Path(name))
    click.echo(
        f"Wrote the {kind} {name}. Its code is in {module}. Next:\n\n"
        f"  pip install -e ./{name}\n"
        f"  riskcurve plugins check {name}\n"
        f"  riskcurve run {name}/example.toml -o result.h5"
    )


def _description(kind: Any, name: str) -> Iterator[str]:
    from riskcurve import catalogue, registry

    found = registry.find(kind, name)
    yield f"{name}: a {kind} of {found.package} {found.version}"
    for paragraph in catalogue.paragraphs(found.plugin):
        yield from ["", *_wrapped(paragraph, "")]
    if supported := catalogue.supports(kind, found.plugin):
        yield from ["", *(f"{title}: {text}" for title, text in supported.items())]
    settings = catalogue.settings(found.plugin)
    yield from ["", "Settings" if settings else "It has no settings."]
    for row in settings:
        default = row.default if row.default == "required" else f"default {row.default or 'none'}"
        facts = row.type, default, row.limits, row.simpler and f"{row.simpler} is simpler"
        yield f"  {row.setting}: {'; '.join(filter(None, facts))}"
        yield from _wrapped(row.meaning, " " * 6)


def _wrapped(text: str, start: str) -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start), break_long_words=False
    )


def _echo(lines: Iterable[str]) -> None:
    click.echo("\n".join(map(printable, lines)))
