"""Slow, obvious twins of `knn` and `tree`, in exact arithmetic, and a way to call the families directly."""

from fractions import Fraction

import numpy as np

from riskcurve.plugin import Path, TrainingSets


def fit(family, x, y, classes=0, weights=None, standardize=True, **axes):
    """The fits to one set, or to a batch of them."""
    x, y = np.array(x, float, ndmin=3, order="C"), np.array(y, float, ndmin=2)
    weights = None if weights is None else np.array(weights, float, ndmin=2)
    ordered = {name: np.array(axes[name]) for name in family.path if axes.get(name) is not None}
    path = Path(family.Settings(standardize=standardize), ordered)
    return family.fit_path(TrainingSets(x, y, None, classes, weights), path)


def predict(family, x, y, new, *arguments, **settings):
    """(points, outputs, candidates)."""
    found = fit(family, x, y, *arguments, **settings).predict(np.array(new, float, ndmin=3))[0]
    return found.reshape(len(new), -1, found.shape[-1])


def targets_of(y, classes):
    return np.eye(classes, dtype=int)[y] if classes else y[:, None]


def neighbours(x, y, new, classes, weights, standardize, k):
    """Whole-number inputs give exact distances, and so exact ties."""
    scale = np.ones(x.shape[1])
    if standardize:
        mass = weights.sum()
        spreads = mass * (weights @ x**2) - (weights @ x) ** 2
        scale = np.array([Fraction(1, int(spread)) if spread else 0 for spread in spreads])
    out = np.empty((len(new), classes or 1, len(k)))
    for i, point in enumerate(new):
        group = np.unique((x - point) ** 2 @ scale, return_inverse=True)[1]
        own = np.bincount(group, weights)
        for j, wanted in enumerate(k):
            taken = weights * np.clip((wanted - own.cumsum() + own) / own, 0, 1)[group]
            out[i, :, j] = taken @ targets_of(y, classes) / taken.sum()
    return out


def _purity(targets, weights, rows):
    sums = weights[rows] @ targets[rows]
    return Fraction(int(sums @ sums), int(weights[rows].sum()))


def _scramble(code, word):
    mixed = (code * 0x9E3779B97F4A7C15 + word) % 2**64
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 % 2**64
    return mixed ^ mixed >> 32


def _lots(x, weights, rows, level):
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in x.T]).astype(object)
    marks = weights.astype(object) @ (_scramble(_scramble(1, ranks).sum(axis=0), ranks).T >> 1)
    nodes = _scramble(_scramble(marks // int(weights.sum()) >> 37, ranks[:, rows].min(axis=1)), level)
    return [node ^ _scramble(node, j) >> 48 for j, node in enumerate(nodes)]


def _best_split(x, targets, weights, rows, min_leaf, level):
    """The gain, column and threshold. Of equals, the lowest lot wins, and then the first."""
    splits = []
    for j, column in enumerate(x.T if np.ptp(targets[rows], axis=0).any() else ()):
        values = np.unique(column[rows])
        for threshold in (values[1:] + values[:-1]) / 2:
            sides = rows & (column <= threshold), rows & (column > threshold)
            if min(weights[side].sum() for side in sides) >= min_leaf:
                gain = sum(_purity(targets, weights, side) for side in sides) - _purity(
                    targets, weights, rows
                )
                splits.append((gain, j, threshold))
    lots = splits and _lots(x, weights, rows, level)
    return max(splits, key=lambda split: (split[0], -lots[split[1]]), default=None)


def tree(x, y, new, classes, weights, min_leaf, depth, leaves):
    """One candidate, for whole-number targets and weights."""
    targets = targets_of(y, classes)

    def leaf(rows, points, level):
        return (
            rows,
            points,
            level,
            None if level == depth else _best_split(x, targets, weights, rows, min_leaf, level),
        )

    grown = [leaf(np.ones(len(x), bool), np.ones(len(new), bool), 0)]
    while len(grown) != leaves and (ready := [i for i, own in enumerate(grown) if own[3]]):
        i = max(ready, key=lambda i: (grown[i][3][0], -grown[i][2]))
        rows, points, level, (_, j, threshold) = grown[i]
        low, new_low = x[:, j] <= threshold, new[:, j] <= threshold
        grown[i : i + 1] = [
            leaf(rows & low, points & new_low, level + 1),
            leaf(rows & ~low, points & ~new_low, level + 1),
        ]
    out = np.empty((len(new), classes or 1))
    for rows, points, *_ in grown:
        out[points] = np.average(targets[rows], axis=0, weights=weights[rows])
    return out


def gridded(seed, rows, columns, levels, classes, weighted):
    """Even whole numbers to train on, with many ties, and new points on and between them."""
    rng = np.random.default_rng(seed)
    x, new = 2 * rng.integers(levels, size=(rows, columns)), rng.integers(-1, 2 * levels, size=(9, columns))
    return x, rng.integers(classes or 5, size=rows), new, rng.integers(1, 4 if weighted else 2, size=rows)


def disguised(seed, x, y, new, weights, same_units=False):
    """The same problem in another row order, other units and from other origins."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(x))
    unit = rng.choice([0.1, 1 / 3, 2.54, 1e-120, 1e150], 1 if same_units else x.shape[1])
    origin = rng.choice([0, -3, 273.15, 1e6], x.shape[1])
    return (x[order] * unit + origin * unit), y[order], new * unit + origin * unit, weights[order]
