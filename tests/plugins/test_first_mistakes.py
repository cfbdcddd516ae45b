"""A newcomer's slips get a message that names the fix, and a killed script leaves quietly."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import riskcurve
from riskcurve.plugin import Penalty, SimpleFamily, check_plugin

DATA = {"source": "linear", "features": 2, "nonzero": 1, "n": 10}
SCRIPT = f"""
import os
import riskcurve
from riskcurve.plugin import SimpleFamily

parent = os.getpid()

class Zero(SimpleFamily):
    api_version = 1

    def fit(self, problem, settings):
        if os.getpid() != parent:
            os.write(1, b".")
        return lambda x: 0 * x[:, 0]

riskcurve.run({{"data": {DATA}, "models": {{"m": {{"family": Zero}}}}}}, replicates=10**9, threads=2)
"""


def family(predictor=lambda x: x[:, 0], **members):
    return type("Mine", (SimpleFamily,), {"fit": lambda *_: predictor} | members)


def run(model, **options):
    return riskcurve.run({"data": DATA, "models": {"m": model}}, replicates=4, threads=1, **options)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "needs the line `api_version = 1`"),
        ({"api_version": 1, "tasks": "classification"}, "with the comma"),
        ({"api_version": 1, "tasks": ("classify",)}, "'classify' in `tasks`.*regression, classification"),
        ({"api_version": 1, "takes": ("lasso",)}, "'lasso' in `takes`.*penalty"),
        ({"api_version": 1, "path": ("raech",)}, "'raech' in `path`"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_fix(members, message):
    with pytest.raises(riskcurve.InputError, match=message):
        run({"family": family(**members)})


@pytest.mark.parametrize(
    ("predictor", "message"),
    [
        (None, "must return a function"),
        (lambda x: x[:, :1], "one value for each point"),
        (lambda x: np.nan * x[:, 0], "NaN or infinite"),
    ],
)
def test_a_wrong_predictor_is_explained(predictor, message):
    with pytest.raises(AssertionError, match=message):
        check_plugin(family(predictor, api_version=1))


def test_a_penalty_may_be_plain_python_and_give_its_one_parameter_bare():
    class Scaled(Penalty):
        api_version = 1

        @staticmethod
        def value(w, lam, parameters):
            return lam * parameters[0] * w * w

        @staticmethod
        def prox(z, step, lam, parameters):
            return z / (1 + 2 * step * lam * parameters[0])

        def parameters(self, settings):
            return 3.0

    check_plugin(Scaled)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_script_leaves_no_worker_and_prints_nothing(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.read(1) == b"."
        process.send_signal(signal.SIGKILL)
        _, errors = process.communicate(timeout=60)  # the pipes close when the last worker has gone
    assert errors == b""
