"""Losses for classes, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riskcurve.evaluation.losses import Loss, LossSums, to_votes

rng = np.random.default_rng(0)
COUNTS = rng.multinomial(4, [0.3, 0.3, 0.4], (40, 11)).transpose(0, 2, 1)
LABELS = rng.integers(3, size=40)
ONE_HOT = np.eye(3)[LABELS, :, None]
WINNERS = COUNTS.max(axis=1, keepdims=True) == COUNTS
VOTES = WINNERS / WINNERS.sum(axis=1, keepdims=True)
EXPECTED = {
    Loss.ZERO_ONE: 1 - (VOTES * ONE_HOT).sum(1),
    Loss.BRIER: ((COUNTS / 4 - ONE_HOT) ** 2).sum(1) / 2,
    Loss.LOG: -np.log(np.maximum((COUNTS / 4 * ONE_HOT).sum(1), 1e-15)),
}


@pytest.mark.parametrize("loss", EXPECTED)
def test_losses(loss):
    probabilities, sums = np.ascontiguousarray(COUNTS / 4), LossSums(loss, 1, 11)
    probabilities[5, :, 0] = np.nan
    sums.add_sets(probabilities[None], LABELS.astype(float))
    assert np.isnan(sums.mean()[0, 0])
    assert_allclose(sums.mean()[0, 1:], EXPECTED[loss].mean(0)[1:])


def test_tied_classes_share_the_vote():
    probabilities = np.ascontiguousarray(COUNTS / 4)
    to_votes(probabilities)
    assert_allclose(probabilities, VOTES)
