"""Opens a result file for a run: anew, to resume it, or to extend it."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from riskcurve.errors import InputError, RunError
from riskcurve.layout import Layout
from riskcurve.store.format import DONE
from riskcurve.store.identity import difference
from riskcurve.store.lock import sole_writer
from riskcurve.store.reading import open_result
from riskcurve.store.structure import check_room, file_bytes, lay_out
from riskcurve.store.values import Snapshot, Values

_WAY_OUT = "It was left as it is. Use another name, or --overwrite to replace it."


class Store:
    """A new file is a draft until its first save, so a run that fails at once replaces nothing."""

    def __init__(self, values: Values, path: Path, draft: Path | None) -> None:
        self.values = values
        self._path = path
        self._draft = draft

    @property
    def published(self) -> bool:
        return self._draft is None

    def save(self, snapshots: Sequence[Snapshot]) -> None:
        self.values.save(snapshots)
        if self._draft:
            self._draft.replace(self._path)
            self._draft = None
            _sync_folder(self._path.parent)


@contextlib.contextmanager
def open_store(
    output: Path, layout: Layout, *, replicates: int, state_bytes: int, overwrite: bool = False
) -> Iterator[Store]:
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a plain file. Name a file to write, such as result.h5.")
    path = output.resolve()  # a link keeps pointing at the result
    draft = path.with_name(f".{path.name}.draft")
    with sole_writer(path), _disk_errors(output), contextlib.ExitStack() as cleanup:
        cleanup.callback(draft.unlink, missing_ok=True)
        existed = path.exists()
        fresh = overwrite or not existed
        if not fresh and _replicates_asked(output, layout, replicates) == replicates:
            store = Store(cleanup.enter_context(_open_values(output, layout, "r+b")), path, None)
        else:
            _make_draft(draft, path, layout, state_bytes)
            store = Store(cleanup.enter_context(_open_values(draft, layout, "r+b")), path, draft)
            store.values.clear()
            if not fresh:
                with _open_values(output, layout, "rb") as old:
                    store.values.take_over(old)
        try:
            yield store
        except InputError:
            if not existed and store.published:
                path.unlink(missing_ok=True)
            raise


def _replicates_asked(path: Path, layout: Layout, replicates: int) -> int:
    """The number of replicates that an existing file was made for, if this run may go on with it."""
    try:
        with open_result(path) as file:
            differs = difference(file, layout)
            asked, done = json.loads(file.attrs["study"])["replicates"], int(file[DONE][()].max())
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. {_WAY_OUT}") from error
    if differs:
        raise InputError(f"{path} holds another study: {differs}. {_WAY_OUT}")
    if done > replicates:
        raise InputError(
            f"{path} already holds {done:,} replicates, more than the {replicates:,} asked for. {_WAY_OUT}"
        )
    return int(asked)


def _make_draft(draft: Path, path: Path, layout: Layout, state_bytes: int) -> None:
    draft.unlink(missing_ok=True)  # left by a run that was killed
    size = file_bytes(layout, state_bytes)
    check_room(size, path)
    with draft.open("xb") as stream:
        # Meets a limit on file size here, where the error is plain, and not inside HDF5.
        stream.truncate(size)
    if path.exists():
        shutil.copymode(path, draft)
    try:
        lay_out(draft, layout, state_bytes)
    except RuntimeError as error:  # h5py's word for a failed flush
        raise OSError(str(error)) from error


@contextlib.contextmanager
def _open_values(path: Path, layout: Layout, mode: str) -> Iterator[Values]:
    with path.open(mode, buffering=0) as stream:
        with open_result(path) as file:
            values = Values(file, stream, layout)
        yield values


@contextlib.contextmanager
def _disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise RunError(f"cannot write {path}: {reason}. What was saved before is intact.") from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
