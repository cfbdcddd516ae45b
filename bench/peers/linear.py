"""Linear families in batched NumPy: one Gram matrix a training set, from which each split is subtracted."""

import numpy as np

from peers.paths import descent_gains
from peers.resampling import mean_loss, standardised

# A basis maps (rng, training inputs, test points) to the terms of each.


def columns(rng, x, points):
    return x, points


def powers(degree):
    def expand(x):
        terms = np.empty((degree, *x.shape[:-1]))
        terms[0] = x[..., 0] / 3 - 1
        for k in range(1, degree):
            np.multiply(terms[k - 1], terms[0], out=terms[k])
        return np.moveaxis(terms, 0, -1)

    return lambda rng, x, points: (expand(x), expand(points))


def quadratics(rng, x, points):
    i, j = np.triu_indices(x.shape[-1])
    return [np.concatenate([u, u[..., i] * u[..., j]], axis=-1) for u in standardised(x, points)]


def bumps(terms):
    def basis(rng, x, points):
        low, gap = x.min(1, keepdims=True), np.ptp(x, axis=1, keepdims=True) / (terms - 1)
        return [np.exp(-0.5 * ((u - low) / gap - np.arange(terms)) ** 2) for u in (x, points)]

    return basis


def waves(terms):
    def basis(rng, x, points):
        count, _, features = x.shape
        w = rng.standard_normal((count, features, terms)) / np.sqrt(features)
        b = rng.uniform(0, 2 * np.pi, (count, 1, terms))
        return [np.sqrt(2 / terms) * np.cos(u @ w + b) for u in standardised(x, points)]

    return basis


def noisy(sd, copies):
    def basis(rng, x, points):
        x, points = standardised(x, points)
        return np.tile(x, (copies, 1)) + rng.normal(0, sd, (len(x), copies * x.shape[1], x.shape[2])), points

    return basis


def shifted_and_flipped(rng, x, points):
    side = round(x.shape[-1] ** 0.5)
    edge = np.flatnonzero(np.pad(np.zeros((side - 2, side - 2)), 1, constant_values=1))
    frame = np.pad(np.arange(side**2).reshape(side, side), 1, constant_values=side**2)
    crops = np.lib.stride_tricks.sliding_window_view(frame, (side, side)).reshape(9, side, side)
    pixels = np.concatenate([crops, crops[..., ::-1]]).reshape(18, -1)
    x = np.concatenate([x, np.median(x[..., edge], axis=-1, keepdims=True)], axis=-1)
    return x[..., pixels].swapaxes(1, 2).reshape(len(x), -1, side**2), points


def bordered(z, y):
    """The terms, then the target, then 1. Copies of the rows share their target."""
    y = np.tile(y, z.shape[1] // y.shape[1])[..., None]
    return np.concatenate([z, y, np.ones_like(y)], axis=-1)


def solved(path, sums, scale=True):
    """Slopes and intercepts in the terms' own units, from the sums of products of bordered rows."""
    n = round(sums[..., -1, -1].flat[0])
    means = sums[..., -1:, :-1] / n
    centred = sums[..., :-1, :-1] - n * means.mT * means
    gain = np.sqrt(n / np.einsum("...ii->...i", centred)[..., :-1, None]) if scale else np.ones((1, 1))
    slopes = gain * path(centred[..., :-1, :-1] * gain * gain.mT, centred[..., :-1, -1:] * gain, n)
    return slopes, means[..., -1:] - means[..., :-1] @ slopes


def predicted(z, slopes, intercepts):
    return z @ slopes + intercepts


def downdating(path, scheme=None, basis=columns, scale=True):
    def peer(source, rng, count):
        x, y, points, risk = source.draw(rng, count)
        z, points = basis(rng, x, points)
        rows = bordered(z, y)
        sums = rows.mT @ rows
        found = {} if points is None else risk(predicted(points, *solved(path, sums, scale)))
        if scheme:
            held = rows[:, scheme(rng, source.n)[1]]
            fits = solved(path, sums[:, None] - held.mT @ held, scale)
            found["v/error"] = mean_loss(predicted(held[..., :-2], *fits), held[..., -2])
        return found

    return peer


def bootstrap(path, repeats):
    def peer(source, rng, count):
        x, y, points, risk = source.draw(rng, count)
        rows, draws = bordered(x, y), rng.multinomial(source.n, np.full(source.n, 1 / source.n), repeats)
        whole, lost = solved(path, rows.mT @ rows), 0
        slopes, intercepts = solved(path, np.stack([(rows.mT * times) @ rows for times in draws]))
        for out, *fit in zip(draws == 0, slopes, intercepts, strict=True):
            lost += out.sum() * mean_loss(predicted(x[:, out], *fit), y[:, out])
        error = 0.632 * lost / np.sum(draws == 0) + 0.368 * mean_loss(predicted(x, *whole), y)
        return risk(predicted(points, *whole)) | {"v/error": error}

    return peer


def centred_draw(source, rng, count, basis=columns):
    x, y, points, risk = source.draw(rng, count)
    z, points = standardised(*basis(rng, x, points))
    level = y.mean(1)[:, None, None]
    return z, y[..., None] - level, points, lambda predictions: risk(predictions + level)


def leverages(basis):
    """Leave-one-out for every number of terms, from one factor."""

    def peer(source, rng, count):
        z, y, points, risk = centred_draw(source, rng, count, basis)
        inverse = np.linalg.inv(np.linalg.cholesky(z.mT @ z)).mT
        q, up_to = z @ inverse, np.tri(z.shape[-1]).T
        amounts = (q.mT @ y) * up_to
        misses = (y - q @ amounts) / (1 - 1 / source.n - q**2 @ up_to)
        return risk(points @ (inverse @ amounts)) | {"v/error": np.mean(misses**2, axis=1)}

    return peer


def ridge_criteria(lams):
    def peer(source, rng, count):
        (z, y, points, risk), n = centred_draw(source, rng, count), source.n
        values, vectors = np.linalg.eigh(z.mT @ z)
        values, moment = values[..., None], vectors.mT @ (z.mT @ y)
        turned, dof = moment / (values + lams), 1 + np.sum(values / (values + lams), axis=1)
        error = (np.sum(y**2, axis=1) - np.sum(turned * (2 * moment - values * turned), axis=1)) / n
        deviance = n * (np.log(2 * np.pi * error) + 1)
        scores = {"aic/score": deviance + 2 * dof, "bic/score": deviance + np.log(n) * dof}
        return risk(points @ (vectors @ turned)) | scores | {"gcv/error": error / (1 - dof / n) ** 2}

    return peer


def wide_ridge(lams):
    """For more columns than rows, on the rows' Gram matrix."""

    def peer(source, rng, count):
        z, y, points, risk = centred_draw(source, rng, count)
        values, vectors = np.linalg.eigh(z @ z.mT)
        return risk(points @ (z.mT @ (vectors @ (vectors.mT @ y / (values[..., None] + lams)))))

    return peer


def patient(patience, most=1000):
    """A fit whose steps are read from the eigenvalues, in runs that double until every set has stopped."""

    def fit(x, y, points):
        aside = x.shape[1] // 5
        z, watched, points = standardised(x[:, aside:], x[:, :aside], points)
        level = y[:, aside:].mean(1)[:, None]
        values, vectors = np.linalg.eigh(z.mT @ z)
        values, moment = values[..., None], vectors.mT @ (z.mT @ (y[:, aside:] - level)[..., None])
        watched, errors = watched @ vectors, np.full((len(x), most + 1), np.inf)
        going, done = np.arange(len(x)), 0
        while len(going) and done <= most:
            steps = np.arange(done, min(2 * done + 32, most + 1))
            path = descent_gains(values[going], steps) * moment[going]
            errors[going[:, None], steps] = mean_loss(watched[going] @ path, (y[:, :aside] - level)[going])
            done = steps[-1] + 1
            going = going[errors[going, :done].argmin(1) + patience >= done]
        lowest = np.minimum.accumulate(errors[:, :done], axis=1)
        stalled = np.maximum.accumulate(lowest[:, patience:] == lowest[:, :-patience], axis=1)
        errors[:, patience:done][stalled] = np.inf
        best = descent_gains(values, errors.argmin(1)[:, None, None]) * moment
        return points @ (vectors @ best) + level[..., None]

    return fit
