"""The checker passes every built-in, and names the fault in plugins that have one on purpose."""

import time
from dataclasses import replace

import numpy as np
import pytest

from riskcurve import InputError, plugin, registry
from riskcurve.checks.suite import examine_all
from riskcurve.plugin import Family, FamilySettings, Fits, HeldOut, SimpleFamily, check_plugin
from riskcurve.solvers.logistic.fits import LogisticFits
from riskcurve_plugins.regularizers.early_stopping import EarlyStopping
from riskcurve_plugins.regularizers.input_noise import InputNoise
from riskcurve_plugins.regularizers.penalties import Lasso
from riskcurve_plugins.schemes.criteria import Gcv
from riskcurve_plugins.schemes.splitting import KFold
from riskcurve_plugins.sources.linear import Linear


class Means(Fits):
    def __init__(self, sets, shares):
        self.sets, self.shares = sets, shares
        self.means = np.average(sets.y, 1, sets.weights)[:, None] * shares

    def predict(self, x):
        return self.means[:, None].repeat(x.shape[1], axis=1)

    def train_error(self):
        return np.mean((self.sets.y[..., None] - self.means[:, None]) ** 2, axis=1)

    def coefficients(self):
        return self.means[:, None]

    def held_out(self, splits):
        if splits.train is not None:
            return None
        y, sizes = self.sets.y, np.diff(splits.offsets)
        held = np.add.reduceat(y[splits.owner.repeat(sizes), splits.held], splits.offsets[:-1])
        means = (y.sum(1)[splits.owner] - held) / (y.shape[1] - sizes)
        return HeldOut(means.repeat(sizes)[:, None] * self.shares, np.zeros(len(splits), bool))


class Shrunk(Family):
    """A sound family with every shortcut: a share of the mean target."""

    api_version, takes, path, random, fits = 1, ("rows",), ("share",), False, Means

    class Settings(FamilySettings):
        share: float = 0.5

    def fit_path(self, sets, path):
        return self.fits(sets, path.axes["share"])

    def terms(self, path, shape):
        return ("intercept",)

    def degree(self, path):
        return 0


def but(base, **members):
    return type("Faulty", (base,), {"api_version": 1} | members)


def fits_but(**members):
    return but(Shrunk, fits=but(Means, **members))


def fitting(change):
    return but(Shrunk, fit_path=lambda _, sets, path: Means(change(sets), path.axes["share"]))


def simple(fit, **members):
    return but(SimpleFamily, fit=lambda self, problem, _: fit(self, problem), **members)


def splitting(change):
    return but(KFold, splits=lambda *given: change(*given), examples=({},))


def drawing(change):
    def open_changed(self, settings, context):
        population = Linear.open(self, settings, context)
        population.draw = lambda seed, numbers, draw=population.draw: change(draw, seed, numbers)
        return population

    return but(Linear, open=open_changed)


def sorted_in_place(sets):
    sets.y.sort(axis=1)
    return sets


def keeps_the_fit(self, problem):
    self.mean = problem.y.mean()
    return lambda x: np.full(len(x), self.mean)


def shares_scratch(self, problem):
    self.scratch = problem.y
    time.sleep(1e-4)
    mean = self.scratch.mean()
    return lambda x: np.full(len(x), mean)


def trains_on_all(*given):
    splits = KFold.splits(*given)
    return replace(splits, train=np.tile(np.arange(given[2].y.shape[1]), (len(splits), 1)))


def in_one_go(draw, seed, numbers):
    sets = draw(seed, numbers)
    return replace(sets, y=sets.y + np.random.default_rng(seed).normal(size=sets.y.shape))


def noisy_in_place(self, settings, sets):
    sets.x[:] += 1
    return InputNoise.transform(self, settings, sets)


def half_step(z, step, lam, parameters):
    return np.sign(z) * max(abs(z) - step * lam / 2, 0.0)


def count(w, lam, parameters):
    return lam * (w != 0)


def local_minimum(z, step, lam, parameters):
    return z


FAULTS = [
    ("right shape", simple(lambda _, problem: lambda x: x[:, :1])),
    ("right shape", simple(lambda _, problem: problem.y.sort())),
    ("right shape", simple(lambda _, problem: lambda x: np.full(len(x), np.nan))),
    ("right shape", simple(lambda _, p: lambda x: np.ones((len(x), p.classes)), tasks=("classification",))),
    ("right shape", fits_but(predict=lambda self, x: Means.predict(self, x).swapaxes(1, 2))),
    ("inputs unchanged", fitting(sorted_in_place)),
    ("supplied stream", fitting(lambda sets: replace(sets, y=sets.y + np.random.random()))),
    ("is not random", fitting(lambda sets: replace(sets, y=sets.y + sets.streams.normal(1)))),
    ("on the batch", fitting(lambda sets: replace(sets, y=sets.y - sets.y.mean() / 1e4))),
    ("on the batch", simple(keeps_the_fit)),
    ("on the thread", simple(shares_scratch)),
    ("each point", simple(lambda _, problem: lambda x: x[:, 0] - x[:, 0].mean())),
    ("candidate alone", but(Shrunk, fit_path=lambda _, sets, path: Means(sets, np.sort(path.axes["share"])))),
    ("row weights", fitting(lambda sets: replace(sets, weights=None))),
    ("equal refitting", fits_but(held_out=lambda s, cut: Means.held_out(s, replace(cut, train=None)))),
    ("equal refitting", fits_but(held_out=lambda s, cut: Means.held_out(s, replace(cut, held=cut.held * 0)))),
    ("equal refitting", fits_but(held_out_error=lambda s, cut: Means.train_error(s)[cut.owner])),
    ("training error", fits_but(train_error=lambda self: Means.train_error(self) * 40 / 39)),
    ("coefficients", fits_but(coefficients=lambda self: -Means.coefficients(self))),
    ("degree", simple(lambda _, problem: lambda x: np.abs(x[:, 0]), degree=lambda *_: 3)),
    ("minimises", but(Lasso, prox=staticmethod(half_step))),
    ("minimises", but(plugin.Penalty, value=staticmethod(count), prox=staticmethod(local_minimum))),
    ("compiles", but(Lasso, prox=half_step)),
    ("l1_share", but(Lasso, l1_share=lambda *_: 0.5)),
    ("descent", but(EarlyStopping, stopping=lambda *_: plugin.Stopping(None, 3, 0.0))),
    ("right shape", but(InputNoise, rows=lambda _, settings, rows: rows)),
    ("inputs unchanged", but(InputNoise, transform=noisy_in_place)),
    ("held-out row", splitting(trains_on_all)),
    ("each group", splitting(lambda _, __, sets, ___: plugin.kfold_splits(replace(sets, groups=None), 4))),
    ("right shape", splitting(lambda *given: KFold.splits(*given).part(0, 5))),
    ("is not random", but(KFold, random=lambda *_: False)),
    ("on the batch", but(Gcv, estimate=lambda _, __, fit: (fit.error() / fit.error().max(), fit.error_se()))),
    ("on the batch", drawing(in_one_go)),
    ("right shape", drawing(lambda draw, seed, numbers: draw(seed + 1, numbers))),
    ("seed", drawing(lambda draw, seed, numbers: draw(0, numbers))),
    ("in a study", but(Shrunk, seconds=lambda *_: None)),
]


@pytest.mark.parametrize(("rule", "faulty"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_a_fault_is_named(rule, faulty):
    with pytest.raises(AssertionError, match=f"FAIL  .*{rule}"):
        check_plugin(faulty)


def test_a_sound_family_passes_every_rule():
    [report] = examine_all(Shrunk)
    assert report.passed and len(report.faults) == 15


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in registry.GROUPS for name in registry.installed(kind)]
)
def test_every_built_in_passes(kind, name):
    [report] = examine_all(name, kind=kind)
    assert report.passed, str(report)


def test_required_settings_need_an_example():
    class Needy(Shrunk):
        class Settings(FamilySettings):
            share: float

    with pytest.raises(InputError, match=r"'share'.*examples"):
        check_plugin(Needy)
    check_plugin(Needy, {"share": [1, 0.2]})


def test_refused_data_is_skipped_but_something_must_run():
    def one_column(self, path, shape):
        if len(shape.columns) != self.columns:
            raise plugin.SettingError("family", "wrong width.")

    check_plugin(simple(lambda _, problem: np.ravel, check=one_column, columns=1))
    with pytest.raises(AssertionError, match=r"refuses all.*wrong width"):
        check_plugin(simple(lambda _, problem: np.ravel, check=one_column, columns=99))


@pytest.mark.parametrize("estimator", ["dummy.DummyClassifier", "neighbors.KNeighborsClassifier"])
def test_odd_but_sound_estimators_raise_no_alarm(estimator):
    check_plugin("sklearn", {"estimator": f"sklearn.{estimator}"})


def test_a_lead_with_the_wrong_sign_is_caught(monkeypatch):
    monkeypatch.setattr(LogisticFits, "lead", lambda self, x: -np.diff(self.predict(x), axis=2)[:, :, 0])
    with pytest.raises(AssertionError, match="favours another class"):
        check_plugin("logistic")
