"""A study as nested plain values, from a TOML file or a Python mapping, with overrides applied."""

import os
import tomllib
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from riskcurve.errors import InputError, suggest
from riskcurve.study import limits


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the study file ({error.strerror}).{_near(path)}") from None
    if len(content) > limits.FILE_BYTES:
        raise InputError(f"{path}: a study file is TOML text of at most {limits.FILE_BYTES >> 20} MiB.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text. Save the study file as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _near(path: Path) -> str:
    if os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a name that is too long)
        return ""
    studies = sorted(study.name for study in path.parent.glob("*.toml"))
    return f" {suggest(path.name, studies)}" if studies else ""


def plain(value: Any, key: tuple[str, ...] = ()) -> Any:
    """A copy made of dicts, lists, text and numbers. Data, such as a DataFrame, stays as it is."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if len(key) > limits.NESTING:
        raise InputError(f"{_dotted(key[:4])}: values are nested more than {limits.NESTING} deep.")
    if isinstance(value, Mapping):
        return {str(name): plain(item, (*key, str(name))) for name, item in value.items()}
    if isinstance(value, range) and value[limits.CANDIDATES :]:
        return {"from": value[0], "to": value[-1], "step": value.step}  # refused later, never expanded
    if isinstance(value, list | tuple | range | Set):
        inside = (*key, "")
        return [plain(item, inside) for item in (sorted(value, key=str) if isinstance(value, Set) else value)]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(type(value), "tolist"):  # NumPy's arrays and scalars, and pandas' Series and Index
        return plain(value.tolist(), (*key, ""))
    if key[:1] == ("data",):
        return value
    # A result could not record such a value, so a resume could not tell two of them apart.
    raise InputError(f"{_dotted(key)}: expected a number, text or list, not a {type(value).__name__}.")


def _dotted(key: tuple[str, ...]) -> str:
    return ".".join(filter(None, key))


def override(document: dict[str, Any], assignment: str) -> None:
    """Applies one `--set KEY=VALUE`."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    try:
        if not equals:
            raise ValueError("there is no '='")
        *tables, name = _key_parts(key)
        value = _value(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"--set {assignment}: expected KEY=VALUE as in a study file, such as data.n=50, but {error}."
        ) from None
    for depth, table in enumerate(tables):
        document = document.setdefault(table, {})
        if not isinstance(document, dict):
            whole = ".".join(tables[: depth + 1])
            raise InputError(f"--set {key}: {whole} is not a table. Set {whole} as a whole.")
    document[name] = value


def _key_parts(key: str) -> list[str]:
    try:
        level: Any = tomllib.loads(f"{key} = 0")
    except tomllib.TOMLDecodeError:
        level = {}
    parts = []
    while isinstance(level, dict):
        if len(level) != 1:
            raise ValueError(f"{key!r} is not a key")
        [(part, level)] = level.items()
        parts.append(part)
    return parts


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith(("[", "{", '"', "'")):
            raise ValueError("the value is not valid TOML (text in a list needs quotes)") from None
        return text
