"""Arithmetic that a user writes, on arrays.

The text is never run. It is parsed, and each node is looked up in the tables below.
"""

import ast
import functools
import math
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from riskcurve.arrays import Floats
from riskcurve.compute.elementary import array_cos, array_sin
from riskcurve.errors import InputError, suggest

LONGEST, DEEPEST = 20_000, 1_000
_HIGHEST_MULTIPLIED_POWER = 16


class _Operation(NamedTuple):
    function: Callable[..., Any]
    arguments: int


def _power(base: Floats, exponent: Floats) -> Floats:
    if np.ndim(exponent) == 0 and 1 <= exponent <= _HIGHEST_MULTIPLIED_POWER and exponent % 1 == 0:
        return _multiplied(base, int(exponent))
    return np.power(base, exponent)


def _multiplied(base: Floats, times: int) -> Floats:
    if times == 1:
        return base
    even = np.square(_multiplied(base, times // 2))
    return even * base if times % 2 else even


def _where(condition: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, yes, no))


def _compare(tests: list[np.ufunc], *operands: Floats) -> Floats:
    """1 where the whole chain holds, else 0. NaN passes through, so that it cannot pose as false."""
    holds = functools.reduce(np.logical_and, (test(*operands[i : i + 2]) for i, test in enumerate(tests)))
    return np.where(functools.reduce(np.logical_or, map(np.isnan, operands)), np.nan, holds)


_CONSTANTS = {"pi": math.pi, "e": math.e}
_FROM_NUMPY = (
    "tan asin acos atan atan2 arcsin arccos arctan arctan2 sinh cosh tanh exp expm1 log log1p log2 log10 "
    "sqrt cbrt hypot abs sign floor ceil mod minimum maximum"
)
_FUNCTIONS = {
    "sin": _Operation(array_sin, 1),
    "cos": _Operation(array_cos, 1),
    "where": _Operation(_where, 3),
    "min": _Operation(np.minimum, 2),
    "max": _Operation(np.maximum, 2),
    "round": _Operation(np.rint, 1),
    "clip": _Operation(np.clip, 3),
    "pow": _Operation(_power, 2),
    **{name: _Operation(getattr(np, name), getattr(np, name).nin) for name in _FROM_NUMPY.split()},
}
_OPERATORS: dict[type[ast.AST], _Operation] = {
    ast.Add: _Operation(np.add, 2),
    ast.Sub: _Operation(np.subtract, 2),
    ast.Mult: _Operation(np.multiply, 2),
    ast.Div: _Operation(np.divide, 2),
    ast.Pow: _Operation(_power, 2),
    ast.USub: _Operation(np.negative, 1),
    ast.UAdd: _Operation(np.positive, 1),
}
_COMPARISONS: dict[type[ast.AST], np.ufunc] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}

# A number, a variable's name, or an operation on the results before it.
_Step = float | str | _Operation


class Expression:
    """A formula in the variables that `allowed` holds or accepts. Raises `InputError` for anything else."""

    def __init__(self, text: str, allowed: Callable[[str], bool] | Collection[str]) -> None:
        self.text = " ".join(text.split())
        self._steps = _Parser(self.text, allowed).steps()
        self.variables = frozenset(step for step in self._steps if isinstance(step, str))

    def evaluate(self, values: Mapping[str, Floats | float]) -> Floats:
        """A new C-contiguous array, of the shape that the values broadcast to. Every element is finite."""
        result = self.unchecked(values)
        finite = np.isfinite(result)
        if not finite.all():
            raise InputError(f"{_quote(self.text)} is not finite{self.place(values, int(finite.argmin()))}.")
        return result

    def unchecked(self, values: Mapping[str, Floats | float]) -> Floats:
        """As `evaluate`, but elements may be infinite or NaN."""
        inputs = {name: np.asarray(values[name], np.float64) for name in self.variables}
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for step in self._steps:
                if isinstance(step, _Operation):
                    stack[-step.arguments :] = [step.function(*stack[-step.arguments :])]
                else:
                    stack.append(inputs[step] if isinstance(step, str) else step)
        result, shape = np.asarray(stack[0], order="C"), _shape(values)
        if result.shape != shape or any(result is given for given in inputs.values()):
            return np.full(shape, result)
        return result

    def place(self, values: Mapping[str, Floats | float], index: int) -> str:
        """Words such as " at x = 2" for one element of the result, counted in C order."""
        shape, names = _shape(values), sorted(self.variables)[:8]
        found = [f"{name} = {np.broadcast_to(values[name], shape).flat[index]:.6g}" for name in names]
        return f" at {', '.join(found)}" if found else ""


def _shape(values: Mapping[str, Floats | float]) -> tuple[int, ...]:
    return np.broadcast_shapes(*{np.shape(value) for value in values.values()})


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


class _Parser:
    def __init__(self, text: str, allowed: Callable[[str], bool] | Collection[str]) -> None:
        if len(text) > LONGEST:
            raise InputError(f"an expression may have {LONGEST:,} characters, and this has {len(text):,}.")
        self.text = text
        # Python's own ^ binds more loosely than +.
        self.source = text.replace("^", "**")
        self.accepts = allowed if callable(allowed) else allowed.__contains__
        # A test cannot be listed, so it is asked about the names that sources use.
        self.offered = list(filter(allowed, ("x", "x1", "x2", "j")) if callable(allowed) else allowed)

    def steps(self) -> list[_Step]:
        """The expression in postfix order."""
        steps, waiting = [], [(self._tree(), 1)]
        while waiting:
            node, depth = waiting.pop()
            if depth > DEEPEST:
                raise self._too_deep()
            step, operands = self._read(node)
            steps.append(step)
            waiting += [(operand, depth + 1) for operand in operands]
        return steps[::-1]

    def _tree(self) -> ast.expr:
        if "#" in self.source:
            raise InputError(f"{_quote(self.text)} has a comment inside it. Move that outside the quotes.")
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.source, mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise InputError(
                f"cannot read {_quote(self.text)} ({error.args[0]}). "
                "Write a formula such as '2 * sin(x)', with every * spelt out."
            ) from None
        except (RecursionError, MemoryError):
            raise self._too_deep() from None

    def _too_deep(self) -> InputError:
        return InputError(f"{_quote(self.text)} nests more than {DEEPEST:,} operations. Shorten it.")

    def _read(self, node: ast.expr) -> tuple[_Step, list[ast.expr]]:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return self._number(number), []
            case ast.Name(id=name):
                return self._name(name), []
            case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [node.operand]
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [node.left, node.right]
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                chain = functools.partial(_compare, [_COMPARISONS[type(op)] for op in ops])
                return _Operation(chain, len(ops) + 1), [node.left, *node.comparators]
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._function(name, len(node.args)), node.args
        raise InputError(
            f"{_quote(ast.get_source_segment(self.source, node) or self.text)} is not allowed. Use numbers, "
            "+ - * / ^, comparisons and plain function names, as in 'where(0 < x < 1, sin(x), 0)'."
        )

    def _number(self, number: float) -> float:
        if number > float(np.finfo(np.float64).max):
            raise InputError(f"{_quote(self.text)} holds a number above 1e308.")
        return float(number)

    def _name(self, name: str) -> float | str:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if self.accepts(name):
            return name
        if name in _FUNCTIONS:
            raise InputError(f"{name} is a function. Write {name}(...).")
        raise InputError(f"unknown name {_quote(name)}. {suggest(name, [*self.offered, *_CONSTANTS])}")

    def _function(self, name: str, arguments: int) -> _Operation:
        if name in _CONSTANTS or self.accepts(name):
            raise InputError(f"{name} is not a function. To multiply, write {name} * (...).")
        if name not in _FUNCTIONS:
            advice = "Did you mean 'log'?" if name == "ln" else suggest(name, _FUNCTIONS)
            raise InputError(f"unknown function {_quote(name)}. {advice}")
        if arguments != (wanted := _FUNCTIONS[name].arguments):
            raise InputError(f"{name} takes {wanted} argument{'s' * (wanted > 1)}, not {arguments}.")
        return _FUNCTIONS[name]
