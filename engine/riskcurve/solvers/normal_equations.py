"""A least-squares problem as A x = b, in the smaller of the space of its terms and that of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.solvers.design import Design


@dataclass(frozen=True)
class NormalEquations:
    """Z'Z w = Z'y; or, where the rows are kept, ZZ'x = y with w = Z'x. Descent steps alike on both."""

    gram: Floats  # A is the lower triangle of `gram[:, :order, :order]`, and b is `gram[:, -1, :order]`
    order: int
    mass: Floats  # (problems,): the sum of the row weights
    rows: Floats | None = None  # (problems, rows, size): Z

    @staticmethod
    def for_sizes(design: Design, sizes: Sequence[int]) -> Iterator["NormalEquations"]:
        """For each number of leading terms."""
        _, count, terms = design.z.shape
        narrow = max((size for size in sizes if size <= count), default=0)
        tall = design if narrow == terms else design.leading(narrow)
        values = design.rows() if max(sizes) > count else np.empty(0)
        for size in sizes:
            if size <= count:
                yield NormalEquations(tall.moments.gram, size, design.mass)
                continue
            rows, gram = values[..., :size], np.zeros((len(design), count + 1, count + 1))
            gram[:, :-1, :-1], gram[:, -1, :-1] = rows @ rows.swapaxes(1, 2), values[..., -2]
            yield NormalEquations(gram, count, design.mass, rows)

    def __len__(self) -> int:
        return len(self.gram)

    def weights(self, x: Floats) -> Floats:
        """(problems, size, candidates), from (problems, order, candidates) unknowns."""
        return x if self.rows is None else self.rows.swapaxes(1, 2) @ x

    def seen_from(self, z: Floats) -> Floats:
        """For (problems, points, terms) z, rows whose products with the unknowns are the predictions."""
        return z if self.rows is None else z[..., : self.rows.shape[2]] @ self.rows.swapaxes(1, 2)
