"""The output folder. Nothing in it is replaced unasked, and bad input leaves nothing there."""

import contextlib
import filecmp
import itertools
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from riskcurve.errors import InputError, RunError

STUDY, RESULT, REPORT, TABLE = "study.toml", "result.h5", "report.html", "table.csv"
_WAY_OUT = "It was left as it is. Use another folder, or --overwrite to replace it."


def check_place(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Name a folder to write to.")
    for path in (folder / name for name in (STUDY, RESULT, REPORT)):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file. Move it, or use another folder.")


@contextlib.contextmanager
def furnished(folder: Path, drafts: Mapping[str, Path], overwrite: bool) -> Iterator[None]:
    """Copies the drafts into the folder under their names, and takes new ones back on `InputError`."""
    with _disk_errors():
        wanted = {folder / name: draft for name, draft in drafts.items()}
        if not overwrite:
            _check_free(folder, wanted)
            wanted = {path: draft for path, draft in wanted.items() if not path.exists()}
        new_files = [path for path in wanted if not path.exists()]
        new_folders = list(itertools.takewhile(lambda place: not place.exists(), (folder, *folder.parents)))
        folder.mkdir(parents=True, exist_ok=True)
        for path, draft in wanted.items():
            # Renamed into place, since half a file would later pass for the user's own.
            shutil.copyfile(draft, path.with_name(f".{path.name}.draft")).replace(path)
        if overwrite:
            (folder / REPORT).unlink(missing_ok=True)
    try:
        yield
    except InputError:
        with contextlib.suppress(OSError):
            for path in new_files:
                path.unlink()
            for place in new_folders:
                place.rmdir()
        raise


def _check_free(folder: Path, wanted: Mapping[Path, Path]) -> None:
    """Whether a result is of this study is for the store to say. A report beside one is made from it."""
    for path, draft in wanted.items():
        if path.exists() and not _same(path, draft):
            problem = (
                "was edited, or is for another table or other options" if path.name == STUDY else "differs"
            )
            raise InputError(f"{path} {problem}. {_WAY_OUT}")
    if (folder / REPORT).exists() and not (folder / RESULT).exists() and not (folder / STUDY).exists():
        raise InputError(f"{folder / REPORT} is not from this diagnosis. {_WAY_OUT}")


def _same(path: Path, draft: Path) -> bool:
    """A study is the same whatever its comments say."""
    if path.name != STUDY:
        return filecmp.cmp(path, draft, shallow=False)
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) == tomllib.loads(draft.read_text("utf-8"))
    except ValueError:
        return False


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"cannot use {error.filename}: {error.strerror}. Use another folder.") from None
    except OSError as error:
        raise RunError(f"cannot write {error.filename or 'the study'}: {error.strerror}.") from error
