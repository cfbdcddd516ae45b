"""Classification from end to end, with families so simple that theory or brute force gives the answer."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import special, stats

import riskcurve
from riskcurve import registry
from riskcurve.plugin import API_VERSION, Context, Family, FamilySettings, Fits, Streams
from riskcurve_plugins.sources.shapes import Blobs

LOSSES = ["zero_one", "brier", "log"]
PULLS = [0.0, 0.5, 2.0]


def centroid_probabilities(x, y, classes, points, pull):
    """Class frequencies, tilted towards the nearest class mean. Leading axes are training sets."""
    members = np.eye(classes)[y.astype(int)]
    counts = members.sum(-2)[..., None, :]
    means = x.mT @ members / np.maximum(counts, 1)
    distances = ((points[..., None] - means[..., None, :, :]) ** 2).sum(-2)
    return special.softmax(
        np.where(counts > 0, np.log(np.maximum(counts, 1)) - pull * distances, -np.inf), -1
    )


class Centroids(Family):
    api_version = API_VERSION
    tasks, path, random, raw_inputs = ("classification",), ("pull",), False, True

    class Settings(FamilySettings):
        pull: float = 0.0

    def fit_path(self, sets, path):
        assert (np.ptp(sets.y, axis=1) > 0).all()
        return CentroidFits(sets, path.axes["pull"])

    def offers(self, path):
        return ("dof",)

    def seconds(self, path, shape):
        return 2e-5


class CentroidFits(Fits):
    def __init__(self, sets, pulls):
        self.sets, self.pulls = sets, pulls

    def predict(self, x):
        sets = self.sets
        return np.stack([centroid_probabilities(sets.x, sets.y, sets.classes, x, p) for p in self.pulls], -1)

    def dof(self):
        return np.full((len(self.sets), len(self.pulls)), 3.0)


@pytest.fixture(autouse=True)
def centroids(monkeypatch):
    find = registry.find
    own = registry.Found("centroids", Centroids(), "tests", "1")
    monkeypatch.setattr(registry, "find", lambda kind, name: own if name == own.name else find(kind, name))


def run(data, replicates, pull=PULLS, threads=None, **top):
    study = {"data": data, "models": {"m": {"family": "centroids", "pull": pull}}} | top
    return riskcurve.run(study, replicates=replicates, threads=threads)["m"]


def within(group, name, expected):
    assert np.all(np.abs(group[name] - expected) <= 4.5 * group[f"{name}_se"] + 1e-12), (
        group[name],
        expected,
    )


def as_predicted(probabilities, loss):
    """What the loss looks at: the votes for 0-1."""
    if loss != "zero_one":
        return probabilities
    winners = probabilities >= probabilities.max(-1, keepdims=True) - 1e-12
    return winners / winners.sum(-1, keepdims=True)


def expected_loss(probabilities, truth, loss):
    if loss == "log":
        return -(truth * np.log(np.maximum(probabilities, 1e-15))).sum(-1)
    if loss == "brier":
        return ((probabilities - truth) ** 2 + truth - truth**2).sum(-1) / 2
    return 1 - (as_predicted(probabilities, loss) * truth).sum(-1)


def frequency_theory(truth, n, loss):
    """Risk and variance of predicting the training set's class frequencies, over every possible set."""
    counts = np.array([c for c in itertools.product(range(n + 1), repeat=len(truth)) if sum(c) == n])
    chance, fits = stats.multinomial.pmf(counts, n, truth), as_predicted(counts / n, loss)
    squares = chance @ (fits**2).sum(1) if loss == "brier" else 1
    return chance @ expected_loss(counts / n, truth, loss), (squares - np.sum((chance @ fits) ** 2)) / 2


NO_SIGNAL = {
    (0.3, 0.7): {"source": "function", "probability": 0.7, "test_points": 3},
    (0.5, 0.25, 0.25): {"source": "blobs", "distance": 0.0, "share": 0.5, "test_points": 3},
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("truth", NO_SIGNAL)
def test_frequencies_match_theory_with_ties_and_with_one_class(truth, loss):
    sizes, p = [1, 2, 6], np.array(truth)
    m = run(NO_SIGNAL[truth] | {"n": sizes}, 4000, pull=0.0, loss=loss)
    risk, variance = np.transpose([frequency_theory(p, n, loss) for n in sizes])
    within(m, "risk", risk)
    assert_allclose(m["bayes_risk"], expected_loss(p, p, loss))
    assert m["train_error"][0] == 0 and not m["failed"].any()
    if loss == "log":
        assert all(m[part].isnull().all() for part in ("bias2", "variance", "noise"))
        return
    noise = (1 - p @ p) / 2
    assert_allclose(m["noise"], noise)
    within(m, "variance", variance)
    within(m, "bias2", risk - variance - noise)
    assert_allclose(m["bias2"] + m["variance"] + m["noise"], m["risk"], rtol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_replicate_matches_brute_force(classes, loss):
    data, pulls = {"classes": classes, "n": 4, "test_points": 70}, np.linspace(0, 2, 11).tolist()
    m = run({"source": "blobs"} | data, 20, pull=pulls, loss=loss, keep=["replicates", "curves"])
    blobs = Blobs().open(Blobs.Settings(**data), Context(Path()))
    sets, probe = (
        blobs.draw(0, np.arange(20)),
        blobs.probe(Streams.of(0, np.arange(20) // 2 * 2).role("test points")),
    )
    for at, pull in enumerate(pulls):
        own = m.dataset.isel(pull=at)
        on_rows, fits, curves = (
            centroid_probabilities(sets.x, sets.y, classes, x, pull)
            for x in (sets.x, probe.x, blobs.curve().x)
        )
        excess = expected_loss(fits, probe.truth, loss) - expected_loss(probe.truth, probe.truth, loss)
        assert_allclose(own["replicate_risk"], excess.mean(1) + float(own["bayes_risk"]))
        assert_allclose(
            own["train_error"], expected_loss(on_rows, np.eye(classes)[sets.y.astype(int)], loss).mean()
        )
        assert_allclose(own["fit_mean"], curves.mean(0), atol=1e-12)
        assert_allclose(own["fit_variance"], curves.var(0, ddof=1), atol=1e-12)
        first, second = as_predicted(fits[::2], loss), as_predicted(fits[1::2], loss)
        gaps = {"zero_one": 1 - (first * second).sum(-1), "brier": ((first - second) ** 2).sum(-1) / 2}
        assert_allclose(own["variance"], np.mean(gaps.get(loss, np.nan)) / 2, atol=1e-14)
    assert any(np.sum(np.bincount(y) == np.bincount(y).max()) > 1 for y in sets.y.astype(int)), "no ties"
    assert_allclose(m["true_mean"], blobs.curve().truth)


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        ({"source": "moons"}, "zero_one"),
        ({"source": "glyphs", "size": 6, "shift": 0, "symbols": "bd"}, "brier"),
    ],
)
def test_short_runs_are_unbiased_and_their_error_bars_calibrated(data, loss):
    data = data | {"n": 10, "test_points": 8}
    runs = xr.concat([run(data, 64, pull=0.5, loss=loss, seed=s).to_dataset() for s in range(1, 21)], "seed")
    long = run(data, 5000, pull=0.5, loss=loss)
    for name in ("risk", "variance", "bias2"):
        errors = (runs[name] - long[name]) / np.sqrt((runs[f"{name}_se"] ** 2).mean())
        assert abs(errors.mean()) < 0.8 and 0.6 < errors.std() < 1.5


VALIDATION = {
    name: {"scheme": name} for name in ("holdout", "kfold", "loo", "subsample", "bootstrap632", "aic")
}


def test_the_bits_do_not_depend_on_the_threads():
    data = {"source": "blobs", "n": 12, "test_points": 16}
    one, three = (run(data, 2100, threads=t, validation={"cv": {"scheme": "kfold"}}) for t in (1, 3))
    xr.testing.assert_equal(one, three)


rng = np.random.default_rng(0)
Y = rng.choice(3, 48, p=[0.5, 0.3, 0.2])
X = rng.normal(size=(48, 2)) + np.eye(3)[Y, :2] * 1.5


def frame(names=("a", "b", "c"), rows=slice(None)):
    return pd.DataFrame({"u": X[rows, 0], "v": X[rows, 1], "y": np.array(names)[Y[rows]]})


def table(rows, **settings):
    return {"source": "table", "path": rows, "target": "y", "task": "classification"} | settings


def row_losses(train, test, loss):
    fits = [centroid_probabilities(X[train], Y[train], 3, X[test], pull) for pull in PULLS]
    return expected_loss(np.array(fits), np.eye(3)[Y[test]], loss)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_table_matches_brute_force(loss, tmp_path):
    train, test = np.arange(30), np.arange(30, 48)
    frame(rows=test).to_csv(tmp_path / "test.csv", index=False)
    validation = {name: {"scheme": name} for name in ("loo", "aic", "bic")}
    m = run(
        table(frame(rows=train), test_path=str(tmp_path / "test.csv")), 2, loss=loss, validation=validation
    )
    assert_allclose(m["risk"], row_losses(train, test, loss).mean(1))
    assert_allclose(m["train_error"], row_losses(train, train, loss).mean(1))
    assert_allclose(
        m["loo/error"], np.mean([row_losses(np.delete(train, i), [i], loss)[:, 0] for i in train], 0)
    )
    deviance = 2 * row_losses(train, train, "log").sum(1)
    assert_allclose([m["aic/score"], m["bic/score"]], [deviance + 6, deviance + 3 * np.log(30)])


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_a_table_with_n_matches_disjoint_draws(loss):
    m = run(table(frame(), n=8), 3000, loss=loss)
    orders = np.random.default_rng(1).permuted(np.tile(np.arange(48), (6000, 1)), axis=1)
    *halves, test = np.split(orders, [8, 16], axis=1)
    for at, pull in enumerate(PULLS):
        first, second = (
            as_predicted(centroid_probabilities(X[h], Y[h], 3, X[test], pull), loss) for h in halves
        )
        gaps = ((first - second) ** 2).sum(-1) / 2 if loss == "brier" else 1 - (first * second).sum(-1)
        losses = (
            expected_loss(first, np.eye(3)[Y[test]], loss)
            if loss == "brier"
            else 1 - (first * np.eye(3)[Y[test]]).sum(-1)
        )
        within(m.dataset.isel(pull=at), "variance", gaps.mean() / 2)
        within(m.dataset.isel(pull=at), "risk", losses.mean())
    assert_allclose(m["variance"] + m["bias2_plus_noise"], m["risk"])


def test_the_bootstrap_matches_plain_resampling():
    m = run(table(frame()), 100, validation={"v": {"scheme": "bootstrap632"}})
    every, draws = np.arange(48), np.random.default_rng(2).integers(48, size=(2000, 48))
    left_out = np.hstack([row_losses(drawn, np.setdiff1d(every, drawn), "zero_one") for drawn in draws])
    expected = 0.632 * left_out.mean(1) + 0.368 * row_losses(every, every, "zero_one").mean(1)
    assert_allclose(m["v/error"], expected, atol=0.005)


@pytest.mark.parametrize("size", [{}, {"n": 12}])
@pytest.mark.parametrize(
    "spellings", [[("a", "b", "c"), ("zebra", "Émile", "10"), (7, -1, 3)], [("no", "yes", "yes"), (1, 0, 0)]]
)
def test_the_spelling_of_labels_changes_no_number(spellings, size):
    first, *others = (run(table(frame(names), **size), 20, validation=VALIDATION) for names in spellings)
    for other, group in itertools.product(others, [".", *VALIDATION]):
        xr.testing.assert_allclose(
            first[group].to_dataset(), other[group].to_dataset(), rtol=1e-10, atol=1e-8
        )


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ({"source": "blobs", "classes": [3, 2]}, "012"),
        ({"source": "glyphs", "symbols": ["bd6", "bd"]}, "bd6"),
        ({"source": "glyphs", "symbols": ["bd6", "69"]}, "012"),
    ],
)
def test_cells_may_differ_in_their_classes(data, names):
    m = run(data | {"n": 10, "test_points": 4}, 2, pull=0.5, keep=["curves"])
    assert list(m["class"]) == list(names)
    assert m["fit_mean"][1, :, 2].isnull().all()
    assert_allclose(m["fit_mean"].sum("class"), 1)
