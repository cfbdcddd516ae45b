"""The settings of the `table` source."""

import os
import sys
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, PlainSerializer

from riskcurve.plugin import Field, Settings


def _path_or_frame(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    # Whoever holds a DataFrame has imported pandas already.
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame):
        return value
    raise ValueError("must be the path of a file, or in Python a pandas DataFrame.")


def _described(value: Any) -> str:
    return value if isinstance(value, str) else "<DataFrame>"


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding. Use a name like 'cp1251'.") from None
    return name


Location = Annotated[Any, AfterValidator(_path_or_frame), PlainSerializer(_described, when_used="json")]


class TableSettings(Settings):
    path: Location = Field(description="The table's file, relative to the study file.")
    target: str = Field(min_length=1, description="The column to predict.")
    n: int | None = Field(None, ge=1, description="Rows in a training set. By default, the whole table.")
    columns: list[str] | None = Field(None, description="The inputs. By default, all but identifiers.")
    drop: list[str] | None = Field(None, description="Columns that are not inputs.")
    task: Literal["regression", "classification"] | None = Field(
        None, description="By default, classification for a text or 0/1 target."
    )
    test_path: Location | None = Field(None, description="A second table, of rows to test on.")
    sheet: str | int | None = Field(None, description="A workbook's sheet, by name or by number from 1.")
    group_column: str | None = Field(None, description="Rows that agree in it are never split.")
    duplicates: Literal["group", "separate"] = Field(
        "group", description="Whether identical rows stay on one side of every split."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, for numbers like 1,234 where the table does not show it."
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = Field(
        None, description="The encoding of a text file that is neither Unicode nor Windows-1252."
    )


@dataclass(frozen=True)
class Reading:
    """The settings that decide how a file is split into cells."""

    target: str
    sheet: str | int | None
    decimal: str | None
    encoding: str | None
