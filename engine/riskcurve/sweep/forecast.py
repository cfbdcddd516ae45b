"""What a run would cost, from a short trial of a few of its cells."""

import threading
import time
from dataclasses import dataclass

import numpy as np
from numba.core import event

from riskcurve.evaluation.cell import Cell
from riskcurve.evaluation.plan import Plan
from riskcurve.store.structure import file_bytes

_TRIED_CELLS = 7
_CELL_SECONDS, _ALL_SECONDS = 0.3, 3.0


@dataclass(frozen=True)
class Forecast:
    cells: int
    replicates: int  # of each cell
    fits: int
    file_bytes: int
    seconds: float  # on one thread


def forecast(plan: Plan) -> Forecast:
    """Each tried cell stands for an equal share of the reckoned work, and corrects that reckoning."""
    order = np.argsort(plan.seconds, kind="stable")
    shares = (np.arange(_TRIED_CELLS) + 0.5) / _TRIED_CELLS
    picks = order[np.searchsorted(np.cumsum(plan.seconds[order]), shares * plan.seconds.sum())].tolist()
    paces: dict[int, float] = {}
    deadline = time.perf_counter() + _ALL_SECONDS
    for index in picks:
        if index not in paces and (not paces or time.perf_counter() < deadline):
            paces[index] = _cell_seconds(plan.cell(index), plan.replicates) / plan.seconds[index]
    seconds = np.mean([paces[index] for index in picks if index in paces]) * plan.seconds.sum()
    size = file_bytes(plan.layout, plan.state_bytes)
    return Forecast(plan.cells, plan.replicates, plan.fits * plan.replicates, size, float(seconds))


def _cell_seconds(cell: Cell, replicates: int) -> float:
    count = min(2, replicates)
    first = _timed(cell, 0, count)
    if count == replicates or first > _ALL_SECONDS:
        return first * replicates / count
    # The first call also did what is done only once, such as the fit to a whole table.
    start, spent = 0, 0.0
    while start < replicates and spent < _CELL_SECONDS:
        stop = min(cell.block_end(start), replicates, start + 2 * int(1 + _ALL_SECONDS / first) ** 2)
        spent += (latest := _timed(cell, start, stop))
        rate, whole, start = latest / (stop - start), stop == cell.block_end(start), stop
        if not whole:
            break
    return (first if cell.setup.whole else 0.0) + spent + (replicates - start) * rate


def _timed(cell: Cell, start: int, stop: int) -> float:
    """Without the time that compiling, or loading kernels, takes."""
    compiling: list[float] = []
    began = time.perf_counter()
    with event.install_timer("numba:compiler_lock", compiling.append):
        cell.run(start, stop, threading.Event())
    return time.perf_counter() - began - sum(compiling)
