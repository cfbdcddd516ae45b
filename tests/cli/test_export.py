"""`export`, `--select`, and what every reader does with a bad file."""

import csv
import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import riskcurve
from riskcurve.analysis import records
from riskcurve_cli.main import commands

ODD = "=1+1 <b>|$_%&"
STUDY = {
    "keep": ["coef", "curves", "replicates"],
    "data": {"source": "function", "truth": "sin(x)", "low": [-1.5, 0], "high": 6, "n": [30, 40, 60]},
    "models": {
        "poly": {"family": "polynomial", "degree": [1, 2, 3], "ridge": {"lam": [0.1, 1 / 3, 10.0]}},
        ODD: {"family": "linear", "intercept": [True, False]},
    },
    "validation": {"cv": {"scheme": "kfold", "folds": [3, 5]}, "train": {"scheme": "holdout"}},
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "out.h5"
    return path, riskcurve.run(STUDY, path, replicates=16)


def invoke(*words):
    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def export(stored, tmp_path):
    def export(name, *options):
        done = invoke("export", stored[0], "-o", tmp_path / name, *options)
        assert done.exit_code == 0, done.output
        return tmp_path / name

    return export


def read(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize("at_once", [1, 700, 10**6])
def test_every_figure_is_in_its_row_to_the_last_bit(stored, export, monkeypatch, name, at_once):
    monkeypatch.setattr(records, "_VALUES_AT_ONCE", at_once)
    rows, tree = read(export(name)), stored[1]
    assert len(rows) == 6 * (9 + 2) and list(rows)[:3] == ["model", "low", "n"]
    poly = rows[rows.model == "poly"].set_index(["low", "n", "degree", "ridge_lam"])
    expected = {
        "risk": tree["poly/risk"],
        "heavy_tail": tree["poly/heavy_tail"],
        "risk_quantile_0.5": tree["poly/risk_quantile"].sel(quantile=0.5),
        "coef_x": tree["poly/coef"].sel(term="x"),
        "train_error": tree["poly/train_error"],
        "train/error": tree["poly/train/error"],
        "cv_error_folds_5": tree["poly/cv/error"].sel(cv_folds=5),
        "cv_regret_folds_3_one_se": tree["poly/cv/regret"].sel(cv_folds=3, rule="one_se"),
    }
    for column, values in expected.items():
        assert poly[column].tolist() == values.broadcast_like(tree["poly/risk"]).values.ravel().tolist()
    assert poly.index.tolist() == tree["poly/risk"].to_series().index.tolist()
    assert rows[rows.model != "poly"].degree.isna().all() and set(rows.replicates_done) == {16}


def test_a_slice_has_the_same_figures(stored, export):
    words = ["n=30,60", "ridge_lam=0.3333", "degree=3", "degree=1", "model=poly", "cv_folds=5"]
    rows = read(export("rows.csv", *(f"--select={word}" for word in words)))
    expected = stored[1]["poly/risk"].isel(n=[0, 2], ridge_lam=[1], degree=[0, 2])
    assert rows.risk.tolist() == expected.values.ravel().tolist() and "cv_error_folds_3" not in rows
    summary = json.loads(invoke("show", stored[0], "--json", *(f"--select={word}" for word in words)).stdout)
    (model,) = summary["models"]
    assert [row["figures"]["risk"]["value"] for row in model["rows"]] == rows.risk.tolist()
    assert not model["choices"] and not summary["selection"]


def test_a_model_without_the_axis_is_kept_whole(export):
    rows = read(export("rows.csv", "--select", "intercept=False", "--columns", "risk"))
    assert len(rows) == 6 * (9 + 1) and list(rows)[-2:] == ["intercept", "risk"]


def test_names_stay_text_and_numbers_stay_numbers(export):
    with export("rows.csv").open(newline="") as stream:
        rows = list(csv.reader(stream))
    assert rows[-1][0] == f"'{ODD}" and rows[1][1] == "-1.5"
    assert read(export("rows.parquet")).model.iloc[-1] == ODD
    assert r"| =1+1 \<b\>\|\$\_%\& | -1.5 |" in export("rows.md").read_text()
    latex = export("rows.tex").read_text()
    assert r"=1+1 \textless{}b\textgreater{}\textbar{}\$\_\%\& & $-1.5$ &" in latex and r"risk\_se" in latex


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--select", "size=3"], "The choices are: model, low, n, cv_folds, degree"),
        (["--select", "n=31"], "The choices are: 30, 40, 60."),
        (["--select", "ridge_lam=0.3"], "0.1, 0.333333, 10"),
        (["--select", "model=pol"], "Did you mean 'poly'?"),
        (["--select", "n"], "NAME=VALUE"),
        (["--columns", "rsik"], "Did you mean 'risk'?"),
        (["-o", "rows.xlsx"], ".csv, .parquet, .md, .tex"),
        (["-o", "nowhere/rows.csv"], "there is no folder"),
    ],
)
def test_bad_options_name_the_fix_and_write_nothing(stored, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    done = invoke("export", stored[0], "-o", "rows.csv", *words)
    assert done.exit_code == 2 and message in done.stderr and not list(tmp_path.iterdir())


def test_neither_the_result_nor_its_table_is_overwritten(tmp_path):
    data, result = tmp_path / "data.csv", tmp_path / "out.csv"
    pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["x", "y"]).to_csv(data, index=False)
    study = {
        "data": {"source": "table", "path": str(data), "target": "y"},
        "models": {"m": {"family": "linear"}},
    }
    riskcurve.run(study, result)
    (tmp_path / "link.csv").symlink_to(result)
    for output in (data, result, tmp_path / "link.csv"):
        before = output.read_bytes()
        assert invoke("export", result, "-o", output).exit_code == 2 and output.read_bytes() == before


def test_a_failed_export_leaves_the_old_file(stored, export, monkeypatch):
    def interrupted(self):
        yield from ()
        raise KeyboardInterrupt

    path = export("rows.csv")
    before = path.read_bytes()
    monkeypatch.setattr(records.Records, "blocks", interrupted)
    assert invoke("export", stored[0], "-o", path).exit_code == 130
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99


def miscounted(path):
    with h5py.File(path, "r+") as file:
        file["replicates_done"][0, 0] = -5


@pytest.mark.parametrize("reader", [["show"], ["show", "--json"], ["export", "-o", "rows.csv"]])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("seed = 1"), "not a riskcurve result"),
        (lambda path: h5py.File(path, "w").close(), "not a riskcurve result"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"degree", b"degrea")), "damaged"),
        (miscounted, "damaged"),
        (newer, "Upgrade riskcurve"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_bad_file_gets_one_message(stored, tmp_path, monkeypatch, reader, spoil, message):
    monkeypatch.chdir(tmp_path)
    spoil(shutil.copyfile(stored[0], tmp_path / "bad.h5"))
    done = invoke(*reader, "bad.h5")
    assert done.exit_code == 2 and message in done.stderr and not (tmp_path / "rows.csv").exists()


def test_show_imports_nothing_heavy(stored):
    code = (
        "import sys; from riskcurve_cli.main import commands; "
        "commands(['show', sys.argv[1]], standalone_mode=False); "
        "assert not {'numba', 'xarray', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, stored[0]], check=True, capture_output=True)
