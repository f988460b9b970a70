"""The mesh whose vertices `dense` and `mask` lay on each scan: the shipped mask, or a user's own."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.landmarks.mirror import REFLECT
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import unit, vertex_normals

MASK_FILE = Path(__file__).with_name("mask.npz")
MOST_VERTICES = 200_000
_LEAN = 6.0
_MIRROR_TOLERANCE = 0.5  # mm


@dataclass(frozen=True)
class Layout:
    """What identifies a template and joins its points, without its shape, which may be a person's."""

    fingerprint: str
    count: int
    triangles: Ints = field(compare=False, repr=False)
    mirror: Ints | None = field(compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Template:
    """An outward-wound mesh in the face frame, with its landmarks and the prior's vertices (n, 3) fitted to it."""

    mesh: Mesh
    landmarks: Mapping[str, Floats]
    fitted: Floats
    layout: Layout

    def carried_to(self, fitted: Floats) -> tuple[Floats, dict[str, Floats]]:
        """The vertices and landmarks, moved as the prior moves from this face to another that it was fitted to."""
        points, corners, weights = self._anchors
        moved = points + np.einsum("nc,nci->ni", weights, (fitted - self.fitted)[corners])
        return moved[: self.layout.count], dict(zip(self.landmarks, moved[self.layout.count :], strict=True))

    def smoothed(self, values: Floats, weights: Floats, width: float) -> Floats:
        """Weighted local averages of values (n, d) at the vertices, over about `width` millimetres of surface."""
        if width not in self._smoothers:
            self._smoothers[width] = _smoother(self.mesh, width)
        sums = self._smoothers[width](np.column_stack([values * weights[:, None], weights]))
        return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)

    @cached_property
    def directions(self) -> Floats:
        """Unit vectors (n, 3) along which each vertex looks for the scan: its normal, leaning to the front."""
        normals = vertex_normals(self.mesh)
        return unit(normals + np.outer(np.maximum(normals[:, 2], 0) ** 2, [0, 0, _LEAN]))

    @cached_property
    def _anchors(self) -> tuple[Floats, Ints, Floats]:
        from craniofacial.surface.closest import Locator

        faces, points = load_prior().faces, np.vstack([self.mesh.points, *self.landmarks.values()])
        nearest = Locator(Mesh(self.fitted, faces)).closest(points)
        return points, faces[nearest.triangles], nearest.weights

    @cached_property
    def _smoothers(self) -> dict[float, Callable[[Floats], Floats]]:
        return {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Template, (self.mesh, self.landmarks, self.fitted, self.layout)  # factorisations do not pickle


@cache
def shipped_template() -> Template:
    """The uniform, symmetric mask on the prior's mean face. `training/mask.py` computes it."""
    with np.load(MASK_FILE) as stored:
        mesh = Mesh(stored["points"].astype(float), stored["faces"].astype(np.intp))
    mean = load_prior().mean
    return Template(mesh, landmarks_of(mean), mean, _layout(mesh, {}, mesh.points))


def own_template(mesh: Mesh, face: Face, given: Mapping[str, Floats] | None = None) -> Template:
    """A user's mask or base mesh, from the face found on it and any landmarks in its own coordinates."""
    if len(mesh.points) > MOST_VERTICES:
        raise Refusal(f"The template has {len(mesh.points):,} vertices; the limit is {MOST_VERTICES:,}.")
    posed = mesh.transformed(face.pose)
    own = {label: transform_points(face.pose, point) for label, point in (given or {}).items()}
    outward = posed.points - face.fitted.mean(axis=0)
    if np.sum(vertex_normals(posed) * outward) < 0:
        posed = Mesh(posed.points, posed.faces[:, ::-1])
    layout = _layout(Mesh(mesh.points, posed.faces), given or {}, posed.points)
    return Template(posed, {**face.landmarks, **own}, face.fitted, layout)


def _layout(stored: Mesh, given: Mapping[str, Floats], posed: Floats) -> Layout:
    digest = hashlib.sha256(np.ascontiguousarray(stored.points, "<f4").tobytes())
    for label in sorted(given):
        digest.update(label.encode() + np.ascontiguousarray(given[label], "<f4").tobytes())
    return Layout(digest.hexdigest()[:16], len(posed), stored.faces, _mirror_partners(posed))


def _mirror_partners(points: Floats) -> Ints | None:
    """Each vertex's left-right partner, or None if the vertices are not symmetric about a plane near x = 0."""
    from scipy.spatial import KDTree

    tree, reflected = KDTree(points), np.asarray(points * REFLECT)
    for _ in range(20):
        distances, partners = tree.query(reflected)
        if distances.max() < _MIRROR_TOLERANCE and np.array_equal(partners[partners], np.arange(len(points))):
            return np.asarray(partners)
        reflected = transform_points(similarity(reflected, points[partners], scaling=False), reflected)
    return None


def _smoother(mesh: Mesh, width: float) -> Callable[[Floats], Floats]:
    """One implicit step of diffusion along the mesh's edges."""
    from scipy import sparse
    from scipy.sparse.csgraph import laplacian
    from scipy.sparse.linalg import splu

    count, own, other = len(mesh.points), mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    squares = np.sum((mesh.points[own] - mesh.points[other]) ** 2, axis=1)
    stiffness = sparse.csr_array((width**2 / 6 / np.maximum(squares, 1e-2), (own, other)), (count, count))
    system = sparse.csc_array(sparse.eye_array(count) + laplacian(stiffness + stiffness.T))
    factors = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve
