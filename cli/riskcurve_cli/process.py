"""Settings for the whole process, which a command may choose and a library may not."""

import atexit
import contextlib
import gc
import os
import signal
import sys
from typing import NoReturn

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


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


def leave(status: int | str | None) -> NoReturn:
    """Exits without waiting for a kernel that is still running, or taking the interpreter apart."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status if isinstance(status, int) else int(status is not None))
