"""Runs the code of docs/plugins.md. A block's first line names its file."""

import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import riskcurve
from riskcurve.plugin import check_plugin

TUTORIAL = Path(__file__).parents[2] / "docs" / "plugins.md"
COMMAND = str(Path(sys.executable).with_name("riskcurve"))


@pytest.fixture(autouse=True)
def files(install, tmp_path):
    for name, text in re.findall(r"```\w+\n# (\w+\.\w+).*?\n(.*?)```", TUTORIAL.read_text("utf-8"), re.S):
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(text)
    install(tmp_path)


def test_the_family_and_its_compiled_twin_give_the_same_numbers():
    twin = importlib.import_module("compiled").CompiledSmoother
    check_plugin("smoother")
    check_plugin(twin)
    plain = riskcurve.run("study.toml", threads=1)
    compiled = riskcurve.run("study.toml", plugins={"smoother": twin})
    assert plain["mine/risk"].values.argmin() == 1
    for name in ("mine/risk", "mine/variance", "mine/cv/error"):
        assert_allclose(compiled[name], plain[name], rtol=1e-9)


def test_a_second_process_compiles_nothing_for_the_penalty():
    check_plugin("capped")
    model = 'models.mine={family = "polynomial", degree = 5, capped.lam = [1, 10]}'
    riskcurve.run("study.toml", overrides=[model])
    words = [COMMAND, "run", "study.toml", "-o", "out.h5", "--set", model]
    assert "Compiling" not in subprocess.run(words, capture_output=True, text=True, check=True).stderr


def test_the_notebook_and_the_estimator_run():
    assert np.isfinite(runpy.run_path("notebook.py")["result"]["sparse/risk"]).all()
    shallow, deep = riskcurve.run("estimator.toml", threads=1)["forest/risk"].values
    assert deep < shallow


def test_the_other_kinds_keep_the_contract_and_work_together():
    others = importlib.import_module("others")
    plugins = {name.lower(): getattr(others, name) for name in ("Impatient", "Dropout", "Step", "Halves")}
    for plugin in plugins.values():
        check_plugin(plugin)
    study = {
        "data": {"source": "step", "n": 400},
        "models": {"m": {"family": "linear", "impatient": {"steps": 20}, "dropout": {}}},
        "validation": {"v": {"scheme": "halves"}},
    }
    result = riskcurve.run(study, replicates=50, plugins=plugins)
    # The best line through a step misses it by 1 / 4 in mean square.
    assert_allclose([result["m/risk"], result["m/v/error"]], 1.25, rtol=0.03)
