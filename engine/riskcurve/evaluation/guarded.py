"""Calls a family so that a fit that raises spoils its own candidate on its own training set, and no more."""

import itertools
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path as Folder
from typing import TypeVar

import numpy as np
from numba.core.errors import NumbaError

from riskcurve.arrays import Array, Floats
from riskcurve.contracts.family import Fits, Path, Status
from riskcurve.contracts.sets import TrainingSets
from riskcurve.errors import InputError, RunError

Found = TypeVar("Found")

_ENGINE = str(Folder(__file__).parent.parent)


class Guarded:
    """A batch's fits. After an exception, each set and candidate is fitted again on its own."""

    def __init__(self, fit: Callable[[TrainingSets, Path], Fits], sets: TrainingSets, path: Path) -> None:
        self._fit, self._sets, self._path = fit, sets, path
        self.whole: Fits | None = None  # while nothing has raised
        self._apart: dict[tuple[int, int], Fits] = {}
        self._message = self.trace = ""
        try:
            self.whole = fit(sets, path)
        except Exception as error:
            self._take_apart(error)

    @property
    def message(self) -> str:
        every = self._apart.values() if self.whole is None else [self.whole]
        return self._message or next((fits.message for fits in every if fits.message), "")

    @property
    def status(self) -> Array | None:
        if self.whole is not None:
            return self.whole.status
        return np.nan_to_num(self.read(lambda fits: fits.status), nan=Status.FAILED)

    def predict(self, x: Floats) -> Floats:
        """(sets, points, outputs, candidates), and NaN for a failed fit."""
        shape = x.shape[1], self._sets.classes or 1
        if self.whole is not None:
            try:
                return predictions_of(self.whole, x, (len(self._sets), *shape, self._path.size))
            except Exception as error:
                self._take_apart(error)
        return self._each(
            lambda s, fits: predictions_of(fits, x[[s if len(x) > 1 else 0]], (1, *shape, 1)), shape
        )

    def read(self, read: Callable[[Fits], Array | None], *shape: int) -> Floats:
        """(sets, *shape, candidates) of what `read` finds: 0 where that is None, and NaN without a fit."""
        if self.whole is not None:
            try:
                found = read(self.whole)
                return np.zeros((len(self._sets), *shape, self._path.size)) if found is None else found
            except Exception as error:
                self._take_apart(error)
        return self._each(lambda _, fits: read(fits), shape)

    def shortcut(self, take: Callable[[Fits], Found | None]) -> Found | None:
        try:
            return None if self.whole is None else take(self.whole)
        except Exception as error:
            _raise_if_fatal(error)
            return None  # refitting will show which fits are at fault

    def _take_apart(self, error: Exception) -> None:
        _raise_if_fatal(error)
        self.whole = None
        for c, path in enumerate(candidates(self._path)):
            for s in range(len(self._sets)):
                try:
                    self._apart[s, c] = self._fit(self._sets.take(slice(s, s + 1)), path)
                except Exception as failure:
                    self._note(failure)

    def _each(self, read: Callable[[int, Fits], Array | None], shape: tuple[int, ...]) -> Floats:
        out = np.full((len(self._sets), *shape, self._path.size), np.nan)
        for (s, c), fits in list(self._apart.items()):
            try:
                found = read(s, fits)
                out[s, ..., c] = 0 if found is None else _padded(found[0, ..., 0], shape)
            except Exception as error:
                del self._apart[s, c]
                self._note(error)
        return out

    def _note(self, error: Exception) -> None:
        _raise_if_fatal(error)
        if not self.trace:
            self._message, self.trace = f"{type(error).__name__}: {error}", plugin_traceback(error)


def candidates(path: Path) -> Iterator[Path]:
    """Each candidate as a path of its own."""
    for values in itertools.product(*path.axes.values()):
        chosen = dict(zip(path.axes, values, strict=True))
        own = {name: value.item() for name, value in chosen.items() if name in vars(path.settings)}
        axes = {name: np.array([value]) for name, value in chosen.items()}
        yield replace(path, settings=path.settings.model_copy(update=own), axes=axes)


def _padded(values: Array, shape: tuple[int, ...]) -> Array:
    """A candidate on its own may have fewer terms than its path."""
    return np.pad(values, (0, shape[0] - len(values))) if len(shape) == 1 else values


def predictions_of(fits: Fits, x: Floats, shape: tuple[int, int, int, int]) -> Floats:
    """The predictions as (sets, points, outputs, candidates). Raises `ValueError` for any other shape."""
    found, (sets, points, outputs, size) = fits.predict(x), shape
    expected = (sets, points, size) if outputs == 1 else shape
    if np.shape(found) not in (shape, expected):
        raise ValueError(f"`predict` gave shape {np.shape(found)}, where {expected} was expected.")
    predictions = np.ascontiguousarray(found, np.float64).reshape(shape)
    if fits.status is not None:
        failed_sets, failed_candidates = np.nonzero(fits.status == Status.FAILED)
        predictions[failed_sets, :, :, failed_candidates] = np.nan
    return predictions


def _raise_if_fatal(error: Exception) -> None:
    """These say nothing about one fit, and would only come again."""
    if isinstance(error, MemoryError | InputError | RunError):
        raise error
    if isinstance(error, NumbaError):
        raise RunError(f"a plugin's kernel does not compile:\n\n{error}") from error


def plugin_traceback(error: BaseException) -> str:
    """From the first frame that is not the engine's."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = itertools.dropwhile(lambda frame: frame.filename.startswith(_ENGINE), trace.stack)
    return "".join(trace.format(chain=False)).rstrip()
