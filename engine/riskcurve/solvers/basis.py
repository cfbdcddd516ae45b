"""Bases: the terms that a linear family makes of its inputs."""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.contracts.sets import Scaling, TrainingSets
from riskcurve.data.scaling import scaled, scaling_of


class Basis(ABC):
    """The terms of a batch of training sets."""

    intercept = True
    standardize = False  # whether each term is scaled on the training rows
    fixed = False  # whether a subset of the rows would get the same terms
    fixed_span = False  # or at least terms with the same span, which is all that an unpenalised fit sees

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes  # the candidates use this many leading terms
        self.units = np.ones(len(sizes))  # and multiply them by this

    @abstractmethod
    def expand(self, x: Floats) -> Floats:
        """(sets or 1, points, terms), from (sets or 1, points, columns)."""

    def restore(self, coef: Floats) -> Floats:
        """Takes (sets, 1 + terms, candidates) coefficients, the intercept first, to the user's units."""
        return coef

    def blur(self) -> Floats | None:
        """(sets, terms): for terms of size about 1, the error that they inherit, in roundings."""
        return None


class Columns(Basis):
    """The inputs themselves."""

    fixed = True

    def __init__(self, sets: TrainingSets, sizes: Ints, standardize: bool, intercept: bool = True) -> None:
        super().__init__(sizes)
        self.intercept, self.standardize = intercept, standardize and sets.scaling is None
        # Perturbed rows keep the scale that they had before.
        self._gain = sets.scaling.gain[:, None, : sizes.max()] if standardize and sets.scaling else None

    def expand(self, x: Floats) -> Floats:
        columns = x[..., : self.sizes.max()]
        return np.ascontiguousarray(columns if self._gain is None else columns * self._gain)

    def restore(self, coef: Floats) -> Floats:
        if self._gain is not None:
            coef[:, 1:] *= self._gain.swapaxes(1, 2)
        return coef


class Monomials(Basis):
    """Products of the standardised inputs, by rising degree."""

    def __init__(self, sets: TrainingSets, degrees: Ints, standardize: bool) -> None:
        columns = sets.x.shape[2]
        super().__init__(np.array([monomial_count(columns, degree) for degree in degrees.tolist()]))
        self._table = _table(columns, int(degrees.max()))
        self.standardize, self.fixed_span = standardize, True
        self.fixed = not standardize or degrees.max() <= 1
        plain = Scaling(np.zeros((1, columns)), np.ones((1, columns)))
        self._scaling = (sets.scaling or scaling_of(sets.x, sets.weights)) if standardize else plain

    def expand(self, x: Floats) -> Floats:
        return self._products(scaled(x, self._scaling) if self.standardize else x)

    def restore(self, coef: Floats) -> Floats:
        if self.standardize:
            coef[:, 1:] *= self._products(self._scaling.gain[:, None])[:, 0, :, None]
            _shift_origin(self._table.lowerings, self._scaling.shift, coef)
        return coef

    def blur(self) -> Floats | None:
        return (
            np.abs(self._scaling.shift * self._scaling.gain) @ self._table.powers
            if self.standardize
            else None
        )

    def _products(self, x: Floats) -> Floats:
        if len(self._table.steps) == x.shape[2]:  # the first degree
            return np.ascontiguousarray(x)
        out = np.empty((*x.shape[:2], len(self._table.steps)))
        _multiply_out(x.reshape(-1, x.shape[2]), self._table.steps, out.reshape(x.shape[0] * x.shape[1], -1))
        return out


def monomial_count(columns: int, degree: int) -> int:
    """Without the constant."""
    return math.comb(columns + degree, degree) - 1


@functools.lru_cache(maxsize=64)
def monomial_names(columns: Sequence[str], degree: int) -> tuple[str, ...]:
    return tuple(
        "*".join(columns[j] + (f"^{power}" if power > 1 else "") for j, power in Counter(factors).items())
        for factors in _table(len(columns), degree).places
        if factors
    )


class _Table:
    def __init__(self, columns: int, degree: int) -> None:
        every = (itertools.combinations_with_replacement(range(columns), size) for size in range(degree + 1))
        self.places = {factors: place for place, factors in enumerate(itertools.chain.from_iterable(every))}
        self._columns, self._degree = columns, degree
        # Each term is an earlier one, or -1 for the constant, times one input.
        steps = [(self.places[factors[:-1]] - 1, factors[-1]) for factors in self.places if factors]
        self.steps = np.array(steps, np.int64).reshape(-1, 2)

    @functools.cached_property
    def powers(self) -> Floats:
        """(columns, terms)."""
        powers = np.zeros((self._columns, len(self.places)))
        for factors, place in self.places.items():
            np.add.at(powers[:, place], list(factors), 1)
        return powers[:, 1:]

    @functools.cached_property
    def lowerings(self) -> Ints:
        """(column, term, the term with one power less), in the order of Horner's shift of origin."""
        moves = [
            (
                column,
                turn,
                -place,
                self.places[factors[: factors.index(column)] + factors[factors.index(column) + 1 :]],
            )
            for factors, place in self.places.items()
            for column, power in Counter(factors).items()
            for turn in range(power)
        ]
        return np.array(
            [(column, -place, lower) for column, _, place, lower in sorted(moves)], np.int64
        ).reshape(-1, 3)


_table = functools.lru_cache(maxsize=64)(_Table)


@kernel
def _multiply_out(x: Floats, steps: Ints, out: Floats) -> None:
    # A few rows at a time, since each term waits on an earlier one.
    for start in range(0, len(x), 16):
        for t in range(len(steps)):
            earlier, column = steps[t, 0], steps[t, 1]
            for i in range(start, min(start + 16, len(x))):
                out[i, t] = x[i, column] * out[i, earlier] if earlier >= 0 else x[i, column]


@kernel
def _shift_origin(lowerings: Ints, shift: Floats, coef: Floats) -> None:
    for s in range(len(coef)):
        for k in range(len(lowerings)):
            for c in range(coef.shape[2]):
                coef[s, lowerings[k, 2], c] -= shift[s, lowerings[k, 0]] * coef[s, lowerings[k, 1], c]
