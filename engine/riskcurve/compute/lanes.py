"""Eight numbers as one value inside a kernel, so that vector instructions never rest on the optimiser.

Lanes take the arithmetic, comparison and bit operators, with a plain number on either side. They serve
in two ways: along a row of an ordinary array (`load`, `store`), or as the elements of an array
(`lane_array`), where scalar-looking code solves eight problems at once. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
# Whether there are registers for sixteen values, and not only for eight.
MANY_REGISTERS = "+avx512f" in (
    binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)

Lanes: TypeAlias = Any
LaneArray: TypeAlias = Any


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), LANES))


_REAL, _WORD, _MASK = _LanesType(types.float64), _LanesType(types.uint64), _LanesType(types.boolean)
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


def _define(typer: Callable[..., Any]) -> Any:
    return intrinsic(typer)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, LANES), order))


def _widen(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if given == wanted:
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.element), _I32(0))
    return _shuffle(builder, first, blank, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _binary(operations: list[Any], emit: dict[_LanesType, Callable[..., Any]], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        kind, other = (left, right) if isinstance(left, _LanesType) else (right, left)
        fits = kind in emit and (other == kind or isinstance(other, types.Number))
        return (result or kind) if fits else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = next(given for given in signature.args if isinstance(given, _LanesType))
        pairs = zip(values, signature.args, strict=True)
        return emit[kind](builder, *(_widen(context, builder, value, given, kind) for value, given in pairs))

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(operation, *pair)(lower)


def _fusable(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _compare(symbol: str) -> Callable[..., Any]:
    # As for plain numbers, NaN is unequal to everything and in no order with anything.
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, left, right: compare(builder, symbol, left, right)


_binary([operator.add, operator.iadd], {_REAL: _fusable("fadd"), _WORD: ir.IRBuilder.add})
_binary([operator.sub, operator.isub], {_REAL: _fusable("fsub"), _WORD: ir.IRBuilder.sub})
_binary([operator.mul, operator.imul], {_REAL: _fusable("fmul"), _WORD: ir.IRBuilder.mul})
_binary([operator.truediv, operator.itruediv], {_REAL: ir.IRBuilder.fdiv})
_binary([operator.and_, operator.iand], dict.fromkeys((_WORD, _MASK), ir.IRBuilder.and_))
_binary([operator.or_, operator.ior], dict.fromkeys((_WORD, _MASK), ir.IRBuilder.or_))
_binary([operator.xor, operator.ixor], dict.fromkeys((_WORD, _MASK), ir.IRBuilder.xor))
_binary([operator.lshift], {_WORD: ir.IRBuilder.shl})
_binary([operator.rshift], {_WORD: ir.IRBuilder.lshr})
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _binary([getattr(operator, _name)], {_REAL: _compare(_symbol)}, _MASK)


def _unary(operation: Any, kind: _LanesType, emit: Callable[..., Any]) -> None:
    def typer(value: Any) -> Any:
        return kind if value == kind else None

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, _LanesType)(lambda context, builder, signature, values: emit(builder, *values))


_unary(operator.neg, _REAL, ir.IRBuilder.fneg)
_unary(operator.invert, _MASK, ir.IRBuilder.not_)
_unary(abs, _REAL, lambda builder, value: _call(builder, "llvm.fabs.v8f64", _DOUBLES, value))


def _on_reals(result: Any, given: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic whose arguments may be plain numbers, which then fill every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = (
            _widen(context, builder, value, kind, kind if isinstance(kind, _LanesType) else _REAL)
            for value, kind in zip(values, given, strict=True)
        )
        return emit(builder, *wide)

    return result(*given), lower


@_define
def splat(typing: Any, value: Any) -> Any:
    """A number in every lane."""
    return _on_reals(_REAL, (value,), lambda builder, wide: wide)


@_define
def lane_numbers(typing: Any) -> Any:
    """0.0, 1.0, ... 7.0."""
    return _on_reals(_REAL, (), lambda builder: ir.Constant(_DOUBLES, [float(i) for i in range(LANES)]))


@_define
def sqrt(typing: Any, value: Any) -> Any:
    return _on_reals(_REAL, (value,), lambda builder, wide: _call(builder, "llvm.sqrt.v8f64", _DOUBLES, wide))


@_define
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _on_reals(_REAL, (a, b, c), lambda builder, *abc: _call(builder, "llvm.fma.v8f64", _DOUBLES, *abc))


@_define
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    return _on_reals(_REAL, (mask, yes, no), ir.IRBuilder.select)


@_define
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """The larger, or `b` if either is NaN."""
    return _on_reals(_REAL, (a, b), lambda builder, a, b: builder.select(_compare(">")(builder, a, b), a, b))


@_define
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """The smaller, or `b` if either is NaN."""
    return _on_reals(_REAL, (a, b), lambda builder, a, b: builder.select(_compare("<")(builder, a, b), a, b))


@_define
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(builder: Any, wide: Any) -> Any:
        for step in (4, 2, 1):
            wide = builder.fadd(wide, _shuffle(builder, wide, wide, [i ^ step for i in range(LANES)]))
        return builder.extract_element(wide, _I32(0))

    return _on_reals(types.float64, (value,), emit)


@_define
def mask_bits(typing: Any, mask: Any) -> Any:
    """An integer whose bit i is set where lane i is true."""
    return _on_reals(
        types.int64,
        (mask,),
        lambda builder, wide: builder.zext(builder.bitcast(wide, ir.IntType(LANES)), _I64),
    )


@_define
def as_bits(typing: Any, value: Any) -> Any:
    """The same bits as unsigned integers."""
    return _on_reals(_WORD, (value,), lambda builder, wide: builder.bitcast(wide, ir.VectorType(_I64, LANES)))


@_define
def from_bits(typing: Any, value: Any) -> Any:
    return _on_reals(_REAL, (value,), lambda builder, wide: builder.bitcast(wide, _DOUBLES))


@_define
def lane(typing: Any, value: Any, number: Any) -> Any:
    return value.element(value, types.int64), lambda context, builder, _, values: builder.extract_element(
        *values
    )


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where `array[index]` is, for the first two arguments."""
    kind, index_kind = signature.args[:2]
    many = isinstance(index_kind, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True) if many else None
    index = [context.cast(builder, i, of, types.intp) for i, of in given or [(values[1], index_kind)]]
    array = context.make_array(kind)(context, builder, values[0])
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), _DOUBLES.as_pointer()
    )


def _first_lanes(context: Any, builder: Any, count: Any) -> Any:
    wide = _widen(context, builder, count, types.int64, _WORD)
    return builder.icmp_signed("<", ir.Constant(wide.type, list(range(LANES))), wide)


def _is_row(array: Any, index: Any) -> bool:
    depth = len(index) if isinstance(index, types.BaseTuple) else 1
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.ndim == depth


@_define
def load(typing: Any, array: Any, index: Any) -> Any:
    """Eight neighbours in memory, from `array[index]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), typ=_DOUBLES, align=8)

    return (_REAL(array, index), lower) if _is_row(array, index) else None


@_define
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return (types.void(array, index, _REAL), lower) if _is_row(array, index) else None


@_define
def load_some(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """As `load`, but lanes from `count` on are 0 and are not read. Any count is allowed."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, mask = (
            _address(context, builder, signature, values),
            _first_lanes(context, builder, values[2]),
        )
        return _call(builder, "llvm.masked.load.v8f64.p0", _DOUBLES, address, _I32(8), mask, _DOUBLES(None))

    return (_REAL(array, index, types.int64), lower) if _is_row(array, index) else None


@_define
def store_some(typing: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """As `store`, but lanes from `count` on are not written."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, mask = (
            _address(context, builder, signature, values),
            _first_lanes(context, builder, values[3]),
        )
        _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), values[2], address, _I32(8), mask)

    return (types.void(array, index, _REAL, types.int64), lower) if _is_row(array, index) else None


@_define
def transpose(typing: Any, rows: Any) -> Any:
    """Eight values, as the rows of a square, give its eight columns."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        square = cgutils.unpack_tuple(builder, values[0])
        for step in (1, 2, 4):
            low = [LANES + i - step if i & step else i for i in range(LANES)]
            high = [LANES + i if i & step else i + step for i in range(LANES)]
            square = [
                _shuffle(builder, square[i & ~step], square[i | step], high if i & step else low)
                for i in range(LANES)
            ]
        return context.make_tuple(builder, rows, square)

    return rows(rows), lower


@_define
def straddle(typing: Any, first: Any, second: Any, start: Any) -> Any:
    """Eight of the sixteen numbers in two values, from the constant `start` on."""
    if not isinstance(start, types.IntegerLiteral):
        return None
    order = [start.literal_value + i for i in range(LANES)]
    return _REAL(_REAL, _REAL, start), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[1], order
    )


def _aligned(element: Any, item_bytes: int, shape: Any) -> Any:
    kind = types.Array(element, len(shape), "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from numba.np.arrayobj import populate_array  # slow to import, and needed only to compile

        given = zip(cgutils.unpack_tuple(builder, values[0]), shape, strict=True)
        sizes = [context.cast(builder, size, of, types.intp) for size, of in given]
        strides = [_I64(item_bytes)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], 8 * LANES)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        populate_array(array, data, sizes, strides[1:], strides[-1], memory)
        return array._getvalue()

    return kind(shape), lower


@_define
def lane_array(typing: Any, shape: Any) -> Any:
    """A new array of lanes with this tuple as its shape, not yet filled."""
    return _aligned(_REAL, 8 * LANES, shape)


@_define
def scratch(typing: Any, shape: Any) -> Any:
    """A new array of numbers that starts on a cache line, not yet filled. Give it `padded` rows.

    A whole, aligned `store` can be read back at once, where any other first waits for the cache.
    """
    return _aligned(types.float64, 8, shape)


@_define
def padded(typing: Any, count: Any) -> Any:
    """The count, rounded up to whole vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(builder.add(values[0], _I64(LANES - 1)), _I64(-LANES))

    return types.int64(types.int64), lower
