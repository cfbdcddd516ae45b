"""Writes the pages of the manual that come from declarations in the code. Run it as `make docs`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from riskcurve import catalogue, registry
from riskcurve.evaluation.variables import VARIABLES

DOCS = Path(__file__).parent.parent / "docs"

_SETTINGS = """
# Settings

Every built-in plugin, as `riskcurve plugins show NAME` describes it. A list or range makes a setting an
[axis](study.md). The *simpler* end of an axis wins ties, and guides the `one_se` rule; where none is given,
the value listed first is the simplest. `make docs` writes this page from the plugins' declarations.
"""
_VARIABLES = """
# Variables

Every variable that a [result](results.md) can hold. [Statistics](statistics.md) defines them. A variable
runs along the data's axes, then the model's and the validation's where it has them, then its own
dimensions. `class` is there for classification only. `NAME_se` is the Monte Carlo standard error of `NAME`.
`make docs` writes this page from the declarations that also lay out the file.
"""


def pages() -> dict[Path, str]:
    blocks = {"settings.md": _settings(), "variables.md": _variables()}
    return {DOCS / name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in blocks.items()}


def _settings() -> Iterator[str]:
    yield _SETTINGS.strip()
    for kind, group in registry.GROUPS.items():
        yield f"## {group.removeprefix('riskcurve.').capitalize()}"
        for name in registry.installed(kind):
            if registry.claims(kind, name)[0].built_in:
                plugin = registry.find(kind, name).plugin
                yield from (f"### `{name}` {kind}", *catalogue.paragraphs(plugin))
                yield " ".join(
                    f"{title}: {text}." for title, text in catalogue.supports(kind, plugin).items()
                )
                rows = [(f"`{row.setting}`", *row[1:]) for row in catalogue.settings(plugin)]
                yield _table(catalogue.Setting._fields, rows) if rows else ""


def _variables() -> Iterator[str]:
    yield _VARIABLES.strip()
    rows = (
        (
            f"`{name}`, `{name}_se`" if declared.se else f"`{name}`",
            declared.long_name[0].upper() + declared.long_name[1:],
            "yes" if declared.candidates else "no",
            ", ".join(f"`{dimension}`" for dimension in declared.extra),
        )
        for name, declared in VARIABLES.items()
    )
    yield _table(("variable", "meaning", "along the model's axes", "own dimensions"), rows)


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (
        " | ".join(cell.replace("|", "\\|") for cell in row) for row in (titles, ["---"] * len(titles), *rows)
    )
    return "\n".join(f"| {line} |" for line in lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
