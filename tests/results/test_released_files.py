"""Files that releases wrote must open, whole, for ever. A new format gets a new folder."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import riskcurve
from riskcurve.store.format import FORMAT_VERSION
from riskcurve_cli.main import commands

HERE = Path(__file__).parent
KINDS = {"simulated", "curves", "classes", "table", "whole-table", "unfinished"}
each_file = pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-*/*.h5")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def command(*words):
    ran = CliRunner().invoke(commands, list(map(str, words)))
    assert ran.exit_code == 0, ran.output
    return ran.stdout


def test_every_format_has_a_file_of_each_kind():
    for version in range(1, FORMAT_VERSION + 1):
        assert {path.stem for path in (HERE / f"format-{version}").glob("*.h5")} == KINDS


@each_file
def test_every_stored_value_is_loaded(path):
    tree, names = riskcurve.load(path), []
    with h5py.File(path) as file:
        file.visititems(lambda name, node: names.append(name) if "long_name" in node.attrs else None)
        assert "replicates_done" in names and any(name.endswith("/train_error") for name in names)
        for name in names:
            stored = file[name].asstr()[()] if file[name].dtype == object else file[name][()]
            np.testing.assert_array_equal(tree[name].values, stored, err_msg=name)
        assert tree.attrs["study"] == file.attrs["study"]


@each_file
def test_every_command_reads_it_and_leaves_it_unchanged(path, tmp_path):
    before, tree = path.read_bytes(), riskcurve.load(path)
    assert json.loads(command("show", path, "--json"))["findings"]
    command("export", path, "-o", tmp_path / "rows.csv")
    command("report", path, "-o", tmp_path / "report.html")
    rows = pd.read_csv(tmp_path / "rows.csv")
    for model in json.loads(tree.attrs["study"])["models"]:
        exported = rows.loc[rows["model"] == model, "train_error"]
        np.testing.assert_array_equal(exported, tree[model]["train_error"].values.ravel())
        assert model in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert path.read_bytes() == before
