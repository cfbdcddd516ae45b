"""Every workload beside its fastest peer, on one core, and how its time and memory grow."""

import math
import threading
import tracemalloc

import figures
import pytest
from racing import disagreement, our_timer, peer_seconds
from workloads import WORKLOADS

from riskcurve.evaluation.plan import Plan
from riskcurve.study.load import load_study

LEAST_RATIO, ROUNDS = 2, 3
SLACK = 0.35  # in an exponent, for data that outgrow a cache


def fastest_peer(workload, n):
    times = {}
    for name, peer in workload.peers.items():
        times[name] = peer_seconds(peer, workload.source(n), min(times.values(), default=math.inf))
    return min(times.items(), key=lambda entry: entry[1])


def race(timer, workload, n):
    """The fastest peer's name, and each side's best time. They take turns, to meet the same load."""
    ours, (winner, theirs) = timer(), fastest_peer(workload, n)
    for _ in range(ROUNDS - 1):
        ours = min(ours, timer())
        theirs = min(theirs, peer_seconds(workload.peers[winner], workload.source(n)))
    return winner, ours, theirs


def peak_bytes(study):
    """Of arrays, the kernels' own included, for a pair of replicates."""
    cell = Plan(load_study(study, replicates=2)).cell(0)
    tracemalloc.start()
    try:
        cell.run(0, 2, threading.Event())
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ratio_cell(seconds, ratio):
    text = f"{figures.duration(seconds)}, {figures.rounded(ratio)}×"
    return text if ratio >= LEAST_RATIO else f"**{text}**"


@pytest.mark.parametrize(
    "workload", WORKLOADS, ids=lambda workload: workload.name.replace(", ", "-").replace(" ", "_")
)
def test_workload(one_core, workload):
    sizes, times, ratios, winners = workload.sizes, [], [], []
    for n in sizes:
        timer, result = our_timer(workload.study(n))
        if n == sizes[0]:
            for name, peer in workload.peers.items():
                assert disagreement(result, peer, workload.source(n)) < 5, f"{name} gives other numbers"
        winner, seconds, theirs = race(timer, workload, n)
        times.append(seconds), ratios.append(theirs / seconds), winners.append(winner)

    peaks = [peak_bytes(workload.study(n)) for n in sizes[1:]]
    time_power, memory_power = (
        math.log(last / usual, sizes[2] / sizes[1]) for usual, last in (times[1:], peaks)
    )
    figures.rows["workloads"][workload.name] = [
        " / ".join(f"{n:,}" for n in sizes),
        *map(ratio_cell, times, ratios),
        " / ".join(winners) if len(set(winners)) > 1 else winners[0],
        f"{time_power:.1f}, {memory_power:z.1f}",
    ]
    assert time_power < workload.time_power + SLACK and memory_power < workload.memory_power + SLACK
    assert min(ratios) >= LEAST_RATIO
