"""The look of every figure. Nothing here uses pyplot, or leaves Matplotlib's settings changed."""

import base64
import contextlib
import functools
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from riskcurve.analysis.text import printable

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
INK, GREY, PALE = "#1A1A1A", "#777777", "#E6E6E6"
_COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK, GREY)
_MARKERS = "os^Dv<P>X"

_WIDTH, _LETTERS = 6.6, 92  # inches, and the letters of small text that fit in them
_LONGEST_NAME = 32
_WIDER_FONTS = ("Noto Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei")
# Text stays text, which journals ask for and browsers can draw in any script. The salt fixes an SVG's ids.
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "riskcurve", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Picture(Figure):
    """A figure that a notebook shows without pyplot, and that does not warn of each letter its font lacks."""

    heading = ""  # as plain text

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _missing_letters_allowed():
            super().savefig(*args, **kwargs)

    def rendered(self, format: str, dpi: int = 200) -> bytes:
        stream = io.BytesIO()
        with matplotlib.rc_context(_SAVING):
            self.savefig(stream, format=format, dpi=dpi, metadata=_UNDATED.get(format))
        return stream.getvalue()

    def address(self) -> str:
        """As an image's source in HTML. The text in it then cannot become part of the page's own markup."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.rendered("svg", dpi=110)).decode()

    def _repr_png_(self) -> bytes:
        return self.rendered("png", dpi=110)


@contextlib.contextmanager
def _missing_letters_allowed() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def short(name: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def literal(text: str, width: int = _LETTERS) -> str:
    """Text that Matplotlib draws as written. It would read $ as mathematics, and hide a label led by _."""
    wrapped = textwrap.fill(printable(text).replace(" = ", "\0=\0"), width)  # a setting stays on one line
    wrapped = wrapped.replace("\0", " ").replace("$", r"\$")
    return f" {wrapped}" if text.startswith("_") else wrapped


def panels(
    heading: str, titles: Sequence[str], *, share: bool = True, height: float | None = None
) -> tuple[Picture, list[Axes]]:
    """A figure with a panel for each title. `height` is that of one row of panels, in inches."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    height = height or (3.2 if len(titles) == 1 else 2.8 if rows == 1 else 2.2)
    figure = Picture(figsize=(_WIDTH, 1.0 + rows * height), layout="constrained", facecolor="white")
    figure.heading = heading
    figure.suptitle(literal(heading, 64), x=0.012, ha="left", size=11.5, weight="bold", color=INK)
    made: list[Axes] = []
    for number, title in enumerate(titles):
        axes = figure.add_subplot(rows, columns, number + 1, sharey=made[0] if share and made else None)
        axes.set_title(literal(title, (_LETTERS - 14) // columns), loc="left", size=9.5, color=INK)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(GREY)
        axes.tick_params(labelsize=9, color=GREY, labelleft=not (share and number % columns))
        axes.set_axisbelow(True)
        axes.grid(color=PALE, linewidth=0.6)
        made.append(axes)
    return figure, made


def finish(figure: Picture, made: Sequence[Axes], x: str, y: str) -> Picture:
    """Names the outer axes, and puts one legend under all the panels, where it hides no data."""
    columns = made[0].get_gridspec().ncols  # type: ignore[union-attr]
    entries: dict[str, Artist] = {}
    for number, axes in enumerate(made):
        if number + columns >= len(made):
            axes.set_xlabel(literal(x, (_LETTERS - 20) // columns))
        if number % columns == 0:
            axes.set_ylabel(literal(y, 30))
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    if entries:
        across = _legend_columns(list(entries))
        lines = math.ceil(len(entries) / across)
        figure.set_figheight(figure.get_figheight() + 0.19 * (lines - 1))
        style: dict[str, Any] = {"frameon": False, "fontsize": 9, "columnspacing": 1.4}
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=across, **style)
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(["sans-serif", *_installed_fonts()])
    return figure


def _legend_columns(labels: Sequence[str]) -> int:
    """The fewest columns that give the fewest lines."""
    for lines in range(1, len(labels)):
        across = math.ceil(len(labels) / lines)
        lengths = sorted(map(len, labels), reverse=True)
        if sum(length + 8 for length in lengths[:across]) <= _LETTERS + 6:
            return across
    return 1


@functools.cache
def _installed_fonts() -> list[str]:
    known = set(fontManager.get_font_names())
    return [name for name in _WIDER_FONTS if name in known]
