import tomllib

from click.testing import CliRunner

import riskcurve
from riskcurve_cli.main import commands


def test_width_overfits_unless_a_penalty_holds_it_back():
    study = tomllib.loads(CliRunner().invoke(commands, ["example", "network-size"]).stdout)
    result = riskcurve.run(study, replicates=24)
    plain, ridge = result["plain"], result["ridge"]
    assert plain["risk"].idxmin("width") in (4, 8)
    assert plain["risk"][[0, -1]].min() > 2 * plain["risk"].min()
    assert plain["bias2"][0] > plain["variance"][0] and plain["bias2"][-1] < plain["variance"][-1]
    assert ridge["risk"][-1] < 1.1 * plain["risk"].min()
