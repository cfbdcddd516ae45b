"""Networks against a slow twin, finite differences and linear models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, softmax

import riskcurve
from riskcurve.plugin import InputError, Path, Status, Stopping, Streams, TrainingSets
from riskcurve_plugins.families.neural_network import NeuralNetwork, training
from riskcurve_plugins.families.neural_network.activations import ACTIVATIONS
from riskcurve_plugins.families.neural_network.architecture import Architecture
from riskcurve_plugins.families.neural_network.prediction import predictions

# Each activation, and its derivative from its value.
UNITS = {
    "tanh": (np.tanh, lambda a: 1 - a**2),
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
    "sigmoid": (expit, lambda a: a * (1 - a)),
    "identity": (lambda z: z, np.ones_like),
}


class Twin:
    """The network of a batch's first set, as a list of (units, inputs + 1) matrices."""

    def __init__(self, sets, path):
        self.sets, self.path, self.lam = sets, path, path.ridge[0]
        self.unit, self.slope = UNITS[path.settings.activation]
        architecture = Architecture.of(path, sets.x.shape[2], sets.classes)
        flat = architecture.initial(sets.streams)[0]
        self.matrices = [flat[places] for places in architecture.places()]
        if sets.classes:
            present = sorted(set(sets.y[0]), key=lambda k: sets.x[0, sets.y[0] == k].sum())
            outputs = [present.index(k) if k in present else -1 for k in range(sets.classes)]
            self.matrices[-1] = self.matrices[-1][outputs]
        self.weights = np.ones(sets.y.shape[1]) if sets.weights is None else sets.weights[0]
        self.shift, self.spread = 0, 1
        if path.settings.standardize and not sets.classes:
            self.shift = np.average(sets.y[0], weights=self.weights)
            self.spread = np.average((sets.y[0] - self.shift) ** 2, weights=self.weights) ** 0.5
        self.y = (sets.y[0] - self.shift) / self.spread

    def layers(self, x):
        values = [x]
        for matrix in self.matrices:
            z = values[-1] @ matrix[:, :-1].T + matrix[:, -1]
            values.append(z if matrix is self.matrices[-1] else self.unit(z))
        return values

    def predict(self, x):
        out = self.layers(x)[-1]
        return softmax(out, axis=1) if self.sets.classes else out[:, 0] * self.spread + self.shift

    def objective(self):
        out = self.layers(self.sets.x[0])[-1]
        penalty = self.lam * sum(np.sum(matrix[:, :-1] ** 2) for matrix in self.matrices)
        if self.sets.classes:
            losses = -log_softmax(out, axis=1)[np.arange(len(out)), self.y.astype(int)]
            return (self.weights @ losses + penalty) / self.weights.sum()
        return (self.weights @ (out[:, 0] - self.y) ** 2 + penalty) / (2 * self.weights.sum())

    def gradient(self, rows):
        *values, out = self.layers(self.sets.x[0, rows])
        classes, y, weights = self.sets.classes, self.y[rows], self.weights[rows, None]
        miss = softmax(out, axis=1) - np.eye(classes)[y.astype(int)] if classes else out - y[:, None]
        delta, decay = miss * weights / weights.sum(), self.lam * (2 if classes else 1) / self.weights.sum()
        parts = []
        for matrix, below in zip(self.matrices[::-1], values[::-1], strict=True):
            parts.insert(0, np.c_[delta.T @ below + decay * matrix[:, :-1], delta.sum(axis=0)])
            delta = delta @ matrix[:, :-1] * self.slope(below)
        return parts

    def batches(self):
        count, keys = len(self.y), self.sets.streams.role("batches").keys
        size = self.path.settings.batch or count
        while True:
            yield from np.split(Streams(keys).permutation(count)[0], range(size, count, size))
            keys = keys + np.uint64(1)

    def history(self, x):
        """The predictions after 0, 1, ... steps."""
        found, rate = [self.predict(x)], self.path.stopping.rate
        first, second = ([0 * matrix for matrix in self.matrices] for _ in range(2))
        for t, rows in zip(range(1, self.path.steps.max() + 1), self.batches(), strict=False):
            for matrix, g, m, v in zip(self.matrices, self.gradient(rows), first, second, strict=True):
                m += 0.1 * (g - m)
                v += 0.001 * (g * g - v)
                adam = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
                matrix -= rate * (adam if self.path.settings.optimizer == "adam" else g)
            found.append(self.predict(x))
        return np.stack(found, axis=-1)


def draw(rows, columns=3, classes=0, sets=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(sets, rows, columns))
    y = 3 * np.sin(x[..., 0]) + rng.normal(size=(sets, rows)) + 5
    y = np.floor(y) % classes if classes else y
    return TrainingSets(x, y, Streams.of(seed, np.arange(sets)), classes, rng.uniform(0.5, 2, (sets, rows)))


def path_of(steps=None, ridge=(0.0,), rate=0.01, patience=None, **given):
    axes = {"ridge": np.array(ridge)} | ({"steps": np.array(steps)} if steps else {})
    return Path(NeuralNetwork.Settings(**given), axes, stopping=steps and Stopping(rate, patience, 0.2))


def fit(sets, path):
    return NeuralNetwork().fit_path(sets, path)


def run(replicates=8, data=(), **model):
    source = {"source": "function", "truth": "x1 * x2", "low": -1, "high": 1, "sigma": 0.05, "n": 100}
    study = {"data": source | dict(data), "models": {"m": {"family": "neural_network", **model}}}
    return riskcurve.run(study, replicates=replicates)["m"]


@settings(max_examples=100)
@given(
    rows=st.sampled_from([2, 7, 8, 33, 128, 129, 300]),
    columns=st.sampled_from([1, 3, 8, 21, 40]),
    classes=st.sampled_from([0, 0, 2, 11]),
    lam=st.sampled_from([0.0, 0.7]),
    chosen=st.fixed_dictionaries(
        {
            "width": st.sampled_from([1, 2, 5, 16, 45, 130]),
            "layers": st.integers(1, 3),
            "activation": st.sampled_from(ACTIVATIONS),
            "optimizer": st.sampled_from(["adam", "sgd"]),
            "batch": st.sampled_from([None, 1, 5, 32, 140]),
            "standardize": st.booleans(),
        }
    ),
)
def test_training_matches_the_twin_step_for_step(rows, columns, classes, lam, chosen):
    sets, x = draw(rows, columns, classes), draw(131, columns, seed=1).x
    path = path_of([9, 0, 1, 4], [lam], 0.003, **chosen)
    expected = Twin(sets, path).history(x[0])[..., path.steps]
    # Where a gradient is 0, Adam divides its rounding error by 1e-8.
    tolerance = 1e-5 if chosen["optimizer"] == "adam" else 1e-11
    assert_allclose(fit(sets, path).predict(x)[0], expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_step_follows_the_finite_differences_of_the_objective(activation, classes):
    sets = draw(20, classes=classes)
    path = path_of([1], [0.5], 0.1, width=5, layers=2, activation=activation, optimizer="sgd")
    twin, moved = Twin(sets, path), Twin(sets, path)
    for matrix, out in zip(twin.matrices, moved.matrices, strict=True):
        for place, weight in np.ndenumerate(matrix.copy()):
            ends = []
            for shift in (1e-6, -1e-6, 0):
                matrix[place] = weight + shift
                ends.append(twin.objective())
            out[place] -= 0.1 * (ends[0] - ends[1]) / 2e-6
    assert_allclose(fit(sets, path).predict(sets.x)[0, ..., 0], moved.predict(sets.x[0]), atol=1e-7)


def test_tanh_is_accurate_to_the_last_places():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 2000), np.linspace(0, 25, 50_000), [np.inf, np.nan]])
    x = np.concatenate([x, -x])
    found = predictions(Architecture((1, 1, 1)).layouts(), 0, np.array([[[1.0, 0, 1, 0]]]), x[None, :, None])
    assert_allclose(found.ravel(), np.tanh(x), rtol=1e-15)


def test_initial_weights_are_glorot_uniform_and_biases_are_zero():
    for matrix in Twin(draw(5, 50), path_of(width=200, layers=2)).matrices:
        weights = matrix[:, :-1] / np.sqrt(6 / (sum(matrix.shape) - 1))
        assert 0.97 < abs(weights).max() < 1 and abs(weights.var() - 1 / 3) < 0.06
        assert not matrix[:, -1].any()


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("patience", [1, 6, 1000])
def test_patience_returns_the_best_weights_so_far(patience, classes):
    monitor = draw(13, classes=classes, seed=1)
    sets = replace(draw(30, classes=classes), monitor=monitor)
    path = path_of([0, 3, 20, 150], rate=0.03, patience=patience, batch=16)
    history, y = Twin(sets, path).history(monitor.x[0]), monitor.y[0]
    losses = -np.log(history[np.arange(13), y.astype(int)]) if classes else (history - y[:, None]) ** 2
    errors = monitor.weights[0] @ losses
    end = next((t for t in range(151) if t - errors[: t + 1].argmin() >= patience), 150)
    best = [errors[: min(end, steps) + 1].argmin() for steps in path.steps]
    fits = fit(sets, path)
    assert_array_equal(fits.stopped_step[0], best)
    assert_allclose(fits.predict(monitor.x)[0], history[..., best], atol=1e-8)


@pytest.mark.parametrize("batch", [None, 7])
@pytest.mark.parametrize("steps", [None, [30]])
def test_a_fit_depends_on_no_other_set_or_penalty(steps, batch):
    sets = draw(45, sets=3)
    together = fit(sets, path_of(steps, [0.0, 2.0], batch=batch)).predict(sets.x[:1])
    alone = fit(sets.take(slice(2, 3)), path_of(steps, [2.0], batch=batch)).predict(sets.x[:1])
    assert_array_equal(together[2, :, 1], alone[0, :, 0])


def test_adding_candidates_changes_no_other():
    few = run(width=4, early_stopping={"steps": 20})
    many = run(width=[9, 4], layers=[2, 1], early_stopping={"steps": [50, 20]})
    assert_allclose(many["risk"].sel(width=4, layers=1, early_stopping_steps=20), few["risk"], rtol=1e-12)


@pytest.mark.parametrize("chosen", [{}, {"optimizer": "sgd"}, {"batch": 16}, {"layers": 2, "width": 64}])
def test_identity_units_converge_to_weighted_least_squares(chosen):
    sets = draw(80)
    design, root = np.c_[sets.x[0], np.ones(80)], np.sqrt(sets.weights[0])
    least = np.linalg.lstsq(design * root[:, None], sets.y[0] * root)[1][0]
    fits = fit(sets, path_of(activation="identity", **chosen))
    assert fits.status == Status.OK
    assert sets.weights[0] @ (fits.predict(sets.x)[0, :, 0] - sets.y[0]) ** 2 < 1.01 * least


def test_a_heavy_ridge_leaves_the_mean():
    sets = draw(40)
    for optimizer in ("adam", "sgd"):
        found = fit(sets, path_of(ridge=[1e6], optimizer=optimizer)).predict(sets.x)
        assert_allclose(found, np.average(sets.y, weights=sets.weights), atol=0.02)


@pytest.mark.parametrize(
    "chosen", [{}, {"activation": "relu"}, {"activation": "sigmoid"}, {"optimizer": "sgd"}, {"batch": 16}]
)
def test_the_defaults_learn_a_product(chosen):
    result = run(**chosen)
    assert result["risk"] < 0.01 and result["unconverged"] == 0


@pytest.mark.parametrize("chosen", [{}, {"activation": "sigmoid"}, {"batch": 32}])
def test_the_defaults_outlast_a_flat_start(chosen):
    assert run(4, {"truth": "sin(3 * x)", "low": 0, "high": 6, "n": 200}, **chosen)["risk"] < 0.1


def test_results_do_not_depend_on_the_units_of_the_target():
    sets, path = draw(40), path_of([50], [1.0])
    found = fit(replace(sets, y=1e9 * sets.y - 7e9), path).predict(sets.x)
    assert_allclose(found, 1e9 * fit(sets, path).predict(sets.x) - 7e9, atol=1e-2)


@pytest.mark.parametrize("steps", [None, [20]])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("rows", [1, 12])
def test_a_constant_target_is_predicted_exactly(rows, activation, steps):
    sets = replace(draw(rows), y=np.full((1, rows), 0.1))
    fits = fit(sets, path_of(steps, activation=activation))
    assert (fits.predict(draw(5).x) == 0.1).all() and not np.any(fits.status)


def test_constant_columns_leave_the_class_shares():
    sets = replace(draw(60, classes=3), x=np.zeros((1, 60, 3)))
    shares = np.bincount(sets.y[0].astype(int), sets.weights[0]) / sets.weights.sum()
    assert_allclose(fit(sets, path_of()).predict(sets.x)[0, 0, :, 0], shares, atol=1e-3)


def test_separated_classes_are_unconverged_without_a_penalty():
    sets = draw(40, classes=2)
    fits = fit(replace(sets, y=1.0 * (sets.x[..., 0] > 0)), path_of(ridge=[0.0, 0.1]))
    assert_array_equal(fits.status[0], [Status.UNCONVERGED, Status.OK])


def test_the_cap_counts_as_unconverged():
    # Adam moves a weight by about its rate in a step, which leaves this target just out of reach.
    sets, reach = draw(10), 0.02 * training.ROUND * training.MOST_ROUNDS
    path = path_of(width=1, standardize=False)
    assert fit(replace(sets, y=np.full((1, 10), 2 * reach)), path).status == Status.UNCONVERGED


def test_divergence_fails_only_the_candidates_that_reach_it():
    result = run(optimizer="sgd", early_stopping={"rate": [0.1, 50.0], "steps": [0, 30]})
    assert_array_equal(result["failed"], [[0, 0], [0, 1]])
    assert_array_equal(np.isnan(result["risk"]), result["failed"])
    assert "diverged at rate 50" in str(result["failed"].attrs)


def test_a_default_rate_recovers_from_divergence():
    data = {"truth": "1000 * x", "low": 0, "high": 1}
    result = run(data=data, optimizer="sgd", activation="identity", layers=2, standardize=False)
    assert result["failed"] == 0 and result["risk"] < 100


@pytest.mark.parametrize("patience", [None, 5])
@pytest.mark.parametrize("rows", [3, 40])
def test_the_numbers_of_the_classes_change_nothing(rows, patience):
    sets = replace(draw(rows, classes=6, sets=4), monitor=draw(9, classes=6, sets=4, seed=1))
    path, numbers = path_of([60], patience=patience, batch=16), np.array([4.0, 2, 5, 0, 3, 1])

    def renumbered(own):
        return own and replace(own, y=numbers[own.y.astype(int)], monitor=renumbered(own.monitor))

    found = fit(renumbered(sets), path).predict(sets.monitor.x)
    assert_array_equal(found[:, :, numbers.astype(int)], fit(sets, path).predict(sets.monitor.x))


def test_the_order_of_the_rows_does_not_change_a_full_batch():
    sets, path = replace(draw(40, classes=4), weights=None), path_of([20])
    turned = replace(sets, x=sets.x[:, ::-1].copy(), y=sets.y[:, ::-1].copy())
    assert_allclose(fit(turned, path).predict(sets.x), fit(sets, path).predict(sets.x), atol=1e-7)


def test_the_spelling_of_labels_changes_no_result():
    sets = draw(60, 4, classes=3)
    model = {"family": "neural_network", "augment": {"flip": True}, "early_stopping": {"patience": 10}}

    def errors(labels):
        table = pd.DataFrame(sets.x[0]).add_prefix("x").assign(y=np.array(labels)[sets.y[0].astype(int)])
        data = {"source": "table", "path": table, "target": "y", "n": 45}
        study = {
            "loss": "log",
            "data": data,
            "models": {"m": model},
            "validation": {"v": {"scheme": "kfold"}},
        }
        result = riskcurve.run(study, replicates=2)["m"]
        return [result["risk"], result["train_error"], result["v/error"]]

    assert_allclose(errors(["z", "a", "m"]), errors(["a", "b", "c"]), rtol=1e-12)


def test_augmenting_teaches_shifted_images():
    data = {"source": "glyphs", "symbols": "bd69", "sigma": 0.3, "n": 48, "test_points": 128}
    plain = {"family": "neural_network", "width": 16, "standardize": False, "early_stopping": {"steps": 100}}
    models = {"plain": plain, "shifted": plain | {"augment": {"crop": 1}}}
    result = riskcurve.run({"data": data, "models": models}, replicates=4)
    assert result["shifted/risk"] < 0.8 * result["plain/risk"]


def test_regularizers_combine():
    stopping = {"steps": 2000, "patience": 30}
    result = run(ridge={"lam": 0.01}, input_noise={"sd": 0.05, "copies": 3}, early_stopping=stopping)
    assert result["risk"] < 0.02 and 30 < result["stopped_step"] < 2000


def test_a_huge_network_is_refused():
    with pytest.raises(InputError, match="Lower width or layers"):
        run(width=10**6, layers=2)
