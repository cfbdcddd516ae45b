"""The circles example shows what its first line says."""

import tomllib

from click.testing import CliRunner

import riskcurve
from riskcurve_cli.main import commands


def test_a_quadratic_boundary_is_best_for_circles():
    study = tomllib.loads(CliRunner().invoke(commands, ["example", "circles"]).stdout)
    model = riskcurve.run(study, replicates=200)["logistic"]
    risk, variance = model["risk"].to_series(), model["variance"].to_series()
    assert risk.idxmin() == 2 and risk[1] > 0.45 and risk[2] < model["bayes_risk"].max() + 0.03
    assert variance[8] > 1.5 * variance[2] and model["train_error"].idxmin("degree") > 2
    assert not model["unconverged"].any()
