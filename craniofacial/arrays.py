"""Names for the array types used throughout, and a way through a large array without copies of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_BLOCK = 1 << 20  # numbers


def in_blocks(rows: Floats) -> list[Floats]:
    """Views of the rows in order, each small enough that what is computed from it takes little memory."""
    return np.array_split(rows, max(1, min(len(rows), rows.size // _BLOCK)))
