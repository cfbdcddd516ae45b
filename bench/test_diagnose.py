"""`riskcurve diagnose` from start to finish, against scikit-learn over the same grids.

The peer is `learning_curve` around a `GridSearchCV`: the same sizes, folds and candidates, with the search
nested in each training set. It is timed on one replicate and scaled to the study's number, since every
replicate is the same work. Both sides get one thread. Only riskcurve's time includes starting up, reading
the table and writing the report.
"""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from figures import record
from measuring import COMMAND, call, peak_megabytes, seconds
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit, learning_curve
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import riskcurve

TASKS = pytest.mark.parametrize("classes", [False, True], ids=["numbers", "classes"])


def make_table(folder, rows, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 10))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] / 2 + x[:, 3] + rng.normal(0, 0.5, rows)
    y = (y > 0).astype(int) if classes else y - y.mean()  # KernelRidge has no intercept
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(folder / "table.csv", index=False)
    command = [COMMAND, "diagnose", str(folder / "table.csv"), "--target", "y", "-o", str(folder / "out")]
    return x, y, [*command, "--overwrite"]


def title(rows, classes):
    return f"Diagnose: {rows:,} rows, {'classes' if classes else 'numbers'}"


def peer_grid(name, axes, n, classes):
    """A model's candidates, as settings of the pipeline."""
    lam = axes.get("ridge_lam", axes.get("lasso_lam"))
    if name in ("ridge", "polynomial"):
        fit = (LogisticRegression(), "C", 0.5 / lam) if classes else (Ridge(), "alpha", lam)
    elif name == "lasso":
        sparse = LogisticRegression(l1_ratio=1, solver="liblinear")
        fit = (sparse, "C", 1 / lam) if classes else (Lasso(), "alpha", lam / (2 * n))
    elif name == "tree":
        tree = DecisionTreeClassifier() if classes else DecisionTreeRegressor()
        fit = (tree, "max_leaf_nodes", axes["leaves"][axes["leaves"] > 1])
    elif name == "knn":
        knn = KNeighborsClassifier() if classes else KNeighborsRegressor()
        fit = (knn, "n_neighbors", axes["k"][axes["k"] < 0.75 * n])
    elif name == "baseline":
        return {"fit": [DummyClassifier() if classes else DummyRegressor()]}
    else:
        fit = (SVC(), "C", 0.5 / lam) if classes else (KernelRidge(kernel="rbf"), "alpha", lam)
    grid = {"fit": [fit[0]], f"fit__{fit[1]}": fit[2].tolist()}
    if "bandwidth" in axes:
        grid["fit__gamma"] = (0.5 / axes["bandwidth"] ** 2).tolist()
    if "degree" in axes:
        grid["basis"] = [PolynomialFeatures(degree, include_bias=False) for degree in axes["degree"].tolist()]
    return grid


def peer_replicate(x, y, result, classes):
    study = json.loads(result.attrs["study"])
    axes = {name: {key: axis.values for key, axis in result[name].coords.items()} for name in study["models"]}
    pipeline = Pipeline([("basis", "passthrough"), ("scale", StandardScaler()), ("fit", Ridge())])
    scoring = "accuracy" if classes else "neg_mean_squared_error"
    for n in result["n"].values.tolist():
        grids = [peer_grid(name, own, n, classes) for name, own in axes.items()]
        search = GridSearchCV(pipeline, grids, scoring=scoring, cv=study["validation"]["cv"]["folds"])
        split = ShuffleSplit(1, train_size=n, random_state=0)
        learning_curve(search, x, y, train_sizes=[n], cv=split, scoring=scoring)


@TASKS
def test_1000_rows_take_under_20_seconds(benchmark, tmp_path, classes):
    *_, command = make_table(tmp_path, 1000, classes)
    call(command)  # so that the kernels are compiled
    benchmark.pedantic(call, (command,), rounds=2)
    record(title(1000, classes), benchmark.stats["min"], "s", most=20)


@TASKS
def test_1000_rows_are_20_times_as_fast_as_scikit_learn(benchmark, tmp_path, classes):
    x, y, command = make_table(tmp_path, 1000, classes)
    call(command)
    benchmark.pedantic(call, ([*command, "--threads", "1"],))
    result = riskcurve.load(tmp_path / "out" / "result.h5")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        peer = seconds(peer_replicate, x, y, result, classes) * int(result["replicates_done"].min())
    ratio = peer / benchmark.stats["min"]
    record(f"{title(1000, classes)}, speed against scikit-learn on one core", ratio, "×", least=20)


@pytest.mark.long
@TASKS
def test_100000_rows_take_minutes_and_under_2_gb(benchmark, tmp_path, classes):
    *_, command = make_table(tmp_path, 100_000, classes)
    megabytes = benchmark.pedantic(peak_megabytes, ([*command, "--threads", "2"],))
    record(title(100_000, classes), benchmark.stats["min"], "s", most=360)
    record(f"{title(100_000, classes)}, peak memory", megabytes, "MB", most=2000)
