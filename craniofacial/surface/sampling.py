"""Points spread over a mesh by area, so that neither its density nor its winding matters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import area_vectors, unit

_OUTSIZED = 2000  # times a large triangle's area: such a one leads to a stray vertex, and is not sampled
_PLASTIC = 1.324717957244746  # its powers give the most even sequence in two dimensions


@dataclass(frozen=True, eq=False)
class Cloud:
    """Surface points (n, 3), their unit normals of either sign, and the mean distance between them."""

    points: Floats
    normals: Floats
    spacing: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=False)

    def thinned(self, spacing: float) -> "Cloud":
        """One mean point and normal for each occupied cube of this side."""
        cubes = np.floor((self.points - self.points.min(axis=0)) / spacing).astype(np.int64)
        keys = (cubes[:, 0] << 42) + (cubes[:, 1] << 21) + cubes[:, 2]
        _, first, cube = np.unique(keys, return_index=True, return_inverse=True)
        agree = np.einsum("ni,ni->n", self.normals, self.normals.take(first[cube], axis=0)) >= 0
        normals = group_sums(cube, np.where(agree[:, None], self.normals, -self.normals), len(first))
        return Cloud(group_sums(cube, self.points, len(first)) / np.bincount(cube)[:, None], unit(normals), spacing)


def group_sums(groups: Ints, vectors: Floats, count: int) -> Floats:
    """The sum (count, 3) of the vectors (n, 3) in each group."""
    return np.column_stack([np.bincount(groups, axis, count) for axis in vectors.T])


class Sampler:
    """Draws even clouds from one mesh; the same mesh gives the same points."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._vectors = area_vectors(mesh)
        self.areas = np.sqrt(np.einsum("ni,ni->n", self._vectors, self._vectors))
        some = self.areas[:: len(self.areas) // 2000 + 1]
        self.areas[self.areas > _OUTSIZED * np.sort(some)[int(0.9 * len(some))]] = 0

    def sample(self, spacing: float, triangles: Ints | None = None) -> Cloud:
        """Points about `spacing` apart, on all triangles or on these."""
        totals = np.cumsum(self.areas if triangles is None else self.areas[triangles])
        steps = np.arange(int(totals[-1] / spacing**2) if len(totals) else 0) + 0.5
        chosen: Ints = np.searchsorted(totals, steps * spacing**2)
        if triangles is not None:
            chosen = triangles[chosen]
        u, v = steps / _PLASTIC, steps / _PLASTIC**2
        u, v = u - np.floor(u), v - np.floor(v)
        folded = u + v > 1
        u, v = np.where(folded, 1 - u, u)[:, None], np.where(folded, 1 - v, v)[:, None]
        a, b, c = (self.mesh.points.take(corner, axis=0) for corner in self.mesh.faces.take(chosen, axis=0).T)
        normals = self._vectors[chosen] / self.areas[chosen, None]
        return Cloud(a + u * (b - a) + v * (c - a), normals, spacing)
