"""The regularizer `augment`: flipped, shifted and rotated copies of rows that are images."""

import itertools
import math
from typing import Literal

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Field,
    Floats,
    Ints,
    RowTransform,
    SettingError,
    Settings,
    Shape,
    Streams,
    TrainingSets,
    elementary,
    inline,
    kernel,
)

# The sign that each variant gives to the vertical and to the horizontal axis.
_MIRRORS: dict[bool | str, list[tuple[int, int]]] = {
    False: [(1, 1)],
    True: [(1, 1), (1, -1)],
    "horizontal": [(1, 1), (1, -1)],
    "vertical": [(1, 1), (-1, 1)],
    "both": [(1, 1), (1, -1), (-1, 1), (-1, -1)],
}
_GOLDEN = (math.sqrt(5) - 1) / 2


class AugmentSettings(Settings):
    shape: list[int] | None = Field(
        None, description="[height, width] or [height, width, channels] of an image. By default, a square."
    )
    flip: bool | Literal["horizontal", "vertical", "both"] = Field(
        False, description="Mirror half of the copies; true means left to right."
    )
    crop: int = Field(
        0, ge=0, description="Pad by this many pixels and crop back at random, which shifts the image."
    )
    rotate: float = Field(0.0, ge=0, le=180, description="Turn by up to this many degrees either way.")
    copies: int = Field(10, ge=1, le=100_000, description="The most copies of each row.")


class Augment(RowTransform):
    """Reads the training rows as images, and replaces each by altered copies that share its weight."""

    api_version = API_VERSION
    Settings = AugmentSettings
    examples = ({"flip": True, "crop": 1, "rotate": [0, 20]},)

    def check(self, settings: AugmentSettings, shape: Shape) -> None:
        height, width, _ = _image_shape(settings, len(shape.columns))
        if settings.crop >= max(height, width):
            raise SettingError(
                "crop", f"{settings.crop} pixels can shift all of a {height} × {width} image away. Lower it."
            )

    def rows(self, settings: AugmentSettings, rows: int) -> int:
        return rows * _copies(settings)

    def transform(self, settings: AugmentSettings, sets: TrainingSets) -> TrainingSets:
        count, rows, columns = sets.x.shape
        images = sets.x.reshape(count, rows, *_image_shape(settings, columns))
        moves, angles = draw_moves(settings, sets.streams, rows)
        out = np.empty((count, _copies(settings), rows, columns))
        if settings.rotate:
            _turn(_framed(images), moves, elementary.array_cos(angles), elementary.array_sin(angles), out)
        else:
            _slide(_framed(images), moves, out)
        return sets.with_copies(out)


def draw_moves(settings: AugmentSettings, streams: Streams, rows: int) -> tuple[Ints, Floats]:
    """For (sets, copies, rows): the two mirror signs and the shift down and right; and the angle.

    A row's copies walk through the mirrors and shifts from a random start, and take one angle from each
    equal part of the range. Each copy is thus uniform, and together they are spread evenly.
    """
    mirrors, side, copies = np.array(_MIRRORS[settings.flip]), 2 * settings.crop + 1, _copies(settings)
    starts = (streams.role("moves").uniform(rows) * _variants(settings)).astype(np.int64)
    variant = starts[:, None] + np.arange(copies)[:, None]
    # There is an odd number of shifts and a power of two of mirrors, so the walk meets every pair.
    stride = next(k for k in itertools.count(round(_GOLDEN * side**2)) if math.gcd(k, side) == 1)
    shifts = np.stack(np.divmod(np.arange(side**2) * stride % side**2, side), axis=1) - settings.crop
    every = np.arange(_variants(settings))
    table = np.hstack([mirrors[every % len(mirrors)], shifts[every % len(shifts)]])
    moves = np.tile(table, (2 + copies // len(table), 1)).take(variant, axis=0)
    if not settings.rotate:
        return moves, np.zeros(variant.shape)
    parts = streams.role("angles").uniform(rows)[:, None] + np.arange(copies)[:, None] / copies
    return moves, (2 * (parts % 1) - 1) * math.radians(settings.rotate)


def _variants(settings: AugmentSettings) -> int:
    return len(_MIRRORS[settings.flip]) * (2 * settings.crop + 1) ** 2


def _copies(settings: AugmentSettings) -> int:
    """Without rotation, more copies than variants would only repeat some."""
    return settings.copies if settings.rotate else min(settings.copies, _variants(settings))


def _image_shape(settings: AugmentSettings, columns: int) -> tuple[int, int, int]:
    shape, side = settings.shape, math.isqrt(columns)
    if shape is None:
        if side**2 != columns:
            raise SettingError(
                "shape", f"{columns:,} columns are no square image. Add shape = [height, width]."
            )
        return side, side, 1
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise SettingError("shape", f"it is [height, width] or [height, width, channels], not {shape}.")
    if math.prod(shape) != columns:
        raise SettingError(
            "shape",
            f"{shape} holds {math.prod(shape):,} values, but the data has {columns:,} input columns. "
            "Change the shape, or leave out the columns that are not pixels.",
        )
    return shape[0], shape[1], math.prod(shape[2:])


def _framed(images: Floats) -> Floats:
    """(sets, rows, height + 2, width + 2, channels): each image in a frame of its background.

    The background is the median of the outermost pixels, so that black and white ones both work.
    """
    sets, rows, height, width, channels = images.shape
    outermost = np.ones((height, width), np.bool_)
    outermost[1:-1, 1:-1] = False
    edge = np.sort(np.moveaxis(images[:, :, outermost], 2, 3))
    middle = (edge[..., (edge.shape[3] - 1) // 2] + edge[..., edge.shape[3] // 2]) / 2
    framed = np.empty((sets, rows, height + 2, width + 2, channels))
    framed[:] = middle[:, :, None, None]
    framed[:, :, 1:-1, 1:-1] = images
    return framed


@inline
def _origin(place: int, sign: int, shift: int, size: int) -> int:
    """Where a pixel comes from, along one axis of a framed image of this size."""
    moved = min(max(place - shift + 1, 0), size - 1)
    return moved if sign > 0 else size - 1 - moved


@kernel
def _slide(framed: Floats, moves: Ints, out: Floats) -> None:
    sets, rows, height, width, channels = framed.shape
    # Unsigned places spare Numba's test for a negative index.
    line = np.empty((width - 2) * channels, np.uint64)
    images = framed.reshape(sets, rows, height, width * channels)
    copies = out.reshape(sets, out.shape[1], rows, height - 2, len(line))
    for s, row, copy in np.ndindex(sets, rows, out.shape[1]):
        for k in range(channels):
            for j in range(width - 2):
                left = _origin(j, moves[s, copy, row, 1], moves[s, copy, row, 3], width)
                line[np.uint64(j * channels + k)] = left * channels + k
        for i in range(height - 2):
            top = np.uint64(_origin(i, moves[s, copy, row, 0], moves[s, copy, row, 2], height))
            for j in range(len(line)):
                copies[s, copy, row, i, j] = images[s, row, top, line[j]]


@inline
def _between(place: float, size: int) -> tuple[float, float]:
    """The pixel before a place on one axis of a framed image, and how far past it the place lies."""
    inside = min(max(place + (size - 1) / 2, 0.0), size - 1.0)
    before = min(np.floor(inside), size - 2.0)
    return before, inside - before


@kernel
def _turn(framed: Floats, moves: Ints, cosines: Floats, sines: Floats, out: Floats) -> None:
    """Mirrors, turns about the centre and shifts."""
    sets, rows, height, width, channels = framed.shape
    pixels, images = (height - 2) * (width - 2), framed.reshape(sets, rows, height * width, channels)
    grid, places = np.empty((2, pixels)), np.empty((3, pixels))
    for at in range(pixels):
        grid[0, at], grid[1, at] = at // (width - 2) - (height - 3) / 2, at % (width - 2) - (width - 3) / 2
    for s, row, copy in np.ndindex(sets, rows, out.shape[1]):
        move, cosine, sine = moves[s, copy, row], cosines[s, copy, row], sines[s, copy, row]
        upright, forward, lowered, pushed = float(move[0]), float(move[1]), float(move[2]), float(move[3])
        for at in range(pixels):
            down, right = grid[0, at] - lowered, grid[1, at] - pushed
            top, places[1, at] = _between(upright * (cosine * down + sine * right), height)
            left, places[2, at] = _between(forward * (cosine * right - sine * down), width)
            places[0, at] = top * width + left
        for k in range(channels):
            _interpolate(images[s, row, :, k], width, places, out[s, copy, row, k::channels])


@inline
def _interpolate(image: Floats, width: int, places: Floats, out: Floats) -> None:
    """A place is a pixel of the flat image, and the distances down and right from it."""
    step, below = np.uint64(1), np.uint64(width)
    for at in range(len(out)):
        corner = np.uint64(np.int64(places[0, at]))
        upper = _blend(image[corner], image[corner + step], places[2, at])
        lower = _blend(image[corner + below], image[corner + below + step], places[2, at])
        out[at] = _blend(upper, lower, places[1, at])


@inline
def _blend(first: float, second: float, share: float) -> float:
    """Exact where the two are equal, so that a constant column stays one."""
    return first + (second - first) * share
