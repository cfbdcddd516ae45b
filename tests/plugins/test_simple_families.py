"""Families that are written one fit at a time, and passed to `run` without a package."""

import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import riskcurve
from riskcurve.plugin import API_VERSION, Family, FamilySettings, Fits, SimpleFamily
from riskcurve.sweep import processes

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.3, "n": 20}
FOLDS = {"v": {"scheme": "kfold", "folds": 4}}


class Line(SimpleFamily):
    api_version = API_VERSION
    takes = ("ridge", "rows")

    def fit(self, problem, settings):
        x, w = problem.x[:, 0], problem.weights
        x0, y0 = np.average(x, weights=w), np.average(problem.y, weights=w)
        slope = (w * (x - x0)) @ problem.y / (w @ (x - x0) ** 2 + problem.ridge)
        return lambda new: y0 + slope * (new[:, 0] - x0)


class Fragile(SimpleFamily):
    api_version = API_VERSION

    class Settings(FamilySettings):
        needs: int = 0
        late: bool = False

    def fit(self, problem, settings):
        def predict(new):
            if len(problem.y) < settings.needs:
                raise ValueError("too few rows")
            return np.full(len(new), problem.y.mean())

        if not settings.late:
            predict(problem.x)
        return predict


class Means(Fits):
    def __init__(self, y, needs):
        if y.shape[1] < needs.max():
            raise ValueError("too few rows")
        self.means = y.mean(1)[:, None, None] + 0 * needs

    def predict(self, x):
        return self.means.repeat(x.shape[1], axis=1)


class FragilePath(Family):
    api_version, Settings, path = API_VERSION, Fragile.Settings, ("needs",)

    def fit_path(self, sets, path):
        return Means(sets.y, path.axes["needs"])


def run(models, data=SINE, replicates=12, threads=1, **options):
    study = {"data": data, "models": models, "validation": FOLDS}
    return riskcurve.run(study, replicates=replicates, threads=threads, **options)


def test_a_few_lines_get_all_that_a_built_in_does():
    shared = {"ridge": {"lam": [0, 5]}, "input_noise": {"sd": 0.2, "copies": 2}}
    result = run({"mine": {"family": Line} | shared, "theirs": {"family": "linear"} | shared})
    for name in ("train_error", "v/error", "v/fold_se", "v/chosen"):
        assert_allclose(result["mine"][name], result["theirs"][name], rtol=1e-9)
    assert_allclose(result["mine/risk"], result["theirs/risk"], rtol=0.01)


@pytest.mark.parametrize(
    "model", [{"family": Fragile}, {"family": Fragile, "late": True}, {"family": FragilePath}]
)
def test_a_fit_that_raises_spoils_only_its_candidate(model):
    result = run({"m": model | {"needs": [1, 18, 30]}, "mean": {"family": Fragile}})
    assert_allclose(result["m/failed"], [0, 0.8, 1])
    assert "ValueError: too few rows" in result["m/failed"].attrs.values()
    assert result["m/risk"][0] == result["mean/risk"] and result["m/risk"][1:].isnull().all()


def test_a_run_stops_early_if_every_fit_raises(tmp_path):
    with pytest.raises(riskcurve.RunError, match=r"(?s)every fit failed.*in predict.*too few rows") as stop:
        run(
            {"m": {"family": Fragile, "needs": 99}}, SINE | {"n": [10, 20]}, 10**9, output=tmp_path / "out.h5"
        )
    assert "guarded" not in str(stop.value) and not (tmp_path / "out.h5").exists()


def test_a_run_goes_on_if_one_cell_works():
    result = run({"m": {"family": Fragile, "needs": 25}}, SINE | {"n": [10, 20, 40]}, 40)
    assert_allclose(result["m/failed"], [1, 1, 0])
    assert (result["replicates_done"] == 40).all()


@pytest.mark.parametrize("votes", [False, True])
def test_classes_that_a_training_set_lacks_are_never_predicted(votes):
    class Last(SimpleFamily):
        api_version, tasks = API_VERSION, ("classification",)

        def fit(self, problem, settings):
            assert set(problem.y) == set(range(problem.classes))
            last = problem.classes - 1
            return lambda new: np.full(len(new), last) if votes else np.eye(last + 1)[[last] * len(new)]

    table = pd.DataFrame({"x": np.arange(6) / 7, "y": list("abbccc")})
    study = {"data": {"source": "table", "path": table, "target": "y"}, "models": {"m": {"family": Last}}}
    assert riskcurve.run(study | {"validation": {"v": {"scheme": "loo"}}}, threads=1)["m/v/error"] == 0.5


def test_an_edited_class_is_not_resumed_and_a_built_in_keeps_its_name(tmp_path):
    run({"m": {"family": "mine"}}, plugins={"mine": Line}, output=tmp_path / "out.h5")

    class Edited(Line):
        def fit(self, problem, settings):
            return lambda new: new[:, 0]

    with pytest.raises(riskcurve.InputError, match="plugin_versions"):
        run({"m": {"family": "mine"}}, plugins={"mine": Edited}, output=tmp_path / "out.h5")
    with pytest.raises(riskcurve.InputError, match="built-in"):
        run({"m": {"family": "linear"}}, plugins={"linear": Line})


def test_processes_share_the_work_and_give_the_same_bits(tmp_path, monkeypatch):
    class Jitter(SimpleFamily):
        api_version = API_VERSION

        def fit(self, problem, settings):
            (tmp_path / str(os.getpid())).touch()
            level = problem.y.mean() + problem.rng.normal()
            return lambda new: np.full(len(new), level)

    def once_ready(self, spans, submit=processes.Processes.submit):
        future = submit(self, spans)
        self._ready.result()
        return future

    monkeypatch.setattr(processes.Processes, "submit", once_ready)
    runs = [run({"m": {"family": Jitter}}, replicates=200, threads=threads) for threads in (1, 2)]
    xr.testing.assert_identical(*runs)
    assert len(list(tmp_path.iterdir())) > 1
