import itertools

import numpy as np
import pytest

from riskcurve.contracts.sets import Shape
from riskcurve.errors import SettingError
from riskcurve.study.load import load_study
from study import fakes

pytestmark = pytest.mark.usefixtures("site")


def build(family="poly", **table):
    study = load_study(
        {"data": {"source": "toy", "n": [10, 20]}, "models": {"m": {"family": family, **table}}}
    )
    return study.models["m"], study.data.settings(0), study.data.settings(1)


def candidates(path):
    """Each candidate's value for every axis name, in the path's order."""
    names = {"degree": "degree", "ridge": "ridge_lam", "lam": "net_lam", "steps": "stop_steps"}
    looped = {
        "bandwidth": path.settings.bandwidth,
        "net_share": path.penalty[1].share,
        "stop_rate": path.stopping.rate,
    }
    for values in itertools.product(*path.axes.values()):
        yield looped | {names[name]: value for name, value in zip(path.axes, values, strict=True)}


@pytest.mark.parametrize("seed", range(5))
def test_every_candidate_lands_at_its_index(seed):
    keys = [
        ("degree", [3, 1, 2]),
        ("bandwidth", [1, 2]),
        ("ridge", {"lam": [1, 0]}),
        ("net", {"share": [0.1, 0.9], "lam": [4, 5, 6]}),
        ("stop", {"steps": [9, 7], "rate": [0.1, 0.2]}),
    ]
    model, data, _ = build(**dict(keys[index] for index in np.random.default_rng(seed).permutation(5)))
    names = [axis.name for axis in model.axes]
    found = {}
    for path, indices in model.paths(data):
        assert list(path.axes) == ["degree", "ridge", "lam", "steps"]
        assert [array.dtype for array in path.axes.values()] == [np.int64, float, float, np.int64]
        for index, candidate in zip(indices, candidates(path), strict=True):
            found[index] = tuple(candidate[name] for name in names)
    assert len(model.paths(data)) == 8
    assert found == dict(enumerate(itertools.product(*(axis.values for axis in model.axes))))


def test_absent_names_are_left_out_of_the_path():
    model, data, _ = build(degree=[None, 2])
    assert [(list(path.axes), indices.tolist()) for path, indices in model.paths(data)] == [
        ([], [0]),
        (["degree"], [1]),
    ]
    assert model.axes[0].simplicity.tolist() == [1, 0]


def test_a_family_without_a_path_gets_one_penalty_at_a_time():
    model, data, _ = build("pathless", ridge={"lam": [1, 2]})
    assert [path.ridge.tolist() for path, _ in model.paths(data)] == [[1.0], [2.0]]


def test_paths_are_shared_unless_tied():
    model, small, large = build(degree=[1, 2])
    assert model.paths(small) is model.paths(large)
    model, small, large = build(degree={"expr": "n / 2"}, ridge={"lam": {"expr": "n / 8"}})
    for data, degree, lam in [(small, 5, 1.25), (large, 10, 2.5)]:
        [(path, _)] = model.paths(data)
        assert (path.axes["degree"].tolist(), path.ridge.tolist()) == ([degree], [lam])


def test_transforms_before_scaling_come_first():
    model, data, _ = build(jitter={}, flip={"shape": [2, 3]})
    [(path, _)] = model.paths(data)
    assert [type(plugin) for plugin, _ in path.transforms] == [fakes.Flip, fakes.Jitter]
    assert path.transforms[0][1].shape == (2, 3)


def test_checks_name_their_table_and_run_once():
    model, data, _ = build(degree=[1, 5], flip={"shape": [2, 1]})
    for _ in range(2):
        with pytest.raises(SettingError, match=r"^models\.m\.degree: "):
            model.check(data, Shape(4, ("a", "b")))
        with pytest.raises(SettingError, match=r"^models\.m\.flip\.shape: "):
            model.check(data, Shape(5, ("a",)))
    model.family.checks = 0
    for _ in range(3):
        model.check(data, Shape(5, ("a", "b")))
    assert model.family.checks == 1
