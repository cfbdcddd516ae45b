"""Opens tables for the tests of the `table` source."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from riskcurve.plugin import Context, Sample
from riskcurve_plugins.sources.table import Table


@dataclass
class Opened:
    source: Table
    sample: Sample

    @property
    def x(self):
        return self.sample.draw(0, np.arange(1)).x[0]

    @property
    def y(self):
        return self.sample.draw(0, np.arange(1)).y[0]

    @property
    def columns(self):
        return self.sample.shape.columns

    @property
    def said(self):
        return "\n".join(self.source.notes())


def open_table(path, target="y", *, reserved=(), **settings):
    source = Table()
    settings = Table.Settings(path=path, target=target, **settings)
    return Opened(source, source.open(settings, Context(Path(), reserved)))


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
