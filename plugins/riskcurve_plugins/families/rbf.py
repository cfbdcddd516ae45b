from collections.abc import Sequence
from typing import Annotated

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Basis,
    FamilySettings,
    Field,
    Floats,
    LinearFamily,
    Path,
    Shape,
    Simpler,
    TrainingSets,
    gaussian_kernel,
    total_spread,
)


class RadialBasis(LinearFamily):
    """Least squares on Gaussian bumps.

    With one input, the centres are evenly spaced over the training rows' range. With more, they are
    training rows picked at random; once those run out, rows come again, moved by a random bandwidth.
    """

    api_version = API_VERSION
    path = LinearFamily.PATH

    class Settings(FamilySettings):
        terms: Annotated[int, Simpler("low")] = Field(10, ge=1, description="The number of bumps.")
        bandwidth: Annotated[float | None, Simpler("high")] = Field(
            None,
            gt=0,
            description="The bumps' standard deviation. The default is the distance between centres for "
            "one input, and otherwise the root of the inputs' total variance.",
        )

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        place = _spaced if sets.x.shape[2] == 1 else _picked
        return _Bumps(*place(sets, path.settings.terms, path.settings.bandwidth))

    def width(self, path: Path, shape: Shape) -> int:
        return int(path.settings.terms)

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        return ("intercept", *(f"bump{k + 1}" for k in range(path.settings.terms)))


def _widths(given: float | None, default: Floats) -> Floats:
    return np.where(default > 0, default, 1.0) if given is None else np.full(len(default), given)


def _spaced(sets: TrainingSets, terms: int, bandwidth: float | None) -> tuple[Floats, Floats]:
    low, span = sets.x.min(axis=1), np.ptp(sets.x, axis=1)
    steps = np.linspace(0, 1, terms) if terms > 1 else np.array([0.5])
    return (low + span * steps)[:, None], _widths(bandwidth, span[:, 0] / max(terms - 1, 2))


def _picked(sets: TrainingSets, terms: int, bandwidth: float | None) -> tuple[Floats, Floats]:
    count, rows, columns = sets.x.shape
    widths = _widths(bandwidth, total_spread(sets))
    picks = sets.streams.role("centres").permutation(rows)[:, np.arange(terms) % rows]
    centres = sets.x[np.arange(count)[:, None], picks]
    if terms > rows:
        moves = sets.streams.role("moves").normal(terms - rows, columns)
        centres[:, rows:] += moves * (widths[:, None, None] / np.sqrt(columns))
    return np.ascontiguousarray(centres.swapaxes(1, 2)), widths


class _Bumps(Basis):
    def __init__(self, centres: Floats, widths: Floats) -> None:
        """The centres are (sets, columns, terms)."""
        super().__init__(np.array([centres.shape[2]]))
        self._centres, self._widths = centres, widths

    def expand(self, x: Floats) -> Floats:
        return gaussian_kernel(x, self._centres, self._widths)
