"""Closest points on a mesh."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Closest:
    """For each query: the point on the mesh, its distance, its triangle and its weights on that triangle's corners."""

    points: Floats
    distances: Floats
    triangles: Ints
    weights: Floats


class Locator:
    """Finds closest points among the triangles whose centres are nearest to each query.

    The answer always lies on the mesh. Beside triangles much larger than their neighbours it may not
    be the very closest; more `candidates` mend that.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        a, b, c = (mesh.points.take(corner, axis=0) for corner in mesh.faces.T)
        self._centres = KDTree((a + b + c) / 3, balanced_tree=False, compact_nodes=False)

    def closest(self, queries: Floats, candidates: int = 8) -> Closest:
        count = min(candidates, len(self.mesh.faces))
        nearby = self._centres.query(queries, count)[1].reshape(len(queries), count)
        corners = self.mesh.points.take(self.mesh.faces.take(nearby.ravel(), axis=0), axis=0)
        repeated = np.repeat(queries, count, axis=0)
        weights = closest_weights(corners, repeated)
        points = np.einsum("nc,nci->ni", weights, corners)
        squares = _dot(points - repeated, points - repeated)
        best = squares.reshape(-1, count).argmin(axis=1) + count * np.arange(len(queries))
        return Closest(points[best], np.sqrt(squares[best]), nearby.ravel()[best], weights[best])


def closest_weights(corners: Floats, queries: Floats) -> Floats:
    """Barycentric weights (n, 3) of the point of each triangle (n, 3, 3) that is closest to its query."""
    ab, ac, aq = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], queries - corners[:, 0]
    bb, bc, cc, bq, cq = _dot(ab, ab), _dot(ab, ac), _dot(ac, ac), _dot(ab, aq), _dot(ac, aq)
    tiny = np.finfo(bb.dtype).tiny
    with np.errstate(all="ignore"):
        area = bb * cc - bc * bc
        u, v = (cc * bq - bc * cq) / area, (bb * cq - bc * bq) / area
        inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (area > 1e-12 * bb * cc)
        along_ab, along_ac = np.clip(bq / (bb + tiny), 0, 1), np.clip(cq / (cc + tiny), 0, 1)
        along_bc = np.clip((cq - bq + bb - bc) / np.maximum(bb - 2 * bc + cc, tiny), 0, 1)
    zero = np.zeros_like(bb)
    us, vs = np.stack([along_ab, zero, 1 - along_bc]), np.stack([zero, along_ac, along_bc])
    edge = (us * (us * bb + 2 * vs * bc - 2 * bq) + vs * (vs * cc - 2 * cq)).argmin(axis=0), np.arange(len(bb))
    u, v = np.where(inside, u, us[edge]), np.where(inside, v, vs[edge])
    return np.column_stack([1 - u - v, u, v])


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ni,ni->n", a, b))
