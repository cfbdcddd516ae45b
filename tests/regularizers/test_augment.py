"""`augment` against SciPy's image transforms."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats

import riskcurve
from riskcurve.plugin import InputError, Streams, TrainingSets
from riskcurve_plugins.regularizers.augment import Augment, AugmentSettings, draw_moves


def training_sets(x):
    y = np.tile(np.arange(x.shape[1], dtype=float), (len(x), 1))
    return TrainingSets(x.reshape(*x.shape[:2], -1), y, Streams.of(0, np.arange(len(x))))


def slow_copy(image, move, angle):
    outermost = np.ones(image.shape, bool)
    outermost[1:-1, 1:-1] = False
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre = (np.array(image.shape) - 1) / 2
    return ndimage.affine_transform(
        image[:: move[0], :: move[1]],
        turn,
        centre - turn @ (centre + move[2:]),
        order=1,
        mode="grid-constant",
        cval=np.median(image[outermost]),
    )


@given(
    st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 3)),
    st.sampled_from([False, True, "vertical", "both"]),
    st.integers(0, 3),
    st.sampled_from([0.0, 20.0, 180.0]),
)
def test_copies_equal_their_slow_twins(shape, flip, crop, rotate):
    settings = AugmentSettings(shape=list(shape), flip=flip, crop=crop, rotate=rotate, copies=3)
    images = np.random.default_rng(crop).normal(size=(2, 3, *shape))
    sets = training_sets(images)
    found, (moves, angles) = Augment().transform(settings, sets), draw_moves(settings, sets.streams, 3)
    assert found.x.shape[1] == Augment().rows(settings, 3)
    copies = found.x.reshape(*angles.shape, *shape)
    for (s, copy, row), channel in itertools.product(np.ndindex(angles.shape), range(shape[2])):
        expected = slow_copy(images[s, row, ..., channel], moves[s, copy, row], angles[s, copy, row])
        assert_allclose(copies[s, copy, row, ..., channel], expected, atol=1e-12)
    assert_allclose(np.bincount(found.y[0].astype(int), found.weights[0]), 1)


def test_a_flip_gives_each_image_and_its_mirror():
    found = Augment().transform(AugmentSettings(flip=True), training_sets(np.arange(4.0)[None, None]))
    assert sorted(found.x[0].tolist()) == [[0, 1, 2, 3], [1, 0, 3, 2]]


@pytest.mark.parametrize("crop", [1, 2, 4, 7])
def test_enough_copies_hold_every_variant_once(crop):
    settings = AugmentSettings(flip="both", crop=crop, copies=1000)
    moves, _ = draw_moves(settings, Streams.of(0, np.arange(1)), 1)
    assert len(np.unique(moves[0, :, 0], axis=0)) == moves.shape[1] == 4 * (2 * crop + 1) ** 2


def test_each_copy_is_uniform():
    settings = AugmentSettings(flip=True, crop=1, rotate=90.0, copies=3)
    moves, angles = draw_moves(settings, Streams.of(0, np.arange(1)), 5000)
    counts = np.unique(moves[0, 2], axis=0, return_counts=True)[1]
    assert len(counts) == 18 and stats.chisquare(counts).pvalue > 1e-3
    assert stats.kstest(angles[0, 2] / np.pi + 0.5, "uniform").pvalue > 1e-3


def test_a_plain_image_stays_plain():
    settings = AugmentSettings(crop=2, rotate=45.0)
    assert_array_equal(Augment().transform(settings, training_sets(np.full((1, 2, 16), 0.1))).x, 0.1)


def run(features, **augment):
    data = {"source": "linear", "features": features, "coefficients": "j", "sigma": 0.0, "n": 40}
    study = {"data": data, "models": {"m": {"family": "linear", "augment": augment}}, "keep": ["coef"]}
    return riskcurve.run(study | {"validation": {"cv": {"scheme": "kfold"}}}, replicates=200)["m"]


def test_only_training_rows_change():
    m = run(4, flip=[False, True])
    assert_allclose(m["coef"][0, 1:], [1, 2, 3, 4])
    assert_allclose(m["coef"][1, 1], m["coef"][1, 2])
    # A fit to mirrored rows cannot tell x1 from x2 or x3 from x4, and unchanged rows show that.
    for error in (m["risk"], m["cv/error"], m["train_error"]):
        assert error[0] < 1e-20 and 0.85 < error[1] < 1.2


@pytest.mark.parametrize(
    ("augment", "words"),
    [
        ({"flip": True}, r"augment\.shape.*6 columns are no square"),
        ({"shape": [2, 2]}, r"augment\.shape.*4 values.*6 input columns"),
        ({"shape": [6]}, r"augment\.shape.*\[height, width\]"),
        ({"shape": [-2, -3]}, r"augment\.shape"),
        ({"shape": [2, 3], "crop": 3}, r"augment\.crop"),
        ({"shape": [2, 3], "rotate": 360}, r"augment\.rotate"),
    ],
)
def test_bad_settings_are_refused_by_name(augment, words):
    with pytest.raises(InputError, match=words):
        run(6, **augment)
