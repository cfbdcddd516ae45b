"""Turns a tally into the variables of the result file. Here the last axis of each is the candidates."""

import numpy as np

from riskcurve.arrays import Array
from riskcurve.contracts.source import Simulation
from riskcurve.evaluation import moments
from riskcurve.evaluation.cell_setup import CellSetup, Entry
from riskcurve.evaluation.risk import pooled_parts
from riskcurve.evaluation.tally import Tally
from riskcurve.evaluation.truth import Truth
from riskcurve.evaluation.variables import VARIABLES, declared

_MOST_SAMPLE_ROWS = 2000


def model_results(cell: CellSetup, entry: Entry, tally: Tally) -> dict[str, Array]:
    """Variables by their path below the model's group."""
    prefix = f"{entry.model.name}/"
    own = _below(prefix, tally)
    results = _means(own, tally.count)
    if "risk" in results:
        results["risk_quantile"] = tally.quantiles(f"{prefix}risk")
        results |= _decomposition(cell, own, results["risk"], tally.count)
    if ("replicates", "curves") in own:
        curves = own["replicates", "curves"]
        results |= {"fit_mean": moments.mean(curves), "fit_variance": moments.variance(curves)}
        results["sample_fit"] = own["samples", "curves"]
    failed = own["sums", "failed"] > 0
    for name, values in results.items() if failed.any() else ():
        if (
            values.dtype != np.bool_
            and not name.endswith("/chosen")
            and declared(name.rpartition("/")[2]).candidates
        ):
            results[name] = np.where(failed, np.nan, values)
    if isinstance(cell.population, Simulation):
        results |= {name: np.full(len(failed), value) for name, value in _floors(cell).items()}
    return results | {name: own["sums", name] / own["sums", "fits"] for name in ("unconverged", "failed")}


def selection_results(tally: Tally) -> dict[str, Array]:
    return _means(_below("selection/", tally), tally.count)


def _below(prefix: str, tally: Tally) -> dict[tuple[str, str], Array]:
    return {
        (kind, name[len(prefix) :]): values
        for (kind, name), values in tally.arrays.items()
        if name.startswith(prefix)
    }


def _floors(cell: CellSetup) -> dict[str, float]:
    assert isinstance(cell.population, Simulation)
    return Truth(cell.loss, cell.population.noise).floors()


def _means(own: dict[tuple[str, str], Array], count: int) -> dict[str, Array]:
    results: dict[str, Array] = {}
    for (kind, name), values in own.items():
        variable = name.rpartition("/")[2]
        if variable not in VARIABLES or variable in ("unconverged", "failed"):
            continue
        if kind == "sums":
            results[name] = np.sqrt(values / count) if variable == "test_se" else values / count
        elif kind == "replicates":
            teams = own.get(("teams", name))
            units = teams if teams is not None and moments.units(teams) > 1 else values
            results[name], results[f"{name}_se"] = moments.mean(values), moments.standard_error(units)
            if variable in ("risk", "error", "score"):
                results[name.removesuffix(variable) + "heavy_tail"] = moments.heavy_tail(values)
    return results


def _decomposition(
    cell: CellSetup, own: dict[tuple[str, str], Array], risk: Array, count: int
) -> dict[str, Array]:
    if ("sums", "pools") in own:
        variance, variance_se, rest_se = pooled_parts(own["sums", "pools"], count)
    elif ("teams", "variance") in own:
        variance = moments.mean(own["teams", "variance"])
        variance_se, rest_se = (moments.standard_error(own["teams", name]) for name in ("variance", "rest"))
    else:
        return {}
    parts = {"variance": variance, "variance_se": variance_se}
    if isinstance(cell.population, Simulation):
        return parts | {"bias2": risk - _floors(cell)["noise"] - variance, "bias2_se": rest_se}
    return parts | {"bias2_plus_noise": risk - variance, "bias2_plus_noise_se": rest_se}


def sample_rows(cell: CellSetup) -> int:
    return min(cell.shape.rows, _MOST_SAMPLE_ROWS)


def curve_setting(cell: CellSetup) -> dict[str, Array]:
    """What a plot of the kept curves shows beside them."""
    first = cell.population.draw(cell.study.seed, np.zeros(1, np.int64))
    rows = np.linspace(0, cell.shape.rows - 1, sample_rows(cell)).astype(np.int64)
    found = {"point_x": cell.curve.x, "sample_x": first.x[0, rows], "sample_y": first.y[0, rows]}
    if cell.curve.truth is not None:
        found["true_mean"] = cell.curve.truth
    return {name: values[..., None] for name, values in found.items()}
