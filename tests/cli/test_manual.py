"""The commands that the docs show work, and their links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The tutorial and the cluster have tests of their own, which set up what their commands need.
ELSEWHERE = {"plugins.md", "clusters.md"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("riskcurve ") and page.name not in ELSEWHERE]


def shell(lines, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "capture_output": True, "text": True}
    ran = subprocess.run(["sh", "-exc", "\n".join(lines)], **options)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run(page, tmp_path):
    """In a folder that holds the demo's study and result, and a small table."""
    rng = np.random.default_rng(0)
    area, age = rng.uniform(30, 200, 60), rng.uniform(0, 90, 60)
    houses = pd.DataFrame({"area": area, "age": age, "price": 3 * area - age + rng.normal(0, 30, 60)})
    houses.to_csv(tmp_path / "houses.csv", index=False)
    first = "riskcurve run study.toml -o result.h5 --replicates 100 --quiet"
    shell(["riskcurve example bias-variance > study.toml", first, *commands(page)], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_studies_parse(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    for text in blocks(page, "toml"):
        assert tomllib.loads(text)
