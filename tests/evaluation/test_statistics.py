"""Running statistics against their definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import skew

from riskcurve.evaluation import moments, schedule
from riskcurve.evaluation.losses import Loss, LossSums
from riskcurve.evaluation.risk import POOLS, pooled_parts
from riskcurve.evaluation.tally import QUANTILES, Tally
from riskcurve.evaluation.variables import VARIABLES
from riskcurve.study.names import RESERVED


@given(st.integers(3, 60), st.integers(1, 20), st.data())
def test_merged_moments_equal_one_pass(count, width, data):
    rng = np.random.default_rng(count)
    values, weights = 1e6 + rng.exponential(size=(count, width)), rng.integers(1, 9, count).astype(float)
    cut = data.draw(st.integers(1, count - 1))
    plain, weighted = moments.measure(values[:cut]), moments.measure(values[:cut], weights[:cut])
    moments.merge(plain, moments.measure(values[cut:]))
    moments.merge(weighted, moments.measure(values[cut:], weights[cut:]))
    assert_allclose(moments.standard_error(plain), values.std(0, ddof=1) / count**0.5, rtol=1e-7)
    assert_allclose(count**0.5 * plain[-1] / plain[-2] ** 1.5, skew(values), atol=1e-6)
    mean = weights @ values / weights.sum()
    spread = weights**2 @ (values - mean) ** 2 * count / (count - 1)
    assert_allclose(moments.mean(weighted), mean, rtol=1e-14)
    assert_allclose(moments.standard_error(weighted), spread**0.5 / weights.sum(), rtol=1e-7)


def test_heavy_tail_tells_an_infinite_variance_from_a_skew():
    rng = np.random.default_rng(0)
    assert moments.heavy_tail(moments.measure(rng.pareto(1.3, (2000, 200)))).mean() > 0.97
    assert not moments.heavy_tail(moments.measure(rng.chisquare(2, (2000, 200)))).any()
    assert not moments.heavy_tail(moments.measure(np.full((9, 1), 0.1))).any()


@given(st.integers(3, 100))
def test_pools_give_the_sample_variance_and_its_jackknife(count):
    errors, pool = np.random.default_rng(count).normal(1, 1, (count, 4, 2)), np.arange(count) % POOLS
    pools = np.zeros((POOLS, 5, 2))
    np.add.at(pools, pool, np.concatenate([errors, (errors**2).sum(1, keepdims=True)], axis=1))
    variance, variance_se, _ = pooled_parts(pools, count)
    without = [errors[pool != k].var(0, ddof=1).sum(0) for k in np.unique(pool)]
    assert_allclose(variance, errors.var(0, ddof=1).sum(0))
    assert_allclose(variance_se, np.sqrt((len(without) - 1) * np.var(without, axis=0)))


def test_fold_se_weighs_folds_by_size():
    rng = np.random.default_rng(0)
    predictions, y, offsets = (
        rng.standard_normal((19, 1, 11)),
        rng.standard_normal(19),
        np.array([0, 2, 7, 12, 19]),
    )
    sums = LossSums(Loss.SQUARED, 2, 11)
    sums.add(predictions, y, offsets, np.array([0, 0, 0, 1]))
    losses = (predictions[:, 0] - y[:, None]) ** 2
    means, sizes = np.array([part.mean(0) for part in np.split(losses[:12], [2, 7])]), [2, 5, 5]
    between = np.average((means - losses[:12].mean(0)) ** 2, axis=0, weights=sizes)
    assert_allclose(sums.mean(), [losses[:12].mean(0), losses[12:].mean(0)])
    assert_allclose(sums.fold_se(), [np.sqrt(between / 2), losses[12:].std(0, ddof=1) / 7**0.5])


def test_a_tally_comes_back_from_its_bytes():
    values, tally, copy = np.random.default_rng(0).random((1024, 3)), Tally(5), Tally()
    tally.add("early", "m/risk", values[:600])
    tally.note("m/failed", "é" * 400)
    copy.restore(tally.to_bytes())
    copy.add("early", "m/risk", values[600:])
    assert (copy.count, copy.messages) == (5, {"m/failed": "é" * 250})
    assert_allclose(copy.quantiles("m/risk"), np.quantile(values, QUANTILES, axis=0))


def test_teams_never_straddle_blocks():
    teams, start = set(schedule.team_starts(0, 10_000)), 0
    while start < 9000:
        assert start in teams
        start += max(schedule.block_size(start, 8), schedule.team_size(start))


def test_no_axis_can_take_the_name_of_a_variable():
    assert set(VARIABLES) <= set(RESERVED)
