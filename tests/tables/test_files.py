"""A file as people save it gives the numbers of a clean one, or a message that names the cause."""

import datetime
import hashlib

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from riskcurve.plugin import InputError
from riskcurve_plugins.sources.table import bulk, cells, delimited
from table_files import open_table, saved


def make_rows(count):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": rng.choice(["Zürich", "São Paulo", "None"], count),
            "Größe (m³)": rng.uniform(1, 9, count).round(3),
            "price": rng.uniform(500, 90_000, count).round(2),
            "count": rng.integers(900, 90_000, count),
            "y": rng.normal(0, 3, count).round(2),
        }
    )


ROWS = make_rows(24)
CSV = ROWS.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
SUMS = ",".join(f"{total:.2f}" for total in ROWS.iloc[:, 1:].sum())
MEANS = ",".join(f"{mean:.3f}" for mean in ROWS.iloc[:, 1:].mean())
GROUPED = ROWS.assign(price=ROWS["price"].map("{:,}".format), count=ROWS["count"].map("{:,}".format))


def with_subtotals():
    parts = [
        part.to_csv(index=False, header=False) + f"{i} Total," + ",".join(map(str, part.iloc[:, 1:].sum()))
        for i, part in enumerate([ROWS[:10], ROWS[10:]])
    ]
    return "\n".join([HEADER, *parts, f"Grand Total,{SUMS}"])


SAME = {
    "Windows line ends": CSV.replace("\n", "\r\n"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "blank lines": f"\n{HEADER}\n  \n{BODY},,,,\n\n",
    "byte-order mark before a quote": ROWS.to_csv(index=False, quoting=1).encode("utf-8-sig"),
    "UTF-16 with tabs": ROWS.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252, decimal commas": ROWS.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "quoted decimal commas": ROWS.to_csv(index=False, decimal=","),
    "thousands commas": GROUPED.to_csv(index=False),
    "thousands points": GROUPED.to_csv(index=False, sep=";").translate(str.maketrans(",.", ".,")),
    "thousands spaces": GROUPED.to_csv(index=False, sep=";").translate(str.maketrans(",.", "\xa0,")),
    "spaces": ROWS.to_csv(index=False, sep=" ").replace('" ', '"  \t'),
    "spaces, and a title of as many words": "Study of y in towns\n" + ROWS.to_csv(index=False, sep=" "),
    "bars": ROWS.to_csv(index=False, sep="|"),
    "padding": ROWS.to_csv(index=False, quoting=2).replace(",", " , "),
    "a line for Excel": "sep=;\n" + ROWS.to_csv(index=False, sep=";"),
    "titles that name the target": f"y\nTarget,y\nTarget,y,,,\n,,,,\n{CSV}",
    "group names above": f"where,size,,,y\n{CSV}",
    "units": f"{HEADER}\n,m³,EUR,-,1/s\n{BODY}",
    "a total": f"{CSV}Total,{SUMS}\n",
    "a stale total": f"{CSV}TOTAL:,1,2,3,4\n",
    "a total in any language": f"{CSV}Yhteensä,{SUMS}\n",
    "a total, a mean and a source": f"{CSV}\nTotal,{SUMS}\nAverage,{MEANS}\n\nSource: a survey\n",
    "subtotals": with_subtotals(),
    "two files joined": ROWS[:9].to_csv(index=False) + ROWS[9:].to_csv(index=False),
    "a code fence": f"```csv\n{CSV}```\n",
    "comments": f"# made by hand\n{HEADER}\n# a, b, c, d, e, 1, 2\n{BODY}",
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "separators after the data alone": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "a pandas index": ROWS.to_csv(),
    "two pandas indexes": ROWS.reset_index(names="Unnamed: 0").to_csv(),
    "row names from R": ROWS.to_csv(sep=" ", index_label=False),
    "a remark in the margin": f"{HEADER},\n" + BODY.replace("\n", ",check this\n", 1),
    "another letter case": f"{HEADER.upper()}\n" + BODY.replace("Zürich", " ZÜRICH", 2),
    "accents apart, hard spaces": CSV.replace("ü", "u\u0308", 2).replace("o P", "o\xa0P", 2),
}


def assert_same(table, clean):
    assert_array_equal(table.x, clean.x)
    assert_array_equal(table.y, clean.y)


@pytest.mark.parametrize("form", SAME)
def test_text_as_saved(tmp_path, form):
    assert_same(open_table(saved(tmp_path, SAME[form])), open_table(ROWS))


def test_the_clean_table_is_coded_as_documented(tmp_path):
    table = open_table(saved(tmp_path, CSV))
    assert table.columns == ("city=None", "city=São Paulo", "city=Zürich", "Größe (m³)", "price", "count")
    assert_array_equal(table.x, np.c_[pd.get_dummies(ROWS["city"]), ROWS.iloc[:, 1:4]])
    assert table.source.fingerprints() == {"table_sha256": hashlib.sha256(CSV.encode()).hexdigest()}


REFUSED = {
    "": "is empty",
    "x,y\n": "no rows",
    "1,2\n3,4\n": "no header",
    "x,yy\n1,2\n": "no column 'y'. Did you mean 'yy'",
    "x,y,y\n1,2,3\n": "2 columns named 'y'",
    "x,y\n1,2\n3,4,5\n6,7\n": "row 3 has 3 cells",
    "x,y\n1,2,5\n3,4,5\n": "row 2 has 3 cells",
    "x z y\n1 2 3\n4 5\n6 7 8\n": "row 3 has 2 cells",
    'y,x\n1,a\n2,"b\n3,a\n4,b"\n5,a\n': "line 3: a quote is left open",
    "x,y\n1,\n2,NA\n": "2 in 'y'",
    "y\n1\n2\n": "no column to predict from",
    "PK\x03\x04junk": "cannot be read as a workbook",
    "PAR1\x15junk": "cannot be read as Parquet",
}


@pytest.mark.parametrize("content", REFUSED)
def test_refusals_name_the_cause(tmp_path, content):
    with pytest.raises(InputError, match=REFUSED[content]):
        open_table(saved(tmp_path, content))


def test_a_missing_file_gets_a_suggestion(tmp_path):
    saved(tmp_path, CSV)
    with pytest.raises(InputError, match=r"path: .*tabel\.csv.*Did you mean 'table\.csv'"):
        open_table(tmp_path / "tabel.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["€", "é", "µg", "São Paulo – €", "Vië Lâvé-Veçväsé"])
def test_encodings_are_not_confused(tmp_path, encoding, word):
    content = "g,y\n" + "".join(f"{word if i % 20 == 0 else '#'},{i}\n" for i in range(60))
    assert open_table(saved(tmp_path, content.encode(encoding))).columns == (f"g={word}",)


def test_another_code_page_takes_a_setting(tmp_path):
    path = saved(tmp_path, "ширина,длина".encode("cp1251") + b"\n1,2\n3,5\n")
    assert open_table(path, "ДЛИНА", encoding="cp1251").columns == ("ширина",)
    for encoding in (None, "utf-8"):
        with pytest.raises(InputError, match="`encoding`"):
            open_table(path, "длина", encoding=encoding)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="more than 10 rows"):
        open_table(saved(tmp_path, CSV))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_that_holds_the_data(tmp_path):
    data = [[], [None, "Survey"], *([None, *row] for row in [list(ROWS), *ROWS.to_numpy().tolist()])]
    notes = [["name", "meaning"], ["y", "outcome"], ["price", "euros"]]
    path = workbook(tmp_path / "book.XLSX", notes=notes, data=data, later=data[:8])
    table = open_table(path)
    assert_same(table, open_table(ROWS))
    assert "'data'" in table.said and "'later'" in table.said
    assert len(open_table(path, sheet=" Later").y) == len(open_table(path, sheet=4).y) == 5
    with pytest.raises(InputError, match="Did you mean 'later'"):
        open_table(path, sheet="latre")


def test_typed_cells_of_a_workbook(tmp_path):
    day = datetime.datetime(2024, 1, 1, 12)
    rows = [
        [],
        ["when", "ok", "x", "y"],
        [day, True, "1.5", 2],
        [day.date(), False, 2, 3],
        [day, True, 3, "#N/A"],
    ]
    assert open_table(workbook(tmp_path / "a.xlsx", s=rows)).x.tolist() == [[45292.5, 1, 1.5], [45292, 0, 2]]
    with pytest.raises(InputError, match="row 6, column 'x': 'two'"):
        open_table(workbook(tmp_path / "b.xlsx", s=[*rows, [day, True, "two", 1]]))


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "g", "y"], [None, "a", 2], [None, None, 3], [None, "b", 5]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "book.xlsx")
    assert open_table(tmp_path / "book.xlsx").x.tolist() == [[0], [0], [1]]


def test_parquet_and_frames_agree_with_text(tmp_path):
    frame = ROWS.assign(ok=ROWS["y"] > 0, day=pd.date_range("2024-01-01", periods=24, freq="36h"))
    frame = frame.astype({"city": "category", "count": "Int64"})
    frame.loc[3, "count"] = frame.loc[5, "city"] = frame.loc[7, "day"] = None
    frame.to_parquet(tmp_path / "table.parquet")
    clean = open_table(saved(tmp_path, frame.to_csv(index=False)))
    assert clean.x.shape == (21, 8)
    assert_same(open_table(frame), clean)
    assert_same(open_table(tmp_path / "table.parquet"), clean)


def test_a_frame_is_fingerprinted_by_content():
    first, copy, other = (open_table(f).source.fingerprints() for f in (ROWS, ROWS.copy(), ROWS[1:]))
    assert first == copy != other


MANY = make_rows(1500)
LARGE = MANY.to_csv(index=False)


@pytest.fixture
def as_large(monkeypatch):
    """Makes small files count as large, and lists what the bulk reader gives."""
    grids, read = [], delimited._read_large
    monkeypatch.setattr(delimited, "_read_large", lambda *given: grids.append(read(*given)) or grids[-1])
    monkeypatch.setattr(delimited, "BULK_BYTES", 8000)
    monkeypatch.setattr(bulk, "PIECE_BYTES", 8000)
    return grids


LARGE_FORMS = {
    "plain": LARGE,
    "a title and a gap": f'"A\ntitle"\n\n{LARGE}\nNone,?,1,1,1\n'.replace("\n", "\r\n").encode("utf-8-sig"),
    "decimal commas": MANY.to_csv(sep=";", decimal=",").encode("cp1252"),
    "line breaks in cells": LARGE.replace("São Paulo", '"São\nPaulo"'),
    "a total and a note": LARGE + "Total,1,2,3,n.a\nSource: a survey\n",
    "late thousands": MANY[:-1].to_csv(index=False, sep=";", decimal=",")
    + "{};{:,};{:,};{:,};{}".format(*MANY.iloc[-1]).translate(str.maketrans(",.", ".,")),
}


@pytest.mark.parametrize("form", LARGE_FORMS)
def test_the_bulk_reader_agrees_with_the_careful_one(tmp_path, request, form):
    path = saved(tmp_path, LARGE_FORMS[form])
    careful, grids = open_table(path), request.getfixturevalue("as_large")
    table = open_table(path)
    assert grids[0] is not None and table.said == careful.said
    assert_same(table, open_table(MANY))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_encoding_that_the_bulk_reader_cannot_follow(tmp_path, as_large, encoding):
    content = "g,y\n" + "".join(f"{'aé'[i > 2900]},{i}\n" for i in range(3000))
    table = open_table(saved(tmp_path, content.encode(encoding)))
    assert table.columns == ("g=é",) and table.x.sum() == 99


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("None,1,12mg,1,1", "row 1504, column 'price': '12mg'"),
        ("None,1,inf,1,1", "row 1504, column 'price': 'inf'"),
        ("None,1,1,5,1,1", "row 1504 has 6 cells"),
        ('"None,1,1,1,1\nNone,1,1,1,1\nNone",1,1,1,1', "line 1504: a quote is left open"),
    ],
)
def test_a_late_fault_in_a_large_file_is_named(tmp_path, as_large, row, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(tmp_path, f"Title\n\n{LARGE}{row}\n"))


@pytest.mark.parametrize("bulk_bytes", [8000, 10**9])
def test_numbers_are_correctly_rounded(tmp_path, monkeypatch, bulk_bytes):
    monkeypatch.setattr(delimited, "BULK_BYTES", bulk_bytes)
    rng = np.random.default_rng(1)
    texts = [f"{v:.25e}" for v in rng.normal(size=999) * 10.0 ** rng.integers(-300, 300, 999)]
    texts.append("9007199254740993.0000001")
    table = open_table(saved(tmp_path, "x,y\n" + "".join(f"{text},{i}\n" for i, text in enumerate(texts))))
    assert table.x[:, 0].tolist() == list(map(float, texts))


def assert_result_or_message(path, **settings):
    try:
        table = open_table(path, **settings)
    except InputError:
        return
    assert np.isfinite(table.x).all() and np.isfinite(table.y).all()
    assert table.x.shape == (len(table.y), len(table.columns))


PIECES = [
    *'xy,;\t"\n\r .-%$()0159eé#\0',
    "NA",
    "Total",
    "mean",
    "1/2/2020",
    "2020-13-01",
    "1e999",
    "1,234",
    "kg",
]
WORDS = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@settings(max_examples=150)
@given(st.sampled_from([b"", b"x,y\n", b"\xff\xfe", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"]), st.binary())
def test_any_bytes_give_a_result_or_a_message(tmp_path_factory, start, rest):
    assert_result_or_message(saved(tmp_path_factory.getbasetemp(), start + rest))


@settings(max_examples=300)
@given(st.sampled_from(",;\t "), st.lists(st.tuples(WORDS, WORDS, WORDS), max_size=8), st.booleans())
def test_any_cells_give_a_result_or_a_message(tmp_path_factory, separator, rows, tested):
    lines = [separator.join(row) for row in [("id", "x", "y"), *rows]]
    folder = tmp_path_factory.getbasetemp()
    test = saved(folder, "\n".join(lines[:1] + lines[2::2]), "test.csv") if tested else None
    path = saved(folder, "\n".join(lines[:1] + lines[1::2] if tested else lines))
    assert_result_or_message(path, test_path=test)


def test_a_column_may_outgrow_its_room():
    builder = cells.CellsBuilder(room=3)
    for start in (0, 2, 4):
        builder.add([str(start), "word"])
    np.testing.assert_array_equal(builder.build().numbers, [0, np.nan, 2, np.nan, 4, np.nan])
