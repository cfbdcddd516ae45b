import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import riskcurve
from riskcurve.analysis.report import write_report
from riskcurve.analysis.summary import findings
from riskcurve_cli.main import commands

TARGET, MODEL = "<b>{{ 1 + 1 }}</b>" + "y" * 80, '<i title="x">$a_'
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
# The page goes in a frame as narrow as a phone, since a headless window cannot be.
FRAME = """<iframe width="360" srcdoc="{page}" onload="measure(this.contentDocument)"></iframe>
<script>function measure(page) {{
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    requests: page.defaultView.performance.getEntriesByType("resource").length,
    markup: page.querySelectorAll("b, i, script").length,
  }});
}}</script>"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "result.h5"
    values = np.random.default_rng(0).standard_normal((40, 3))
    values[:, 2] += 2 * values[:, 0]
    study = {
        "keep": ["coef"],
        "data": {
            "source": "table",
            "path": pd.DataFrame(values, columns=["<b>a", "_b", TARGET]),
            "target": TARGET,
        },
        "models": {MODEL: {"family": "linear", "ridge": {"lam": [0.1, 10, 1000]}}},
        "validation": {"cv": {"scheme": "kfold", "folds": 5}},
    }
    riskcurve.run(study, path)
    return path


@pytest.fixture(scope="module")
def page(result):
    write_report(result, result.with_suffix(".html"))
    return result.with_suffix(".html").read_text("utf-8")


def test_findings_come_first_and_names_stay_text(result, page):
    before_the_figures = html.unescape(page[: page.index("<figure>")])
    assert all(finding.sentence in before_the_figures for finding in findings(result))
    assert TARGET in before_the_figures and "<b>" not in page and "<i " not in page
    assert re.findall('<h2 id="(.*?)"', page) == ["findings", "figures", "tables", "read", "study"]


def test_the_page_refers_to_nothing_outside_itself(page):
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', page))


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_a_browser_draws_every_figure_within_a_phones_width(page, tmp_path):
    (frame := tmp_path / "frame.html").write_text(FRAME.format(page=html.escape(page)), "utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet)]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.run([CHROMIUM, *flags, "--dump-dom", frame.as_uri()], capture_output=True, timeout=120)
    seen = json.loads(re.search(rb'\{"overflow".*?\}', shown.stdout)[0])
    assert len(seen["images"]) == page.count("<figure>") > 1 and all(seen["images"])
    assert (seen["overflow"], seen["requests"], seen["markup"]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("output", "message"),
    [("result.h5", "the result itself"), (".", "is a folder"), ("no/page.html", "no folder")],
)
def test_a_bad_destination_is_refused(result, output, message):
    before = result.read_bytes()
    outcome = CliRunner().invoke(commands, ["report", str(result), "-o", str(result.parent / output)])
    assert outcome.exit_code == 2 and message in outcome.stderr and result.read_bytes() == before


def test_a_failure_leaves_the_earlier_page(result, tmp_path):
    (page := tmp_path / "page.html").write_text("earlier")
    outcome = CliRunner().invoke(commands, ["report", str(result), "-o", str(page), "--select", "k=1"])
    assert outcome.exit_code == 2 and page.read_text() == "earlier" and list(tmp_path.iterdir()) == [page]
