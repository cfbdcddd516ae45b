"""Fits of the families that are not least squares. Each shares what it can along its path."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import cKDTree
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from peers.linear import centred_draw
from peers.resampling import one_by_one


def warm_logistic(lams, solver):
    def fit(x, y, points):
        model, odds = LogisticRegression(solver=solver, warm_start=True), []
        for lam in lams:
            model.C = 0.5 / lam
            odds.append(points @ model.fit(x, y).coef_[0] + model.intercept_)
        return np.transpose(odds) > 0

    return one_by_one(fit)


def newton_logistic(lams):
    def fit(x, y, points):
        z = np.concatenate([x, np.ones_like(x[..., :1])], axis=-1)
        w, path = np.zeros((len(z), z.shape[2], 1)), []
        for lam in lams:
            penalty, step = np.diag([2 * lam] * x.shape[2] + [0]), 1
            while np.abs(step).max() > 1e-2:  # what is left is about the square of the last step
                chance = expit(z @ w)
                hessian = z.mT @ (z * (chance * (1 - chance))) + penalty
                step = np.linalg.solve(hessian, z.mT @ (y[..., None] - chance) - penalty @ w)
                w = w + step
            path.append(w)
        path = np.concatenate(path, axis=-1)
        return points @ path[:, :-1] + path[:, -1:] > 0

    return fit


def sparse_logistic(lams):
    def fit(x, y, points):
        # liblinear penalises the intercept, but hardly at this scaling.
        options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 100}
        models = (LogisticRegression(C=1 / lam, **options).fit(x, y) for lam in lams)
        return np.transpose([points @ model.coef_[0] + model.intercept_ for model in models]) > 0

    return one_by_one(fit)


def voting(fit):
    return lambda x, y, points: fit(x, y, points) > 0.5


def tree_neighbours(ks):
    def fit(x, y, points):
        return np.cumsum(y[cKDTree(x).query(points, ks.max())[1]], axis=1)[:, ks - 1] / ks

    return one_by_one(fit)


def brute_neighbours(ks):
    def fit(x, y, points):
        distances = points @ (-2 * x.T) + np.sum(x**2, axis=1)
        near = np.argpartition(distances, ks.max() - 1, axis=1)[:, : ks.max()]
        near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(1), 1)
        return np.cumsum(y[near], axis=1)[:, ks - 1] / ks

    return one_by_one(fit)


def cut_tree(depths):
    """One deep tree, read at each depth."""

    def fit(x, y, points):
        model = DecisionTreeRegressor(max_depth=depths.max())
        tree = model.fit(x.astype(np.float32), y, check_input=False).tree_
        paths = tree.decision_path(points.astype(np.float32))
        places = np.minimum(paths.indptr[:-1, None] + depths, paths.indptr[1:, None] - 1)
        return tree.value[paths.indices[places], 0, 0]

    return one_by_one(fit)


def gaussian(a, b):
    """At the default bandwidth, for standardised inputs."""
    gamma = 1 / a.shape[-1]
    exponent = a @ (2 * gamma * b.mT)
    exponent -= gamma * np.sum(a**2, axis=-1)[..., None]
    exponent -= gamma * np.sum(b**2, axis=-1)[..., None, :]
    return np.exp(exponent, out=exponent)


def process(lam):
    def fit(x, y, points):
        kernel = gaussian(x, x)
        kernel.flat[:: len(x) + 1] += lam
        factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        return gaussian(points, x) @ cho_solve(factor, y[:, None] - y.mean(), check_finite=False) + y.mean()

    return one_by_one(fit)


def process_likelihood(lams):
    def peer(source, rng, count):
        (x, y, points, risk), n = centred_draw(source, rng, count), source.n
        values, vectors = np.linalg.eigh(gaussian(x, x))
        values, turned = values[..., None] + lams, vectors.mT @ y
        signal = np.mean(turned**2 / values, axis=1)
        score = n * (np.log(2 * np.pi * signal) + 1) + np.log(values).sum(1)
        return risk(gaussian(points, x) @ (vectors @ (turned / values))) | {"v/score": score}

    return peer


def libsvm(lams, classes):
    """Every C shares the kernel matrix, and one product gives all the predictions."""

    def fit(x, y, points):
        kernel, duals, intercepts = gaussian(x, x), np.zeros((len(x), len(lams))), np.empty(len(lams))
        model = SVC(kernel="precomputed") if classes else SVR(kernel="precomputed", epsilon=y.std() / 10)
        for k, lam in enumerate(lams):
            model.C = 0.5 / lam
            model.fit(kernel, y)
            duals[model.support_, k], intercepts[k] = model.dual_coef_[0], model.intercept_[0]
        values = gaussian(points, x) @ duals + intercepts
        return values > 0 if classes else values

    return one_by_one(fit)
