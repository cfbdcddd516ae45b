"""Summaries of real runs agree with what xarray reads from the same file."""

import numpy as np
import pandas as pd
import pytest

import riskcurve
from riskcurve.analysis.summary import summarise
from riskcurve.analysis.terminal import render

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.4, "n": [60, 120]}
MODELS = {
    "poly": {"family": "polynomial", "degree": [5, 3, 1], "ridge": {"lam": [0.01, 0.1, 10.0]}},
    "line": {"family": "linear"},
}
VALIDATIONS = {"cv": {"scheme": "kfold", "folds": [3, 5]}, "aic": {"scheme": "aic"}}


def summarised(folder, data, validation=VALIDATIONS, **top):
    study = {"data": data, "models": MODELS, "validation": validation} | top
    return riskcurve.run(study, folder / "out.h5", replicates=64), summarise(folder / "out.h5")


def table(**settings):
    x, noise = np.random.default_rng(0).standard_normal((2, 120))
    return {"source": "table", "path": pd.DataFrame({"x": x, "y": x**3 + noise}), "target": "y"} | settings


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return summarised(tmp_path_factory.mktemp("simulated"), SINE, keep=["coef"])


def test_earlier_axes_count_first_in_simplicity(simulated):
    result, summary = simulated
    assert [finding.cell for finding in summary.models[0].picks] == [{"n": 60}, {"n": 120}]
    for finding in summary.models[0].picks:
        risk = result["poly/risk"].sel(finding.cell).to_series()
        assert tuple(finding.best.candidate.values()) == risk.idxmin()
        margin = result["poly/cv/fold_se"].sel(finding.cell | finding.best.candidate | {"cv_folds": 3}).item()
        adequate = min(risk.index[risk <= risk.min() + margin], key=lambda pair: (pair[0], -pair[1]))
        assert tuple(finding.simplest_adequate.candidate.values()) == adequate


def test_each_validation_and_rule_has_its_choice(simulated):
    result, summary = simulated
    poly, line = summary.models
    choices = {(each.validation, each.rule): each for each in poly.choices if each.cell == {"n": 120}}
    assert len(choices) == 5 and "optimism" not in choices["aic", "min"].figures
    assert not line.choices and not line.picks
    choice = choices["cv[folds=5]", "one_se"]
    stored = result["poly/cv"].to_dataset().sel(n=120, cv_folds=5, rule="one_se")
    assert choice.share == stored["chosen"].sel(choice.pick) == stored["chosen"].max()
    assert len(choice.figures) == 4
    for name, figure in choice.figures.items():
        assert (figure.value, figure.se) == (stored[name], stored[f"{name}_se"])


def test_the_choice_among_models(simulated):
    result, summary = simulated
    last, stored = summary.selection[-1], result["selection/cv"].to_dataset().sel(n=120, cv_folds=5)
    assert len(summary.selection) == 4 and last.pick == {"model": "poly"}
    assert last.share == stored["chosen"].max() and last.figures["regret"].value == stored["regret"]


def test_kept_coefficients_are_counted(simulated):
    for row in simulated[1].models[0].rows:
        assert row.figures["nonzero_terms"].value == row.candidate["degree"]


def test_wide_tables_fold_and_lose_no_column(simulated):
    text = render(simulated[1])
    assert max(map(len, text.splitlines())) <= 120 and "biased upward" not in text
    assert all(
        word in text for word in ("cv error[folds=5]", "aic score", "optimism", "picks among the models")
    )


def test_regret_on_a_table_comes_with_its_warning(tmp_path):
    assert "regret is biased upward" in render(summarised(tmp_path, table(n=50))[1])


def test_a_whole_table_has_picks_and_no_regret(tmp_path):
    summary = summarised(tmp_path, table(), {"aic": {"scheme": "aic"}, "loo": {"scheme": "loo"}})[1]
    assert summary.models[0].best_by == "loo/error"
    assert "usual degree" in render(summary) and "regret" not in render(summary).lower()


def test_a_score_names_a_best_and_no_adequate_candidate(tmp_path):
    (finding,) = summarised(tmp_path, table(), {"bic": {"scheme": "bic"}})[1].models[0].picks
    assert finding.best.candidate["degree"] == 3 and finding.simplest_adequate is None
