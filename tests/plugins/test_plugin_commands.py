"""riskcurve plugins list, show, check and new."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import reference
from click.testing import CliRunner

from riskcurve_cli.main import commands

ROOT = Path(__file__).parents[2]
TROUBLE = """
from riskcurve.plugin import SimpleFamily

class Flat(SimpleFamily):
    api_version = 1

    def fit(self, problem, settings):
        return lambda x: 0.0

class Old(Flat):
    api_version = 0
"""


def plugins(*words, status=0):
    result = CliRunner().invoke(commands, ["plugins", *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def package(install, name, **families):
    folder = Path(name).absolute()
    folder.mkdir()
    (folder / f"{name}.py").write_text(TROUBLE)
    entries = "".join(f'{word} = "{target}"\n' for word, target in families.items())
    header = f'[project]\nname = "{name}"\nversion = "1.0"\n[project.entry-points."riskcurve.families"]\n'
    (folder / "pyproject.toml").write_text(header + entries)
    install(folder)


def test_plugins_that_cannot_be_used_are_listed_by_package(install):
    package(install, "one", lost="absent:Flat", old="one:Old", knn="one:Flat", twice="one:Flat")
    package(install, "two", twice="two:Flat", flat="two:Flat")
    listed = plugins("list")
    assert "'lost' of the package one 1.0 failed to load (ModuleNotFoundError" in listed
    assert "'old' of the package one 1.0 has api_version 0" in listed
    assert "knn one 1.0 UNUSABLE" in listed and "packages one 1.0 and two 1.0" in listed
    assert listed.count("UNUSABLE") == 5
    assert "absent" in plugins("check", "lost", status=2)
    assert "FAIL runs, and gives finite results" in plugins("check", "flat", status=1)


def test_show_describes_each_plugin_of_a_name():
    shown = plugins("show", "linear")
    assert "linear: a family" in shown and "linear: a source" in shown and "Row weights: yes" in shown
    assert "terms: integer; default none; ≥ 0; low is simpler" in shown and "n: integer; required" in shown
    assert "a family" not in plugins("show", "linear", "--kind", "source")
    assert "Did you mean 'lasso'?" in plugins("show", "laso", status=2)


def test_check_takes_settings():
    assert "keeps the contract" in plugins("check", "kfold", "--set", "folds=[2, 7]")
    assert "Did you mean 'folds'?" in plugins("check", "kfold", "--set", "fold=3", status=1)


@pytest.mark.parametrize("kind", ["family", "regularizer"])
def test_a_new_package_passes_its_own_tests(install, kind):
    plugins("new", "My-own", "--kind", kind)
    install(Path("My-own").absolute())
    assert f"My-own: a {kind} of riskcurve-my-own 0.1.0" in plugins("show", "My-own")
    members = runpy.run_path("My-own/tests/test_riskcurve_my_own.py")
    tests = [test for name, test in members.items() if name.startswith("test_")]
    assert [test() for test in tests] == [None, None]
    assert "riskcurve-my-own" in plugins("new", "my_own", status=2)


def test_new_packages_pass_strict_mypy(install, tmp_path):
    for kind in ("family", "regularizer"):
        plugins("new", f"a_{kind}", "--kind", kind)
    words = [sys.executable, "-m", "mypy", "-p", "riskcurve_a_family", "-p", "riskcurve_a_regularizer"]
    env = os.environ | {"MYPYPATH": f"{tmp_path}/a_family:{tmp_path}/a_regularizer"}
    checked = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize(
    "name", ["../up", "2nd", "a b", "a.b", "end-", "é", "x" * 41, "Lasso", "knn", "risk", "degree", "cli"]
)
def test_a_name_that_would_not_work_is_refused(install, tmp_path, name):
    plugins("new", name, "--kind", "regularizer", status=2)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(install):
    Path("mine").mkdir()
    assert "exists already" in plugins("new", "mine", status=2) and not list(Path("mine").iterdir())


def test_the_generated_pages_are_up_to_date():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is out of date. Run `make docs`."
