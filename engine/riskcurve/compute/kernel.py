"""The one place that decides how code is compiled and cached."""

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# No flag that assumes finite numbers, or lets the compiler reorder a sum.
_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function on its first call, to run without the interpreter lock, and caches it on disk."""
    compiled = numba.jit(**_FLAGS)(function)
    # Numba raises where no cache folder is writable or the function has no file. It then compiles each time.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = _SourceCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels call, and that neither makes nor returns an array.

    It counts no references, so slicing is free, and it compiles faster than a kernel.
    """
    return cast(Function, numba.jit(**_FLAGS, _nrt=False, no_cpython_wrapper=True)(function))


def inline(function: Function) -> Function:
    """A `helper` for inner loops, which is always inlined."""
    return cast(
        Function, numba.jit(**_FLAGS, _nrt=False, no_cpython_wrapper=True, forceinline=True)(function)
    )


class _SourceCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made stale by a change to any callee, where Numba looks at one file only."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Callees are known only now: they may be defined below the kernel.
        self._cache_file = IndexDataCacheFile(
            self._cache_path, self._impl.filename_base, _fingerprint(self._py_func)
        )
        # Loading needs the runtime, but not the slow import of everything that Numba can compile.
        rtsys.initialize(context)
        with contextlib.suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def _fingerprint(function: types.FunctionType) -> str:
    here = Path(__file__)
    parts = {_file_hash(str(here)), _file_hash(str(here.with_name("lanes.py")))}
    parts.update(_ingredients(function, set()))
    return hashlib.sha256(repr(sorted(parts)).encode()).hexdigest()


def _ingredients(function: types.FunctionType, seen: set[types.FunctionType]) -> Iterator[str]:
    """The source files and constants that are compiled into a function."""
    seen.add(function)
    yield _file_hash(function.__code__.co_filename)
    names = set(_names(function.__code__))
    scopes = [function.__globals__]
    scopes += [vars(used) for name in names if isinstance(used := scopes[0].get(name), types.ModuleType)]
    for name, used in ((name, scope[name]) for scope in scopes for name in names & scope.keys()):
        callee = getattr(used, "py_func", None)
        if isinstance(callee, types.FunctionType) and callee not in seen:
            yield from _ingredients(callee, seen)
        elif isinstance(used, int | float | tuple):
            yield f"{name}={used!r}"


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


@functools.cache
def _file_hash(name: str) -> str:
    path = Path(name)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else name
