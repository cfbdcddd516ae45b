"""Writes a view of a result whole or not at all, and never over the result."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from riskcurve.errors import InputError, RunError


def check_destination(path: Path, result: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}. Make it, or choose another -o.")
        if path.is_file() and result.is_file() and path.samefile(result):
            raise InputError(f"{path} is the result itself. Choose another -o.")
        if path.is_file() and _is_hdf5(path):
            raise InputError(f"{path} is an HDF5 file, perhaps another result. Choose another -o.")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from error


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) == b"\x89HDF"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path`. A pipe or a device is written directly."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".riskcurve-{os.getpid()}.draft")
    try:
        if path.exists() and not path.is_file():
            yield path
            return
        yield draft
        draft.replace(target)
    except OSError as error:
        kind = RunError if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else InputError
        raise kind(f"{path}: cannot be written: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
