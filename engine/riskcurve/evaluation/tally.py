"""Everything that is known of a cell after some of its blocks, in a form that merges and can be saved."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from riskcurve.arrays import Array, Floats
from riskcurve.evaluation import moments

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
QUANTILE_SETS = 1024
SAMPLE_FITS = 20
MESSAGE_BYTES = 500


@dataclass
class Tally:
    """Arrays by kind and variable. The kind says how two of them merge.

    - replicates, teams: `moments` states over those units
    - sums: added
    - samples: the values of the first `SAMPLE_FITS` replicates
    - early: those of the first `QUANTILE_SETS`, which give way to their `quantiles` once complete
    """

    count: int = 0
    arrays: dict[tuple[str, str], Floats] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, name: str, values: Floats) -> None:
        key = kind, name
        known = self.arrays.get(key)
        if kind == "early":
            self._add_early(name, values if known is None else np.concatenate([known, values]))
        elif kind == "samples":
            self.arrays[key] = np.concatenate([values] if known is None else [known, values])[:SAMPLE_FITS]
        elif known is None:
            self.arrays[key] = np.array(values, np.float64, order="C")
        elif kind == "sums":
            known += values
        else:
            moments.merge(known, values)

    def _add_early(self, name: str, values: Floats) -> None:
        if len(values) < QUANTILE_SETS:
            self.arrays["early", name] = values
        else:
            self.arrays.pop(("early", name), None)
            self.arrays["quantiles", name] = _quantiles(values)

    def quantiles(self, name: str) -> Floats:
        known = self.arrays.get(("quantiles", name))
        return _quantiles(self.arrays["early", name]) if known is None else known

    def note(self, name: str, message: str) -> None:
        self.messages.setdefault(name, message.encode()[:MESSAGE_BYTES].decode(errors="ignore"))

    @property
    def all_failed(self) -> bool:
        fits = (name for kind, name in self.arrays if kind == "sums" and name.endswith("/fits"))
        return all(
            np.array_equal(
                self.arrays["sums", name], self.arrays["sums", name.removesuffix("fits") + "failed"]
            )
            for name in fits
        )

    def merge(self, later: "Tally") -> None:
        self.count += later.count
        for (kind, name), values in later.arrays.items():
            self.add(kind, name, values)
        self.messages = later.messages | self.messages

    def to_bytes(self) -> bytes:
        shapes = [(*key, values.shape) for key, values in self.arrays.items()]
        header = json.dumps([self.count, self.messages, shapes], ensure_ascii=False).encode()
        numbers = (values.astype("<f8", copy=False).tobytes() for values in self.arrays.values())
        return b"".join([header, b"\0", *numbers])

    def restore(self, state: bytes) -> None:
        header, _, body = state.partition(b"\0")
        self.count, self.messages, shapes = json.loads(header)
        numbers, start = np.frombuffer(body, "<f8"), 0
        for kind, name, shape in shapes:
            self.arrays[kind, name] = numbers[start : start + math.prod(shape)].reshape(shape).astype(float)
            start += math.prod(shape)


@dataclass(kw_only=True)
class CellTally(Tally):
    """A cell's running tally, which also knows what its numbers mean."""

    finish: Callable[[Tally], dict[str, Array]]

    def results(self) -> dict[str, Array]:
        return self.finish(self) if self.count else {}

    def precise(self, share: float) -> bool:
        """Whether no risk is left whose error bar can be trusted and is above this share of its excess."""
        results = self.results()
        for model in (name.removesuffix("/risk") for name in results if name.endswith("/risk")):
            risk = results[f"{model}/risk"]
            allowed = share * (risk - np.nan_to_num(results.get(f"{model}/noise", 0.0)))
            if np.any((results[f"{model}/risk_se"] > allowed) & ~results[f"{model}/heavy_tail"]):
                return False
        return True


def _quantiles(values: Floats) -> Floats:
    """As `np.quantile`, whose overhead would dominate a small cell."""
    ordered, place = np.sort(values, axis=0), QUANTILES * (len(values) - 1)
    below, above = ordered[np.floor(place).astype(int)], ordered[np.ceil(place).astype(int)]
    return np.asarray(below + (place % 1)[:, None] * (above - below))
