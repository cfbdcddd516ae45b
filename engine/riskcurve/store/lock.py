"""One writer at a time. The lock is on a file beside the result, so readers never meet it."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from riskcurve.errors import InputError, RunError


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """The system frees the lock of a killed run, and the next run removes its file."""
    sidecar = path.with_name(f".{path.name}.lock")
    while (descriptor := _acquire(sidecar, path)) is None:
        pass
    try:
        yield
    finally:
        sidecar.unlink(missing_ok=True)
        os.close(descriptor)


def _acquire(sidecar: Path, path: Path) -> int | None:
    """None if the last holder removed the sidecar between our opening it and locking it."""
    try:
        descriptor = os.open(sidecar, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except OSError as error:
        raise InputError(f"{path}: cannot write in {path.parent}: {error.strerror}.") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise RunError(f"{path} is being written by another run. Stop it, or use another name.") from None
    with contextlib.suppress(FileNotFoundError):
        if os.path.samestat(os.fstat(descriptor), sidecar.stat()):
            return descriptor
    os.close(descriptor)
    return None
