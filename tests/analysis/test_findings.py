"""Findings on studies whose answers are known."""

import numpy as np
import pandas as pd
import pytest

import riskcurve
from riskcurve.analysis.findings.curve import Curve, landmarks
from riskcurve.analysis.summary import findings

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.3}
LINE, MEAN = {"family": "polynomial", "degree": 1}, {"family": "linear", "terms": 0}
CV = {"cv": {"scheme": "kfold", "folds": 5}}


@pytest.fixture
def found(tmp_path):
    """Runs a study, and gives its findings by kind (the first of each), with the cautions by verdict."""

    def found(data, models, replicates=500, select=(), **top):
        study = {"data": data, "models": models} | top
        riskcurve.run(study, tmp_path / "out.h5", replicates=replicates, overwrite=True, threads=1)
        every = findings(str(tmp_path / "out.h5"), select)
        return {each.verdict if each.kind == "caution" else each.kind: each for each in every[::-1]} | {
            "all": every
        }

    return found


def table(seed, signal, rows=200, classes=False, **settings):
    draws = np.random.default_rng(seed).standard_normal((rows, 5))
    frame = pd.DataFrame(draws[:, 1:], columns=list("abcd"))
    y = signal * draws[:, 1] + draws[:, 0]
    return {
        "source": "table",
        "path": frame.assign(y=(y > 0) * 1 if classes else y),
        "target": "y",
    } | settings


@pytest.mark.parametrize("n", [200, [50, 100, 200]])
def test_a_line_underfits_a_sine_and_more_data_does_not_help(found, n):
    answers = found(SINE | {"n": n}, {"line": LINE})
    assert answers["fit"].verdict == "underfits" and answers["more_data"].verdict == "no_help"
    assert answers["fit"].evidence["bias2"] == pytest.approx(0.171, abs=0.001)


def test_degree_ten_overfits_twenty_rows_and_more_data_helps(found):
    answers = found(SINE | {"n": 20}, {"wiggly": LINE | {"degree": 10}})
    assert answers["fit"].verdict == "overfits" and answers["more_data"].verdict == "helps"
    assert (
        "the mean risk of wiggly" in answers["heavy_tail"].sentence
        and "gain" not in answers["more_data"].sentence
    )


def test_a_line_underfits_rings_though_its_variance_is_above_its_bias(found):
    answers = found({"source": "circles", "n": 100}, {"line": {"family": "logistic"}}, 64)
    assert answers["fit"].verdict == "underfits"


def test_the_ends_of_a_grid_are_told_apart_from_its_best(found):
    answers = found(SINE | {"n": 100}, {"poly": LINE | {"degree": [0, 3, 5, 10]}})
    ends = [(each.candidate["degree"], each.verdict) for each in answers["all"] if each.kind == "extremes"]
    assert ends == [(0, "underfits"), (10, "overfits")]
    assert answers["fit"].verdict == "good" and answers["baseline"].verdict == "beats"


@pytest.mark.parametrize(("other", "verdict"), [(1, "clear"), (3, "tied")])
def test_a_winner_is_named_only_beyond_its_uncertainty(found, other, verdict):
    winner = found(SINE | {"n": 50}, {"cubic": LINE | {"degree": 3}, "other": LINE | {"degree": other}})[
        "winner"
    ]
    assert (winner.model, winner.verdict) == ("cubic", verdict)


def test_a_small_holdout_chooses_worse_than_folds(found):
    schemes = {"few": {"scheme": "holdout", "fraction": 0.1}} | CV
    scheme = found(SINE | {"n": 100}, {"poly": LINE | {"degree": [1, 3, 5]}}, validation=schemes)["scheme"]
    assert scheme.candidate["validation"] == "cv" and "the worst, few" in scheme.sentence


@pytest.mark.parametrize(
    "sizes", [[30, 40, 60], [40, 80, 160], [30, 60, 100, 200, 400], [100, 110, 120, 130]]
)
def test_the_forecast_covers_the_known_curve_of_least_squares(found, sizes):
    data = {"source": "linear", "features": 20, "sigma": 1.0, "n": sizes}
    more = found(data, {"fit": {"family": "linear"}}, 1000)["more_data"]
    now, then = ((1 + 1 / n) * (n - 2) / (n - 22) for n in (sizes[-1], 2 * sizes[-1]))
    assert more.cell == {"n": sizes[-1]}
    assert more.evidence["gain_low"] < 1 - then / now < more.evidence["gain_high"] < 4 * (1 - then / now)


@pytest.mark.parametrize("noise", [0.0005, 0.01])
@pytest.mark.parametrize(
    "law",
    [
        lambda n: 1 + 5 * n**-0.3,
        lambda n: 1 + 50 / n,
        lambda n: 0.2 + 2 * n**-0.5 + 900 / n**2,
        lambda n: 9 / np.log(n),
    ],
)
def test_intervals_cover_noisy_curves_of_many_shapes(law, noise):
    sizes, rng = np.array([50.0, 100, 200, 400]), np.random.default_rng(0)
    errors = noise * law(sizes)
    drops = [
        Curve(sizes, law(sizes) + errors * rng.standard_normal(4), errors, 0).doubling() for _ in range(20)
    ]
    assert sum(drop.low <= law(400) - law(800) <= drop.high for drop in drops) >= 19


def test_a_dense_axis_is_read_far_enough_back():
    sizes = np.arange(10.0, 801)
    assert sizes[landmarks(sizes)].tolist() == [100, 200, 400, 800]


def test_a_curve_that_is_not_falling_gets_no_forecast(found):
    more = found(SINE | {"truth": "0 * x", "n": [50, 100, 200]}, {"near": {"family": "knn", "k": 1}}, 200)
    assert more["more_data"].verdict == "no_forecast" and "forecast" not in more["more_data"].evidence


@pytest.mark.parametrize("n", [20, [20, 26, 32]])
def test_least_squares_promises_nothing_before_its_peak(found, n):
    more = found({"source": "linear", "features": 40, "n": n}, {"fit": {"family": "linear"}}, 64)
    assert more["more_data"].verdict == "unclear"


def test_a_heavy_tailed_curve_is_read_by_its_median(found):
    more = found(SINE | {"n": [15, 20, 30]}, {"wiggly": LINE | {"degree": 10}})["more_data"]
    assert more.verdict == "helps" and "median risk" in more.sentence


@pytest.mark.parametrize("classes", [False, True])
def test_noise_is_not_taken_for_a_signal(found, classes):
    family = (
        {"family": "logistic", "degree": [0, 1]} if classes else {"family": "linear", "terms": [0, 1, 2, 4]}
    )
    models = {"fit": family, "near": {"family": "knn", "k": [1, 3, 10, 30, 60]}}
    verdicts = [
        found(table(seed, 0, 100, classes, n=85), models, 20)["baseline"].verdict for seed in range(12)
    ]
    assert set(verdicts) == {"nothing"}


@pytest.mark.parametrize("loss", ["zero_one", "brier", "log"])
def test_a_modest_signal_in_unequal_classes_is_found(found, loss):
    """The gap is too small for two separate error bars to show."""
    data = table(0, 0.7, 460, n=368)
    data["path"]["y"] = (data["path"]["y"] > 0.5) * 1
    models = {"fit": {"family": "logistic", "degree": [0, 1], "ridge": {"lam": np.arange(1.0, 80).tolist()}}}
    answers = found(data, models, 40, loss=loss)
    assert answers["baseline"].verdict == "beats"
    assert answers["baseline"].evidence["gap"] < 4 * np.sqrt(2) * answers["best"].evidence["se"]


def test_a_rare_miss_gets_a_binomial_error_bar(found):
    best = found(table(0, 40, 300, True, n=270), {"t": {"family": "tree", "depth": [0, 1]}}, 400)["best"]
    risk = best.evidence["value"]
    assert 0 < risk < 0.03 and best.evidence["se"] == pytest.approx(np.sqrt(risk * (1 - risk) / 300), rel=0.2)


def test_a_table_with_a_signal_gets_the_four_answers_at_its_largest_n(found):
    models = {
        "mean": MEAN,
        "line": {"family": "linear", "terms": [1, 4]},
        "near": {"family": "knn", "k": [1, 3]},
    }
    answers = found(table(0, 0.7, n=[40, 80, 170]), models, 40, validation=CV)
    assert answers["winner"].model == "line" and answers["baseline"].verdict == "beats"
    assert answers["all"][0].sentence.startswith("With n = 170, the best model") and len(answers["all"]) < 14
    estimate = answers["estimate"].evidence
    assert (
        estimate["se"] == pytest.approx(0.11, rel=0.4) and abs(estimate["value"] - 1) < 2.5 * estimate["se"]
    )
    assert answers["more_data"].verdict != "helps" and "regret_bias" in answers


def test_a_memoriser_overfits_a_whole_table_whose_best_error_is_optimistic(found):
    answers = found(table(0, 1), {"near": {"family": "knn", "k": [1, 2]}}, 3, validation=CV)
    assert answers["fit"].verdict == "overfits" and "optimistic" in answers and "estimate" not in answers


def test_many_cells_give_few_sentences_and_a_slice_its_own(found):
    data = SINE | {"n": list(range(20, 50)), "sigma": {"from": 0.1, "to": 2, "count": 10}}
    models = {"poly": LINE | {"degree": [0, 1, 3]}}
    answers = found(data, models, 4)
    assert len(answers["all"]) < 12 and "few_replicates" in answers and answers["sweep"].verdict == "varies"
    assert found(data, models, 4, ["n=30", "sigma=2"])["best"].cell == {"n": 30, "sigma": 2}


@pytest.mark.parametrize("replicates", [1, 40])
def test_a_perfect_fit_divides_by_nothing(found, replicates):
    data = SINE | {"truth": "0 * x", "sigma": 0, "n": [10, 20, 40]}
    assert found(data, {"poly": LINE | {"degree": [0, 1]}, "mean": MEAN}, replicates, validation=CV)["all"]
