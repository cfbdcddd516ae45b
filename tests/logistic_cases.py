"""Data for logistic regression, a short way to fit it, and the slow twin of its gradient."""

import numpy as np
from scipy.special import softmax

from riskcurve.plugin import Path, Stopping, TrainingSets
from riskcurve_plugins.families.logistic import Logistic
from riskcurve_plugins.regularizers.penalties import ElasticNet, ElasticNetSettings


def data(rows=80, columns=5, classes=2, seed=0, signal=1.0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1)) + 0.3
    scores = signal * x[:, :3] @ rng.standard_normal((min(columns, 3), classes))
    y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[:classes] = np.arange(classes)
    return x, y


def batch(x, y, classes=None, weights=None, monitor=None):
    if x.ndim == 2:
        x, y, weights = x[None], np.asarray(y)[None], None if weights is None else weights[None]
    x, classes = np.ascontiguousarray(x, float), classes or y.max() + 1
    return TrainingSets(x, y.astype(float), None, classes, weights, monitor=monitor)


def fit(sets, ridge=(0,), lam=(0,), degree=(1,), share=None, penalty=None, standardize=False, **descent):
    axes = {"degree": np.array(degree), "ridge": np.array(ridge, float), "lam": np.array(lam, float)}
    stopping = Stopping(descent.get("rate"), descent.get("patience"), 0.2) if descent else None
    axes |= {"steps": np.array(descent["steps"])} if descent else {}
    penalty = None if share is None else (penalty or ElasticNet(), ElasticNetSettings(l1_share=share))
    return Logistic().fit_path(
        sets, Path(Logistic.Settings(standardize=standardize), axes, penalty, stopping)
    )


def table(fits, x, candidate=0):
    """(1 + columns, outputs) coefficients."""
    return fits.coefficients()[0, :, candidate].reshape(-1, x.shape[1] + 1).T


def chances(x, w):
    scores = w[0] + x @ w[1:]
    return softmax(np.c_[0 * scores, scores] if w.shape[1] == 1 else scores, axis=1)


def gradient(x, y, w, weights=1.0):
    p = chances(x, w)
    return (np.c_[np.ones(len(x)), x].T * weights) @ (p - np.eye(p.shape[1])[y])[:, -w.shape[1] :]
