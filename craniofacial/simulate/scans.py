"""Simulated head scans with known landmarks, drawn from the prior."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.prior import GESTURES, landmarks_of, load_prior
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import unit, vertex_normals

SIZE_SPREAD = 0.035  # the standard deviation of adults' face size


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    """A mesh in millimetres, its true landmarks, and the 4 x 4 pose that took it there from the face frame."""

    mesh: Mesh
    landmarks: Mapping[str, Floats]
    pose: Floats


def simulate_head(rng: np.random.Generator, infancy: float = 0.0) -> Mesh:
    """A random head in the face frame, with the prior's vertices; `infancy` runs from adult (0) to one year (1)."""
    prior = load_prior()
    head = prior.head(rng.normal(size=len(prior.modes)) * (1 - 0.3 * infancy), infancy)
    points = head.points + prior.gestures[GESTURES.index("eye_bulge")]
    return Mesh(points * rng.normal(1, SIZE_SPREAD), head.faces)


def with_bump(mesh: Mesh, centre: Floats, height: float, radius: float) -> Mesh:
    """The mesh raised along its normals by a Gaussian of this height and standard deviation, in millimetres."""
    weight = np.exp(-0.5 * np.sum((mesh.points - centre) ** 2, axis=1, keepdims=True) / radius**2)
    return Mesh(mesh.points + height * weight * unit(np.sum(weight * vertex_normals(mesh), axis=0)), mesh.faces)


def random_pose(rng: np.random.Generator) -> Floats:
    """A uniformly random rotation and a shift of up to 200 along each axis, as a 4 x 4 matrix."""
    quaternion = unit(rng.normal(size=4))
    return affine(rotation(2 * np.arccos(quaternion[0]) * unit(quaternion[1:])), rng.uniform(-200, 200, 3))


def simulate_scan(rng: np.random.Generator, head: Mesh | None = None, pose: Floats | None = None) -> SimulatedScan:
    """A scan, with 0.05 mm of noise, of a head with the prior's vertices. Head and pose are random unless given."""
    head = simulate_head(rng) if head is None else head
    pose = random_pose(rng) if pose is None else pose
    points = transform_points(pose, head.points)
    return SimulatedScan(Mesh(points + rng.normal(0, 0.05, points.shape), head.faces), landmarks_of(points), pose)
