"""The family's settings, limits and costs."""

from typing import Annotated, Literal

from riskcurve.plugin import (
    API_VERSION,
    Family,
    FamilySettings,
    Field,
    Fits,
    Path,
    SettingError,
    Shape,
    Simpler,
    TrainingSets,
)
from riskcurve_plugins.families.neural_network.architecture import Architecture
from riskcurve_plugins.families.neural_network.fits import NetworkFits
from riskcurve_plugins.families.neural_network.optimizers import STATE_ROWS
from riskcurve_plugins.families.neural_network.passes import CHUNK

MOST_WEIGHTS = 10**7
_USUAL_STEPS = 2000  # to a plateau


class NeuralNetwork(Family):
    """A fully connected network, for squared error or softmax cross-entropy.

    Without `early_stopping`, it trains until the objective stops falling.
    """

    api_version = API_VERSION
    tasks = ("regression", "classification")
    takes = ("ridge", "stopping", "rows")
    path = ("ridge", "steps")
    examples = ({}, {"layers": 2, "activation": "relu", "batch": 16, "early_stopping": {"steps": [9, 4]}})

    class Settings(FamilySettings):
        standardize: bool = Field(
            True,
            description="Give each input, and a numeric target, mean 0 and standard deviation 1 "
            "on the training rows.",
        )
        width: Annotated[int, Simpler("low")] = Field(
            8, ge=1, description="The number of units in each hidden layer."
        )
        layers: Annotated[int, Simpler("low")] = Field(
            1, ge=1, le=1000, description="The number of hidden layers."
        )
        activation: Literal["tanh", "relu", "sigmoid", "identity"] = Field(
            "tanh", description="What a hidden unit applies to its input."
        )
        optimizer: Literal["adam", "sgd"] = Field(
            "adam", description="Adam, or plain gradient steps with no momentum."
        )
        batch: int | None = Field(
            None, ge=1, description="The number of rows in each step. The default is all of them."
        )

    def fit_path(self, sets: TrainingSets, path: Path) -> Fits:
        return NetworkFits(sets, path)

    def check(self, path: Path, shape: Shape) -> None:
        if (count := _weight_count(path, shape)) > MOST_WEIGHTS:
            raise SettingError(
                "width",
                f"this network has {count:,} weights, and the limit is {MOST_WEIGHTS:,}. "
                "Lower width or layers.",
            )

    def seconds(self, path: Path, shape: Shape) -> float:
        settings, weights = path.settings, _weight_count(path, shape)
        rows = min(settings.batch or shape.rows, shape.rows) + 4
        units = settings.width * settings.layers + 2 * len(shape.classes) + 2
        row: float = 5.5e-11 * weights + 2.6e-10 * units
        step: float = 1e-7 * settings.layers + 5e-10 * weights + rows * row
        if path.stopping is None:
            return len(path.ridge) * _USUAL_STEPS * step
        steps = int(path.steps.max()) + 1
        if path.stopping.patience is not None:
            steps = min(steps, path.stopping.patience + 300)
            step += shape.rows * path.stopping.fraction * row / 2
        return len(path.ridge) * steps * step + path.size * shape.rows * row / 2

    def floats(self, path: Path, shape: Shape) -> int:
        passes: int = (path.settings.layers + 2) * path.settings.width * CHUNK
        tables = 2 * shape.rows * (len(shape.columns) + 3)
        return _weight_count(path, shape) * (path.size + STATE_ROWS + 2) + passes + tables


def _weight_count(path: Path, shape: Shape) -> int:
    return Architecture.of(path, len(shape.columns), len(shape.classes)).count
