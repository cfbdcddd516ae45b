"""Polynomial degrees as they are usually compared: a scikit-learn pipeline for each, in a loop or mlxtend."""

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from peers.resampling import one_by_one, refitting


def pipeline(degree):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(), LinearRegression())


def loop(degrees):
    def fit(x, y, points):
        return np.transpose([pipeline(degree).fit(x, y).predict(points) for degree in degrees])

    return refitting(one_by_one(fit))


def mlxtend(degrees):
    """A replicate is one round. Rounds resample one training set, so there is no risk to compare."""

    def peer(source, rng, count):
        x, y, points, _ = source.draw(rng, 1)
        for degree in degrees:
            test = points[0], source.truth(points[0])
            bias_variance_decomp(pipeline(degree), x[0], y[0], *test, loss="mse", num_rounds=count)
        return {}

    return peer
