from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Basis,
    Columns,
    FamilySettings,
    Field,
    LinearFamily,
    Path,
    SettingError,
    Shape,
    Simpler,
    TrainingSets,
)


class Linear(LinearFamily):
    """Least squares on the input columns."""

    api_version = API_VERSION
    path: ClassVar[Sequence[str]] = ("terms", *LinearFamily.PATH)
    examples = ({"intercept": [True, False]},)
    random = False
    raw_inputs = True

    class Settings(FamilySettings):
        terms: Annotated[int | None, Simpler("low")] = Field(
            None, ge=0, description="Use the first so many columns. The default is all."
        )
        intercept: bool = Field(True, description="Fit an intercept. Without one, nothing is centred.")

    def basis(self, sets: TrainingSets, path: Path) -> Basis:
        sizes = path.axes.get("terms", np.array([sets.x.shape[2]]))
        return Columns(sets, sizes, path.settings.standardize, path.settings.intercept)

    def width(self, path: Path, shape: Shape) -> int:
        return int(path.axes["terms"].max()) if "terms" in path.axes else len(shape.columns)

    def check(self, path: Path, shape: Shape) -> None:
        if (most := max(path.axes.get("terms", [0]))) > len(shape.columns):
            raise SettingError(
                "terms", f"{most} is more than the number of input columns, {len(shape.columns)}."
            )
        super().check(path, shape)

    def terms(self, path: Path, shape: Shape) -> Sequence[str]:
        return ("intercept",) * path.settings.intercept + shape.columns[: self.width(path, shape)]  # type: ignore[no-any-return]

    def centres(self, path: Path) -> bool:
        return bool(path.settings.intercept)

    def degree(self, path: Path) -> int:
        return 1
