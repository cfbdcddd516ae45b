import os
import signal
import threading

import numpy as np
import pytest

import riskcurve
from fake_plan import BLOCK, FakePlan, assert_same_bits, draws
from riskcurve.errors import InputError
from riskcurve.sweep import ledger, schedule
from riskcurve.sweep.workers import Threads


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


@pytest.fixture
def restless(monkeypatch):
    """Saves after every task and changes cell after every block."""
    monkeypatch.setattr(ledger, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(Threads, "task_seconds", 0)
    monkeypatch.setattr(schedule, "_LEAST_TASK_SECONDS", 0)
    monkeypatch.setattr(schedule, "_FIRST_TURN_SECONDS", 1e-9)


@pytest.fixture
def interruptible():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def total(cell, replicates):
    running = 0.0
    for start in range(0, replicates, BLOCK):
        running = 0.999 * running + draws(cell, start, min(start + BLOCK, replicates)).sum()
    return running


@pytest.mark.parametrize("threads", [1, 5])
def test_blocks_merge_in_order(out, restless, threads):
    plan = FakePlan(1000)
    plan.before_block = lambda cell, start: threading.Event().wait(0.002 * (start % 3))
    risk = plan.run(out, threads)["m/risk"].values
    assert risk.tolist() == [[total(cell, 1000), 1000] for cell in range(3)]


def test_many_cells_are_saved_in_batches(out, monkeypatch):
    monkeypatch.setattr(ledger, "_UNSAVED_BYTES", 1 << 19)
    risk = FakePlan(70, cells=500).run(out)["m/risk"].values
    assert risk[:, 0].tolist() == [total(cell, 70) for cell in range(500)]


def test_extending_equals_running_at_once(out, tmp_path):
    for replicates in (1, 30, 64, 100, 100, 128, 1001):
        plan = FakePlan(replicates, keep=True)
        extended = plan.run(out)
        assert_same_bits(extended, FakePlan(replicates, keep=True).run(tmp_path / "once.h5", overwrite=True))
    assert min(start for _, start, _ in plan.spans) == 128


def test_a_finished_file_needs_no_work(out):
    FakePlan(100).run(out)
    before, again = out.read_bytes(), FakePlan(100)
    again.run(out)
    assert not again.spans and out.read_bytes() == before


def test_an_interrupted_run_has_every_cell_and_resumes(out, tmp_path, restless, interruptible):
    def interrupt(settled):
        if settled >= 30 * BLOCK:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        FakePlan(10**11).run(out, progress=interrupt)
    stopped = riskcurve.load(out)
    assert stopped["replicates_done"].min() > 0 and stopped["replicates_done"].sum() == 30 * BLOCK
    assert set(stopped["stop_reason"].values) == {"unfinished"}
    replicates = int(stopped["replicates_done"].max())
    assert_same_bits(FakePlan(replicates).run(out), FakePlan(replicates).run(tmp_path / "once.h5"))


def test_an_interrupt_does_not_wait_for_a_long_block(out, interruptible):
    plan, release, returned = FakePlan(100), threading.Event(), threading.Event()

    def hang(cell, start):
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(30)
        returned.set()

    plan.before_block = hang
    with pytest.raises(KeyboardInterrupt):
        plan.run(out, threads=1)
    assert not returned.is_set() and not list(out.parent.iterdir())
    plan.before_block = lambda cell, start: None
    release.set()


def test_precision_is_checked_at_fixed_counts(out, tmp_path):
    def plan(replicates):
        return FakePlan(replicates, precision=1 / 700, keep=True)

    capped = plan(3000).run(out)
    assert list(capped["replicates_done"].values) == [1024, 2048, 3000]
    assert list(capped["stop_reason"].values) == ["precision", "precision", "replicates"]
    assert np.isnan(capped["m/replicate_risk"][0, :, 1024:]).all()
    extended = plan(9000).run(out)
    assert list(extended["replicates_done"].values) == [1024, 2048, 4096]
    assert_same_bits(extended, plan(9000).run(tmp_path / "once.h5", threads=1))


def failing_at(replicate, replicates=1000, **settings):
    def fail(cell, start):
        if start >= replicate:
            raise InputError("not finite")

    plan = FakePlan(replicates, **settings)
    plan.before_block = fail
    return plan


@pytest.mark.parametrize("replicate", [0, 640])
def test_bad_input_found_late_leaves_no_file(out, restless, replicate):
    with pytest.raises(InputError, match="not finite"):
        failing_at(replicate).run(out)
    assert not list(out.parent.iterdir())


def test_bad_input_spares_an_earlier_result(out, restless):
    first = FakePlan(100).run(out)
    with pytest.raises(InputError, match="not finite"):
        failing_at(0, sigma=1).run(out, overwrite=True)
    assert_same_bits(riskcurve.load(out), first)
    with pytest.raises(InputError, match="not finite"):
        failing_at(640).run(out)
    assert riskcurve.load(out)["replicates_done"].min() >= 100


def test_threads_must_be_positive(out):
    with pytest.raises(InputError, match="threads"):
        FakePlan(5).run(out, threads=0)
