"""A simulation engine for model selection."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riskcurve.api import diagnose, load, plot, run
    from riskcurve.errors import InputError, RunError

__all__ = ["InputError", "RunError", "diagnose", "load", "plot", "run"]

# Imported on first use: the command line and the plugins must not wait for xarray.
_HOMES = {
    "InputError": "errors",
    "RunError": "errors",
    "diagnose": "api",
    "load": "api",
    "plot": "api",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'riskcurve' has no attribute {name!r}")
    return getattr(importlib.import_module(f"riskcurve.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
