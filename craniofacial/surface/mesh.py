"""A triangle mesh as two arrays."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints


def transform_points(matrix: Floats, points: Floats) -> Floats:
    """Points (..., 3) moved by a 4 x 4 affine matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Finite vertices (n, 3) and triangles (m, 3) that index them, in either winding."""

    points: Floats
    faces: Ints

    def transformed(self, matrix: Floats) -> "Mesh":
        """The mesh moved by a 4 x 4 matrix; under a reflection its outside stays outside."""
        faces = self.faces if np.linalg.det(matrix[:3, :3]) > 0 else self.faces[:, ::-1]
        return Mesh(transform_points(matrix, self.points), faces)
