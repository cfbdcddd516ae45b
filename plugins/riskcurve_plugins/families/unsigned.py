from typing import Any

import numpy as np

from riskcurve.plugin import inline


@inline
def at(index: Any) -> Any:
    """An index that is known not to be negative, which spares Numba's test for counting from the end."""
    return np.uint64(np.int64(index))
