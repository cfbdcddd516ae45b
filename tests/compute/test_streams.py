import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from riskcurve.compute.streams import Streams

STREAMS = Streams.of(0, np.arange(20_000))
FEW = STREAMS.take(slice(3))


def mix(key, position):
    state = (position * 0x9E3779B97F4A7C15 + key) % 2**64
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64 ^ key
    state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
    return state ^ state >> 31


def test_uniform_numbers_and_branches_match_integer_arithmetic():
    keys, start = FEW.keys.tolist(), 0x433 << 52
    expected = [[((mix(key, start + i) >> 12) + 0.5) / 2**52 for i in range(21)] for key in keys]
    assert_array_equal(FEW.uniform(21), expected)
    assert_allclose(FEW.uniform(21, low=2, high=5), 2 + 3 * np.array(expected), rtol=1e-15)
    assert FEW.branch(np.full(3, 10**12)).keys.tolist() == [mix(mix(key, 10**12), 10**12) for key in keys]


def test_normal_numbers_are_box_and_mullers():
    u = FEW.uniform(2, 2, 8)
    pairs = np.sqrt(-2 * np.log(u[:, :, 0])) * np.exp(2j * np.pi * u[:, :, 1])
    assert_allclose(FEW.normal(2, 2, 8), np.stack([pairs.real, pairs.imag], axis=2), atol=1e-14)


def test_permutations_are_fisher_and_yatess():
    for draws, found in zip(FEW.uniform(19), FEW.permutation(19), strict=True):
        expected = list(range(19))
        for i, j in enumerate((draws * np.arange(1, 20)).astype(int)):
            expected[i], expected[j] = expected[j], expected[i]
        assert found.tolist() == expected


@pytest.mark.parametrize("draw", [Streams.uniform, Streams.normal])
def test_a_longer_draw_starts_with_the_shorter_one_in_any_batch(draw):
    for count in (1, 8, 9, 17):
        assert_array_equal(draw(Streams.of(0, np.array([2])), count), draw(FEW, 40)[2:, :count])


def test_numbers_follow_their_laws():
    assert stats.kstest(STREAMS.uniform(20).ravel(), "uniform").pvalue > 1e-3
    assert stats.kstest(STREAMS.normal(20).ravel(), "norm").pvalue > 1e-3
    counts = np.unique(STREAMS.permutation(4), axis=0, return_counts=True)[1]
    assert len(counts) == 24 and stats.chisquare(counts).pvalue > 1e-3


def test_positions_replicates_roles_and_seeds_are_uncorrelated():
    numbers = np.arange(len(STREAMS))
    others = STREAMS.role("a"), STREAMS.role("b"), Streams.of(1, numbers), Streams.of(0, numbers + 1)
    values = np.hstack([streams.normal(17) for streams in (STREAMS, *others)])
    for powers in (values, values**2):
        assert np.abs(np.corrcoef(powers.T) - np.eye(85)).max() < 5 / np.sqrt(len(STREAMS))
