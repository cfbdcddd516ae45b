"""The .632 bootstrap."""

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Bools,
    Field,
    Floats,
    Ints,
    Population,
    Settings,
    Splits,
    SplitScheme,
    Training,
    TrainingSets,
    kernel,
    leave_one_out_splits,
)
from riskcurve_plugins.schemes.splitting import MOST_REPEATS, check_divisible, check_repeats


class BootstrapSettings(Settings):
    repeats: int = Field(50, ge=1, le=MOST_REPEATS, description="The number of resamples.")


class Bootstrap632(SplitScheme):
    """0.632 times the error on the rows that each resample left out, plus 0.368 times the training error."""

    api_version = API_VERSION
    Settings = BootstrapSettings

    def check(self, settings: BootstrapSettings, population: Population) -> None:
        check_divisible("scheme", population.shape)
        check_repeats(settings.repeats, population.shape)

    def count(self, settings: BootstrapSettings, population: Population) -> int:
        return settings.repeats

    def splits(self, settings: BootstrapSettings, sets: TrainingSets, population: Population) -> Splits:
        units, rows = leave_one_out_splits(sets), sets.y.shape[1]
        first_unit = np.searchsorted(units.owner, np.arange(len(sets) + 1))
        owner, repeat = np.divmod(np.arange(len(sets) * settings.repeats), settings.repeats)
        streams = sets.streams.take(owner).branch(repeat)
        train, unused = np.empty((len(owner), rows), np.int64), np.empty((len(owner), rows), np.bool_)
        pending = np.arange(len(owner))
        # A resample that leaves nothing out scores nothing, so it is drawn again.
        while len(pending):
            streams = streams.role("resample")
            draws = streams.take(pending).uniform(rows)
            _resample(draws, pending, owner, first_unit, units.offsets, units.held, train, unused)
            pending = pending[~unused[pending].any(axis=1)]
        offsets = np.concatenate([[0], np.cumsum(np.count_nonzero(unused, axis=1))])
        return Splits(owner, repeat, offsets, np.flatnonzero(unused) % rows, train)

    def combine(
        self, settings: BootstrapSettings, error: Floats, fold_se: Floats, training: Training
    ) -> tuple[Floats, Floats]:
        return 0.632 * error + 0.368 * training.error(), 0.632 * fold_se


@kernel
def _resample(
    draws: Floats,
    pending: Ints,
    owner: Ints,
    first_unit: Ints,
    offsets: Ints,
    members: Ints,
    train: Ints,
    unused: Bools,
) -> None:
    """Draws whole groups until the rows are filled. The last may be cut, and is then not held out either."""
    rows = train.shape[1]
    for k in range(len(pending)):
        s, filled = pending[k], 0
        first, units = first_unit[owner[s]], first_unit[owner[s] + 1] - first_unit[owner[s]]
        unused[s].fill(True)
        for draw in draws[k]:
            if filled == rows:
                break
            unit = first + int(draw * units)
            for place in range(offsets[unit], offsets[unit + 1]):
                unused[s, members[place]] = False
                if filled < rows:
                    train[s, filled] = members[place]
                    filled += 1
