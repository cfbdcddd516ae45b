"""The formats of an export. In each, the user's text stays text."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from riskcurve.analysis.records import Block, Kind
from riskcurve.analysis.text import printable
from riskcurve.errors import InputError

Writer = Callable[[Path, Mapping[str, Kind], Iterable[Block]], None]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# An underscore between letters or digits is no emphasis, and most of the headings have one.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~$&!]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = {letter: "\\" + letter for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as part of the \\ that ends the row before.
    "[": "{[}",
    "*": "{*}",
}


def _csv(path: Path, columns: Mapping[str, Kind], blocks: Iterable[Block]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(_spreadsheet_text, columns))
        writer.writerows(_rows(columns, blocks, _spreadsheet_text, repr))


def _spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _markdown(path: Path, columns: Mapping[str, Kind], blocks: Iterable[Block]) -> None:
    def text(words: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", printable(words))

    rule = ["---" if kind == "text" else "--:" for kind in columns.values()]
    with path.open("w", encoding="utf-8") as stream:
        for rows in ([list(map(text, columns)), rule], _rows(columns, blocks, text, "{:.6g}".format)):
            stream.writelines(f"| {' | '.join(row)} |\n" for row in rows)


def _latex(path: Path, columns: Mapping[str, Kind], blocks: Iterable[Block]) -> None:
    def text(words: str) -> str:
        return printable(words).translate(str.maketrans(_LATEX))

    alignment = "".join("l" if kind == "text" else "r" for kind in columns.values())
    with path.open("w", encoding="utf-8") as stream:
        stream.write(f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n")
        for rows in ([list(map(text, columns))], _rows(columns, blocks, text, _latex_number)):
            stream.writelines(f"{' & '.join(row)} \\\\\n" for row in rows)
            stream.write("\\hline\n")
        stream.write("\\end{tabular}\n")


def _latex_number(value: float) -> str:
    digits, _, power = f"{value:.6g}".replace("inf", r"\infty").partition("e")
    return f"${digits} \\times 10^{{{int(power)}}}$" if power else f"${digits}$"


def _rows(
    columns: Mapping[str, Kind],
    blocks: Iterable[Block],
    text: Callable[[str], str],
    number: Callable[[float], str],
) -> Iterator[tuple[str, ...]]:
    """What is not known, or does not apply to a model, is left empty."""

    def real(value: float) -> str:
        return "" if math.isnan(value) else number(value)

    spell: dict[Kind, Callable[..., str]] = {"text": text, "float": real, "int": str}
    spell["bool"] = lambda flag: str(flag).lower()
    for block in blocks:
        empty, cells = [""] * len(block["model"]), []
        for name, kind in columns.items():
            if name not in block:
                cells.append(empty)
                continue
            # Spelling a number is the slow part, and most columns repeat a few values.
            distinct, places = np.unique(block[name], return_inverse=True)
            cells.append(np.array(list(map(spell[kind], distinct.tolist())), object)[places].tolist())
        yield from zip(*cells, strict=True)


def _parquet(path: Path, columns: Mapping[str, Kind], blocks: Iterable[Block]) -> None:
    try:
        import pyarrow as pa
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow. Run `pip install pyarrow`, or export .csv.") from None

    types = {"text": pa.string(), "float": pa.float64(), "int": pa.int64(), "bool": pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in columns.items()])
    with path.open("wb") as stream, pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for block in blocks:
            arrays = [
                pa.array(block[name], types[kind])
                if name in block
                else pa.nulls(len(block["model"]), types[kind])
                for name, kind in columns.items()
            ]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


WRITERS: dict[str, Writer] = {".csv": _csv, ".parquet": _parquet, ".md": _markdown, ".tex": _latex}
