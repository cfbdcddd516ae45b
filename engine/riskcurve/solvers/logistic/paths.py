"""Fits every ridge, lam and number of steps to problems that have the same terms and number of classes."""

from dataclasses import dataclass, replace

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.contracts.family import Path, Status
from riskcurve.contracts.sets import Scaling
from riskcurve.data.scaling import scaled
from riskcurve.solvers.design import Design
from riskcurve.solvers.logistic.curvature import degrees_of_freedom
from riskcurve.solvers.logistic.guesses import guess_weights
from riskcurve.solvers.logistic.likelihood import Rows
from riskcurve.solvers.logistic.newton import ridge_paths
from riskcurve.solvers.logistic.rotation import rotations
from riskcurve.solvers.logistic.side_by_side import fits_in_lanes, small_paths
from riskcurve.solvers.logistic.sparse import sparse_paths
from riskcurve.solvers.logistic.steps import Runs, descend
from riskcurve.solvers.normal_equations import NormalEquations
from riskcurve.solvers.proximal import NO_PENALTY, compiled_penalty
from riskcurve.solvers.spectrum import largest_eigenvalue


@dataclass
class Solution:
    coef: Floats  # (problems, 1 + terms, outputs, candidates): the intercept, then the framed terms
    status: Array
    stopped_step: Floats
    dof: Floats

    @staticmethod
    def blank(problems: int, terms: int, outputs: int, candidates: int) -> "Solution":
        shape = problems, candidates
        coef = np.zeros((problems, terms + 1, outputs, candidates))
        return Solution(coef, np.zeros(shape, np.int8), np.zeros(shape), np.zeros(shape))

    def put(self, members: Ints, places: Ints, coef: Floats) -> None:
        if coef.shape == self.coef.shape:
            self.coef = coef
        else:
            self.coef[members[:, None], :, :, places] = coef.transpose(0, 3, 1, 2)


def solve(design: Design, outputs: int, path: Path, count_dof: bool) -> Solution:
    """`design.y` numbers the classes from 0, and a label of -1 in `design.monitor` is none of them."""
    ridges, lams = np.repeat(path.ridge, len(path.lam)), np.tile(path.lam, len(path.ridge))
    if path.stopping is not None:
        return _by_descent(design, outputs, path, ridges, lams)
    share = l1_share(path)
    squared = ridges + lams * (1 - (1 if share is None else share))
    smooth = (lams == 0) | (share == 0)
    found = Solution.blank(len(design), design.z.shape[2], outputs, len(lams))
    for places in (np.flatnonzero(smooth & (squared > 0)), np.flatnonzero(smooth & (squared == 0))):
        if len(places):
            _smooth(design, places, squared[places], found, count_dof)
    if not smooth.all():
        assert path.penalty is not None
        order = np.argsort(-path.lam, kind="stable")[: np.count_nonzero(path.lam)]
        places = (np.arange(len(path.ridge))[:, None] * len(path.lam) + order).ravel()
        candidates = places, np.arange(len(places)) % len(order), ridges[places], lams[places]
        rows, missed = _rows(design), np.zeros(found.status.shape, np.bool_)
        sparse_paths(rows, candidates, compiled_penalty(*path.penalty), share, found.coef, missed)
        found.status[missed] = Status.UNCONVERGED
        if count_dof:
            found.dof[:, places] = _dof(rows, found.coef.take(places, axis=3), squared[places], True)
    return found


def l1_share(path: Path) -> float | None:
    share = 0 if path.penalty is None else path.penalty[0].l1_share(path.penalty[1])
    return None if share is None else float(share)


def _smooth(design: Design, places: Ints, ridges: Floats, found: Solution, count_dof: bool) -> None:
    """The ridges are all positive, or all 0."""
    order, outputs = np.argsort(-ridges, kind="stable"), found.coef.shape[2]
    left = np.arange(len(design))
    if fits_in_lanes(design.z.shape[1], design.z.shape[2], outputs):
        coef = small_paths(_rows(design), order, ridges[order])
        found.put(left, places, coef)
        if count_dof:
            found.dof[:, places] = _dof(_rows(design), coef, ridges, False)
        if not len(left := np.flatnonzero(~np.isfinite(coef.sum(axis=(1, 2, 3))))):
            return
        design = design.take(left)
    for members, turn in rotations(design, float(ridges.min())):
        own = design if len(members) == len(design) else design.take(members)
        part = _rotated(own, turn, outputs, ridges, count_dof)
        found.put(left[members], places, part.coef)
        found.status[left[members, None], places], found.dof[left[members, None], places] = (
            part.status,
            part.dof,
        )


def _rotated(design: Design, turn: Floats | None, outputs: int, ridges: Floats, count_dof: bool) -> Solution:
    rows, order = _rows(design), np.argsort(-ridges, kind="stable")
    if turn is not None:
        turned = scaled(rows[0], Scaling(rows[1], rows[2])) @ turn
        rows = turned, np.zeros_like(turned[:, 0]), np.ones_like(turned[:, 0]), rows[3], rows[4]
    found = Solution.blank(len(design), rows[0].shape[2], outputs, len(ridges))
    missed = np.empty(found.status.shape, np.bool_)
    ridge_paths(rows, order, ridges[order], guess_weights(tuple(ridges[order].tolist())), found.coef, missed)
    if count_dof:
        found.dof = _dof(rows, found.coef, ridges, False)
    if turn is not None:
        slopes = turn @ found.coef[:, 1:].reshape(len(design), turn.shape[2], -1)
        slopes *= design.frame.gain[..., None] > 0
        found.coef = np.concatenate(
            [found.coef[:, :1], slopes.reshape(len(design), -1, outputs, len(ridges))], axis=1
        )
    if outputs > 1:
        found.coef -= found.coef.mean(axis=2, keepdims=True)
    found.status[missed] = Status.UNCONVERGED
    return found


def _by_descent(design: Design, outputs: int, path: Path, ridges: Floats, lams: Floats) -> Solution:
    assert path.stopping is not None
    rate, mass, terms = path.stopping.rate, design.mass[:, None], design.z.shape[2]
    equations = next(NormalEquations.for_sizes(design, [terms]))
    largest = np.maximum(largest_eigenvalue(equations, np.zeros(len(design)))[:, None], mass)
    safe = 1 / (largest / (4 if outputs == 1 else 2) + 2 * ridges)
    factors = safe if rate is None else np.repeat(rate / mass, len(ridges), axis=1)
    penalty = NO_PENALTY if path.penalty is None else compiled_penalty(*path.penalty)
    order = np.argsort(path.steps)
    schedule = path.steps[order], order, (path.stopping.patience or 0) if design.monitor else 0
    z, labels = design.monitor or (design.z[:, :0], design.y[:, :0])
    monitor = _rows(
        replace(design, z=z.copy(), y=np.maximum(labels, 0), weights=np.where(labels < 0, 0.0, 1.0))
    )
    found = Solution.blank(len(design), terms, outputs, len(lams) * len(order))
    runs = Runs(factors, factors > safe, ridges, lams, penalty, schedule)
    diverged = np.zeros(found.status.shape, np.bool_)
    descend(_rows(design), monitor, runs, found.coef, found.stopped_step, diverged)
    found.status[diverged] = Status.FAILED
    np.copyto(found.coef, np.nan, where=diverged[:, None, None])
    return found


def _rows(design: Design) -> Rows:
    weights = np.ones_like(design.y) if design.weights is None else design.weights
    return design.z, design.frame.shift, design.frame.gain, design.y, weights


def _dof(rows: Rows, coef: Floats, ridges: Floats, sparse: bool) -> Floats:
    dof = np.empty((len(coef), len(ridges)))
    degrees_of_freedom(rows, coef, ridges, sparse, dof)
    return dof
