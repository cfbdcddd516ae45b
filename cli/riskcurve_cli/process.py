"""Settings for the whole process, which a command may choose and a library may not."""

import atexit
import contextlib
import ctypes
import gc
import os
import platform
import signal
import sys
from typing import NoReturn

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def prepare() -> None:
    """Must come before NumPy is imported."""
    # The sweep has its own threads, and a BLAS's sums depend on how many it uses.
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")


def keep_freed_memory() -> None:
    """Stops glibc from handing each batch's arrays back to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)  # what reading a table has left
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def leave(status: int | str | None) -> NoReturn:
    """Exits without waiting for a kernel that is still running, or taking the interpreter apart."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status if isinstance(status, int) else int(status is not None))
