"""How large a study may be. Sizes are checked before any range is expanded."""

import math
from collections.abc import Mapping

from riskcurve.errors import InputError

FILE_BYTES = 32 << 20
NESTING = 32
NAME_LENGTH = 100
INTEGER = 2**63 - 1
CELLS = 10**6
CANDIDATES = 10**6
VARIANTS = 10**4  # combinations of one validation's axes
TOTAL = 10**8
REPLICATES = 10**12


def within(limit: int, what: str, lengths: Mapping[str, int]) -> int:
    """The number of combinations of axes with these keys and lengths, if it is allowed."""
    size = math.prod(lengths.values())
    if size > limit:
        axes = " × ".join(f"{key} ({_count(length)} values)" for key, length in lengths.items())
        raise InputError(f"{axes}: that makes more than the limit of {limit:,} {what}. Use fewer values.")
    return size


def check_total(cells: int, candidates: int, variants: int) -> None:
    if cells * candidates * variants > TOTAL:
        validation = f" × {variants:,} validation settings" if variants > 1 else ""
        raise InputError(
            f"The study has {cells:,} cells in [data] × {candidates:,} candidates in [models]{validation}, "
            f"more than the limit of {TOTAL:,} in all. Use fewer values, or split it into several studies."
        )


def check_integer(key: str, value: object) -> None:
    """Kernels and the result file hold integers in 64 bits."""
    if isinstance(value, int) and abs(value) > INTEGER:
        raise InputError(f"{key}: the number is too large. The limit is {INTEGER:,}.")


def _count(length: int) -> str:
    return f"{length:,}" if length <= 10**15 else "over 10^15"
