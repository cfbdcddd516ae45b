"""Names for the kinds of array that pass between modules."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

# For a constant that a kernel passes on: Numba would compile the callee again for each plain integer.
integer = cast(Callable[[int], int], np.int64)
