"""Whole paths of linear fits. Each takes stacks of Z'Z and Z'y, and gives (..., terms, candidates) slopes."""

import numpy as np
from sklearn.linear_model import enet_path


def nested(gram, moment, n):
    inverse = np.linalg.inv(np.linalg.cholesky(gram))
    return np.cumsum(inverse.mT * (inverse @ moment).mT, axis=-1)


def filtered(gains):
    def path(gram, moment, n):
        values, vectors = np.linalg.eigh(gram)
        return vectors @ (gains(values[..., None]) * (vectors.mT @ moment))

    return path


def ridge(lams):
    if len(lams) == 1:
        return lambda gram, moment, n: np.linalg.solve(gram + lams[0] * np.eye(gram.shape[-1]), moment)
    return filtered(lambda values: 1 / (values + lams))


def descent_gains(values, steps):
    """At the default rate, which is 1 over the largest eigenvalue."""
    return -np.expm1(steps * np.log1p(-values / values[..., -1:, :] * (1 - 1e-15))) / values


def descent(steps):
    return filtered(lambda values: descent_gains(values, steps))


def elastic(lams, share):
    """scikit-learn's coordinate descent, on the Gram matrix and with no input checks."""
    l1, l2 = share / 2, 1 - share

    def path(gram, moment, n):
        # Given the Gram matrix, the solver reads only the shape of x and the norm of y, for its tolerance.
        # A norm above the true one loosens that a little, and one below it could never be met.
        x, slopes = np.empty((n, gram.shape[-1]), order="F"), np.empty((*gram.shape[:-1], len(lams)))
        options = {"alphas": lams * (l1 + l2) / n, "l1_ratio": l1 / (l1 + l2), "check_input": False}
        for at in np.ndindex(gram.shape[:-2]):
            y, own = np.full(n, 5.0), np.ascontiguousarray(moment[at][:, 0])
            slopes[at] = enet_path(x, y, precompute=np.ascontiguousarray(gram[at]), Xy=own, **options)[1]
        return slopes

    return path


def forward(terms):
    """Forward selection, by a Cholesky factor that grows in the order of choice."""

    def path(gram, moment, n):
        shape, size = gram.shape[:-1], gram.shape[-1]
        gram, left = gram.reshape(-1, size, size), moment.reshape(-1, size).copy()
        sets, spread = np.arange(len(gram)), np.einsum("sii->si", gram).copy()
        factor, directions = np.zeros((2, len(gram), terms, size))
        amounts = np.empty((len(gram), terms, 1))
        for k in range(terms):
            best = np.argmax(left**2 / spread, axis=1)
            root, overlap = np.sqrt(spread[sets, best, None]), factor[sets, None, :k, best]
            factor[:, k] = (gram[sets, best] - (overlap @ factor[:, :k])[:, 0]) / root
            directions[:, k] = (np.eye(size)[best] - (overlap @ directions[:, :k])[:, 0]) / root
            amounts[:, k] = left[sets, best, None] / root
            left -= factor[:, k] * amounts[:, k]
            spread -= factor[:, k] ** 2
            spread[sets, best] = np.inf
        return np.cumsum(directions * amounts, axis=1).mT.reshape(*shape, terms)

    return path


def best_subsets(gram, moment, n):
    """Every subset's error, by leaving out or eliminating each column in turn; then the winners' slopes."""
    size = gram.shape[-1]
    rest = np.block([[gram, moment], [moment.mT, np.zeros_like(moment[..., :1, :])]])
    rest = np.moveaxis(rest, (-2, -1), (0, 1))[:, :, None]
    for _ in range(size):
        without = rest[1:, 1:]
        rest = np.concatenate([without, without - rest[1:, :1] * (rest[:1, 1:] / rest[:1, :1])], axis=2)
    members = np.arange(2**size)[:, None] >> np.arange(size) & 1
    sized = (np.flatnonzero(members.sum(1) == k + 1) for k in range(size))
    used = members[np.stack([own[rest[0, 0, own].argmin(0)] for own in sized], axis=-1)][..., None]
    systems = np.where(used & used.mT, gram[..., None, :, :], np.eye(size))
    return np.linalg.solve(systems, used * moment[..., None, :, :])[..., 0].mT
