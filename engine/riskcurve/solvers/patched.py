"""Fits by a fast method, with those of some sets replaced by a careful one's."""

from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.contracts.family import Fits
from riskcurve.contracts.sets import HeldOut, Splits, TrainingSets


@dataclass
class PatchedFits(Fits):
    fast: Fits
    careful: Fits
    members: Ints  # the sets that `careful` was fitted to
    sets: TrainingSets

    def predict(self, x: Floats) -> Floats:
        return self._patch(self.fast.predict(x), self.careful.predict(x[self.members] if len(x) > 1 else x))

    def train_error(self) -> Floats | None:
        errors, own = self.fast.train_error(), self.sets.take(self.members)
        misses = self.careful.predict(own.x) - own.y[..., None]
        return None if errors is None else self._patch(errors, np.mean(misses**2, axis=1))

    def held_out(self, splits: Splits) -> HeldOut | None:
        found = self.fast.held_out(splits)
        return found and HeldOut(found.predictions, found.refit | np.isin(splits.owner, self.members))

    def coefficients(self) -> Floats:
        return self._patch(self.fast.coefficients(), self.careful.coefficients())

    def dof(self) -> Floats:
        return self._patch(self.fast.dof(), self.careful.dof())

    def _patch(self, values: Floats, better: Floats) -> Floats:
        values[self.members] = better
        return values
