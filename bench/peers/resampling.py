"""Splits, and the peer that fits every split afresh."""

import numpy as np

# A scheme gives (splits, rows) training and held-out row numbers, which a whole batch shares.


def kfold(folds):
    def scheme(rng, n):
        held = np.arange(n).reshape(-1, folds).T
        return np.stack([np.delete(np.arange(n), rows) for rows in held]), held

    return scheme


def subsample(repeats):
    def scheme(rng, n):
        order = rng.permuted(np.tile(np.arange(n), (repeats, 1)), axis=1)
        return order[:, n // 5 :], order[:, : n // 5]

    return scheme


def every_row(rng, n):
    """Leave-one-out for a peer that needs no training rows."""
    return None, np.arange(n)[:, None]


def standardised(x, *others):
    centre = x.mean(-2, keepdims=True)
    x = x - centre
    gain = 1 / np.sqrt(np.einsum("...ij,...ij->...j", x, x) / x.shape[-2])[..., None, :]
    return x * gain, *((other - centre) * gain for other in others)


def mean_loss(predictions, y):
    misses = (predictions - y[..., None]).reshape(len(y), -1, predictions.shape[-1])
    return np.einsum("sik,sik->sk", misses, misses) / misses.shape[1]


def one_by_one(fit):
    """Lets a fit to one standardised training set take a stack."""
    return lambda x, y, points: np.stack([fit(*one) for one in zip(x, y, points, strict=True)])


def stacked(values):
    return values.reshape(-1, *values.shape[2:])


def refitting(fit, scheme=None, stratify=False, training=False):
    def predict(x, y, points):
        x, points = standardised(x, points)
        return fit(x, y, points)

    def peer(source, rng, count):
        x, y, points, risk = source.draw(rng, count)
        found = {} if points is None else risk(predict(x, y, points))
        if training:
            found["train_error"] = mean_loss(predict(x, y, x), y)
        if stratify:
            order = np.arange(count)[:, None], np.argsort(y, axis=1, kind="stable")
            x, y = x[order], y[order]
        if scheme:
            train, held = scheme(rng, source.n)
            predictions = predict(stacked(x[:, train]), stacked(y[:, train]), stacked(x[:, held]))
            found["v/error"] = mean_loss(predictions.reshape(count, *held.shape, -1), y[:, held])
        return found

    return peer
