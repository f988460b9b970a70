"""Normals and areas of a mesh."""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.surface.mesh import Mesh


def unit(vectors: Floats) -> Floats:
    """Vectors (..., 3) at length one; zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-30)[..., None]


def area_vectors(mesh: Mesh) -> Floats:
    """Each triangle's normal (m, 3) by its winding, as long as its area."""
    a, b, c = np.ascontiguousarray(mesh.faces.T)
    axes = np.ascontiguousarray(mesh.points.T)
    first = axes.take(a, axis=1)
    (ux, uy, uz), (vx, vy, vz) = axes.take(b, axis=1) - first, axes.take(c, axis=1) - first
    return (0.5 * np.stack([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])).T


def vertex_normals(mesh: Mesh) -> Floats:
    """Unit normals (n, 3) by the mesh's winding, weighted by area."""
    corners, count = mesh.faces.T.ravel(), len(mesh.points)
    sums = [np.bincount(corners, np.tile(axis, 3), count) for axis in area_vectors(mesh).T]
    return unit(np.column_stack(sums))
