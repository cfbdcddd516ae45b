import numpy as np
import pytest
from numpy.testing import assert_array_equal

from riskcurve.compute import lanes
from riskcurve.compute.kernel import kernel

A = np.array([1.5, -2.0, 0.0, np.nan, 4.0, np.inf, 7.0, 1 + 2.0**-30])
B = np.array([2.0, -2.0, 3.0, 1.0, np.nan, 5.0, -0.25, 1 - 2.0**-30])


@kernel
def _arithmetic(first, second, out):
    a, b = lanes.load(first, 0), lanes.load(second, 0)
    bits = ((lanes.as_bits(a) >> 3) << 2 ^ lanes.as_bits(b)) & lanes.as_bits(-3.0) | 1
    results = (
        a + b,
        2 - a,
        a * b,
        a / b,
        -abs(a),
        lanes.sqrt(b),
        lanes.maximum(a, b),
        lanes.minimum(a, b),
        lanes.where((a < b) | ~(b <= 2.0), a, 9.0),
        lanes.lane_numbers() + lanes.splat(lanes.lane(b, 2)),
        lanes.from_bits(bits),
        lanes.fma(a, b, -1.0),
    )
    for i in range(len(results)):
        lanes.store(out, (i, 0), results[i])
    masks = (a < b, a <= b, a > b, a >= b, a == b, a != b)
    return [lanes.mask_bits(mask) for mask in masks]


@kernel
def _copy_some(values, count, loaded, stored):
    lanes.store(loaded, 0, lanes.load_some(values, 0, count))
    lanes.store_some(stored, 0, lanes.load(values, 0), count)


@kernel
def _transpose(square, out):
    r = lanes.lane_array((2, 8))
    for i in range(8):
        r[1, i] = lanes.load(square, (i, 0))
    columns = lanes.transpose((r[1, 0], r[1, 1], r[1, 2], r[1, 3], r[1, 4], r[1, 5], r[1, 6], r[1, 7]))
    for i in range(8):
        lanes.store(out, (i, 0), columns[i])
    return lanes.total(columns[1])


def test_operators_match_numpy():
    out = np.empty((12, 8))
    masks = _arithmetic(A, B, out)
    bits = ((A.view("u8") >> 3) << 2 ^ B.view("u8")) & np.array(-3.0).view("u8") | 1
    with np.errstate(invalid="ignore"):
        assert_array_equal(out[:6], [A + B, 2 - A, A * B, A / B, -abs(A), np.sqrt(B)])
    assert_array_equal(out[6:8], [np.where(A > B, A, B), np.where(A < B, A, B)])
    assert_array_equal(out[8:11], [np.where((A < B) | ~(B <= 2), A, 9), np.arange(8) + 3, bits.view("f8")])
    assert out[11, 7] == -(2.0**-60)
    assert masks == [mask @ 2 ** np.arange(8) for mask in (A < B, A <= B, A > B, A >= B, A == B, A != B)]


@pytest.mark.parametrize("count", [-3, 0, 1, 7, 8, 2**40])
def test_partial_loads_and_stores_stop_at_the_count(count):
    values, loaded, stored = np.arange(1.0, 9), np.empty(8), np.full(9, -1.0)
    _copy_some(values, count, loaded, stored)
    assert_array_equal(loaded, np.where(values <= count, values, 0))
    assert_array_equal(stored, [*np.where(values <= count, values, -1), -1])


def test_transpose_and_total():
    square, out = np.arange(64.0).reshape(8, 8), np.empty((8, 8))
    assert _transpose(square, out) == square[:, 1].sum()
    assert_array_equal(out, square.T)
