"""The study that a table is given."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskcurve.diagnosis.design import Design, design
from riskcurve.diagnosis.study_text import study_text
from riskcurve.diagnosis.survey import Survey
from riskcurve.errors import InputError


def frame(rows, width=3, classes=0):
    rng = np.random.default_rng(0)
    y = [f"c{row % classes}" for row in range(rows)] if classes else rng.normal(size=rows)
    return pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x").assign(y=y)


def designed(table, loss=None, **settings):
    survey = Survey({"source": "table", "path": table, "target": "y", **settings}, Path(), {})
    chosen = design(survey, 0, loss)
    assert not any("too few rows" in note for note in survey.plan(chosen.document).notes)
    return chosen


def names(chosen):
    return [model.name for model in chosen.models]


@given(st.integers(10, 400), st.sampled_from([1, 2, 7, 60]), st.sampled_from([0, 2, 5]))
def test_any_table_gets_a_valid_study_with_a_learning_curve(rows, width, classes):
    chosen = designed(frame(rows, width, classes))
    assert names(chosen)[:3] == ["baseline", "ridge", "lasso"]
    assert len(chosen.data["n"]) >= 3 and chosen.data["n"][-1] <= 0.8 * rows
    assert chosen.replicates >= 10 and chosen.replicates % 2 == 0


@given(st.lists(st.integers(1, 30), min_size=5, max_size=25))
def test_groups_of_any_sizes_get_a_valid_study_or_a_word_about_groups(sizes):
    table = frame(sum(sizes)).assign(site=np.repeat(np.arange(len(sizes)), sizes))
    try:
        designed(table, group_column="site")
    except InputError as error:
        assert "group" in str(error) and "folds" not in str(error)


def test_a_long_table_gets_no_kernel_matrix():
    assert names(designed(frame(20_000)))[-1] == "random_features"
    chosen = designed(frame(20_000, classes=2))
    assert "svm" not in names(chosen) and "svm" in chosen.notes[-1]


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_wide_table_gets_the_lasso_and_no_polynomial(classes):
    found = names(designed(frame(100, 3000, classes)))
    assert "lasso" in found and "polynomial" not in found


def test_the_lasso_grid_follows_the_units_of_the_target():
    table = frame(50)
    small, large = (designed(table.assign(y=table.y * unit)).models[2].settings for unit in (1, 1e30))
    assert large["lasso"]["lam"]["to"] == pytest.approx(1e30 * small["lasso"]["lam"]["to"])


def test_imbalanced_classes_are_scored_on_probabilities_unless_the_user_says_otherwise():
    table = frame(200).assign(y=["rare"] * 6 + ["usual"] * 194)
    chosen = designed(table)
    assert chosen.loss == "brier" and "svm" not in names(chosen)
    assert "97.0%" in chosen.notes[0] and "'rare'" in chosen.notes[1]
    assert designed(table, "zero_one").loss == "zero_one"


@given(st.text(), st.lists(st.text()), st.floats(1e-300, 1e300))
def test_any_name_survives_the_study_file(name, columns, number):
    data = {"path": name, "drop": columns, "n": [5], "number": number}
    chosen = Design(data, 5, "squared", 0, notes=(name,))
    assert tomllib.loads(study_text(chosen).encode().decode())["data"] == data


def test_the_study_file_says_what_was_designed():
    chosen = designed(frame(100))
    chosen.data["path"] = "table.csv"
    assert tomllib.loads(study_text(chosen)) == chosen.document
