"""The answers where the truth is known, and what becomes of the output folder."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import riskcurve
from riskcurve.diagnosis import design, run
from riskcurve_cli.main import commands
from riskcurve_plugins.sources.table import source

DIAGNOSE = ["diagnose", "t.csv", "--target", "y", "-o", "out/here"]


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(design, "_MOST_REPLICATES", 16)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("riskcurve.analysis.report.write_report", lambda _, page: page.write_text("page"))


def table(rows, truth, sigma=1.0, width=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    return pd.DataFrame(x).add_prefix("x").assign(y=truth(x) + sigma * rng.normal(size=rows))


def line(rows=40):
    return table(rows, lambda x: 2 * x[:, 0])


def found(diagnosis, kind):
    return next(each for answer in diagnosis.answers for each in answer.findings if each.kind == kind)


def command(*words):
    return CliRunner().invoke(commands, words, catch_exceptions=False)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_command_answers_and_ends_with_the_report():
    line().to_csv("t.csv", index=False)
    done = command(*DIAGNOSE)
    assert done.exit_code == 0
    for words in ("40 rows and 3 inputs", "Which model?", "How complex?", "How good?", "More data?"):
        assert words in done.stdout
    assert done.stdout.endswith("out/here/report.html\n")
    assert sorted(path.name for path in files()) == ["report.html", "result.h5", "study.toml", "t.csv"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shares", [None, (0.5, 0.5), (0.2, 0.3, 0.5), (0.9, 0.1)])
def test_nothing_beats_the_mean_of_pure_noise(seed, shares):
    data = table(40 + 25 * seed, lambda x: 0, seed=seed)
    if shares:
        data["y"] = np.random.default_rng(seed + 9).choice(list("abc")[: len(shares)], len(data), p=shares)
    diagnosis = riskcurve.diagnose(data, "y", seed=seed)
    assert found(diagnosis, "baseline").verdict == "nothing"
    assert "nothing beats" in str(diagnosis) and "A constant" in str(diagnosis)


def test_a_curve_gets_a_flexible_model_and_a_risk_near_the_noise():
    diagnosis = riskcurve.diagnose(table(250, lambda x: np.sin(2 * x[:, 0]), sigma=0.3, width=1), "y")
    assert found(diagnosis, "winner").model in ("gaussian_process", "polynomial")
    estimate = found(diagnosis, "estimate").evidence
    assert abs(estimate["value"] - 0.3**2) < 3 * estimate["se"] < 0.3**2 / 2


def test_a_wide_table_with_few_true_inputs_gets_the_lasso_and_needs_more_rows():
    diagnosis = riskcurve.diagnose(table(80, lambda x: 2 * x[:, :4].sum(1), width=150), "y")
    assert found(diagnosis, "winner").model == "lasso"
    assert found(diagnosis, "more_data").verdict == "helps"


@pytest.mark.parametrize(("inputs", "target"), [(1e150, 1e40), (1e-150, 1e-40)])
def test_units_do_not_change_the_answers(inputs, target):
    plain, scaled = (riskcurve.diagnose(line() * [a, a, a, b], "y") for a, b in ((1, 1), (inputs, target)))
    for kind in ("baseline", "more_data"):
        assert found(scaled, kind).verdict == found(plain, kind).verdict
    risk = found(scaled, "estimate").evidence["value"] / target**2
    assert risk == pytest.approx(found(plain, "estimate").evidence["value"])


def test_a_signal_that_only_tells_groups_apart_vanishes_with_the_group_column():
    sites = table(25, lambda x: 0).rename_axis("site").reset_index()
    data = sites.loc[sites.index.repeat(4)].assign(x3=np.random.default_rng(1).normal(size=100))
    assert found(riskcurve.diagnose(data, "y", drop=["site"]), "baseline").verdict == "beats"
    assert found(riskcurve.diagnose(data, "y", group_column="site"), "baseline").verdict == "nothing"


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("as_frame", [False, True])
def test_the_study_runs_again_from_anywhere_whatever_the_names(as_frame, monkeypatch):
    target, name = 'y "\\ #]', "a 'b\" \\ é.csv"
    data = line().rename(columns={"y": target, "x1": "[x],1"})
    data.to_csv(name, index=False)
    first = riskcurve.diagnose(data if as_frame else name, target, "out", drop=["[x],1"]).result
    folder = Path("out").absolute()
    monkeypatch.chdir("/")
    assert riskcurve.run(folder / "study.toml").equals(first)
    assert riskcurve.run(folder / "study.toml", folder / "result.h5").equals(first)


def test_the_table_is_read_once_and_python_keeps_no_file(monkeypatch):
    reads, read_file = [], source.read_file
    monkeypatch.setattr(source, "read_file", lambda *given: reads.append(1) or read_file(*given))
    riskcurve.diagnose(line(), "y")
    assert len(reads) == 1 and not files()


@pytest.mark.usefixtures("no_figures")
def test_an_interrupted_diagnosis_resumes_to_the_same_numbers(monkeypatch):
    line().to_csv("t.csv", index=False)
    run_plan = run.run_plan

    def interrupted(*given, **options):
        run_plan(*given, **options | {"progress": lambda done: done and os.kill(os.getpid(), 2)})

    with monkeypatch.context() as patch:
        patch.setattr(run, "run_plan", interrupted)
        assert command(*DIAGNOSE, "--threads", "1").exit_code == 130
    assert riskcurve.load("out/here/result.h5")["replicates_done"].min() < 16
    assert command(*DIAGNOSE, "--quiet").output == ""
    assert riskcurve.load("out/here/result.h5").equals(riskcurve.diagnose("t.csv", "y").result)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("name", ["study.toml", "result.h5", "report.html"])
def test_a_users_file_is_replaced_only_with_overwrite(name):
    line().to_csv("t.csv", index=False)
    Path("out/here").mkdir(parents=True)
    Path("out/here", name).write_text("seed = 7")
    before, done = files(), command(*DIAGNOSE)
    assert done.exit_code == 2 and name in done.stderr and "--overwrite" in done.stderr
    assert files() == before
    assert command(*DIAGNOSE, "--overwrite").exit_code == 0


@pytest.mark.usefixtures("no_figures")
def test_a_users_comments_are_kept_and_a_changed_table_is_noticed():
    line().to_csv("t.csv", index=False)
    command(*DIAGNOSE)
    study = Path("out/here/study.toml")
    study.write_text(text := "# mine\n" + study.read_text())
    assert command(*DIAGNOSE).exit_code == 0 and study.read_text() == text
    line().assign(x2=np.arange(40) / 7).to_csv("t.csv", index=False)
    before = files()
    assert command(*DIAGNOSE).exit_code == 2 and files() == before


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (line(9), (), "10 usable rows, not 9"),
        (line().assign(x0=[np.nan] * 35 + [1.5] * 5), (), "35 in 'x0'"),
        (line().assign(y=3.5), (), "3.5 in every row"),
        (line().assign(y="a"), (), "'a' in every row"),
        (line().assign(y=[f"name {row}" for row in range(40)]), (), "40 classes in 40 rows"),
        (line().assign(y=line().y * 1e200), (), "Rescale"),
        (line().assign(x0=1, x1=2, x2=3), (), "Every input is constant"),
        (line()[["y"]], (), "no column to predict from"),
        (line().assign(site=np.arange(40) % 3), ("--group-column", "site"), "5 groups, not 3"),
        (line(), ("--drop", "x9"), "Error: drop:"),
        (line(), ("--loss", "log"), "is for classes"),
        (line(), ("--seed", "-1"), "seed"),
        (line(), ("--threads", "0"), "threads"),
        (line(), ("-o", "t.csv/out"), "t.csv is a file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(data, options, words):
    data.to_csv("t.csv", index=False)
    done = command(*DIAGNOSE, *options)
    assert done.exit_code == 2 and words in done.stderr
    assert list(Path().iterdir()) == [Path("t.csv")]
