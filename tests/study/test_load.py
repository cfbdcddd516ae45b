import json
import pickle
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riskcurve.errors import InputError
from riskcurve.study.load import build_study, load_study

pytestmark = pytest.mark.usefixtures("site")

DATA = '[data]\nsource = "toy"\nn = 20\n'
MODEL = '[models.m]\nfamily = "poly"\n'
PLAIN = '[models.m]\nfamily = "plain"\n'
CV = '[validation.cv]\nscheme = "kfold"\n'
FULL = """
keep = ["curves", "coef"]
[data]
source = "toy"
sigma = [1, "x"]
n = { from = 10, to = 30, step = 10 }
features = { expr = "n / 4" }
columns = [["a"], ["a", "b"]]
[models.m]
family = "poly"
ridge.lam = [2, 1]
flip.shape = [1, 2]
degree = [1, 2]
[models.k]
family = "plain"
params = { b = [1, 2], a = [{ value = [1] }, [1, 1]], c = { value = [3, 3] }, d = { expr = "n / 2" } }
[validation.cv]
scheme = "kfold"
folds = [5, 10]
"""


def load(text, **options):
    return load_study(tomllib.loads(text), **options)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("degree = { from = 1, to = 3 }", [1, 2, 3]),
        ("degree = { from = 3, to = 1 }", [3, 2, 1]),
        ("degree = { from = 6, to = 1, step = -2 }", [6, 4, 2]),
        ("degree = { from = 1, to = 1e1, count = 3 }", [1, 6, 10]),
        ('degree = { from = 1, to = 4, count = 9, scale = "log" }', [1, 2, 3, 4]),
        ("degree = [1e2, 3]", [100, 3]),
        ("degree = [4]", [4]),
        ("net.share = { from = -0.3, to = 0.1, step = 0.1 }", [-0.3, -0.2, -0.1, 0.0, 0.1]),
        ("net.share = { from = 0, to = 1, count = 4 }", [0.0, 0.333333333333, 0.666666666667, 1.0]),
        ('ridge.lam = { from = 10, to = 1e-3, count = 5, scale = "log" }', [10.0, 1.0, 0.1, 0.01, 0.001]),
        ("ridge.lam = [1, 2]", [1.0, 2.0]),
    ],
)
def test_axis_values(line, expected):
    [axis] = load(DATA + MODEL + line).models["m"].axes
    assert repr(list(axis.values)) == repr(axis.labels.tolist()) == repr(expected)


def test_axes_come_in_file_order_and_cells_in_c_order():
    study = load(FULL)
    assert [axis.name for axis in study.data.axes] == ["sigma", "n", "columns"]
    assert [axis.name for axis in study.models["m"].axes] == ["ridge_lam", "degree"]
    assert [axis.name for axis in study.models["k"].axes] == ["b", "a"]
    assert study.data.axes[0].labels.tolist() == ["1.0", "x"]
    assert study.data.axes[1].long_name == "Training rows"
    cells = [study.data.settings(cell) for cell in range(study.data.cells)]
    assert [(s.sigma, s.n, s.features, s.columns) for s in cells] == [
        (sigma, n, features, columns)
        for sigma in (1.0, "x")
        for n, features in ((10, 3), (20, 5), (30, 8))
        for columns in (["a"], ["a", "b"])
    ]
    assert [settings.folds for settings in study.validations["cv"].settings(cells[0])] == [5, 10]
    assert study.validations["cv"].axes[0].name == "cv_folds"
    path, _ = study.models["k"].paths(cells[0])[3]
    assert repr(path.settings.params) == repr({"c": [3, 3], "b": 2, "a": [1, 1], "d": 5})


def test_simplicity():
    axes = (
        load(DATA + MODEL + "degree = [5, 1, 3]\nridge.lam = [1, 9, 5]\nnet.share = [3, 1]").models["m"].axes
    )
    assert [axis.simplicity.tolist() for axis in axes] == [[2, 0, 1], [2, 0, 1], [0, 1]]


def test_ties_chain_and_see_defaults():
    study = load(
        DATA
        + 'sigma = { expr = "features * high" }\nfeatures = { expr = "n / 2" }\n'
        + MODEL
        + CV
        + 'folds = { expr = "features - 1" }'
    )
    settings = study.data.settings(0)
    assert (settings.features, settings.sigma) == (10, 10.0)
    assert study.validations["cv"].settings(settings)[0].folds == 9


def test_a_bad_combination_is_refused_by_its_cell():
    data = load(DATA + "low = [0, 2]\nhigh = [3, 1]\n" + MODEL).data
    with pytest.raises(InputError, match=r"data\.high: must be above low"):
        data.settings(3)


def test_the_description_is_the_same_study_again():
    study = load(FULL, replicates=7)
    text = json.dumps(study.description)
    assert study.replicates == 7 and "replicates" not in study.description
    assert study.description["data"]["inputs"] == "uniform"
    again = load_study(json.loads(text))
    assert json.dumps(again.description) == text
    assert [axis.name for axis in again.models["m"].axes] == ["ridge_lam", "degree"]
    assert (
        build_study(*pickle.loads(pickle.dumps((study.raw, study.folder)))).description == study.description
    )
    assert study.versions["regularizer ridge"] == "riskcurve 1.2"


def test_equal_studies_have_equal_descriptions():
    short = load(DATA + MODEL + "degree = { from = 1, to = 2 }")
    long = load("seed = 0\n" + DATA + "sigma = 1\n" + MODEL + "degree = [1, 2]\nstandardize = true")
    assert json.dumps(short.description) == json.dumps(long.description)


def test_python_values():
    frame = pd.DataFrame({"tolist": [1.0]})
    data = {"source": "toy", "n": np.arange(1, 3), "sigma": np.float64(2), "path": frame, "columns": ("a",)}
    given = {"seed": 2**80, "data": data, "models": {"m": {"family": "poly", "degree": range(3)}}}
    study = load_study(given, overrides=["data.low=0"])
    assert study.data.settings(1).path is frame and study.data.settings(1).n == 2
    assert study.description["data"]["path"] == "<DataFrame>"
    assert study.seed == 2**80 and study.models["m"].candidates == 3 and "low" not in data
    data["path"] = Path("a.csv")
    assert load_study(given).data.settings(0).path == "a.csv"
    data["n"] = range(1, 10**30)
    with pytest.raises(InputError, match=r"data\.n.*limit"):
        load_study(given)


def test_overrides():
    sets = ["data.n=[5, 6]", "data.sigma = 0.1*x", "models.m.degree.to=4", 'models."m".ridge.lam=2', "seed=3"]
    study = load(DATA + MODEL + "degree = { from = 1, to = 2 }", overrides=sets)
    assert (study.seed, study.data.cells, study.models["m"].candidates) == (3, 2, 4)
    assert study.data.settings(0).sigma == "0.1*x"
    assert study.description["models"]["m"]["ridge"] == {"lam": 2.0}


@pytest.mark.parametrize("assignment", ["data.n", "=3", "data..n=3", "data.n=[1,", "data.n.to=3", "#=1"])
def test_bad_overrides(assignment):
    with pytest.raises(InputError, match="--set"):
        load(DATA + MODEL, overrides=[assignment])


def test_files(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(DATA + MODEL, encoding="utf-8-sig")
    assert load_study(path).folder == tmp_path
    with pytest.raises(InputError, match=r"stud\.toml.*Did you mean 'study\.toml'"):
        load_study(tmp_path / "stud.toml")
    with pytest.raises(InputError, match="cannot read"):
        load_study(tmp_path)
    for content, message in {
        b"seed = 1\n# caf\xe9": "line 2 is not UTF-8",
        b"[data\n": "line 1",
        b"a = " + b"[" * 5000: "not valid TOML",
    }.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_study(path)


REFUSED = [
    (MODEL, "needs a [data]"),
    (DATA, "needs a [models.NAME]"),
    ("sed = 1\n" + DATA + MODEL, "sed: unknown key. Did you mean 'seed'?"),
    ("seed = -1\n" + DATA + MODEL, "seed: should be greater than or equal to 0, not -1"),
    ("seed = [1, 2]\n" + DATA + MODEL, "seed: expected a whole number"),
    ("replicates = 2e12\n" + DATA + MODEL, "replicates: should be less"),
    ('loss = "sqared"\n' + DATA + MODEL, "Did you mean 'squared'?"),
    ('keep = ["coefs"]\n' + DATA + MODEL, "Did you mean 'coef'?"),
    ("n = 3\n" + DATA + MODEL, "in [data]"),
    (DATA + "seed = 1\n" + MODEL, "data.seed: unknown key. 'seed' belongs at the top"),
    (DATA + MODEL + "lam = 1", "'ridge.lam'"),
    (DATA + MODEL + "sigma = 1", "models.m.sigma: unknown key. 'sigma' goes with source = 'toy', in [data]"),
    (DATA + PLAIN + "degree = 1", "family = 'poly'"),
    (DATA + MODEL + "degre = 1", "models.m.degre: unknown key. Did you mean 'degree'?"),
    (DATA + MODEL + "rige.lam = 1", "Did you mean 'ridge'?"),
    (DATA + MODEL + "ridge.lambda = 1", "models.m.ridge.lambda: unknown key. Did you mean 'lam'?"),
    (DATA + MODEL + "ridge = 1", "ridge.lam = VALUE"),
    (
        DATA + MODEL.replace("poly", "poli"),
        "models.m.family: no family is named 'poli'. Did you mean 'poly'?",
    ),
    (DATA + MODEL.replace("family", "famly"), "models.m.famly: unknown key. Did you mean 'family'?"),
    (DATA + "[models.m]", "models.m.family: this key is required"),
    (DATA + MODEL + '[validation]\nscheme = "kfold"', "[validation.NAME]"),
    (DATA.replace("n = 20", "") + MODEL, "data.n: this setting is required"),
    (DATA.replace("20", "true") + MODEL, "data.n: expected a whole number, not true"),
    (DATA.replace("20", "1e30") + MODEL, "is too large"),
    (DATA + "sigma = -1\n" + MODEL, "data.sigma: should be greater than or equal to 0"),
    (DATA + "sigma = false\n" + MODEL, "data.sigma: expected a number or text in quotes"),
    (DATA + "low = nan\n" + MODEL, "data.low: should be a finite number"),
    (DATA + "low = 2020-01-01\n" + MODEL, "data.low: expected a number"),
    (DATA + 'inputs = "norml"\n' + MODEL, "Did you mean 'normal'?"),
    (DATA + MODEL + "ridge.lam = [1, -1]", "models.m.ridge.lam: should be greater"),
    (DATA + MODEL + "ridge.lam = [1, 1.0]", "1.0 comes more than once"),
    (DATA + MODEL + "degree = []", "models.m.degree: the list is empty"),
    (DATA + MODEL + "degree = 1.5", "whole number"),
    (DATA + MODEL + "degree = [1, { from = 2, to = 3 }]", "plain values"),
    (DATA + MODEL + "degree = {}", "models.m.degree.from"),
    (DATA + MODEL + "degree = { form = 1, to = 3 }", "Did you mean 'from'?"),
    (DATA + MODEL + 'degree = { from = "a", to = 3 }', "models.m.degree.from: expected"),
    (DATA + MODEL + "degree = { from = nan, to = 1 }", "models.m.degree.from: should be a finite"),
    (DATA + MODEL + "degree = { from = 1, to = inf }", "models.m.degree.to"),
    (DATA + MODEL + "degree = { from = 1, to = 3, step = 0 }", "never get"),
    (DATA + MODEL + "degree = { from = 1, to = 3, step = -1 }", "never get"),
    (DATA + MODEL + "degree = { from = 1, to = 3, step = 0.5 }", "whole numbers"),
    (DATA + MODEL + "degree = { from = 1, to = 3, step = 1, count = 3 }", "not both"),
    (DATA + MODEL + "degree = { from = 1, to = 3, count = 1 }", "at least 2"),
    (DATA + MODEL + "degree = { from = 1, to = 3, value = 1 }", "stand alone"),
    (DATA + MODEL + "degree = { from = 1, count = 3, to = 1" + "0" * 400 + " }", "too large"),
    (DATA + MODEL + "ridge.lam = { from = 0.1, to = 0.5 }", "step or count"),
    (DATA + MODEL + 'ridge.lam = { from = 1, to = 9, scale = "log" }', "takes count"),
    (DATA + MODEL + 'ridge.lam = { from = 0, to = 1, count = 3, scale = "log" }', "above 0"),
    (DATA + MODEL + "standardize = { from = 0, to = 1 }", "takes a number"),
    (DATA + MODEL + 'degree = { expr = "m / 2" }', "models.m.degree.expr"),
    (DATA + MODEL + 'degree = { expr = "1 / (n - 20)" }', "not finite"),
    (DATA + MODEL + 'degree = { expr = "features" }', "data.features to be set"),
    (DATA + MODEL + 'bandwidth = { expr = "-n" }', "expr = '-n'"),
    (DATA + 'low = { expr = "high" }\nhigh = { expr = "low" }\n' + MODEL, "depends on itself"),
    (DATA + PLAIN + "ridge.lam = 1", "'plain' does not take the regularizer 'ridge'"),
    (DATA + MODEL + "net.lam = 1\nlasso.lam = 1", "'net' and 'lasso' cannot be combined"),
    (DATA + MODEL + "ridge.lam = { from = 1, to = 2, count = 10000000000 }", "ridge.lam (10,000,000,000"),
    (DATA + MODEL + "ridge.lam = { from = 0, to = 1e300, step = 1e-300 }", "1,000,000 candidates"),
    (DATA.replace("20", "{ from = 1, to = 1000001 }") + MODEL, "1,000,000 cells"),
    (DATA.replace("20", "{ from = 1, to = 1e6 }") + MODEL + "degree = { from = 0, to = 100 }", "in all"),
    (DATA + MODEL + CV + "folds = { from = 2, to = 1e5 }", "validation.cv.folds"),
    (DATA + MODEL.replace(".m]", ".selection]"), "uses the name 'selection'"),
    (DATA + MODEL + CV.replace("cv", "risk_se"), "uses the name 'risk_se'"),
    (DATA + PLAIN + "params.noise = [1, 2]", "uses the name 'noise'"),
    (DATA + MODEL.replace(".m]", '."a/b"]'), "no slash"),
    (DATA + MODEL.replace(".m]", '.""]'), "printable"),
    (DATA + MODEL + CV.replace("cv", "m"), "validation.m and models.m"),
    (DATA + "low = [0]\n" + MODEL.replace(".m]", ".low]"), "models.low and data.low"),
    (DATA + "low = [0]\n" + PLAIN + "params.low = [1]", "models.m.params.low and data.low"),
    (DATA + MODEL + "degree = [1]\n" + CV.replace("cv", "degree"), "validation.degree and models.m.degree"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals(text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert message in str(refusal.value)
