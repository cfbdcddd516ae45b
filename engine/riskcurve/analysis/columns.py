"""Lays out columns of plain text for a terminal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from riskcurve.analysis import wording
from riskcurve.analysis.axes import Label
from riskcurve.analysis.stored import Figure

WIDTH = 120
HEAVY = "!"
_GAP = "  "

Column = list[str]  # a heading, and then an entry for each row, all of one width


def text_column(heading: str, entries: Iterable[str]) -> Column:
    return _pad([heading, *entries], str.ljust)


def label_columns(rows: Sequence[Mapping[str, Label]], prefix: str = "") -> list[Column]:
    return [_pad([prefix + name, *(wording.label(row[name]) for row in rows)], str.rjust) for name in rows[0]]


def figure_columns(rows: Sequence[Mapping[str, Figure]]) -> Iterator[Column]:
    """A column for each figure that is known in some row, with medians beside heavy tails."""
    for key in dict.fromkeys(key for row in rows for key in row):
        figures = [row.get(key, Figure(None, None)) for row in rows]
        if any(figure.value is not None for figure in figures):
            yield text_column(wording.heading(key), _aligned(figures))
        if any(figure.heavy_tail and figure.median is not None for figure in figures):
            yield text_column("median", (wording.plain(f.median) if f.heavy_tail else "" for f in figures))


def table(keys: list[Column], values: Iterable[Column], sections: Sequence[object]) -> Iterator[str]:
    """A blank line parts rows whose `sections` differ. Columns past the width go below, with `keys` again."""
    for number, panel in enumerate(_panels(keys, values)):
        heading, *lines = map(_GAP.join, zip(*panel, strict=True))
        yield from ["", heading] if number else [heading]
        for row, line in enumerate(lines):
            yield from ["", line] if row and sections[row] != sections[row - 1] else [line]


def _panels(keys: list[Column], values: Iterable[Column]) -> Iterator[list[Column]]:
    panel = keys
    for column in values:
        if panel is not keys and len(_GAP.join(each[0] for each in [*panel, column])) > WIDTH:
            yield panel
            panel = keys
        panel = [*panel, column]
    yield panel


def _aligned(figures: list[Figure]) -> list[str]:
    """Entries with their decimal points, and their ± signs, above one another."""
    pairs = [wording.rounded(figure) for figure in figures]
    parts = [value.partition(".") for value, _ in pairs]
    wholes = _pad([whole for whole, _, _ in parts], str.rjust)
    fractions = _pad([point + fraction for _, point, fraction in parts], str.ljust)
    errors = _pad([f" ± {error}" if error else "" for _, error in pairs], str.ljust)
    flags = [f" {HEAVY}" if figure.heavy_tail else "" for figure in figures]
    return ["".join(entry) for entry in zip(wholes, fractions, errors, flags, strict=True)]


def _pad(entries: list[str], justify: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, entries))
    return [justify(entry, width) for entry in entries]
