"""Lets a kernel call any penalty's compiled `value` and `prox`.

They travel as addresses. One compiled solver, cached on disk, then serves every penalty, without the
50 µs that Numba takes to unpack each function argument. What a penalty raises reaches the caller.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic

from riskcurve.arrays import Floats
from riskcurve.compute.kernel import inline, kernel
from riskcurve.contracts.regularizer import Penalty

CompiledPenalty: TypeAlias = tuple[int, int, Floats]  # where `value` and `prox` are, and their parameters

# For kernels that also run without a penalty. It must not be called.
NO_PENALTY: CompiledPenalty = (0, 0, np.empty(0))


def compiled_penalty(penalty: Penalty, settings: Any) -> CompiledPenalty:
    """An argument for kernels, which pass it to `value` and `prox`."""
    parameters = np.array(penalty.parameters(settings), np.float64, ndmin=1)
    return _compile(penalty.value, 2)[0], _compile(penalty.prox, 3)[0], parameters


@inline
def value(penalty: CompiledPenalty, w: float, lam: float) -> float:
    return _call(penalty[0], (w, lam, penalty[2]))  # type: ignore[no-any-return]


@inline
def prox(penalty: CompiledPenalty, z: float, step: float, lam: float) -> float:
    """The w that minimises (w - z)² / 2 + step * value(w)."""
    return _call(penalty[1], (z, step, lam, penalty[2]))  # type: ignore[no-any-return]


def _arguments(numbers: int) -> tuple[Any, ...]:
    return (types.float64,) * numbers + (types.float64[::1],)


@functools.cache
def _compile(function: Callable[..., float], numbers: int) -> tuple[int, Any]:
    """The address, and the owner of the code, which the cache keeps alive."""
    # A kernel of its own has exactly this signature and a disk cache, however the plugin compiled it.
    fresh: Any = kernel(getattr(function, "py_func", function))
    compiled = fresh.get_compile_result(types.float64(*_arguments(numbers)))
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name), fresh


def _type_call(typing: Any, address: Any, given: Any) -> Any:
    wanted = _arguments(len(given) - 1)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        target = builder.inttoptr(values[0], convention.get_function_type(types.float64, wanted).as_pointer())
        arguments = [
            context.cast(builder, builder.extract_value(values[1], i), given[i], kind)
            for i, kind in enumerate(wanted)
        ]
        status, result = convention.call_function(builder, target, types.float64, wanted, arguments)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.float64(types.int64, given), lower


_call = intrinsic(_type_call)
