"""Stops glibc from handing each batch's arrays back to the system, only to fault them in again."""

import ctypes
import platform

import numpy as np

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """For a process that is there to run sweeps. A Dask worker starts with the opposite setting."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)  # what reading a table has left
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def expect_large_arrays() -> None:
    """For a user's process, whose settings stay: glibc adapts by itself once it has freed a large block."""
    np.empty(31 << 20, np.uint8)
