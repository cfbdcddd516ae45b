"""The `table` source.

A file becomes a `Grid` of cells (`formats`), loses the rows that are not data (`rows`), is read column
by column (`columns`), is coded as a matrix (`dataset`), and has training sets drawn from it (`sample`).
"""

from riskcurve_plugins.sources.table.source import Table

__all__ = ["Table"]
