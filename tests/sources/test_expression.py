import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from riskcurve.plugin import Expression, InputError

X = np.linspace(-2, 3, 21)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x^2 * 3", 1 + X**2 * 3),
        ("-x^2", -(X**2)),
        ("2^3^2 + 2^-1", 512.5),
        ("x**7 - x^16 + x^17 + x^0", X**7 - X**16 + X**17 + 1),
        ("1/2 - x - 1", -0.5 - X),
        ("sin(pi * x) + cos(x) * e", np.sin(np.pi * X) + np.cos(X) * np.e),
        ("-1 < x <= 2", (X > -1) & (X <= 2)),
        ("(x > 0) + (x > 1) - (x == 3)", 1.0 * (X > 0) + (X > 1) - (X == 3)),
        ("where(x > 0, log(x), -1)", [np.log(x) if x > 0 else -1 for x in X]),
        ("max(x, 0) + atan2(x, 2) + mod(x, 2)", np.maximum(X, 0) + np.arctan2(X, 2) + X % 2),
        ("1 / (1 + exp(1000))", 0),
        ("\n  abs(x)\n  + 1\n", np.abs(X) + 1),
        (" + ".join(["x"] * 500), 500 * X),
    ],
    ids=range(13),
)
def test_values(text, expected):
    result = Expression(text, ["x"]).evaluate({"x": X})
    assert result.shape == X.shape and result.dtype == np.float64
    assert_allclose(result, expected, rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize("text", ["x", "x^1", "2", "x + 1"])
def test_the_result_is_a_new_contiguous_array(text):
    for x in (np.ones((3, 4)), np.ones((3, 4)).T):
        result = Expression(text, ["x"]).evaluate({"x": x})
        assert result.flags.c_contiguous and result.flags.writeable and not np.shares_memory(result, x)


def test_variables_and_plain_numbers():
    expression = Expression("n / 2 + pi * 0", lambda name: name in ("n", "p"))
    assert expression.variables == {"n"}
    assert_array_equal(expression.evaluate({"n": 5}), 2.5)


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("x.real", "not allowed"),
        ("x[0]", "not allowed"),
        ("'x'", "not allowed"),
        ("True", "not allowed"),
        ("1j", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("exp(x, out=x)", "not allowed"),
        ("x if x else 1", "where"),
        ("x in x", "not allowed"),
        ("print(1)", "unknown function"),
        ("sqr(x)", "'sqrt'"),
        ("ln(x)", "'log'"),
        ("X", "'x'"),
        ("x(2)", "multiply"),
        ("sin", "is a function"),
        ("exp(x, x)", "takes 1 argument"),
        ("2x", "cannot read"),
        ("", "cannot read"),
        ("x\0", "cannot read"),
        ("x # note\n + 1", "comment"),
        ("1e999", "1e308"),
        ("9" * 400, "1e308"),
        ("-" * 9000 + "x", "nests"),
        ("x+" * 2000 + "x", "nests"),
        ("x+" * 20_000 + "x", "characters"),
    ],
    ids=range(25),
)
def test_anything_else_is_refused(text, mention):
    with pytest.raises(InputError, match=mention):
        Expression(text, ["x"])


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("9**9**9", "not finite"),
        ("(-8)^(1/3)", "not finite"),
        ("1 / (x - 1)", "at x = 1"),
        ("log(x) > 0", "at x = -2"),
        ("where(sqrt(x), 1, 0)", "at x = -2"),
    ],
)
def test_values_that_are_not_finite_are_errors(text, mention):
    with pytest.raises(InputError, match=mention):
        Expression(text, ["x"]).evaluate({"x": X})
