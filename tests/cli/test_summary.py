import json

import numpy as np
import pytest
from click.testing import CliRunner

from riskcurve.layout import Dimension, Group, Layout, Variable
from riskcurve.store.format import StopReason
from riskcurve.store.values import Snapshot
from riskcurve.store.writing import open_store
from riskcurve_cli.main import commands


@pytest.fixture
def show(tmp_path):
    """Stores the given variables of one model in every cell that is done, and shows the file."""

    def show(variables, *options, cells=1, done=None, labels=None, message=""):
        count = len(next(iter(variables.values())))
        variables = {"train_error": np.ones(count)} | variables
        ranks = {"simplicity": json.dumps(list(range(count))[::-1])}
        axis = Dimension("lam", np.arange(count) if labels is None else np.array(labels), "penalty", ranks)
        quantile = Dimension("quantile", np.array([0.25, 0.5]), "quantile")

        def declare(folder):
            names = [path.rpartition("/")[2] for path in variables if path.rpartition("/")[0] == folder]
            return tuple(Variable(n, ("lam", "quantile")[: 1 + ("quantile" in n)], n) for n in names)

        groups = [Group("m", (axis, quantile), declare(""), {"family": "linear"})]
        groups += [Group("m/cv", (), declare("cv"), {"scheme": "kfold"})] if declare("cv") else []
        attributes = {
            "study": json.dumps({"replicates": 9, "data": {}, "models": {"m": {}}}),
            "task": "regression",
            "loss": "squared",
        }
        attributes |= {"source": "made", "notes": "Left out \x1b[2J3 rows."}
        data_axes = (Dimension("n", np.arange(cells) + 1, "rows"),) if cells > 1 else ()
        results = {f"m/{name}": np.array(values) for name, values in variables.items()}
        layout, path = Layout(data_axes, tuple(groups), attributes), tmp_path / "out.h5"
        with open_store(path, layout, replicates=9, state_bytes=0, overwrite=True) as store:
            finished = (9, StopReason.REPLICATES, results, {"m/failed": message}, None)
            store.save([Snapshot(cell, *finished) for cell in range(cells if done is None else done)])
        shown = CliRunner().invoke(commands, ["show", str(path), *options], catch_exceptions=False)
        assert shown.exit_code == 0, shown.output
        return shown.stdout

    return show


def starred(text):
    return [line.split() for line in text.splitlines() if line.startswith("*  ")]


def test_values_are_rounded_to_their_errors_and_the_best_is_marked(show):
    text = show({"risk": [1.23456, 0.54321, 7e9], "risk_se": [0.0123, 0.00456, 3e9]})
    assert "1.235 ± 0.012" in " ".join(text.split()) and "7.0e+09 ± 3e+09" in text
    assert starred(text) == [["*", "1", "0.543", "±", "0.005", "1"]]


def test_ties_go_to_the_simpler_candidate(show):
    assert starred(show({"risk": [1.0, 1.0, 2.0]}))[0][1] == "1"


def test_a_table_shows_the_error_of_its_finite_rows(show):
    nothing = [np.nan, np.nan]
    errors = {"cv/error": [3.0, 2.0], "cv/error_se": [0.001, 0.001], "cv/fold_se": [0.5, 0.4]}
    text = show({"risk": nothing, "test_se": nothing} | errors)
    assert "2.0 ± 0.4" in text and "0.001" not in text
    assert "best at lam = 1 (cv error 2.0 ± 0.4)" in text and "risk" not in text
    assert "1.0 ± 0.7" in show({"risk": [1.0, 2.0], "risk_se": [0.001, 0.001], "test_se": [0.7, 0.7]})


def test_heavy_tails_and_failures_are_pointed_out(show):
    tails = {"risk": [1, 90, np.nan], "heavy_tail": [0, 1, 0], "risk_quantile": [[0, 1], [2, 4.25], [0, 0]]}
    text = show(tails | {"failed": [0, 0, 0.5], "unconverged": [0.25, 0.1, 0]}, message="it diverged")
    assert ["1", "90", "!", "4.25", "1"] in [line.split() for line in text.splitlines()]
    assert "50% of fits failed, for 1 candidate: it diverged" in text
    assert "25% of fits did not converge, for 2 candidates" in text


def test_a_large_sweep_is_abridged_and_keeps_its_best(show):
    text = show({"risk": np.abs(np.arange(5000) - 1234.0)}, cells=100)
    assert len(text.splitlines()) < 170 and "of 500,000 rows" in text
    assert {row[2] for row in starred(text)} == {"1234"}


@pytest.mark.parametrize("done", [0, 2])
def test_an_unfinished_run_shows_what_it_has(show, done):
    text = show({"risk": [2.0, 1.0]}, cells=5, done=done)
    assert "Unfinished" in text and len(starred(text)) == done


def test_control_characters_stay_text(show):
    text = show({"risk": [1, 2], "failed": [0, 1]}, labels=["a\x1b[31m", "b\nc"], message="\x07")
    assert all(word in text for word in (r"a\x1b[31m", r"b\nc", r"\x07", r"\x1b[2J3 rows"))


def test_json_is_strict(show):
    summary = json.loads(show({"risk": [np.nan, 1.5, np.inf]}, "--json"), parse_constant=pytest.fail)
    rows = summary["models"][0]["rows"]
    assert [row["figures"]["risk"]["value"] for row in rows] == [None, 1.5, None]
    assert [row["candidate"] for row in rows if row["best"]] == [{"lam": 1}]


def finding(show, variables, **options):
    return json.loads(show(variables, "--json", **options))["models"][0]["picks"][0]


FOLDS = {"cv/error": [1, 1, 1, 1], "cv/fold_se": [9, 0.35, 9, 9]}


@pytest.mark.parametrize(
    ("errors", "basis", "words", "lam"),
    [
        (FOLDS | {"test_se": [0.1] * 4}, "fold_se", "one standard error of cv (0.35)", 3),
        (FOLDS | {"cv/fold_se": [np.nan] * 4, "test_se": [0.1] * 4}, "test_se", "the test rows (0.1)", 2),
        ({"risk_se": [0.001] * 4}, "one_percent", "1% of the best risk (0.01)", 1),
        ({"risk_se": [np.nan] * 4}, "one_percent", "1% of the best risk (0.01)", 1),
        ({"risk_se": [0.03] * 4}, "monte_carlo", "two Monte Carlo errors (0.06)", 2),
    ],
)
def test_the_simplest_adequate_is_within_what_one_data_set_resolves(show, errors, basis, words, lam):
    variables = {"risk": [1.001, 1.0, 1.05, 1.3]} | errors
    found = finding(show, variables)
    assert found["best"]["candidate"] == {"lam": 1} and found["margin"]["basis"] == basis
    assert found["simplest_adequate"]["candidate"] == {"lam": lam}
    text = " ".join(show(variables).split())
    assert words in text and (f"simplest adequate is lam = {lam} " if lam > 1 else "nothing simpler") in text


@pytest.mark.parametrize(
    ("labels", "risk", "end"),
    [
        ([0.1, 1.0, 10.0], [1, 2, 3], "lowest"),
        ([0.1, 10.0, 1.0], [3, 1, 2], "highest"),
        ([0.1, 10.0, 1.0], [3, 2, 1], None),
        ([0.0, 1.0, 10.0], [1, 2, 3], None),
        ([1, 2, 3], [1, 2, 3], None),
        ([0.1, 1.0, 10.0], [2, 1, 1], None),
        ([0.1, 1.0, 10.0], [2, 1.001, 1], None),
        ([0.1, 1.0], [1, 2], None),
        (["a", "b", "c"], [1, 2, 3], None),
    ],
)
def test_a_best_on_the_edge_of_its_grid_is_pointed_out(show, labels, risk, end):
    assert finding(show, {"risk": risk}, labels=labels)["edges"] == [{"axis": "lam", "end": end}] * bool(end)
    assert ("edge of its grid" in show({"risk": risk}, labels=labels)) == bool(end)


def test_a_classifier_and_a_patient_fit_get_their_columns(show):
    text = show({"risk": [1, 2], "bayes_risk": [0.5, 0.5], "stopped_step": [17, 40]})
    assert "Bayes risk is 0.5" in text and "stopped step" in text
    assert starred(text) == [["*", "0", "1", "1", "17"]]
