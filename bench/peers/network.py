"""A tanh network in JAX: compiled, in float64, with a whole batch of training sets in each step."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


def outputs(layers, x):
    for weights, biases in layers[:-1]:
        x = jnp.tanh(x @ weights + biases)
    return (x @ layers[-1][0] + layers[-1][1])[:, 0]


def adam(widths, steps, rate):
    """`steps` are the multiples of the first."""
    rng = np.random.default_rng(0)

    def train(layers, x, y, points):
        def step(state, t):
            layers, mean, square = state
            slope = jax.grad(lambda layers: jnp.mean((outputs(layers, x) - y) ** 2) / 2)(layers)
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slope)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, slope)
            size, gain = rate / (1 - 0.9**t), 1 / (1 - 0.999**t)
            layers = jax.tree.map(
                lambda w, m, v: w - size * m / ((v * gain) ** 0.5 + 1e-8), layers, mean, square
            )
            return (layers, mean, square), None

        def stage(state, times):
            state, _ = jax.lax.scan(step, state, times)
            return state, outputs(state[0], points)

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(
            stage, (layers, zeros, zeros), jnp.arange(1.0, steps[-1] + 1).reshape(len(steps), -1)
        )[1].T

    train_all = jax.jit(jax.vmap(train))

    def fit(x, y, points):
        layers = [
            (rng.uniform(-1, 1, (len(x), a, b)) * np.sqrt(6 / (a + b)), np.zeros((len(x), b)))
            for a, b in pairwise([x.shape[2], *widths, 1])
        ]
        level, spread = y.mean(1, keepdims=True), y.std(1, keepdims=True)
        scaled = np.asarray(train_all(layers, x, (y - level) / spread, points))
        return scaled * spread[..., None] + level[..., None]

    return fit
