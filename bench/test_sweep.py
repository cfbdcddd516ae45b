"""What a second thread gains and what selection costs, with imports and compiling left out."""

import os
import subprocess

import pytest
from figures import record
from measuring import example, run_command, time_ratio

import riskcurve
from riskcurve.evaluation import block


def validated_run(threads):
    riskcurve.run(example("bias-variance"), replicates=300_000, threads=threads)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_two_threads_are_1_8_times_as_fast_as_one(benchmark):
    ratio = time_ratio(benchmark, lambda: validated_run(1), lambda: validated_run(2), rounds=3)
    record("Sweep: speed of two threads, against one", ratio, "×", least=1.8)


def test_what_two_separate_runs_gain(benchmark, tmp_path):
    """They share no lock, so this is the most that the machine lets two threads gain."""

    def together(count):
        options = "--threads", "1", "--replicates", "500000", "--quiet"
        folders = [tmp_path / str(number) for number in range(count)]
        for folder in folders:
            folder.mkdir(exist_ok=True)
        runs = [
            subprocess.Popen(run_command(example("bias-variance"), folder, *options)) for folder in folders
        ]
        assert [run.wait() for run in runs] == [0] * count

    ratio = 2 * time_ratio(benchmark, lambda: together(1), lambda: together(2), rounds=3)
    record("Sweep: speed of two separate processes, against one", ratio, "×")


def test_selection_adds_under_a_tenth(benchmark, monkeypatch):
    def without_selection():
        with monkeypatch.context() as patch:
            patch.setattr(block, "select", lambda *_: {})
            patch.setattr(block, "select_model", lambda *_: {})
            validated_run(1)

    ratio = time_ratio(benchmark, lambda: validated_run(1), without_selection, rounds=3)
    record("Sweep: time with selection, over time without", ratio, "×", most=1.1)
