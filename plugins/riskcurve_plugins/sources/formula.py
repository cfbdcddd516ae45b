"""A setting that is an expression in the inputs."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riskcurve.plugin import ClassNoise, Expression, Floats, SettingError
from riskcurve_plugins.sources import quadrature
from riskcurve_plugins.sources.laws import Law
from riskcurve_plugins.sources.simulated import LARGEST, MOST_FEATURES, blaming, both_classes

_INPUT = re.compile(r"x([1-9][0-9]{0,17})?")
_CHECKED_POINTS, _CHECKED_VALUES, _AVERAGED_VALUES = 4096, 2**20, 2**21
_SCANNED_INPUTS, _ZOOMS, _ZOOM = 16, 6, 32
_ROUNDING = 1e-12
_PRECISE_INPUTS = 4  # in which evenly spread points give a mean to about five digits
# Places from 0 to 1 that come close to both ends but miss every round number, as real draws do.
_SCAN = np.concatenate([[1e-9], (np.arange(_CHECKED_POINTS) + 0.5**0.5) / _CHECKED_POINTS, [1 - 1e-9]])


class Formula:
    """`x` is another name for `x1`. Every error is a `SettingError` that names `key`."""

    def __init__(self, key: str, text: str) -> None:
        self.key = key
        with blaming(key):
            self.expression = Expression(text, lambda name: bool(_INPUT.fullmatch(name)))
        self.columns = {name: int(name[1:] or 1) - 1 for name in self.expression.variables}
        self.used = sorted(set(self.columns.values()))
        self.features = max(self.used, default=0) + 1
        if self.features > MOST_FEATURES:
            raise SettingError(key, f"x{self.features} is past the last possible input, x{MOST_FEATURES}.")
        self._places = {name: self.used.index(column) for name, column in self.columns.items()}

    def __call__(self, x: Floats) -> Floats:
        """A new array of the values at (..., features) points."""
        return self._checked(_named(x, self.columns))

    def where_finite(self, x: Floats) -> Floats:
        """As a call, but NaN where there is no finite value."""
        values = self.expression.unchecked(_named(x, self.columns))
        return np.where(np.isfinite(values), values, np.nan)

    def of_one_input(self, x: Floats) -> Floats:
        """The unchecked values of a formula that uses at most one input."""
        return self.expression.unchecked(dict.fromkeys(["x", *self.columns], x))

    def check(self, law: Law) -> None:
        """Looks for trouble all over the law's range: on a cloud of points, and along each input."""
        cloud = self._cloud(law)
        named = _named(cloud, self._places)
        self._check_size(named, self._checked(named))
        for place in range(min(len(self.used), _SCANNED_INPUTS)):
            self._scan(law, cloud[0], place)

    def mean_square(self, law: Law) -> float:
        values, weights = self._averaging(law, lambda values: values)
        return float(np.average(values**2, weights=weights))

    def _cloud(self, law: Law) -> Floats:
        inputs = max(len(self.used), 1)
        return law.fixed_points(min(_CHECKED_POINTS, _CHECKED_VALUES // inputs), inputs)

    def _line(self, through: Floats, place: int, x: Floats) -> dict[str, Floats]:
        return {name: x if at == place else through[at] for name, at in self._places.items()}

    def _averaging(self, law: Law, roughest: Callable[[Floats], Floats]) -> tuple[Floats, Floats | None]:
        """Values and weights that give means over the law, of functions as rough as `roughest`."""
        if len(self.used) < 2 and (rule := quadrature.resolve(lambda x: roughest(self.of_one_input(x)), law)):
            return self.of_one_input(rule.x), rule.weights
        points = 1 << (_AVERAGED_VALUES // max(len(self.used), 2)).bit_length() - 1
        return self._checked(_named(law.fixed_points(points, max(len(self.used), 1)), self._places)), None

    def _checked(self, named: dict[str, Floats]) -> Floats:
        with blaming(self.key):
            return self.expression.evaluate(named)

    def _check_size(self, named: dict[str, Floats], values: Floats) -> None:
        if np.abs(values).max() > LARGEST:
            place = self.expression.place(named, int(np.abs(values).argmax()))
            raise SettingError(self.key, f"its size is above {LARGEST:g}{place}. Rescale it.")

    def _scan(self, law: Law, through: Floats, place: int) -> None:
        """Checks a line along one input, and zooms in on its largest value to see if that is a pole.

        Close to a bounded peak, or a mild one like that of log(x), the squared values add up to less and
        less. Close to that of 1 / x they do not, and then no fit has a finite risk.
        """
        line = functools.partial(self._line, through, place)
        (low, high), x = law.reach(), _scanned(law)
        sizes, masses = np.abs(self._checked(line(x))), []
        for zoom in range(_ZOOMS):
            window = 1 / (_CHECKED_POINTS * _ZOOM**zoom)
            peak = x[sizes.argmax()]
            x = peak + (high - low) * window * np.linspace(-1, 1, 2 * _ZOOM + 1)
            x = x[(low < x) & (x < high) | (x == peak)]
            sizes = np.nan_to_num(np.abs(self.expression.unchecked(line(x))))
            # The few largest depend on how near a point happens to fall to the pole.
            masses.append(np.sort(sizes)[-_ZOOM // 4] * window**0.5)
        if masses[-1] > 0.3 * max(masses[:-1]) > 0:
            near = self.expression.place(line(np.round(x, 8) + 0.0), int(sizes.argmax()))
            raise SettingError(self.key, f"it is not finite{near}, and has no mean square. Avoid that pole.")


class Deviation(Formula):
    """A standard deviation."""

    def _checked(self, named: dict[str, Floats]) -> Floats:
        values = super()._checked(named)
        if values.min() < 0:
            place = self.expression.place(named, int(values.argmin()))
            raise SettingError(self.key, f"it is negative{place}. A standard deviation is at least 0.")
        return values


class Probability(Formula):
    """The probability of class 1."""

    def check(self, law: Law) -> None:
        """Climbs from the highest and the lowest point of a cloud, which alone would miss a corner."""
        cloud, x = self._cloud(law), _scanned(law)
        values = self._checked(_named(cloud, self._places))
        for pick in (np.argmax, np.argmin):
            point = cloud[pick(values)].copy()
            for place in range(min(len(self.used), _SCANNED_INPUTS)):
                point[place] = x[pick(self._checked(self._line(point, place, x)))]

    def noise(self, law: Law) -> ClassNoise:
        # The error of the best classifier has a kink where the classes are level.
        values, weights = self._averaging(law, lambda p: np.minimum(p, 1 - p))
        noise = ClassNoise.of(both_classes(np.clip(values, 0, 1)), weights)
        return replace(noise, precise=len(self.used) <= _PRECISE_INPUTS)

    def _checked(self, named: dict[str, Floats]) -> Floats:
        values = super()._checked(named)
        if values.min() >= 0 and values.max() <= 1:
            return values
        worst = int(np.abs(values - 0.5).argmax())
        if abs(values.flat[worst] - 0.5) > 0.5 + _ROUNDING:
            raise SettingError(
                self.key,
                f"it is {values.flat[worst]:.10g}{self.expression.place(named, worst)}, outside 0 to 1. "
                "To turn a score s into a probability, write 1 / (1 + exp(-s)).",
            )
        return np.clip(values, 0, 1)


def _scanned(law: Law) -> Floats:
    low, high = law.reach()
    x: Floats = np.clip(low + (high - low) * _SCAN, np.nextafter(low, high), np.nextafter(high, low))
    return x


def _named(x: Floats, columns: dict[str, int]) -> dict[str, Floats]:
    # A constant takes its shape from the first input.
    return {name: x[..., column] for name, column in (columns or {"x": 0}).items()}
