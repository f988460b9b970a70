"""Laying points on a scan, and telling where it has no surface for them."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import kept, touching
from craniofacial.surface.closest import Locator
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import area_vectors, unit

REACH = 25.0  # mm: surface farther than this from where it is expected is not that part of the face
FRONT_SPACING = 2.0  # mm
_OVERHANG = 0.5  # mm past the scan's edge
_MOST_STEPS = 8
_SETTLED = 0.4  # mm
_HIDDEN = 0.7  # mm behind what is seen from the front
_INSIDE_THE_HEAD = (0.0, -40.0, -80.0)


@dataclass(frozen=True, eq=False)
class Matches:
    """The closest point to each query (k, 3).

    It is `weights` (k, 3) of the vertices `corners` (k, 3), on a triangle with these unit `normals`.
    A query is not `covered` where it lies over a hole or past the scan's edge.
    """

    points: Floats
    distances: Floats
    corners: Ints
    weights: Floats
    normals: Floats
    covered: Bools


def part_near(mesh: Mesh, points: Floats) -> Mesh:
    """The triangles that reach into a box around points (k, 3), with only their own vertices."""
    inside = np.all((mesh.points > points.min(axis=0) - REACH) & (mesh.points < points.max(axis=0) + REACH), axis=1)
    if not inside.any():
        raise Refusal("The scan has no surface where the template lies.")
    return kept(mesh, touching(mesh, inside))


class Matcher:
    """Closest points on the outside of a scan that is in the face frame."""

    def __init__(self, mesh: Mesh) -> None:
        low, high = mesh.points.min(axis=0) // FRONT_SPACING, mesh.points.max(axis=0) // FRONT_SPACING
        self.front = DepthMap.of(mesh, *(FRONT_SPACING * np.arange(low[i], high[i] + 2) for i in (0, 1)))
        x, y, z = mesh.points.T
        hidden = touching(mesh, self.front.sample(x, y)[0] - z > _HIDDEN)
        areas = area_vectors(mesh)
        normals = unit(areas) * (-1 if areas[~hidden, 2].sum() < 0 else 1)
        # The inner side of a shell, an eyelid or a lip runs close behind the skin and must not catch points.
        outward = unit(mesh.points - _INSIDE_THE_HEAD)[mesh.faces[:, 0]]
        outside = (np.einsum("ni,ni->n", normals, outward) > -0.3) | ~hidden
        self._faces, self._normals = mesh.faces[outside], normals[outside]
        self._locator = Locator(Mesh(mesh.points, self._faces))
        self._on_edge = _edge_vertices(mesh)

    def match(self, queries: Floats, candidates: int = 8) -> Matches:
        closest = self._locator.closest(queries, candidates)
        corners, normals = self._faces[closest.triangles], self._normals[closest.triangles]
        along = np.einsum("ni,ni->n", closest.points - queries, normals)
        at_edge = np.einsum("nc,nc->n", closest.weights, self._on_edge[corners]) > 0.999
        beyond = at_edge & (closest.distances**2 - along**2 > _OVERHANG**2)
        covered = ~beyond & (closest.distances < REACH)
        return Matches(closest.points, closest.distances, corners, closest.weights, normals, covered)

    def match_along(self, queries: Floats, directions: Floats, candidates: int = 8) -> Matches:
        """Matches for queries that first move along unit directions toward the scan, where it lies aside of them.

        Closest points alone would crowd on the rim of a cleft and never reach its floor.
        """
        points, moving = queries.copy(), np.arange(len(queries))
        for _ in range(_MOST_STEPS):
            matches = self.match(points[moving], candidates=2)
            along = np.einsum("ni,ni->n", matches.points - points[moving], directions[moving])
            aside = matches.covered & (matches.distances**2 - along**2 > _SETTLED**2)
            moving, along, distances = moving[aside], along[aside], matches.distances[aside]
            if not len(moving):
                break
            # No surface is nearer than the closest point, so a step of that length passes through none.
            points[moving] += directions[moving] * np.clip(3 * along, -distances, distances)[:, None]
        return self.match(points, candidates)


def _edge_vertices(mesh: Mesh) -> Bools:
    """Around an inner vertex each neighbour is met twice, in either winding, and so cancels."""
    neighbours = np.zeros(len(mesh.points), mesh.faces.dtype)
    others = np.roll(mesh.faces, 1, axis=1) ^ np.roll(mesh.faces, 2, axis=1)
    np.bitwise_xor.at(neighbours, mesh.faces.ravel(), others.ravel())
    return np.asarray(neighbours != 0)
