"""Tries a plugin on small data, to find where it breaks the contract."""

from collections.abc import Mapping
from typing import Any


def check_plugin(plugin: str | type, settings: Mapping[str, Any] | None = None) -> None:
    """Raises `AssertionError`, with every fault found, unless the plugin keeps the contract.

    `plugin` is an installed plugin's name, or a class. `settings` take the place of its `examples`.
    """
    # Imported here, since every plugin imports this module and only its tests call this.
    from riskcurve.checks.suite import examine_all

    __tracebackhide__ = True
    faults = [str(report) for report in examine_all(plugin, settings) if not report.passed]
    if faults:
        raise AssertionError("\n".join(faults))
