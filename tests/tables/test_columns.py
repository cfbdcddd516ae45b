"""What a column holds, and which rows and columns are data."""

import numpy as np
import pandas as pd
import pytest

from riskcurve.plugin import InputError
from table_files import open_table, saved

UNIX_EPOCH = 25_569  # 1970-01-01 in a spreadsheet


def with_x(*cells, **settings):
    return open_table(pd.DataFrame({"x": cells, "y": np.arange(len(cells)) ** 0.5 + 2}), **settings)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["−1.5", "(2)", "3-", "+4", "\uff15", "1E3", ".5"], [-1.5, -2, -3, 4, 5, 1000, 0.5]),
        (["1,234.5", "12,34,567", "1'000", "1 000 000"], [1234.5, 1234567, 1000, 1e6]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["$1,200.50", "-$3", "($4)", "$ -", "7"], [1200.5, -3, -4, 0, 7]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["1.1%", "57 %", "0"], [0.011, 0.57, 0]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1", "?", "None", "n/a", "-", "#DIV/0!", "2"], [1, 2]),
        (
            ["1970-01-02", "1970/1/3", "4 Jan 1970", "January 5, 1970", "06-Jan-70"],
            np.add([1, 2, 3, 4, 5], UNIX_EPOCH),
        ),
        (["13/01/1970", "02/01/1970"], np.add([12, 1], UNIX_EPOCH)),
        (["1/13/70", "2/1/70 6:00 PM"], np.add([12, 31.75], UNIX_EPOCH)),
        (["02.01.1970", "03.01.1970"], np.add([1, 2], UNIX_EPOCH)),
        (["1970-01-02T12:00:00+06:00", "1970-01-02 12:00Z"], np.add([1.25, 1.5], UNIX_EPOCH)),
        (["06:00", "18:00:00"], [0.25, 0.75]),
    ],
)
def test_numbers_as_written(cells, values):
    assert with_x(*cells).x.tolist() == [[value] for value in values]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "12mg"], "row 3, column 'x': '12mg' is not a number"),
        (["<5", "<5", "<5", "<5", "6", "7", "8"], "row 1, column 'x': '<5'"),
        (["1", "1e999"], "row 2.*not finite"),
        (["1,234", "950"], "'1,234' may have a decimal mark or a thousands mark"),
        (["1.5", "2,5"], "'2,5' does not have the column's decimal mark"),
        (["5%", "6%", "7"], "'7' is not a number in %"),
        (["$5", "$6", "€7"], "'€7'"),
        ([f"{i} {unit}" for i in range(1, 5) for unit in ("kg", "g", "lb")], "'1 g' is in another unit"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' may have the day or the month first"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "row 3.*not a date"),
    ],
)
def test_doubtful_cells_are_named(cells, message):
    with pytest.raises(InputError, match=message):
        with_x(*cells)


def test_the_decimal_mark_comes_from_other_columns_or_the_setting(tmp_path):
    assert open_table(saved(tmp_path, "x;y\n1.234;0,5\n950;2\n")).x[0, 0] == 1234
    assert open_table(saved(tmp_path, "x;y\n1.234;0.5\n950;2\n")).x[0, 0] == 1.234
    path = saved(tmp_path, "x;y\n1.234;5\n950;2\n")
    assert open_table(path, decimal=",").x[0, 0] == 1234
    with pytest.raises(InputError, match="decimal"):
        open_table(path)


@pytest.mark.parametrize(
    "levels",
    [
        ["Heavy", "None", "some"],
        ["+", "-", "0/+"],
        ["Cl", "K", "Na"],
        ["2-door", "4-door", "5-door"],
        ["3rd", "4th", "5th", "6th"],
        ["3G", "4G", "5G"],
        ["1", "A", "B"],
        ["10-19", "20-29", "30+"],
        ["decile 10", "decile 20", "decile 30"],
        ["partial", "subtotal", "total"],
        ["all", "average", "max"],
        [f"{year}Q{quarter}" for year in (2020, 2021, 2022) for quarter in (1, 2, 3, 4)],
        [f"{year}{form}" for year in (1, 2, 3) for form in "ABCD"],
    ],
)
def test_labels_stay_labels(levels):
    table = with_x(*levels * 3)
    assert table.columns == tuple(f"x={level}" for level in levels)
    assert (table.x == np.tile(np.eye(len(levels)), (3, 1))).all()


def test_two_levels_give_one_input_and_case_is_merged_aloud():
    table = with_x("TRUE", "false", "true", "NA", "FALSE")
    assert table.columns == ("x=TRUE",) and table.x[:, 0].tolist() == [1, 0, 1, 0]
    assert "'true' as 'TRUE'" in table.said and "1 row of the DataFrame with a missing value" in table.said


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n1,3\n2,1\n3,4\n4,1\n10,5\n",
        "a,b,y\n-1,1,3\n1,1,5\n-1,3,4\n1,3,8\n0,2,5\n",
        "g,y\ngood,1\npoor,2\naverage,3\ngood,4\npoor,5\naverage,3\n",
        "g,y\npartial,1\npartial,2\ntotal,3\npartial,4\ntotal,9\n",
        "film,x,y\nAlien,1,2\nBrazil,2,5\nCube,4,3\nTotal Recall,9,8\n",
        'g,x,y\n"two\nlines, here",1,2\n"1,2,3,4,5,6,7",2,3\nz,3,5\n',
        "a,y\ny,y\nn,n\ny,n\n",
    ],
)
def test_real_rows_are_kept(tmp_path, content):
    path = saved(tmp_path, content)
    assert len(open_table(path).y) == len(pd.read_csv(path))


def test_identifiers_are_left_out_unless_named():
    frame = pd.DataFrame(
        {
            "PassengerId": [7, 3, 9, 20, 11, 5],
            "name": list("abcdef"),
            "x": range(1, 7),
            "acid": [3, 1, 4, 5, 9, 2],
            "index": [0.1, 0.4, 0.2, 0.9, 0.5, 0.3],
            "shop_id": [1, 1, 2, 2, 3, 3],
            "y": [2, 7, 1, 8, 2, 8],
        }
    )
    for rows in (frame, pd.concat([frame, frame[:4]])):
        table = open_table(rows)
        assert table.columns == ("x", "acid", "index", "shop_id")
        assert "2 identifiers: 'PassengerId', 'name'" in table.said and "group_column" in table.said
    assert open_table(frame, columns=["X ", "passengerid"]).columns == ("x", "PassengerId")


def test_unused_columns_cost_no_rows_and_raise_nothing(tmp_path):
    path = saved(tmp_path, "x,dose,fold,y\n1,5,b,2\n2,,a,3\n3,12mg,b,4\n4,6,a,6\n")
    table = open_table(path, drop=["DOSE"], reserved=("Fold",))
    assert table.columns == ("x",) and table.sample.column("Fold").tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("y", "task", "classes", "coded"),
    [
        (["b", "A", "c", "B"], None, ("A", "B", "c"), [1, 0, 2, 1]),
        ([1, 0, 0, 1], None, ("0", "1"), [1, 0, 0, 1]),
        ([1, 0, 0, 1], "regression", (), [1, 0, 0, 1]),
        ([True, False, False, True], "regression", (), [1, 0, 0, 1]),
        ([10, 2, 2, 1], None, (), [10, 2, 2, 1]),
        ([10, 2, 2, 1], "classification", ("1", "2", "10"), [2, 1, 1, 0]),
        (["1", "2", "2", "3+"], "classification", ("1", "2", "3+"), [0, 1, 1, 2]),
    ],
)
def test_targets(y, task, classes, coded):
    table = open_table(pd.DataFrame({"x": [1, 2, 3, 5], "y": y}), task=task)
    assert table.sample.shape.classes == classes and table.y.tolist() == coded


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": ["wieght"]}, "columns: .*Did you mean 'weight'"),
        ({"drop": ["wieght"]}, "drop: .*Did you mean 'weight'"),
        ({"columns": ["y"]}, "is the target"),
        ({"columns": ["weight"], "drop": ["g"]}, "Keep one"),
        ({"target": "g", "task": "regression"}, "task: 'g' holds text"),
        ({"reserved": ("fold",)}, "no column 'fold'"),
        ({"n": 4}, "n: is 4.*3 usable rows"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        open_table(pd.DataFrame({"weight": [1, 2, 4], "g": list("aab"), "y": [3, 1, 2]}), **settings)


def test_too_many_levels_are_refused():
    with pytest.raises(InputError, match="1,001 different labels"):
        with_x(*[f"shop {i}" for i in range(1001)] * 3)
