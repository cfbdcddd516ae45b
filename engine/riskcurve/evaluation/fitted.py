"""A family's fits as the rest of the engine sees them: in the user's units, and in one shape."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskcurve.arrays import Array, Floats, Ints
from riskcurve.contracts.family import Fits, Path
from riskcurve.contracts.sets import Scaling, Splits, TrainingSets
from riskcurve.data.scaling import scaled
from riskcurve.evaluation.guarded import Found, Guarded

# The most numbers that one step of a batch should hold.
BATCH_FLOATS = 1 << 21
_PART_FLOATS = 1 << 19


@dataclass(frozen=True)
class Piece:
    """The fits to some of a batch's sets."""

    members: Ints
    fits: Guarded
    scaling: Scaling | None = None  # what the engine did to the inputs


class OnlyClass(Fits):
    """The fits to training sets of one class."""

    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._votes = np.eye(sets.classes)[sets.y[:, 0].astype(np.int64)]
        self._candidates = path.size

    def predict(self, x: Floats) -> Floats:
        return np.tile(self._votes[:, None, :, None], (1, x.shape[1], 1, self._candidates))


@dataclass(frozen=True)
class Fitted:
    pieces: Sequence[Piece]
    sets: TrainingSets
    path: Path

    def predict(self, x: Floats) -> Floats:
        """(sets, points, outputs, candidates), and NaN for a failed fit."""
        shape = x.shape[1], self.sets.classes or 1, self.path.size

        def predict(piece: Piece) -> Floats:
            own = x if len(x) == 1 or len(self.pieces) == 1 else x[piece.members]
            return piece.fits.predict(own if piece.scaling is None else scaled(own, piece.scaling))

        return self._join(predict, shape)

    def lead_or_predict(self, x: Floats) -> Floats:
        """Enough for the 0-1 loss: `Fits.lead` as the only output, where there is that shortcut."""
        piece, found = self.pieces[0], None
        if len(self.pieces) == 1 and self.sets.classes == 2 and piece.fits.whole and piece.scaling is None:
            found = piece.fits.whole.lead(x)
        return self.predict(x) if found is None else found[:, :, None]

    def predict_in_parts(self, x: Floats, *, lead: bool = False) -> Iterator[tuple[slice, Floats]]:
        width = x.shape[2] + (self.sets.classes or 1) * self.path.size
        step = max(_PART_FLOATS // (len(self.sets) * width), 256)
        for start in range(0, x.shape[1], step):
            points = slice(start, start + step)
            yield points, (self.lead_or_predict if lead else self.predict)(np.ascontiguousarray(x[:, points]))

    def gather(self, read: Callable[[Fits], Array | None], *shape: int) -> Floats:
        """(sets, *shape, candidates) of what `read` finds in the family's fits, and 0 where there is none."""
        return self._join(
            lambda piece: None if isinstance(piece.fits.whole, OnlyClass) else piece.fits.read(read, *shape),
            (*shape, self.path.size),
        )

    def status(self) -> Floats:
        return self._join(lambda piece: piece.fits.status, (self.path.size,))

    def _join(self, read: Callable[[Piece], Array | None], shape: tuple[int, ...]) -> Floats:
        parts = [read(piece) for piece in self.pieces]
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        joined = np.zeros((len(self.sets), *shape))
        for piece, part in zip(self.pieces, parts, strict=True):
            joined[piece.members] = 0 if part is None else part
        return joined

    @property
    def _unchanged(self) -> bool:
        """Whether the family saw all the rows as they are, so that its shortcuts hold."""
        return len(self.pieces) == 1 and not self.path.changes_rows

    def train_error(self) -> Floats | None:
        whole = self.pieces[0].fits.whole
        return whole.train_error() if whole and self._unchanged and not self.sets.classes else None

    def _shortcut(self, take: Callable[[Fits], Found | None]) -> Found | None:
        return self.pieces[0].fits.shortcut(take) if self._unchanged else None

    def _own(self, splits: Splits) -> Splits:
        """Where the sets are equal, one is fitted for all."""
        return replace(splits, owner=np.zeros_like(splits.owner)) if len(self.sets) == 1 else splits

    def held_out_error(self, splits: Splits) -> Floats | None:
        return (
            None if self.sets.classes else self._shortcut(lambda fits: fits.held_out_error(self._own(splits)))
        )

    def held_out(self, splits: Splits) -> tuple[Floats, Ints] | None:
        """The shortcut's predictions, and the splits that must still be refitted."""
        found = self._shortcut(lambda fits: fits.held_out(self._own(splits)))
        if found is None:
            return None
        shape = len(splits.held), self.sets.classes or 1, self.path.size
        return np.ascontiguousarray(found.predictions).reshape(shape), np.flatnonzero(found.refit)
