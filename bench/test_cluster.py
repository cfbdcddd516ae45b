"""What Dask costs: two workers beside two threads, and the client's share of a task and a block."""

import pickle
import threading

import pytest
from distributed import Client, LocalCluster
from figures import record
from measuring import example, processor_seconds, time_ratio

import riskcurve
from riskcurve.evaluation.plan import Plan
from riskcurve.study.load import load_study
from riskcurve.sweep import cluster as dask_workers
from riskcurve.sweep.job import Job

STUDY = example("bias-variance")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


def test_two_workers_reach_85_percent_of_two_threads(benchmark, client):
    def run(**where):
        riskcurve.run(STUDY, replicates=1_000_000, **where)

    ratio = time_ratio(benchmark, lambda: run(threads=2), lambda: run(scheduler=client), rounds=1)
    record("Cluster: speed of two Dask workers, against two threads", 100 * ratio, "%", least=85)


def test_one_client_can_feed_a_thousand_workers(client):
    """The scheduler runs in this process, so its time is counted as the client's."""
    plan = Plan(load_study(STUDY, replicates=10**12))
    workers = dask_workers.Cluster(Job.of(plan, with_files=True), client)
    workers.submit([]).result()
    task = (
        processor_seconds(lambda: [each.result() for each in [workers.submit([]) for _ in range(500)]]) / 500
    )

    cell, start = plan.cell(0), 1 << 30
    cell.run(0, 8, threading.Event())
    blocks, tally = [], cell.tally()
    work = processor_seconds(lambda: blocks.append(cell.run(start, cell.block_end(start), threading.Event())))
    sent = pickle.dumps(blocks[0])
    merge = processor_seconds(lambda: [tally.merge(pickle.loads(sent).tally) for _ in range(500)]) / 500

    # Tasks lengthen with the cluster, so they take a fixed share of the client's time.
    workers = (1 - task / dask_workers._SECONDS_A_WORKER) * work / merge
    record("Cluster: a task, to the client and scheduler", task * 1e3, "ms")
    record("Cluster: merging a block", merge * 1e3, "ms")
    record("Cluster: computing a block", work * 1e3, "ms")
    record("Cluster: workers that one client can feed", workers, least=1000)
