"""The installed command, as a user runs it."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import h5py
import pytest
import xarray as xr
from click.testing import CliRunner

import riskcurve
from riskcurve_cli.main import commands

COMMAND = str(Path(sys.executable).with_name("riskcurve"))
RUN = [COMMAND, "run", "study.toml", "-o", "out.h5"]
STUDY = """
[data]
source = "function"
truth = "sin(x)"
sigma = 0.3
n = [20, 40]

[models.m]
family = "polynomial"
degree = [1, 3]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(STUDY)


def call(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **options)


def done():
    if not Path("out.h5").exists():
        return 0
    with h5py.File("out.h5") as file:
        return int(file["replicates_done"][()].sum())


@contextlib.contextmanager
def endless_run():
    """Yields once the run has saved something new."""
    before, deadline = done(), time.monotonic() + 300
    process = subprocess.Popen(
        [*RUN, "--replicates", str(10**11), "--threads", "1", "--quiet"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while done() <= before:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def test_the_command_and_python_agree():
    ran = call(*RUN, "--replicates", "300", "--set", "data.sigma=0.5")
    assert ran.returncode == 0 and "bias²" in ran.stdout, ran.stderr
    assert call(COMMAND, "show", "out.h5").stdout == ran.stdout
    study = tomllib.loads(STUDY.replace("0.3", "0.5"))
    xr.testing.assert_identical(riskcurve.run(study, replicates=300, threads=3), riskcurve.load("out.h5"))
    assert sorted(path.name for path in Path().iterdir()) == ["out.h5", "study.toml"]


def test_stopped_runs_resume_to_the_same_bits():
    Path("study.toml").write_text(STUDY.replace("[20, 40]", "500"))
    for number, status in {signal.SIGKILL: -9, signal.SIGINT: 130, signal.SIGTERM: 143}.items():
        with endless_run() as process:
            process.send_signal(number)
            assert process.wait(60) == status
    replicates = int(riskcurve.load("out.h5")["replicates_done"].max()) + 1001
    resumed = riskcurve.run("study.toml", "out.h5", replicates=replicates)
    xr.testing.assert_identical(resumed, riskcurve.run("study.toml", replicates=replicates))
    assert sorted(path.name for path in Path().iterdir()) == ["out.h5", "study.toml"]


def test_a_full_disk_is_one_message():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    failed = call(*RUN, "--set", 'keep=["replicates"]', "--replicates", "100000", preexec_fn=limit)
    assert failed.returncode == 1 and failed.stderr.startswith("Error: cannot write out.h5: File too large")
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        RUN, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert b"of 2,000 replicates" in shown


def test_showing_and_importing_stay_light():
    riskcurve.run("study.toml", "out.h5", replicates=10)
    script = (
        "import sys, riskcurve; assert 'numpy' not in sys.modules\n"
        "from riskcurve_cli.main import commands; commands(['show', 'out.h5'], standalone_mode=False)\n"
        "assert not {'numba', 'xarray', 'pandas', 'rich'} & set(sys.modules)"
    )
    checked = call(sys.executable, "-c", script)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["run", "absent.toml", "-o", "out.h5"], "absent.toml"),
        (["run", "study.toml", "-o", "out.h5", "--threads", "0"], "threads"),
        (["run", "study.toml", "-o", "study.toml"], "not a riskcurve result"),
        (["show", "absent.h5"], "no such file"),
        (["example", "bias-varience"], "bias-variance"),
    ],
)
def test_bad_input_is_status_2(words, mention):
    refused = CliRunner().invoke(commands, words)
    assert refused.exit_code == 2 and mention in refused.stderr and not refused.stdout
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_a_dry_run_counts_the_work_and_writes_nothing():
    said = CliRunner().invoke(commands, [*RUN[1:], "--dry-run", "--replicates", str(10**11)]).stdout
    assert "cells       2\n" in said and "400,000,000,000\n" in said and "MB" in said
    assert "hours" in said or "days" in said
    assert [path.name for path in Path().iterdir()] == ["study.toml"]
