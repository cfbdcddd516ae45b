"""The plugin that is being checked, and the small study that it is tried in."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from riskcurve import registry
from riskcurve.checks.cases import ROWS
from riskcurve.errors import SettingError
from riskcurve.study import document
from riskcurve.study.grid import Grid
from riskcurve.study.load import build_study
from riskcurve.study.model import Study
from riskcurve.study.table import parse_table

# Square images, so that transformations of images run too.
_DATA = {
    "regression": {"source": "linear", "features": 4, "n": ROWS},
    "classification": {"source": "blobs", "features": 4, "n": ROWS},
}


class Subject:
    """`plugins` has its class, if no package holds it. Files in `examples` are beside the plugin's module."""

    def __init__(self, kind: registry.Kind, name: str, plugins: Mapping[str, type]) -> None:
        self.kind, self.name, self.plugins = kind, name, plugins
        with registry.including(plugins):
            self.plugin = registry.find(kind, name).plugin
        self.folder = Path.cwd()
        self.refusal = ""

    def look_beside_module(self) -> None:
        if file := getattr(inspect.getmodule(type(self.plugin)), "__file__", None):
            self.folder = Path(file).parent

    def accepts(self, check: Callable[..., None], *arguments: Any) -> bool:
        """A plugin may refuse data or settings, and is not tried on those."""
        try:
            check(*arguments)
        except SettingError as error:
            self.refusal = self.refusal or str(error)
            return False
        return True

    def settings(self, example: Mapping[str, Any]) -> list[Any]:
        """One for each combination of the example's lists."""
        table = parse_table(self.name, "", self.plugin.Settings, document.plain(example), ())
        grid = Grid(table, None)
        points = itertools.product(*(range(len(axis.values)) for axis in grid.axes))
        return [grid.settings(point, None) for point in points]

    def load(self, example: Mapping[str, Any], task: str = "regression") -> Study:
        """A study that uses the plugin with these settings."""
        data, scheme = _DATA[task], {"scheme": "kfold", "folds": 2}
        model: dict[str, Any] = {"family": "linear" if task == "regression" else "logistic"}
        match self.kind:
            case "family":
                model = {"family": self.name, **example}
            case "regularizer":
                model[self.name] = example
            case "source":
                data, model = {"source": self.name, **example}, {"family": "tree", "depth": 1}
            case "scheme":
                scheme = {"scheme": self.name, **example}
        raw = {"replicates": 4, "data": data, "models": {"m": model}, "validation": {"v": scheme}}
        return build_study(document.plain(raw), self.folder, self.plugins)
