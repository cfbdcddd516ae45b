"""A cell as the sweep sees it: blocks to run, and a tally whose results fit the file."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riskcurve.arrays import Array
from riskcurve.evaluation.block import Block, BlockRun
from riskcurve.evaluation.cell_setup import CellSetup
from riskcurve.evaluation.fitting import Cancelled
from riskcurve.evaluation.results import curve_setting, model_results, selection_results
from riskcurve.evaluation.schema import Extent
from riskcurve.evaluation.tally import CellTally, Tally

__all__ = ["Block", "Cancelled", "Cell"]


@dataclass(frozen=True)
class Cell:
    setup: CellSetup
    shapes: Mapping[
        str, tuple[tuple[int, ...], tuple[int, ...]]
    ]  # each variable's axes, and what follows them
    extent: Extent

    @property
    def seconds(self) -> float:
        return self.setup.seconds

    def block_end(self, start: int) -> int:
        return self.setup.block_end(start)

    def run(self, start: int, stop: int, cancelled: threading.Event) -> Block:
        # A diverged fit is reported through `failed`, and not as a warning.
        with np.errstate(all="ignore"):
            block = BlockRun(self.setup, self.extent, start, stop, cancelled).run()
        for name, values in block.kept.items():
            axes, _ = self.shapes[name]
            block.kept[name] = np.moveaxis(values, -1, 0).reshape(*axes, stop - start)
        if start == 0 and "curves" in self.setup.study.keep:
            setting = curve_setting(self.setup)
            for model in self.setup.study.models:
                block.fixed |= self._arranged(model, setting)
        return block

    def tally(self, state: bytes | None = None) -> CellTally:
        tally = CellTally(finish=self._results)
        if state:
            tally.restore(state)
        return tally

    def _results(self, tally: Tally) -> dict[str, Array]:
        results: dict[str, Array] = {}
        with np.errstate(all="ignore"):
            for entry in self.setup.entries:
                results |= self._arranged(entry.model.name, model_results(self.setup, entry, tally))
            return results | self._arranged("selection", selection_results(tally))

    def _arranged(self, group: str, variables: Mapping[str, Array]) -> dict[str, Array]:
        """Moves the candidates first, and pads with NaN what is smaller in this cell than in others."""
        arranged = {}
        for name, values in variables.items():
            axes, extra = self.shapes[f"{group}/{name}"]
            values = values.transpose(-1, *range(values.ndim - 1))
            if values.size != math.prod(axes + extra):
                own = values.shape[1 : 1 + len(extra)]
                padded = np.full((len(values), *extra), np.nan)
                padded[:, *map(slice, own)] = values.reshape(-1, *own)
                values = padded
            arranged[f"{group}/{name}"] = values.reshape(axes + extra)
        return arranged
