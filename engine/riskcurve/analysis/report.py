"""One self-contained HTML page about a result."""

import html
from pathlib import Path

from riskcurve.analysis.summary import summarise
from riskcurve.analysis.tables import render


def write_report(result_path: Path, html_path: Path) -> None:
    text = html.escape(render(summarise(result_path)))
    html_path.write_text(f'<!doctype html><meta charset="utf-8"><pre>{text}</pre>', encoding="utf-8")
