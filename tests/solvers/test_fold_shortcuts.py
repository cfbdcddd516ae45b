"""Whole runs give the same figures with the linear solvers' shortcuts as without them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import naive
import riskcurve
from riskcurve.solvers.linear_family import LinearFits
from riskcurve.solvers.ridge import Ridge
from riskcurve_plugins.schemes.splitting import KFold

LAMS = {"lam": [0.01, 0.1, 1, 10, 100, 1e4, 1e9]}
MODELS = {
    "nested": {"family": "linear", "terms": [0, 2, 6], "intercept": [True, False]},
    "ridge": {"family": "linear", "ridge": LAMS, "standardize": [True, False]},
    "lasso": {"family": "linear", "lasso": LAMS},
    "descent": {"family": "linear", "early_stopping": {"steps": [3, 50]}},
    "forward": {"family": "best_subset", "terms": [1, 4], "search": "forward"},
}
SCHEMES = {
    "cv": {"scheme": "kfold", "folds": [2, 7], "repeats": 2},
    "boot": {"scheme": "bootstrap632", "repeats": 5},
    "lone": {"scheme": "holdout", "fraction": 0.5},
}


@pytest.mark.parametrize("sigma", [1.0, 1e-7], ids=["noisy", "nearly exact"])
def test_folds_and_resamples_from_gram_matrices_equal_refits(monkeypatch, sigma):
    data = {"source": "linear", "features": 6, "nonzero": 4, "correlation": 0.7, "n": 103, "sigma": sigma}
    study = {"data": data, "models": MODELS, "validation": SCHEMES}
    quick = riskcurve.run(study, replicates=6)
    for shortcut in ("held_out", "held_out_error"):
        monkeypatch.setattr(LinearFits, shortcut, lambda *_: None)
    slow = riskcurve.run(study, replicates=6)
    for path in (f"{m}/{v}/{name}" for m in MODELS for v in SCHEMES for name in ("error", "fold_se")):
        assert np.isfinite(slow[path]).all()
        assert_allclose(quick[path], slow[path], rtol=1e-5, err_msg=path)


@pytest.mark.parametrize("lams", [[0.0, 2.0], LAMS["lam"]])
def test_degrees_of_freedom_equal_the_summed_leverages(monkeypatch, lams):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((30, 11)), rng.standard_normal(30)
    x[:, 1] = 4.0
    model = {"family": "linear", "terms": [0, 3, 11], "ridge": {"lam": lams}}
    quick = naive.run_table(x, y, model, validation={"v": {"scheme": "aic"}})
    monkeypatch.setattr(Ridge, "dof", Ridge._summed_leverages)
    slow = naive.run_table(x, y, model, validation={"v": {"scheme": "aic"}})
    assert_allclose(quick["v/score"], slow["v/score"], rtol=1e-12)


def test_a_scheme_may_give_some_sets_fewer_repeats(monkeypatch):
    def uneven(self, settings, sets, population, splits=KFold.splits):
        every = splits(self, settings, sets, population)
        return every.part(0, len(every) - settings.folds)

    monkeypatch.setattr(KFold, "splits", uneven)
    data, validation = (
        {"source": "linear", "features": 2, "n": 100},
        {"cv": {"scheme": "kfold", "repeats": 2}},
    )
    study = {"data": data, "models": {"m": {"family": "linear"}}, "validation": validation}
    quick = riskcurve.run(study, replicates=4)
    monkeypatch.setattr(LinearFits, "held_out_error", lambda *_: None)
    assert_allclose(quick["m/cv/error"], riskcurve.run(study, replicates=4)["m/cv/error"])
    assert np.isfinite(quick["m/cv/error"])
