"""How a face differs from its own mirror image."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.landmarks.mirror import REFLECT
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import vertex_normals

_ROUNDS = 8
_FEWEST_POINTS = 4
_LEAST_SPREAD = 0.1  # mm


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """Millimetres at each point (k,), NaN where it or its partner was not measured, and their root mean square.

    On a surface a value is along the normal, and positive where this side stands out more than the other.
    For landmarks it is the whole distance.
    """

    values: Floats
    score: float


def asymmetry_of(points: Floats, mirror: Ints, triangles: Ints | None, estimated: Bools) -> Asymmetry:
    """Compare points (k, 3) of the face frame with their reflected partners.

    The reflection is laid over the face robustly, so that a one-sided deformity stays where it is
    instead of being spread over the whole face.
    """
    measured = ~(estimated | estimated[mirror])
    values = np.full(len(points), np.nan)
    if measured.sum() < _FEWEST_POINTS:
        return Asymmetry(values, np.nan)
    own, reflected = points[measured], (points[mirror] * REFLECT)[measured]
    for _ in range(_ROUNDS):
        gaps = np.linalg.norm(own - reflected, axis=1)
        weights = 1 / (1 + (gaps / max(2 * np.median(gaps), _LEAST_SPREAD)) ** 2) ** 2
        reflected = transform_points(similarity(reflected, own, weights, scaling=False), reflected)
    if triangles is None:
        values[measured] = np.linalg.norm(own - reflected, axis=1)
    else:
        normals = vertex_normals(Mesh((points + points[mirror] * REFLECT) / 2, triangles))
        values[measured] = np.einsum("ni,ni->n", own - reflected, normals[measured])
    return Asymmetry(values, float(np.sqrt(np.mean(values[measured] ** 2))))
