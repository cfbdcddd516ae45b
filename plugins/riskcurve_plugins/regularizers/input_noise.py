from typing import Annotated

import numpy as np

from riskcurve.plugin import API_VERSION, Field, RowTransform, Settings, Simpler, TrainingSets


class InputNoiseSettings(Settings):
    sd: Annotated[float, Simpler("high")] = Field(
        0.1, ge=0, description="The noise's standard deviation, in standard units unless standardize = false."
    )
    copies: int = Field(10, ge=1, le=100_000, description="The number of noisy copies of each row.")


class InputNoise(RowTransform):
    """Replaces the training rows by noisy copies, which share each row's weight."""

    api_version = API_VERSION
    Settings = InputNoiseSettings
    after_scaling = True

    def transform(self, settings: InputNoiseSettings, sets: TrainingSets) -> TrainingSets:
        count, rows, columns = sets.x.shape
        gain = np.ones((count, columns)) if sets.scaling is None else sets.scaling.gain
        x = sets.streams.normal(settings.copies, rows, columns)
        x *= np.divide(settings.sd, gain, out=np.zeros_like(gain), where=gain > 0)[:, None, None]
        x += sets.x[:, None]
        return sets.with_copies(x)

    def rows(self, settings: InputNoiseSettings, rows: int) -> int:
        return rows * settings.copies
