"""Gradient descent from zero on (|y - Zw|² + ridge |w|² + penalty) / 2n, where n is the sum of row weights.

One run serves every number of steps. Without a penalty the steps are taken in a small Krylov space, or
not at all where the eigenvalues give their result sooner. With one, they are proximal steps.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Bools, Floats, Ints
from riskcurve.contracts.family import Path, Status
from riskcurve.contracts.regularizer import Stopping
from riskcurve.contracts.sets import Scaling
from riskcurve.data.scaling import scaled
from riskcurve.solvers.basis import Basis
from riskcurve.solvers.design import Design, Moments
from riskcurve.solvers.krylov import krylov_descent
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.proximal import compiled_penalty
from riskcurve.solvers.proximal_descent import proximal_descent
from riskcurve.solvers.solution import Solution, Solver
from riskcurve.solvers.spectrum import largest_eigenvalue, smoother_trace, spectral_descent
from riskcurve.solvers.trail import Monitor

# Descent settles while the rate times the largest curvature is below 2. At 2 it swings for ever.
_STABLE = 2 * (1 - 1e-12)


@dataclass(frozen=True)
class Descent(Solver):
    sizes: Ints
    units: Floats
    path: Path
    stopping: Stopping

    @staticmethod
    def of(basis: Basis, path: Path) -> "Descent":
        assert path.stopping is not None
        return Descent(basis.sizes, basis.units, path, path.stopping)

    @staticmethod
    def has_dof(path: Path) -> bool:
        return path.penalty is None and not _patient(path)

    @staticmethod
    def seconds(path: Path, rows: int, terms: int) -> float:
        """Roughly how long one problem takes, once its Gram matrix is known."""
        small = min(terms, rows)
        if path.penalty is not None:
            return steps_taken(path) * (4e-11 * terms * (small + 80) + 2e-8)
        stepping, spectral = _plain_seconds(path, rows, small)
        return min(stepping, spectral) + 2e-11 * terms * path.size * min(small, 40)

    def solve(self, design: Design) -> Solution:
        monitor = None
        if design.monitor is not None and self.stopping.patience is not None:
            frame, (z, y) = design.frame, design.monitor
            framed = scaled(z, Scaling(frame.shift, frame.gain))
            monitor = Monitor(framed, y - frame.offset[:, None], self.stopping.patience)
        return self._solve(self._equations(design), design.z.shape[2], monitor)

    def suits_moments(self, rank: int) -> bool:
        return self.stopping.patience is None and bool(self.sizes.max() <= rank)

    def from_moments(self, moments: Moments) -> tuple[Floats, Bools]:
        every = (NormalEquations(moments.gram, size, moments.mass) for size in self.sizes.tolist())
        solution = self._solve(every, moments.gram.shape[1] - 1, None)
        status = solution.status
        unsafe = np.zeros(len(moments.gram), np.bool_) if status is None else status.any(axis=1)
        return solution.coef, np.asarray(unsafe)

    def dof(self, design: Design, coef: Floats) -> Floats:
        traces = []
        for equations, unit in zip(self._equations(design), self.units, strict=True):
            ridges = self.path.ridge / unit**2
            rates, _ = self._rates(equations, unit, ridges)
            traces.append(smoother_trace(equations, rates, ridges, self.path.steps))
        return np.concatenate(traces, axis=1)

    def _equations(self, design: Design) -> Iterator[NormalEquations]:
        return NormalEquations.for_sizes(design, self.sizes.tolist())

    def _solve(self, every: Iterable[NormalEquations], terms: int, monitor: Monitor | None) -> Solution:
        coefs, stops, stable = [], [], []
        for equations, unit in zip(every, self.units, strict=True):
            # On the framed terms themselves, the unit of the columns rescales the rate and the ridge.
            ridges = self.path.ridge / unit**2
            rates, limits = self._rates(equations, unit, ridges)
            coef, stopped = self._descend(equations, unit, rates, ridges, monitor)
            spare = terms - coef.shape[1]
            coefs.append(np.pad(coef, ((0, 0), (0, spare), (0, 0))) if spare else coef)
            stops.append(stopped)
            stable.append(limits)
        solution = Solution(_joined(coefs), stopped_step=None if monitor is None else _joined(stops))
        self._mark_divergence(_joined(stable), solution)
        return solution

    def _rates(self, equations: NormalEquations, unit: float, ridges: Floats) -> tuple[Floats, Floats]:
        """(problems, ridges): the factor of the gradient in a step, and a `rate` below which steps settle.

        The factor is 0 where the given rate diverges.
        """
        rate, to_factor = self.stopping.rate, unit**2 / equations.mass[:, None]
        # Any bound will do where it shows that the given rate is stable.
        enough = 0 * equations.mass if rate is None else _STABLE / (rate * to_factor[:, 0]) - ridges.max()
        curvature = to_factor * (largest_eigenvalue(equations, enough)[:, None] + ridges)
        # With nothing to fit, any rate leaves the weights at 0.
        safe = np.divide(1, curvature, out=np.full_like(curvature, rate or 1.0), where=curvature > 0)
        limits = _STABLE * safe
        return to_factor * (safe if rate is None else rate * (rate < limits)), limits

    def _descend(
        self, equations: NormalEquations, unit: float, rates: Floats, ridges: Floats, monitor: Monitor | None
    ) -> tuple[Floats, Floats]:
        """(problems, size, candidates) weights, and the (problems, candidates) steps that they come from."""
        path = self.path
        if path.penalty is not None:
            penalty = compiled_penalty(*path.penalty)
            return proximal_descent(equations, rates, ridges, penalty, path.lam, unit, path.steps, monitor)
        stepping, spectral = _plain_seconds(path, 0, equations.order)
        if spectral < stepping:
            found = spectral_descent(equations, rates, ridges, path.steps)
            stopped = np.broadcast_to(np.tile(path.steps, len(ridges)), found.shape[::2]).astype(np.float64)
        else:
            seen = monitor and Monitor(equations.seen_from(monitor.z), monitor.y, monitor.patience)
            found, stopped = krylov_descent(equations, rates, ridges, path.steps, seen)
        return equations.weights(found), stopped

    def _mark_divergence(self, limits: Floats, solution: Solution) -> None:
        rate = self.stopping.rate
        if rate is None or (rate < limits).all():
            return
        moves = np.tile(self.path.steps > 0, len(self.path.lam))
        failed = (~(rate < limits)[..., None] & moves).reshape(len(limits), -1)
        np.copyto(solution.coef, np.nan, where=failed[:, None])
        solution.status = np.where(failed, Status.FAILED, Status.OK)
        solution.message = (
            f"Gradient descent diverges at rate {rate:g}: this training set needs a rate below "
            f"{limits[~(rate < limits)][0]:.3g}. Lower the rate, or leave it out to get a safe one."
        )


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _patient(path: Path) -> bool:
    return path.stopping is not None and path.stopping.patience is not None


def steps_taken(path: Path) -> int:
    """By all the runs of one problem. With a patience, that is a guess."""
    last = int(path.steps.max())
    if path.stopping is not None and path.stopping.patience is not None:
        last = min(last, path.stopping.patience + 300)
    return last * (path.size // len(path.steps))


def _plain_seconds(path: Path, rows: int, order: int) -> tuple[float, float]:
    """Without a penalty: by stepping, and from the eigenvalues, which cannot serve a patience."""
    space = min(order, 40)
    stepping = steps_taken(path) * (8e-9 + 1e-10 * space) + 4e-11 * order * order * space
    if _patient(path):
        return stepping + 4e-12 * rows * space * (steps_taken(path) + order), np.inf
    return stepping, 1e-6 + 1e-10 * order * order * (order + 500) + 2e-8 * order * path.size
