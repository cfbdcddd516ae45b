"""A plan with no kernels, whose running sum shows any block that is lost, repeated or out of order."""

import json
import struct
from types import SimpleNamespace

import numpy as np
import xarray as xr

import riskcurve
from riskcurve.layout import Dimension, Group, Layout, Variable
from riskcurve.sweep.choice import thread_count
from riskcurve.sweep.run import run_plan
from riskcurve.sweep.workers import Threads

BLOCK = 64


def draws(cell, start, stop):
    return np.sin(np.arange(start, stop) + 1000.0 * cell)


class FakeTally:
    all_failed = False

    def __init__(self, cell, count=0, total=0.0):
        self.cell, self.count, self.total = cell, count, total

    @property
    def messages(self):
        return {"m/failed": "it broke: é"} if self.cell == 1 else {}

    def merge(self, later):
        self.count += later.count
        self.total = 0.999 * self.total + later.total

    def to_bytes(self):
        return struct.pack("<qd", self.count, self.total)

    def results(self):
        return {"m/risk": np.array([self.total, self.count]), "m/heavy_tail": np.array([False, True])}

    def precise(self, share):
        return self.count >= (self.cell + 1) / share


class FakeCell:
    seconds = 1e-5

    def __init__(self, plan, index):
        self.plan, self.index = plan, index

    def block_end(self, start):
        return start + BLOCK

    def run(self, start, stop, cancelled):
        self.plan.spans.append((self.index, start, stop))
        self.plan.before_block(self.index, start)
        values = draws(self.index, start, stop)
        return SimpleNamespace(
            tally=FakeTally(self.index, stop - start, values.sum()),
            kept={"m/replicate_risk": np.stack([values, -values])} if self.plan.keep else {},
            fixed={"m/first": values[0]} if start == 0 else {},
        )

    def tally(self, state=None):
        return FakeTally(self.index, *(struct.unpack("<qd", state) if state else ()))


class FakePlan:
    def __init__(self, replicates, *, cells=3, keep=False, precision=None, sigma=0.3, **attributes):
        self.replicates, self.cells, self.keep = replicates, cells, keep
        self.study = SimpleNamespace(precision=precision)
        self.state_bytes = 16 if replicates >= BLOCK else 0
        self.seconds = np.full(cells, FakeCell.seconds)
        self.spans = []
        self.before_block = lambda cell, start: None
        dimensions = [Dimension("kind", np.array(["a", "ü"]), "kind of fit")]
        variables = [Variable(name, ("kind",), name) for name in ("risk", "failed")]
        variables += [Variable("heavy_tail", ("kind",), "heavy", "bool"), Variable("first", (), "first")]
        if keep:
            dimensions.append(Dimension("replicate", range(replicates), "replicate"))
            variables.append(Variable("replicate_risk", ("kind", "replicate"), "each risk"))
        scaled = Dimension("scaled", np.array([True, False]), "scaled")
        below = Group("m/v", (scaled,), (Variable("error", ("kind", "scaled"), "error"),))
        study = json.dumps({"replicates": replicates, "keep": keep, "data": {"sigma": sigma}})
        self.layout = Layout(
            (Dimension("n", np.arange(cells) + 10, "rows"),) if cells > 1 else (),
            (Group("m", tuple(dimensions), tuple(variables), {"family": "fake"}), below),
            {"study": study, "riskcurve_version": "1", **attributes},
        )

    def cell(self, index):
        return FakeCell(self, index)

    def run(self, path, threads=2, **options):
        run_plan(self, path, Threads(thread_count(threads)), **options)
        return riskcurve.load(path)


def assert_same_bits(first, second):
    xr.testing.assert_identical(first, second)
