"""A head volume as an array and its place in the world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craniofacial.arrays import Floats


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels (i, j, k) of any number type, and the 4 x 4 matrix from indices to RAS millimetres."""

    voxels: NDArray[Any]
    affine: Floats

    @property
    def spacing(self) -> Floats:
        """Millimetres between neighbouring voxels along each axis."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))
