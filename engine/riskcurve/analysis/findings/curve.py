"""Extends a learning curve to twice its last size, by fitting level + scale × n^-power."""

from dataclasses import dataclass

import numpy as np

from riskcurve.analysis.findings.standing import SURE
from riskcurve.arrays import Floats, Ints

FEWEST_SIZES = 3
_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of the last size: where the curve is read
_POWERS = np.geomspace(0.05, 4, 60)
_DRAWS = 400
_FORM_ERROR = 0.3  # of the drop: no real curve is exactly a power law


@dataclass(frozen=True)
class Drop:
    """How much the risk falls, with an interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    sizes: Floats  # increasing
    risks: Floats
    errors: Floats  # of each risk, as far as they bear on the differences between risks
    floor: float  # that the level cannot be below
    measure: str = "risk"  # in words

    @property
    def falling(self) -> bool:
        """Clearly lower at the end than at the start, and not rising on the way."""
        steps, doubts = np.diff(self.risks), SURE * np.hypot(self.errors[1:], self.errors[:-1])
        overall = self.risks[0] - self.risks[-1] > SURE * np.hypot(self.errors[0], self.errors[-1])
        return bool(overall and (steps[-2:] <= doubts[-2:]).all())

    @property
    def steepening(self) -> bool:
        """Against log n, a power law flattens. A curve that does not has yet to settle into one."""
        widths = np.diff(np.log(self.sizes))[-2:]
        slopes = -np.diff(self.risks)[-2:] / widths
        doubts = np.hypot(self.errors[1:], self.errors[:-1])[-2:] / widths
        return bool(slopes[1] - slopes[0] > SURE * doubts.sum() + 0.1 * abs(slopes[0]))

    def doubling(self) -> Drop:
        """The interval spans refits to jittered points, over a short and a long stretch of the curve."""
        jitter = np.random.default_rng(0).standard_normal((_DRAWS, len(self.sizes)))
        jitter[0] = 0
        draws = self.risks + jitter * self.errors
        (short, _), (long, misfit) = (
            self._fit(draws, count, _POWERS) for count in (FEWEST_SIZES, len(self.sizes))
        )
        # Most curves end up falling as 1 / n, however they start.
        settled, _ = self._fit(draws, 2, np.ones(1))
        value = float(long[0] if misfit < SURE**2 else short[0])
        low = min(value, *(np.quantile(drops, 0.025) for drops in (short, long, settled)))
        high = max(value, *(np.quantile(drops, 0.975) for drops in (short, long, settled)))
        room = max(float(self.risks[-1] - self.floor), 0.0)
        bounds = (
            min(value, room * (1 - 2 ** -_POWERS[-1])),
            float(low) * (1 - _FORM_ERROR),
            float(high) * (1 + _FORM_ERROR),
        )
        return Drop(*(min(each, room) for each in bounds))

    def _fit(self, draws: Floats, count: int, powers: Floats) -> tuple[Floats, float]:
        """Each draw's drop, from its last `count` points, and the first draw's chi-squared."""
        excess = draws[:, None, -count:] - self.floor  # (draws, 1, points)
        shapes = (self.sizes[-count:] / self.sizes[-1]) ** -powers[:, None]  # (powers, points)
        weights = np.maximum(self.errors[-count:], 1e-6 * self.risks[0]) ** -2.0

        def mean(values: Floats) -> Floats:
            return np.asarray(np.average(values, axis=-1, weights=weights, keepdims=True))

        centred = shapes - mean(shapes)
        scale = np.maximum(mean(centred * excess) / mean(centred**2), 0)
        level = mean(excess) - scale * mean(shapes)
        scale = np.where(level < 0, np.maximum(mean(shapes * excess) / mean(shapes**2), 0), scale)
        misfit = ((excess - np.maximum(level, 0) - scale * shapes) ** 2 * weights).sum(-1)
        drops = scale[..., 0] * (1 - 2.0**-powers)
        return drops[np.arange(len(draws)), misfit.argmin(1)], float(misfit[0].min())


def landmarks(sizes: Floats) -> Ints:
    """Which of some increasing sizes to read: those nearest `_SHARES` of the last."""
    nearest = {int(np.abs(np.log(sizes / (share * sizes[-1]))).argmin()) for share in _SHARES}
    if len(nearest) < FEWEST_SIZES:
        nearest |= {0, len(sizes) // 2}
    return np.array(sorted(nearest))
