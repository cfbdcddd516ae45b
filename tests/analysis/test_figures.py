import subprocess
import sys

import h5py
import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import riskcurve
from riskcurve.analysis.figures.gallery import gallery
from riskcurve.analysis.result import StoredResult
from riskcurve_cli.main import commands

pytestmark = pytest.mark.filterwarnings("error")

SINE = {"source": "function", "truth": "sin(x)", "low": 0, "high": 6, "sigma": 0.3, "n": 40}
CV = {"cv": {"scheme": "kfold", "folds": 4}}
DEGREES = [7, 1, 3, 9, 5]
STUDY = {
    "replicates": 64,
    "keep": ["curves", "coef"],
    "data": SINE | {"inputs": "grid"},
    "models": {"poly": {"family": "polynomial", "degree": DEGREES}},
    "validation": CV,
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("figures") / "result.h5"
    riskcurve.run(STUDY, path)
    return path


@pytest.fixture(scope="module")
def figures(path):
    return riskcurve.plot(path)


def study(models, **others):
    return {"replicates": 8, "data": SINE, "models": models} | others


def line(axes, label):
    (found,) = [each for each in axes.lines if each.get_label() == label]
    return found


def rendered(result):
    figures = riskcurve.plot(result)
    for figure in figures.values():
        assert figure.rendered("svg").startswith(b"<?xml")
    return figures


def test_the_axes_decide_the_figures(figures):
    kinds = [
        "bias-variance-degree",
        "fits",
        "validation-degree",
        "coefficients-degree",
        "chosen-degree",
        "regret",
    ]
    assert list(figures) == [f"poly-{kind}" for kind in kinds]


def test_lines_hold_the_stored_values_in_rising_order(path, figures):
    poly = riskcurve.load(path)["poly"].to_dataset().sortby("degree")
    linear = figures["poly-bias-variance-degree"].axes[0]
    for label, name in [("risk", "risk"), ("bias²", "bias2"), ("variance", "variance")]:
        np.testing.assert_array_equal(line(linear, label).get_xydata().T, [sorted(DEGREES), poly[name]])


def test_an_unresolved_bias_is_an_upper_limit_on_the_log_scale(path, figures):
    poly = riskcurve.load(path)["poly"].sel(degree=9)
    logarithmic = figures["poly-bias-variance-degree"].axes[1]
    assert logarithmic.get_yscale() == "log" and np.isnan(line(logarithmic, "bias²").get_ydata()[-1])
    limit = max(poly["bias2"].item(), 0) + 2 * poly["bias2_se"].item()
    assert line(logarithmic, "upper limit on bias²").get_ydata()[-1] == pytest.approx(limit)
    assert (
        line(logarithmic, "largest pointwise bias²").get_ydata()[0]
        > line(logarithmic, "bias²").get_ydata()[0]
    )


def test_the_bars_are_the_shares_chosen(path, figures):
    chosen = riskcurve.load(path)["poly/cv"]["chosen"].sortby("degree")
    heights = [bar.get_height() for bar in figures["poly-chosen-degree"].axes[0].patches]
    np.testing.assert_allclose(heights, chosen.transpose("rule", "degree").values.ravel())


def test_a_tree_draws_as_its_file_does_and_changes_no_setting(path, figures):
    before = dict.copy(matplotlib.rcParams)
    again = riskcurve.plot(riskcurve.load(path))
    name = "poly-validation-degree"
    assert list(again) == list(figures) and again[name].rendered("svg") == figures[name].rendered("svg")
    assert again[name]._repr_png_().startswith(b"\x89PNG")
    assert dict.copy(matplotlib.rcParams) == before


def test_a_slice_has_its_own_values_and_no_picks(path):
    sliced = riskcurve.plot(path, {"degree": [1, 5]})
    assert list(line(sliced["poly-validation-degree"].axes[0], "risk").get_xdata()) == [1, 5]
    assert not any("chosen" in name or "regret" in name for name in sliced)
    with pytest.raises(riskcurve.InputError, match="no such axis"):
        riskcurve.plot(path, {"depth": 1})
    with pytest.raises(riskcurve.InputError, match="whole DataTree"):
        riskcurve.plot(riskcurve.load(path)["poly"])


def test_a_penalty_of_zero_has_a_place_on_a_log_axis():
    models = {"m": {"family": "polynomial", "degree": 3, "ridge": {"lam": [0, 0.01, 1, 100]}}}
    axes = riskcurve.plot(riskcurve.run(study(models)))["m-validation-ridge_lam"].axes[0]
    assert axes.get_xscale() == "symlog" and axes.get_xlim()[0] < 0 and 0 in axes.get_xticks()


def test_a_table_has_bands_as_wide_as_its_folds_say_and_its_names_stay_text():
    names = [r"$\cost_1$", "_hidden", "<b>年齢</b>"]
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((30, 4)), columns=[*names, "y"])
    models = {
        "_$a^$ *": {"family": "linear", "ridge": {"lam": [0.1, 1, 10]}},
        "_$A^$ ?": {"family": "linear"},
    }
    data = {"source": "table", "path": table, "target": "y"}
    result = riskcurve.run(study(models, data=data, validation=CV, keep=["coef"]))
    figures = rendered(result)
    drawn = figures["__a_-coefficients-ridge_lam"].rendered("svg").decode()
    assert all(name.replace("<", "&lt;").replace(">", "&gt;") in drawn for name in names)
    band = figures["__a_-validation-ridge_lam"].axes[0].collections[-1].get_paths()[0].vertices[:, 1]
    cv = result["_$a^$ */cv"]
    assert band.max() == pytest.approx((cv["error"] + cv["fold_se"]).max().item())


def test_classes_get_decision_regions_even_from_one_replicate():
    models = {"m": {"family": "knn", "k": [1, 9]}}
    result = riskcurve.run(study(models, data={"source": "moons", "n": 30}, keep=["curves"], replicates=1))
    assert list(rendered(result)) == ["m-regions", "m-validation-k"]


def test_failed_candidates_are_marked_and_patience_shows_where_it_stops():
    def descent(**settings):
        return {"family": "linear", "early_stopping": settings}

    models = {
        "wild": descent(rate=[0.1, 1e3], steps=500),
        "steps": descent(rate=0.1, steps=[1, 10, 100]),
        "patient": descent(rate=0.1, steps=100, patience=3),
    }
    figures = rendered(result := riskcurve.run(study(models)))
    assert list(line(figures["wild-validation-early_stopping_rate"].axes[0], "fits failed").get_xdata()) == [
        1e3
    ]
    stop = line(figures["steps-descent-early_stopping_steps"].axes[0], "where patient stops, on average")
    assert stop.get_xdata()[0] == result["patient/stopped_step"].item()


def test_an_unfinished_run_shows_what_it_has():
    result = riskcurve.run(
        study({"m": {"family": "polynomial", "degree": [1, 3]}}, data=SINE | {"n": [20, 40, 80]})
    )
    result["replicates_done"].values[2] = 0
    for variable in result["m"].data_vars.values():
        variable.values[2] = False if variable.dtype == bool else np.nan
    titles = [axes.get_title("left") for axes in rendered(result)["m-validation-degree"].axes]
    assert titles == ["n = 20", "n = 40"]
    result["replicates_done"].values[:] = 0
    assert not riskcurve.plot(result)


def test_a_large_sweep_is_bounded_and_says_so(tmp_path):
    model = {"family": "polynomial", "degree": [1, 2], "standardize": [True, False], "ridge": {"lam": [1, 2]}}
    riskcurve.run(study({"a": model, "A": model}, data=SINE | {"n": list(range(20, 26))}), tmp_path / "r.h5")
    with h5py.File(tmp_path / "r.h5") as file:
        found = gallery(StoredResult(file), most=6)
        assert len({name.casefold() for name in found.charts}) == 6
        assert {chart.model for chart in found.charts.values()} == {"", "a", "A"}
        assert "left out" in found.omissions[0] and "4 of the 6 cells" in found.omissions[1]


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_command_writes_and_lists_the_files(path, tmp_path, format, start):
    folder = tmp_path / "new" / "folder"
    words = ["plot", str(path), "-o", str(folder), "--format", format, "--select", "degree=3"]
    listed = CliRunner().invoke(commands, words).stdout.splitlines()
    assert listed and sorted(listed) == sorted(map(str, folder.iterdir()))
    assert all(file.read_bytes().startswith(start) for file in folder.iterdir())


def test_the_command_refuses_a_file_as_its_folder(path):
    outcome = CliRunner().invoke(commands, ["plot", str(path), "-o", str(path)])
    assert outcome.exit_code == 2 and "need a folder" in outcome.stderr


def test_matplotlib_waits_until_it_is_needed_and_pyplot_is_never_imported(path):
    script = (
        "import sys, riskcurve.api, riskcurve_cli.main; assert 'matplotlib' not in sys.modules; "
        "riskcurve.plot(sys.argv[1], 'degree=3'); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_best_models_figures_come_first():
    data = {"source": "function", "truth": "sin(6 * x)", "n": [20, 40]}
    models = {f"degree{degree}": {"family": "polynomial", "degree": degree} for degree in (0, 3, 1)}
    names = riskcurve.plot(riskcurve.run({"data": data, "models": models}, replicates=50))
    learning = [name.partition("-")[0] for name in names if "learning" in name]
    assert learning == ["degree3", "degree1", "degree0"]
