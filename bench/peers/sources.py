"""Each source twice over: as a study's `data`, and as NumPy."""

import numpy as np
import pandas as pd
from scipy.linalg import helmert

TEST_POINTS = 512


class Simulated:
    """Normal inputs, and a curved truth in the first four."""

    sigma = 0.5
    formula = "sin(2 * x1) + x2 * x3 / 2 + x4"

    def __init__(self, n, features=5):
        self.n, self.features = n, features

    def settings(self):
        return {"truth": self.formula, "sigma": self.sigma, "inputs": "normal", "features": self.features}

    def data(self):
        return {"source": "function", "n": self.n} | self.settings()

    def inputs(self, rng, *shape):
        return rng.standard_normal((*shape, self.features))

    def truth(self, x):
        return np.sin(2 * x[..., 0]) + x[..., 1] * x[..., 2] / 2 + x[..., 3]

    def noise(self, truth):
        return self.sigma**2

    def targets(self, rng, x):
        return self.truth(x) + self.sigma * rng.standard_normal(x.shape[:-1])

    def test_rule(self, rng):
        return self.inputs(rng, TEST_POINTS), np.full(TEST_POINTS, 1 / TEST_POINTS)

    def draw(self, rng, count):
        """Training inputs and targets, test points, and the function that gives risks from predictions."""
        x, (points, weights) = self.inputs(rng, count, self.n), self.test_rule(rng)
        truth = self.truth(points)
        noise = np.mean(self.noise(truth))

        def risk(predictions):
            return {"risk": weights @ (predictions - truth[:, None]) ** 2 + noise}

        return x, self.targets(rng, x), points[None], risk


class Classes(Simulated):
    def settings(self):
        chance = f"1 / (1 + exp(-2 * ({self.formula})))"
        return {"probability": chance, "inputs": "normal", "features": self.features}

    def truth(self, x):
        return 1 / (1 + np.exp(-2 * super().truth(x)))

    def noise(self, truth):
        return truth * (1 - truth)

    def targets(self, rng, x):
        return (rng.random(x.shape[:-1]) < self.truth(x)) * 1.0


class Wave(Simulated):
    sigma = 0.3

    def settings(self):
        return {"truth": "sin(x)", "sigma": self.sigma, "low": 0, "high": 6}

    def inputs(self, rng, *shape):
        return 6 * rng.random((*shape, 1))

    def truth(self, x):
        return np.sin(x[..., 0])


class ExactWave(Wave):
    """For polynomials, whose risk Gauss's rule gives."""

    nodes, weights = np.polynomial.legendre.leggauss(12)

    def test_rule(self, rng):
        return 3 + 3 * self.nodes[:, None], self.weights / 2


class Plane(Simulated):
    """For linear fits. The corners of a simplex have the inputs' mean and covariance, so risks are exact."""

    sigma, nonzero, correlation = 1.0, 5, 0.5

    def __init__(self, n, features=20):
        super().__init__(n, features)
        gaps = np.abs(np.subtract.outer(np.arange(features), np.arange(features)))
        self.root = np.linalg.cholesky(self.correlation**gaps).T
        self.corners = np.sqrt(features + 1) * helmert(features + 1).T @ self.root

    def settings(self):
        return {"source": "linear"} | {
            key: getattr(self, key) for key in ("features", "nonzero", "correlation")
        }

    def inputs(self, rng, *shape):
        return super().inputs(rng, *shape) @ self.root

    def truth(self, x):
        return x[..., : self.nonzero].sum(-1)

    def test_rule(self, rng):
        return self.corners, np.full(len(self.corners), 1 / len(self.corners))


class Table:
    """A sample of a simulated source, used whole, or with a third of its rows in each training set."""

    def __init__(self, source, whole=True):
        self.n, self.whole, rng = source.n, whole, np.random.default_rng(0)
        self.x = source.inputs(rng, source.n if whole else 3 * source.n)
        self.y = source.targets(rng, self.x)

    def data(self):
        frame = pd.DataFrame(self.x).add_prefix("x").assign(y=self.y)
        return {"source": "table", "path": frame, "target": "y"} | ({} if self.whole else {"n": self.n})

    def draw(self, rng, count):
        order = np.stack([rng.permutation(len(self.y)) for _ in range(count)])
        train, test = order[:, : self.n], order[:, self.n :]

        def risk(predictions):
            return {"risk": np.mean((predictions - self.y[test, None]) ** 2, axis=1)}

        return self.x[train], self.y[train], None if self.whole else self.x[test], risk
