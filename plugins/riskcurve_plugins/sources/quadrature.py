"""Integrals over one input, to about ten digits, for functions with kinks, jumps or fast oscillation."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from riskcurve.plugin import Bools, Floats, Probe
from riskcurve_plugins.sources.laws import Law, Uniform

Integrand = Callable[[Floats], Floats]

_NODES, _MOST_PANELS, _MOST_HALVINGS = 16, 2**16, 60
_TOLERANCE = 1e-13  # for each panel, as a share of the function's variance
_TAIL = 20.0  # in standard units
_ROUNDING = 100 * 2.0**-52
# Where a panel's polynomial is compared with the function. Only a check at the very edge sees a jump
# that lies beyond the outermost node.
_CHECKS = np.array([-1 + 1e-11, -0.9, -0.53, 0.0, 0.37, 0.81, 1 - 1e-11])


class Rule(NamedTuple):
    """The mean of a smooth function of x and f(x) is its sum over these nodes, with these weights."""

    x: Floats
    weights: Floats
    values: Floats


def resolve(function: Integrand, law: Law) -> Rule | None:
    """Halves panels until the function is a polynomial on each. None if that is not reached."""
    edges = law.panels()
    left, right = edges[:-1], edges[1:]
    settled: list[Rule] = []
    with np.errstate(all="ignore"):
        mean, spread = _moments(_on_panels(function, law, left, right))
        for _ in range(_MOST_HALVINGS):
            rule = _on_panels(function, law, left, right)
            if not np.isfinite(rule.values**2).all():
                return None
            rough = _are_rough(function, law, left, right, rule, mean, spread)
            settled.append(Rule(*(part[~rough].ravel() for part in rule)))
            if not rough.any():
                whole = Rule(*map(np.concatenate, zip(*settled, strict=True)))
                return whole if _tails_vanish(whole, law) else None
            if sum(len(done.x) for done in settled) // _NODES + 2 * rough.sum() > _MOST_PANELS:
                return None
            middle = (left[rough] + right[rough]) / 2
            left, right = np.concatenate([left[rough], middle]), np.concatenate([middle, right[rough]])
    return None


def polynomial_probe(function: Integrand, law: Law, degree: int) -> Probe | None:
    """The function's best polynomial at the nodes of Gauss's rule, which integrates its square exactly."""
    rule = resolve(function, law) if degree <= law.highest_degree else None
    if rule is None:
        return None
    nodes, weights = gauss_rule(law, degree + 1)
    rest, best = rule.values.copy(), np.zeros_like(nodes)
    both = _polynomials(law, degree + 1, law.standard(rule.x)), _polynomials(law, degree + 1, nodes)
    for on_rule, on_nodes in zip(*both, strict=True):
        coefficient = np.sum(rule.weights * rest * on_rule)
        rest -= coefficient * on_rule
        best += coefficient * on_nodes
    floor = float(np.sum(rule.weights * rest * rest))
    return Probe(law.from_standard(nodes).reshape(1, -1, 1), best.reshape(1, -1, 1), weights, floor)


def gauss_rule(law: Law, count: int) -> tuple[Floats, Floats]:
    """Nodes in standard units, and weights with sum 1."""
    nodes = np.linalg.eigvalsh(np.diag(law.recurrence(count - 1), -1)).astype(np.float64)
    # Unlike eigenvectors, this sum gives the tiny outer weights to full relative accuracy.
    weights = 1 / np.sum([values**2 for values in _polynomials(law, count, nodes)], axis=0)
    return nodes, weights / weights.sum()


def _polynomials(law: Law, count: int, t: Floats) -> Iterator[Floats]:
    """The law's first orthonormal polynomials, at t in standard units."""
    earlier, current, last_step = np.zeros_like(t), np.ones_like(t), 0.0
    for step in law.recurrence(count):
        yield current
        earlier, current, last_step = current, (t * current - last_step * earlier) / step, step


@functools.cache
def _panel_rule() -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on (-1, 1), and the (nodes, checks) matrix that interpolates."""
    law = Uniform(-1.0, 1.0)
    nodes, weights = gauss_rule(law, _NODES)
    on_nodes, on_checks = (np.array(list(_polynomials(law, _NODES, t))) for t in (nodes, _CHECKS))
    return nodes, weights, (on_nodes * weights).T @ on_checks


def _across(law: Law, left: Floats, right: Floats, places: Floats) -> Floats:
    """(panels, places). Rounding never puts one on an end of the range, where log(x) is not finite."""
    edges = law.panels()
    x = left[:, None] + (right - left)[:, None] * ((places + 1) / 2)
    return np.clip(x, math.nextafter(edges[0], math.inf), math.nextafter(edges[-1], -math.inf))


def _on_panels(function: Integrand, law: Law, left: Floats, right: Floats) -> Rule:
    nodes, weights, _ = _panel_rule()
    x = _across(law, left, right, nodes)
    return Rule(x, (right - left)[:, None] * weights * law.density(x), function(x))


def _moments(rule: Rule) -> tuple[float, float]:
    mean = float(np.sum(rule.weights * rule.values))
    return mean, math.sqrt(np.sum(rule.weights * (rule.values - mean) ** 2))


def _tails_vanish(rule: Rule, law: Law) -> bool:
    """Whether the function grows slowly enough for the panels to hold all of its mean square."""
    squares = rule.weights * rule.values**2
    return bool(squares[np.abs(law.standard(rule.x)) > _TAIL].sum() <= _TOLERANCE * squares.sum())


def _are_rough(
    function: Integrand, law: Law, left: Floats, right: Floats, rule: Rule, mean: float, spread: float
) -> Bools:
    found = function(_across(law, left, right, _CHECKS))
    # A lone point without a value, as in sin(x) / x, does not change an integral.
    misses = np.nan_to_num(np.abs(rule.values @ _panel_rule()[2] - found), nan=0.0, posinf=0.0)
    miss = misses.max(axis=1) - _ROUNDING * np.abs(rule.values).max(axis=1)
    # An orthonormal polynomial can be as large as the inverse root of the density.
    relative = law.density((left + right) / 2) / law.density(law.from_standard(np.zeros(1)))
    lever = spread / np.sqrt(relative) + np.abs(rule.values - mean).max(axis=1)
    rough: Bools = rule.weights.sum(axis=1) * miss * lever > _TOLERANCE * spread**2
    return rough
