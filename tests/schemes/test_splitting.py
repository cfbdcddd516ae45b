import numpy as np
import pytest

from riskcurve.plugin import Population, SettingError, Shape, Streams, TrainingSets
from riskcurve_plugins.schemes.splitting import Holdout, KFold, LeaveOneOut, Subsample


class Rows(Population):
    """The first rows of a table whose every column holds `folds`."""

    def __init__(self, rows, groups=None, folds=None):
        self.shape, self.folds = Shape(rows, ("x",), groups=groups), folds

    def draw(self, seed, replicates):
        origin = np.tile(np.arange(self.shape.rows), (len(replicates), 1))
        return TrainingSets(
            origin[..., None] * 1.0, origin * 1.0, Streams.of(seed, replicates), origin=origin
        )

    def curve(self):
        raise NotImplementedError

    def column(self, name):
        return None if self.folds is None else np.array(self.folds)


@pytest.mark.parametrize(
    ("scheme", "settings", "sizes", "random"),
    [
        (Holdout(), {"fraction": 0.3}, [3], True),
        (Subsample(), {"repeats": 3}, [2, 2, 2], True),
        (KFold(), {"folds": 3, "repeats": 2}, [4, 3, 3] * 2, True),
        (KFold(), {"shuffle": False}, [2] * 5, False),
        (KFold(), {"fold_column": "fold"}, [7, 3], False),
        (LeaveOneOut(), {}, [1] * 10, False),
    ],
)
def test_schemes_do_what_they_declare(scheme, settings, sizes, random):
    population, settings = Rows(10, folds=[1] * 7 + [0] * 5), scheme.Settings(**settings)
    scheme.check(settings, population)
    splits = scheme.splits(settings, population.draw(0, np.arange(2)), population)
    assert np.diff(splits.offsets).tolist() == sizes * 2
    assert scheme.count(settings, population) == len(sizes)
    assert scheme.random(settings) == random == (not np.array_equal(*splits.held.reshape(2, -1)))
    arrays = splits.owner, splits.repeat, splits.offsets, splits.held
    assert all(a.dtype == np.int64 and a.flags.c_contiguous and a.flags.writeable for a in arrays)


@pytest.mark.parametrize(
    ("scheme", "settings", "population", "key"),
    [
        (KFold(), {"folds": 5}, Rows(4), "folds"),
        (KFold(), {"folds": 5}, Rows(40, groups=4), "folds"),
        (KFold(), {"shuffle": False, "repeats": 2}, Rows(9), "repeats"),
        (KFold(), {"repeats": 1000}, Rows(10**6), "repeats"),
        (KFold(), {"fold_column": "f"}, Rows(9), "fold_column"),
        (KFold(), {"fold_column": "f"}, Rows(2, folds=[0, 0]), "fold_column"),
        (KFold(), {"fold_column": "f", "folds": 3}, Rows(2, folds=[0, 1]), "folds"),
        (Holdout(), {"fraction": 0.04}, Rows(10), "fraction"),
        (Subsample(), {"fraction": 0.96}, Rows(10), "fraction"),
        (Holdout(), {}, Rows(10, groups=1), "fraction"),
        (LeaveOneOut(), {}, Rows(1), "scheme"),
    ],
)
def test_refusals_name_the_key(scheme, settings, population, key):
    with pytest.raises(SettingError) as refusal:
        scheme.check(scheme.Settings(**settings), population)
    assert refusal.value.key == key


def test_a_drawn_set_with_one_fold_is_an_error():
    population = Rows(2, folds=[0, 0, 1])
    with pytest.raises(SettingError, match="fold_column"):
        KFold().splits(KFold.Settings(fold_column="f"), population.draw(0, np.arange(1)), population)
