"""A real Dask scheduler and real workers, each a process of its own on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client

import riskcurve
from riskcurve.evaluation.plan import Plan
from riskcurve.study.load import load_study
from riskcurve.sweep import cluster as dask_workers
from riskcurve.sweep.job import Job, run_places

DASK = str(Path(sys.executable).with_name("dask"))
STUDY = {
    "data": {"source": "function", "truth": "sin(x)", "sigma": 0.3, "n": [300, 600]},
    "models": {"m": {"family": "polynomial", "degree": [1, 3]}},
}


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes, record = folder, [], folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", 0, "--scheduler-file", record)
        wait_until(lambda: record.exists() and record.read_text().endswith("}"))
        self.address = json.loads(record.read_text())["address"]

    def start(self, *words):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        options = {
            "cwd": self.folder,
            "stderr": subprocess.DEVNULL,
            "env": os.environ | {"TMPDIR": self.folder},
        }
        self.processes.append(subprocess.Popen([DASK, *map(str, words), *local], **options))
        return self.processes[-1]

    def add_worker(self):
        return self.start("worker", self.address, "--nthreads", 1, "--no-nanny")


@pytest.fixture
def cluster(tmp_path_factory):
    own = Cluster(tmp_path_factory.mktemp("cluster"))
    yield own
    for process in own.processes:
        process.kill()
        process.wait()


def done(path):
    if not path.exists():
        return 0
    with h5py.File(path) as file:
        return int(file["replicates_done"][()].sum())


def test_workers_join_and_die_and_a_lost_scheduler_loses_nothing(cluster, tmp_path):
    out, first = tmp_path / "out.h5", cluster.add_worker()
    with ThreadPoolExecutor(1) as background:
        try:
            run = background.submit(riskcurve.run, STUDY, out, replicates=10**11, scheduler=cluster.address)
            wait_until(lambda: done(out) or run.done())
            first.kill()
            cluster.add_worker()
            for _ in range(2):
                before = done(out)
                wait_until(lambda before=before: done(out) > before or run.done())
            assert not run.done()
        finally:
            cluster.scheduler.kill()
        with pytest.raises(riskcurve.RunError, match="resume"):
            run.result(timeout=200)
    replicates = int(riskcurve.load(out)["replicates_done"].max()) + 99
    resumed = riskcurve.run(STUDY, out, replicates=replicates)
    xr.testing.assert_identical(resumed, riskcurve.run(STUDY, replicates=replicates))


def test_a_client_can_be_given_and_stays_open(cluster):
    cluster.add_worker()
    with Client(cluster.address) as client:
        spread = riskcurve.run(STUDY, replicates=3000, scheduler=client)
        wait_until(lambda: not any(client.has_what().values()))
    xr.testing.assert_identical(spread, riskcurve.run(STUDY, replicates=3000))


@pytest.fixture
def table_plan(tmp_path):
    pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["x", "y"]).to_csv(tmp_path / "t.csv")
    data = {"source": "table", "path": tmp_path / "t.csv", "target": "y", "n": 10}
    return Plan(load_study({"data": data, "models": {"m": {"family": "linear"}}}))


def test_a_worker_needs_no_shared_disk(table_plan, tmp_path):
    job = Job.of(table_plan, with_files=True)
    (tmp_path / "t.csv").unlink()
    assert run_places(job, [(0, 0, 8)]).blocks[0].tally.count == 8


def test_a_worker_with_another_version_is_refused(table_plan, monkeypatch):
    job = Job.of(table_plan, with_files=True)
    monkeypatch.setattr("riskcurve.evaluation.plan.version", lambda package: "0.0.1")
    with pytest.raises(riskcurve.InputError, match=r'riskcurve_version is "0\.0\.1" there'):
        run_places(job, [(0, 0, 8)])


def test_a_scheduler_that_is_gone_is_named(cluster, monkeypatch):
    cluster.scheduler.kill()
    cluster.scheduler.wait()
    monkeypatch.setattr(dask_workers, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(riskcurve.InputError, match="no Dask scheduler"):
        riskcurve.run(STUDY, scheduler=cluster.address)
