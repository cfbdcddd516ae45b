"""The source `glyphs`: small noisy images of symbols, some of which are each other flipped or turned."""

import itertools

import numpy as np

from riskcurve.plugin import Field, Floats, SettingError
from riskcurve_plugins.sources.mixture import MixtureSettings, MixtureSource

_HEIGHT, _WIDTH = 6, 4
_SYMBOLS = "bdpq6908HTUX"
_FONT = """
    #...  ...#  ###.  .###  .###  .##.  .##.  .##.  #..#  ####  #..#  #..#
    #...  ...#  #..#  #..#  #...  #..#  #..#  #..#  #..#  .##.  #..#  #..#
    ###.  .###  #..#  #..#  ###.  #..#  #..#  .##.  ####  .##.  #..#  .##.
    #..#  #..#  ###.  .###  #..#  .###  #..#  .##.  ####  .##.  #..#  .##.
    #..#  #..#  #...  ...#  #..#  ...#  #..#  #..#  #..#  .##.  #..#  #..#
    ###.  .###  #...  ...#  .##.  ###.  .##.  .##.  #..#  .##.  ####  #..#
"""


class GlyphsSettings(MixtureSettings):
    symbols: str = Field(default="bd69", description=f"the classes: two or more of {_SYMBOLS}")
    size: int = Field(default=8, ge=_HEIGHT, le=32, description="the even number of pixels along each side")
    shift: int = Field(
        default=1, ge=0, le=4, description="the most pixels that a symbol lies off centre, each way"
    )
    sigma: float = Field(default=0.5, ge=0, le=1e6, description="the noise on each pixel, where ink is 1")


class Glyphs(MixtureSource):
    """Noisy images of shifted symbols. A flip turns b into d, and half a turn 6 into 9."""

    Settings = GlyphsSettings

    def features(self, settings: GlyphsSettings) -> int:
        return settings.size**2

    def centres(self, settings: GlyphsSettings) -> dict[str, Floats]:
        _check(settings)
        return {symbol: _images(symbol, settings.size, settings.shift) for symbol in settings.symbols}


def _check(settings: GlyphsSettings) -> None:
    symbols, size = settings.symbols, settings.size
    if unknown := [symbol for symbol in symbols if symbol not in _SYMBOLS]:
        raise SettingError("symbols", f"there is no glyph {unknown[0]!r}. Choose among {_SYMBOLS}.")
    if len(symbols) < 2 or len(set(symbols)) < len(symbols):
        raise SettingError("symbols", 'it takes two or more symbols, each once, as in "bd69".')
    if size % 2:
        raise SettingError("size", f"it must be even, to centre a symbol. Use {size - 1} or {size + 1}.")
    if (needed := _HEIGHT + 2 * settings.shift) > size:
        raise SettingError(
            "shift", f"a shift of {settings.shift} needs size = {needed} or more. Raise size, or lower shift."
        )


def _images(symbol: str, size: int, shift: int) -> Floats:
    """(shifts, pixels): the symbol in each of its places, row by row."""
    rows = _FONT.split()[_SYMBOLS.index(symbol) :: len(_SYMBOLS)]
    ink = np.array([[pixel == "#" for pixel in row] for row in rows], np.float64)
    centred = np.pad(ink, [[(size - _HEIGHT) // 2], [(size - _WIDTH) // 2]])
    moves = itertools.product(range(-shift, shift + 1), repeat=2)
    return np.array([np.roll(centred, move, axis=(0, 1)).ravel() for move in moves])
