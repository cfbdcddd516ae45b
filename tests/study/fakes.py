"""Plugins that only declare settings, and a way to install them."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from riskcurve.contracts.base import API_VERSION, Settings, Simpler
from riskcurve.contracts.family import Family, FamilySettings
from riskcurve.contracts.regularizer import (
    Penalty,
    PenaltySettings,
    Quadratic,
    RowTransform,
    Stopping,
    StoppingRule,
)
from riskcurve.contracts.scheme import Scheme
from riskcurve.contracts.source import Source
from riskcurve.errors import SettingError


class Toy(Source):
    api_version = API_VERSION

    class Settings(Settings):
        n: int = Field(ge=1, description="Training rows.")
        features: int | None = Field(None, ge=1)
        sigma: Annotated[float, Field(ge=0)] | str = 1.0
        low: float = -1.0
        high: float = 1.0
        inputs: Literal["uniform", "normal"] = "uniform"
        columns: list[str] | None = None
        path: Any = None

        @model_validator(mode="after")
        def _ordered(self):
            if self.low >= self.high:
                raise SettingError("high", "must be above low.")
            return self

    def open(self, settings, context):
        raise NotImplementedError


class Plain(Family):
    api_version = API_VERSION

    class Settings(FamilySettings):
        params: dict[str, Any] = Field(default_factory=dict)

    def fit_path(self, sets, path):
        raise NotImplementedError


class Poly(Plain):
    takes = ("ridge", "penalty", "stopping", "rows")
    path = ("degree", "ridge", "lam", "steps")

    class Settings(FamilySettings):
        degree: Annotated[int, Simpler("low")] | None = 1
        bandwidth: Annotated[float, Simpler("high")] = Field(1.0, gt=0)

    def __init__(self):
        self.checks = 0

    def check(self, path, shape):
        self.checks += 1
        if max(path.axes.get("degree", [0])) > shape.rows:
            raise SettingError("degree", "is too high.")


class Pathless(Plain):
    takes = ("ridge",)


class Outdated(Plain):
    api_version = 0


class Ridge(Quadratic):
    api_version = API_VERSION


class Net(Penalty):
    api_version = API_VERSION

    class Settings(PenaltySettings):
        share: float = 0.5


class Stop(StoppingRule):
    api_version = API_VERSION

    class Settings(Settings):
        steps: int = 10
        rate: float | None = None

    def stopping(self, settings):
        return Stopping(settings.rate, None, 0.2)


class Flip(RowTransform):
    api_version = API_VERSION

    class Settings(Settings):
        shape: tuple[int, int] = (1, 1)

    def transform(self, settings, sets):
        return sets

    def check(self, settings, shape):
        if settings.shape[0] > len(shape.columns):
            raise SettingError("shape", "is too large.")


class Jitter(Flip):
    after_scaling = True


class Folds(Scheme):
    api_version = API_VERSION

    class Settings(Settings):
        folds: int = Field(10, ge=2)


BUILT_IN = {
    "sources": {"toy": "Toy"},
    "families": {"poly": "Poly", "plain": "Plain", "pathless": "Pathless"},
    "regularizers": {
        "ridge": "Ridge",
        "net": "Net",
        "lasso": "Net",
        "stop": "Stop",
        "flip": "Flip",
        "jitter": "Jitter",
    },
    "schemes": {"kfold": "Folds"},
}


def install(folder, package, groups):
    """Writes the metadata of a package whose entry points are classes of this module, or full paths."""
    info = folder / f"{package}-1.2.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
    lines = []
    for group, entries in groups.items():
        lines.append(f"[riskcurve.{group}]")
        lines += [f"{name} = {to if ':' in to else f'{__name__}:{to}'}" for name, to in entries.items()]
    (info / "entry_points.txt").write_text("\n".join(lines))
