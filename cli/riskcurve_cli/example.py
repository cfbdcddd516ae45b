"""riskcurve example"""

from pathlib import Path

import click

from riskcurve.errors import InputError, suggest


@click.command()
@click.argument("name", required=False)
def example(name: str | None) -> None:
    """List the bundled studies, or print one."""
    files = sorted(Path(__file__).with_name("examples").glob("*.toml"))
    studies = {file.stem: file.read_text(encoding="utf-8") for file in files}
    if name is None:
        width = max(map(len, studies))
        for title, text in studies.items():
            click.echo(f"{title:{width}}  {text.splitlines()[0].removeprefix('# ')}")
    elif name in studies:
        click.echo(studies[name], nl=False)
    else:
        raise InputError(f"There is no example named {name!r}. {suggest(name, studies)}")
