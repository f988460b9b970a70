"""Simulated scans with faults and deformities that the prior was not built from.

Heads come from the public head model at its own resolution, in its frame: +x left, +y up, +z forward.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation
from vtkmodules.vtkFiltersModeling import vtkLinearSubdivisionFilter

from craniofacial.arrays import Floats
from craniofacial.face.cleaning import kept, touching
from craniofacial.simulate.scans import random_pose
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import area_vectors, unit, vertex_normals
from craniofacial.surface.polydata import to_polydata

Generator = np.random.Generator
Field = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Head:
    mesh: Mesh
    landmarks: dict[str, Floats]

    def warped(self, field: Field) -> "Head":
        points = np.array(list(self.landmarks.values()))
        moved = dict(zip(self.landmarks, points + field(points), strict=True))
        return Head(Mesh(self.mesh.points + field(self.mesh.points), self.mesh.faces), moved)

    def transformed(self, matrix: Floats) -> "Head":
        return self.warped(lambda points: transform_points(matrix, points) - points)


@cache
def _model() -> dict[str, np.ndarray]:
    model = dict(np.load(Path(__file__).resolve().parents[2] / "shared/data/head_model/head_model.npz"))
    return model | {"modes": model["modes"].astype(np.float32)}


def draw_head(rng: Generator) -> Head:
    model = _model()
    points = (model["mean"] + np.tensordot(rng.normal(size=100).astype(np.float32), model["modes"], 1)).astype(float)
    landmarks = dict(zip(map(str, model["landmark_names"]), points[model["landmark_ids"]], strict=True))
    return Head(Mesh(points, model["faces"].astype(np.intp)), landmarks)


def _filtered(mesh: Mesh, algorithm: vtkQuadricDecimation | vtkLinearSubdivisionFilter) -> Mesh:
    algorithm.SetInputData(to_polydata(mesh))
    algorithm.Update()
    output = algorithm.GetOutput()
    faces = vtk_to_numpy(output.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return Mesh(vtk_to_numpy(output.GetPoints().GetData()).astype(float), faces.astype(np.intp))


def decimated(mesh: Mesh, share: float) -> Mesh:
    """The mesh with this share of its triangles."""
    algorithm = vtkQuadricDecimation()
    algorithm.SetTargetReduction(1 - share)
    return _filtered(mesh, algorithm)


def subdivided(mesh: Mesh, times: int = 1) -> Mesh:
    algorithm = vtkLinearSubdivisionFilter()
    algorithm.SetNumberOfSubdivisions(times)
    algorithm.CheckForTrianglesOff()
    return _filtered(mesh, algorithm)


def _cap(points: Floats, centre: Floats, radii: tuple[float, float, float]) -> Floats:
    """A raised cosine (n, 1): 1 at the centre and 0 beyond the radii."""
    reach = np.minimum(np.linalg.norm((points - centre) / radii, axis=1, keepdims=True), 1)
    return (1 + np.cos(np.pi * reach)) / 2


def bump(head: Head, rng: Generator) -> Field:
    """3 mm high and 36 mm across at its foot, anywhere on the face."""
    depths = head.mesh.points[:, 2] - 99 * np.linalg.norm(
        head.mesh.points[:, :2] - rng.uniform([-38, -55], [38, 50]), axis=1
    )
    centre = head.mesh.points[np.argmax(np.where(head.mesh.points[:, 2] > 70, depths, -np.inf))]
    return lambda points: _cap(points, centre, (18, 18, 30)) * [0, 0, 3]


def cleft(head: Head, rng: Generator) -> Field:
    """A gap 9 to 14 mm deep from lip to nostril, with the wing of the nose flattened and pulled aside."""
    side, depth = rng.choice([-1, 1]), rng.uniform(9, 14)
    lip = (head.landmarks["ls"] + head.landmarks["sn"]) / 2 + [side * 8, -2, 0]
    wing = head.landmarks["al_l" if side > 0 else "al_r"]
    return lambda p: _cap(p, lip, (9, 22, 30)) * [0, 2, -depth] + _cap(p, wing, (18, 18, 25)) * [side * 4, -2, -4]


def deviated_nose(head: Head, rng: Generator) -> Field:
    shift = rng.choice([-1, 1]) * rng.uniform(5, 9)
    return lambda points: _cap(points, head.landmarks["prn"], (45, 45, 34)) * [shift, 0, 0]


def hypoplasia(head: Head, rng: Generator) -> Field:
    """One cheek and that side of the jaw 6 to 11 mm short."""
    side, depth = rng.choice([-1, 1]), rng.uniform(6, 11)
    centre = head.landmarks["ch_l" if side > 0 else "ch_r"] + [side * 22, -5, -15]
    return lambda points: _cap(points, centre, (55, 65, 70)) * depth * [-0.6 * side, 0.3, -0.75]


def small_jaw(head: Head, rng: Generator) -> Field:
    depth = rng.uniform(6, 12)
    return lambda points: _cap(points, head.landmarks["gn"], (75, 55, 80)) * depth * [0, 0.2, -1]


def flat_midface(head: Head, rng: Generator) -> Field:
    depth = rng.uniform(4, 7)
    return lambda points: _cap(points, head.landmarks["sn"] + [0, 8, 0], (60, 42, 90)) * [0, 0, -depth]


DEFORMITIES = (cleft, deviated_nose, hypoplasia, small_jaw, flat_midface)


def child(head: Head, rng: Generator) -> Head:
    """Cardioidal strain, the classic model of growth, run backwards; and a smaller, flatter face."""
    youth = rng.uniform(0.3, 1)
    centre = (head.landmarks["t_l"] + head.landmarks["t_r"]) / 2 + [0, 25, 15]
    head = head.warped(lambda p: _cap(p, head.landmarks["prn"], (32, 55, 42)) * [0, 1, -8 * youth])
    return head.warped(
        lambda p: (p - centre) * ((1 - 0.16 * youth) * (1 - 0.17 * youth * (1 - unit(p - centre)[:, 1:2])) - 1)
    )


def _shaggy(head: Head, rng: Generator, weight: Floats, thickness: float) -> Head:
    waves = np.sin(head.mesh.points @ rng.normal(scale=0.22, size=(3, 12)) + rng.uniform(0, 7, 12)).sum(axis=1) / 8
    lift = weight * thickness * (1 + waves)
    return replace(head, mesh=Mesh(head.mesh.points + lift[:, None] * vertex_normals(head.mesh), head.mesh.faces))


def hair(head: Head, rng: Generator) -> Head:
    _, y, z = (head.mesh.points - head.landmarks["g"]).T
    return _shaggy(head, rng, np.clip((y - 0.9 * z - rng.uniform(25, 60)) / 15, 0, 1) * (y > -50), rng.uniform(6, 22))


def beard(head: Head, rng: Generator) -> Head:
    weight = np.minimum(2 * _cap(head.mesh.points, head.landmarks["gn"], (85, 42, 95)), 1)[:, 0]
    return _shaggy(head, rng, weight, rng.uniform(3, 10))


def holes(head: Head, rng: Generator) -> Head:
    gone = np.zeros(len(head.mesh.points), bool)
    for label in rng.choice(list(head.landmarks), 4):
        centre = head.landmarks[label] + rng.normal(scale=14, size=3) * [1, 1, 0]
        gone |= np.linalg.norm(head.mesh.points - centre, axis=1) < rng.uniform(4, 11)
    return replace(head, mesh=kept(head.mesh, ~touching(head.mesh, gone)))


def shell(head: Head, rng: Generator) -> Head:
    """What one camera sees, from up to 40 degrees aside."""
    yaw = np.radians(rng.choice([0, -40, 40]))
    view = np.array([np.sin(yaw), 0, np.cos(yaw)])
    offsets = head.mesh.points - head.landmarks["prn"]
    near = touching(head.mesh, np.linalg.norm(offsets, axis=1) < rng.uniform(100, 150))
    return replace(head, mesh=kept(head.mesh, near & (unit(area_vectors(head.mesh)) @ view > 0.1)))


def loose_pieces(head: Head, rng: Generator) -> Head:
    points, faces = head.mesh.points, head.mesh.faces
    for _ in range(3):
        other = draw_head(rng).mesh
        centre = rng.choice(other.points[other.points[:, 2] < 40])
        piece = kept(other, touching(other, np.linalg.norm(other.points - centre, axis=1) < rng.uniform(15, 70)))
        place = head.landmarks["prn"] + unit(rng.normal(size=3) + np.array([0, 0, 1])) * rng.uniform(110, 250)
        faces = np.concatenate([faces, piece.faces + len(points)])
        points = np.concatenate([points, (piece.points - centre) @ random_pose(rng)[:3, :3] + place])
    return replace(head, mesh=Mesh(points, faces))


def coarse(head: Head, rng: Generator) -> Head:
    return replace(head, mesh=decimated(head.mesh, min(1, rng.uniform(2000, 4000) / len(head.mesh.points))))


def hard_scan(rng: Generator) -> tuple[Head, float, list[str]]:
    """A head in any pose, unit and winding with several faults at once; its unit in millimetres; what was done."""
    head, done = draw_head(rng), []
    if rng.random() < 0.6:
        deformity = DEFORMITIES[rng.integers(len(DEFORMITIES))]
        head, done = head.warped(deformity(head, rng)), [deformity.__name__]
    age = child if rng.random() < 0.5 else beard
    for fault, chance in ((hair, 0.5), (age, 0.5), (coarse, 0.2), (shell, 0.4), (holes, 0.4), (loose_pieces, 0.3)):
        if rng.random() < chance:
            head, done = fault(head, rng), [*done, fault.__name__]
    points = head.mesh.points + rng.normal(scale=rng.uniform(0, 0.3), size=head.mesh.points.shape)
    head = replace(head, mesh=Mesh(points, head.mesh.faces[:, :: rng.choice([-1, 1])]))
    millimetres = float(rng.choice([1, 10, 1000]))
    return head.transformed(np.diag([*[1 / millimetres] * 3, 1]) @ random_pose(rng)), millimetres, done
