"""The processor time of one more replicate, by riskcurve and by a peer, and whether the two agree."""

import time

import numpy as np
import sklearn
from measuring import processor_seconds

import riskcurve

RUN_SECONDS, PEER_SECONDS, BATCH_SECONDS = 0.3, 0.1, 0.03


def our_timer(study):
    """A function that gives the difference between a long run and a short one; and a long one's result."""
    results = []

    def timed(replicates):
        return processor_seconds(
            lambda: results.append(riskcurve.run(study, replicates=replicates, threads=1))
        )

    fixed, count = min(timed(2), timed(2)), 8
    while (extra := timed(count) - fixed) < RUN_SECONDS:
        count = 2 * round(count * min(0.7 * RUN_SECONDS / max(extra, 1e-3), 16))
    return lambda: (timed(count) - fixed) / (count - 2), results[-1]


def unchecked():
    return sklearn.config_context(assume_finite=True, skip_parameter_validation=True)


@unchecked()
def peer_seconds(peer, source, to_beat=np.inf):
    """At the best batch size. A peer that is far behind another is not tuned."""
    rng, best, count = np.random.default_rng(0), np.inf, 1
    while True:
        # The first call of each size may compile.
        times = [processor_seconds(peer, source, rng, count) for _ in range(2)]
        best = min(best, min(times) / count)
        if min(times) > BATCH_SECONDS and (count > 1 or min(times) > PEER_SECONDS or best > 3 * to_beat):
            return best
        count *= 4


@unchecked()
def disagreement(result, peer, source):
    """The largest gap between the peer's mean and the result's, in standard errors."""
    rng, samples, end = np.random.default_rng(1), [], time.process_time() + 0.3
    while len(samples) < 12 or time.process_time() < end:
        samples.append(peer(source, rng, 1))
    gaps = [0.0]
    for path in samples[0]:
        theirs = np.concatenate([sample[path] for sample in samples])
        mean, error = (result["m"][name].values.ravel() for name in (path, f"{path}_se"))
        # A few samples of a skewed loss can understate its spread.
        spread = np.maximum(theirs.std(0, ddof=1), error * np.sqrt(result["replicates_done"].item()))
        allowed = np.hypot(error, spread / np.sqrt(len(theirs))) + 1e-12  # a figure may be exact
        gaps.extend(np.abs(theirs.mean(0) - mean) / allowed)
    return np.max(gaps)
