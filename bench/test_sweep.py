"""What a second thread gains and what selection costs, with imports and compiling left out."""

import os

import pytest
from figures import record
from measuring import example, time_ratio

import riskcurve
from riskcurve.evaluation import block


def validated_run(threads):
    riskcurve.run(example("bias-variance"), replicates=100_000, threads=threads)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_two_threads_are_1_8_times_as_fast_as_one(benchmark):
    ratio = time_ratio(benchmark, lambda: validated_run(1), lambda: validated_run(2), rounds=3)
    record("Sweep: speed of two threads, against one", ratio, "×", least=1.8)


def test_selection_adds_under_a_tenth(benchmark, monkeypatch):
    def without_selection():
        with monkeypatch.context() as patch:
            patch.setattr(block, "select", lambda *_: {})
            patch.setattr(block, "select_model", lambda *_: {})
            validated_run(1)

    ratio = time_ratio(benchmark, lambda: validated_run(1), without_selection, rounds=3)
    record("Sweep: time with selection, over time without", ratio, "×", most=1.1)
