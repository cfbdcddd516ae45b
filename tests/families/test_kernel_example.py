import tomllib

from click.testing import CliRunner

import riskcurve
from riskcurve_cli.main import commands


def test_both_schemes_find_a_bandwidth_between_overfit_and_underfit():
    study = tomllib.loads(CliRunner().invoke(commands, ["example", "kernel-bandwidth"]).stdout)
    process = riskcurve.run(study, replicates=200)["process"]
    risk, bias2, variance = process["risk"], process["bias2"], process["variance"]
    assert risk[[0, -1]].min() > 1.5 * risk.min()
    assert variance[0] > bias2[0] and bias2[-1] > 10 * variance[-1]
    for scheme in ("evidence", "loo"):
        assert process[scheme]["chosen_risk"].sel(rule="min") < 1.1 * risk.min()
