"""Training sets and test rows, with no leaks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from riskcurve.plugin import Context, InputError, Streams
from riskcurve_plugins.sources.table import Table
from table_files import open_table, saved


def in_groups(sizes):
    group = np.repeat(np.arange(len(sizes)), sizes)
    return pd.DataFrame({"g": group, "x": np.arange(len(group)), "y": np.arange(len(group)) ** 0.5 + 2})


def slow_draw(sizes, seed, replicate, n):
    """Shuffles all the groups, settling the two ends in turn, and reads rows from one end."""
    draws = Streams.of(seed, np.array([replicate // 2])).role("inputs").uniform(len(sizes))[0]
    rest, ends = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), ([], [])
    for step, draw in enumerate(draws):
        pick, left_over = divmod(draw * len(rest), 1)
        end = -(step % 2)
        rest[end], rest[int(pick)] = rest[int(pick)], rest[end]
        group = rest.pop(end)
        ends[end].append(np.roll(group, -int(left_over * len(group))))
    order = ends[0] + ends[1][::-1]
    return np.concatenate(order[::-1] if replicate % 2 else order)[:n]


@given(st.lists(st.integers(1, 4), min_size=2, max_size=12), st.data())
def test_draws_keep_every_promise(sizes, data):
    frame, n = in_groups(sizes), data.draw(st.integers(1, sum(sizes)))
    sample, group = open_table(frame, group_column="g", n=n).sample, frame["g"].to_numpy()
    sets = sample.draw(5, np.arange(3, 13))
    assert_array_equal(sets.origin, [slow_draw(sizes, 5, replicate, n) for replicate in range(3, 13)])
    assert_array_equal(sets.x[..., 0], sets.origin)
    assert_array_equal(sets.y, frame["y"].to_numpy()[sets.origin])
    touched = [set(group[rows]) for rows in sets.origin]
    if max(sizes) > 1:
        assert_array_equal(sets.groups, group[sets.origin])
        assert sample.shape.groups <= min(map(len, touched))
    if sample.test_x is not None:
        assert_array_equal(sample.testable(sets), [[g not in used for g in group] for used in touched])
        assert sample.testable(sets).any(axis=1).all()
    if sample.disjoint_pairs:
        for even, odd in zip(touched[1::2], touched[2::2], strict=False):
            assert not even & odd and len(even | odd) < len(sizes)


def test_every_row_is_as_likely_to_be_drawn():
    origin = open_table(in_groups([3] * 5), group_column="g", n=4).sample.draw(0, np.arange(20_000)).origin
    assert_allclose(np.bincount(origin.ravel()) / 20_000, 4 / 15, atol=0.015)


@pytest.mark.parametrize(
    ("n", "other", "disjoint", "tested"),
    [(4, False, True, True), (5, False, False, True), (5, True, True, True), (10, False, False, False)],
)
def test_disjoint_pairs_and_test_rows(n, other, disjoint, tested):
    frame = in_groups([1] * 10)
    sample = open_table(frame, n=n, test_path=frame + 100 if other else None).sample
    assert (sample.disjoint_pairs, sample.test_x is not None, sample.whole) == (disjoint, tested, False)


def test_a_whole_table_is_shared_and_not_copied():
    sample = open_table(in_groups([1] * 6)).sample
    one, again, three = (sample.draw(0, np.arange(count)) for count in (1, 1, 3))
    assert sample.whole and sample.test_x is None and one.groups is None and sample.shape.groups is None
    assert np.shares_memory(one.x, again.x) and (three.x == one.x).all()
    for array in (one.x, one.y, one.origin, three.x, three.y, three.origin):
        assert array.flags.c_contiguous and array.flags.writeable


def test_cells_share_one_reading_of_the_file(tmp_path):
    path, source = saved(tmp_path, in_groups([1] * 6).to_csv(index=False)), Table()
    source.open(Table.Settings(path=path, target="y", n=2), Context(Path()))
    path.unlink()
    assert source.open(Table.Settings(path=path, target="y", drop=["g"]), Context(Path())).shape.rows == 6


def test_identical_rows_are_a_group_whatever_their_row_numbers(tmp_path):
    path = saved(tmp_path, ",id,g,x,y\n0,1,a,0,2\n1,2,b,3,4\n2,3,A,-0.0,2\n3,4,b,0,2\n")
    table = open_table(path, columns=["x"])
    assert table.sample.draw(0, np.arange(1)).groups.tolist() == [[0, 1, 0, 2]]
    assert table.sample.shape.groups == 3 and "1 duplicate row" in table.said
    assert open_table(path, duplicates="separate").sample.shape.groups is None


def test_repeats_are_separate_where_most_rows_are_repeats():
    frame = in_groups([1] * 4)
    assert open_table(pd.concat([frame] * 2)).sample.shape.groups == 4
    assert open_table(pd.concat([frame] * 3)).sample.shape.groups is None


TRAIN = "who,g,x,y\n1,a,1,no\n1,b,2,yes\n2,c,3,no\n2,a,4,yes\n3,b,5,no\n3,c,6,no\n"


def with_test(folder, test, **settings):
    return open_table(saved(folder, TRAIN), test_path=saved(folder, test, "test.csv"), **settings)


def test_test_rows_are_coded_with_the_training_levels(tmp_path):
    table = with_test(tmp_path, "Y;X;G\nYES;1,5;C\nno;2;new\nno;;a\n", drop=["who"])
    assert table.sample.test_x.tolist() == [[0, 0, 1, 1.5], [0, 0, 0, 2]]
    assert table.sample.test_y.tolist() == [1, 0] and "'new'" in table.said
    assert set(table.source.fingerprints()) == {"table_sha256", "test_table_sha256"}


def test_test_rows_that_would_leak_are_left_out(tmp_path):
    test = "who,g,x,y\n1,a,1,no\n2,b,8,no\n9,a,9,yes\n"
    assert with_test(tmp_path, test).sample.test_x[:, -1].tolist() == [8, 9]
    table = with_test(tmp_path, test, group_column="who")
    assert table.sample.test_x[:, -1].tolist() == [9] and "share their 'who'" in table.said
    assert len(with_test(tmp_path, TRAIN, duplicates="separate").sample.test_y) == 6


def test_categorical_test_rows_are_not_taken_for_copies():
    frame = pd.DataFrame({"name": list("abcdefgh"), "x": [1, 2] * 4, "y": [3, 4] * 4})
    assert len(open_table(frame, test_path=frame[["x", "y"]]).sample.test_y) == 8


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (TRAIN, "are copies of training rows"),
        ("who,g,y\n1,a,no\n", "test_path: test.csv has no column 'x'"),
        ("who,g,x,y\n1,a,high,no\n", "test.csv, row 2, column 'x': 'high'"),
        ("who,g,x,y\n1,a,1,maybe\n", "'maybe' is not a class"),
    ],
)
def test_bad_test_tables(tmp_path, test, message):
    with pytest.raises(InputError, match=message):
        with_test(tmp_path, test)


@pytest.mark.parametrize(("width", "points"), [(1, 201), (2, 41 * 41), (3, 256)])
def test_curves(width, points):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, width + 1))).rename(columns={0: "y"})
    table = open_table(frame)
    curve = table.sample.curve()
    assert curve.x.shape == (points, width) and curve.truth is None
    assert width > 2 or (curve.x[[0, -1]] == [table.x.min(axis=0), table.x.max(axis=0)]).all()
