"""The project's own grid on a head: evenly spread, mirror-symmetric and finest on the face."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkStaticCellLocator

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import unit
from craniofacial.surface.polydata import to_polydata

CENTRE = np.array([0.0, -55.0, -80.0])  # from here, nearly all of the skin is in sight
NECK_BOTTOM = -150.0
MIRROR = np.array([-1.0, 1.0, 1.0])


def outermost_hits(head: Mesh, directions: Floats) -> Floats:
    """Where rays from the centre last cross the skin, or the plane that closes the neck."""
    locator: Any = vtkStaticCellLocator()  # its stubs lack the arguments passed by reference
    locator.SetDataSet(to_polydata(head))
    locator.BuildLocator()
    hits = CENTRE + directions * ((NECK_BOTTOM - CENTRE[1]) / np.minimum(directions[:, 1], -0.01))[:, None]
    point = [0.0] * 3
    for row, direction in enumerate(directions):
        ends = [CENTRE + 300 * direction, CENTRE]
        if direction[1] < -0.5 and direction[2] < 0.5:  # toward the shoulders, stop at the neck
            ends.reverse()
        found = locator.IntersectWithLine(*ends, 1e-6, reference(0.0), point, [0.0] * 3, reference(0))
        if found and point[1] > NECK_BOTTOM:
            hits[row] = point
    return hits


def spacing(points: Floats) -> Floats:
    """Wanted millimetres between vertices: fine on the features and ears, coarse on scalp and neck."""
    from_face = np.linalg.norm((points - [0, -40, 0]) / [62, 75, 60], axis=1)
    from_ear = np.linalg.norm((points - [85, -35, -105]) / [25, 40, 28], axis=1)
    return np.minimum(np.interp(from_face, [0.8, 1.3, 2], [1.75, 3, 6.5]), np.interp(from_ear, [1, 2], [2.8, 6.5]))


def _spread(chosen: Floats, candidates: Floats) -> Floats:
    """Candidates to add, each the farthest from all before it, until none is a spacing away."""
    wanted = spacing(candidates)
    room = np.full(len(candidates), np.inf)
    for point in chosen:
        np.minimum(room, np.linalg.norm(candidates - point, axis=1) / wanted, out=room)
    added = []
    while room.max() > 1:
        added.append(candidates[room.argmax()])
        np.minimum(room, np.linalg.norm(candidates - added[-1], axis=1) / wanted, out=room)
    return np.array(added)


def lattice(head: Mesh, landmarks: Floats, rng: np.random.Generator) -> tuple[Mesh, Ints]:
    """A closed mesh on a symmetric head that starts with its landmarks, and each vertex's partner."""
    angles = np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    ring = outermost_hits(head, np.column_stack([0 * angles, np.sin(angles), np.cos(angles)]))
    midline = _spread(landmarks, ring * [0, 1, 1])
    directions = unit(rng.normal(size=(90_000, 3)) + np.array([0, 0, 0.8]))
    directions[:, 0] = np.abs(directions[:, 0])
    left = _spread(np.concatenate([landmarks, midline]), outermost_hits(head, directions))
    points = np.concatenate([landmarks, midline, left, left * MIRROR])

    on_sphere = unit(points - CENTRE)
    faces = ConvexHull(on_sphere).simplices
    inward = np.linalg.det(on_sphere[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    mirror = np.array([np.linalg.norm(points - point * MIRROR, axis=1).argmin() for point in points])
    points = _without_pits(Mesh(points, faces), len(landmarks))
    return Mesh((points + points[mirror] * MIRROR) / 2, faces), mirror


def _without_pits(mesh: Mesh, fixed: int) -> Floats:
    """Lift vertices that fell between the lips or lids, where no scanner sees; the first `fixed` stay."""
    radii, directions = np.linalg.norm(mesh.points - CENTRE, axis=1), unit(mesh.points - CENTRE)
    own, other = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    for _ in range(4):
        around = np.bincount(own, radii[other]) / np.bincount(own)
        radii[fixed:] = np.maximum(radii, around - 0.3 * spacing(mesh.points))[fixed:]
    return CENTRE + directions * radii[:, None]
