"""Opens a result file for reading, without getting in a writer's way."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from riskcurve.errors import InputError
from riskcurve.store.format import DONE, FORMAT_VERSION, REASON

_SIGNS_OF_DAMAGE = (OSError, LookupError, RuntimeError, ValueError, TypeError, AttributeError, OverflowError)


@contextlib.contextmanager
def open_result(path: Path) -> Iterator[h5py.File]:
    """The checked file. Damage that shows only while it is being read is an InputError too."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    try:
        # Given a stream, HDF5 takes no lock and shares nothing with other handles in this process.
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    with stream:
        if stream.read(4) != b"\x89HDF":
            raise InputError(f"{path} is not a riskcurve result: it is not an HDF5 file.")
        try:
            with h5py.File(stream, "r") as file:
                _check_format(file, path)
                yield file
        except InputError:
            raise
        except _SIGNS_OF_DAMAGE as error:
            raise InputError(
                f"{path} is damaged or was cut short ({error}). Copy it again, or rerun with --overwrite."
            ) from error


def _check_format(file: h5py.File, path: Path) -> None:
    version = file.attrs.get("format_version")
    if isinstance(version, np.integer) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this riskcurve reads up to {FORMAT_VERSION}. "
            "Upgrade riskcurve."
        )
    if not (isinstance(version, np.integer) and "study" in file.attrs and DONE in file and REASON in file):
        raise InputError(f"{path} is an HDF5 file, but not a riskcurve result.")
