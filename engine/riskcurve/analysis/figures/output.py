"""A result's figures as objects, or as files in a folder."""

import html
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from riskcurve.analysis.figures.canvas import Picture
from riskcurve.analysis.figures.gallery import gallery
from riskcurve.analysis.figures.memory import as_file
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.saving import check_destination, replacing
from riskcurve.errors import InputError
from riskcurve.store.reading import open_result

if TYPE_CHECKING:
    import xarray as xr


class Figures(dict[str, Picture]):
    """Figures by name. A notebook shows them all."""

    def _repr_html_(self) -> str:
        return "".join(
            f'<p><code>{html.escape(name)}</code><br><img src="{figure.address()}"></p>'
            for name, figure in self.items()
        )


def draw(result: "xr.DataTree | str | os.PathLike[str]", select: Iterable[str]) -> tuple[Figures, list[str]]:
    """The figures, and what they leave out."""
    with open_result(Path(result)) if isinstance(result, str | os.PathLike) else as_file(result) as file:
        found = gallery(StoredResult(file, select))
        return Figures({name: chart.draw() for name, chart in found.charts.items()}), found.omissions


def write_figures(
    result: Path, folder: Path, format: str, select: Iterable[str]
) -> tuple[list[Path], list[str]]:
    """The files written, and what they leave out."""
    with open_result(result) as file:
        found = gallery(StoredResult(file, select))
        _make(folder)
        paths = [folder / f"{name}.{format}" for name in found.charts]
        for path in paths:
            check_destination(path, result)
        images = [chart.draw().rendered(format) for chart in found.charts.values()]
    for path, image in zip(paths, images, strict=True):
        with replacing(path) as draft:
            draft.write_bytes(image)
    return paths, found.omissions


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"{folder} is a file, and the figures need a folder. Choose another -o.") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}.") from error
