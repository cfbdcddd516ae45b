from collections.abc import Sequence
from typing import Annotated

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Basis,
    FamilySettings,
    Field,
    Floats,
    Ints,
    LinearFamily,
    Path,
    Shape,
    Simpler,
    TrainingSets,
    elementary,
    matrices,
    total_spread,
)


class RandomFeatures(LinearFamily):
    """Least squares on random Fourier features, sqrt(2 / terms) cos(w·x + b).

    As the terms grow in number, their inner product tends to the Gaussian kernel.
    """

    api_version = API_VERSION
    path = ("terms", *LinearFamily.PATH)

    class Settings(FamilySettings):
        terms: Annotated[int, Simpler("low")] = Field(10, ge=1, description="The number of features.")
        bandwidth: Annotated[float | None, Simpler("high")] = Field(
            None,
            gt=0,
            description="The kernel's bandwidth. The default is the root of the inputs' total variance.",
        )

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        return _Waves(sets, path.axes["terms"], path.settings.bandwidth)

    def width(self, path: Path, shape: Shape) -> int:
        return int(path.axes["terms"].max())

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        return ("intercept", *(f"wave{k + 1}" for k in range(self.width(path, shape))))


class _Waves(Basis):
    def __init__(self, sets: TrainingSets, sizes: Ints, bandwidth: float | None) -> None:
        super().__init__(sizes)
        self.units, terms = np.sqrt(2 / sizes), int(sizes.max())
        widths = total_spread(sets)[:, None, None] if bandwidth is None else bandwidth
        # Drawn term by term, so that more terms start with the same ones.
        frequencies = sets.streams.role("frequencies").normal(terms, sets.x.shape[2]) / widths
        self._frequencies = np.ascontiguousarray(frequencies.swapaxes(1, 2))
        self._phases = sets.streams.role("phases").uniform(1, terms, high=2 * np.pi)

    def expand(self, x: Floats) -> Floats:
        angles = matrices.products(x, self._frequencies)
        angles += self._phases
        return elementary.array_cos(angles)
