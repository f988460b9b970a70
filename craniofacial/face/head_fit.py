"""The prior's whole head fitted to a volume's skin."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.face.fit import INFANCY_SPREAD, Fit, Patch, Step, fields, refine
from craniofacial.face.head_search import SEARCH_INFANCY, WHOLE_FACE, Band
from craniofacial.face.prior import INFANT_SIZE, landmarks_of, load_prior
from craniofacial.face.profile import profile_points
from craniofacial.surface.align import affine, scale_of
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.skin import Skin
from craniofacial.surface.tissue import room_in_view, values_at

_FIRST = (Step(1, 4, 30), Step(12, 4, 50), Step(20, 4, 30), Step(30, 3, 20), Step(45, 3, 10))
_THEN = (Step(45, 2.5, 10), Step(60, 2, 6), Step(60, 2, 4), *[Step(79, 1.5, 4)] * 3)
_PIXEL = 1.5  # mm
_GLARE = 2.5
PROFILE = np.arange(0, 13.1, 0.5)  # mm under the skin


@dataclass(frozen=True, eq=False)
class HeadFit:
    """A skin, the rigid `pose` from RAS to the face frame, and the fitted prior's `vertices` in that frame.

    `given` are the landmarks, in RAS, that a user placed.
    """

    skin: Skin
    pose: Floats
    vertices: Floats
    size: float
    infancy: float
    given: Mapping[str, Floats]

    @cached_property
    def landmarks(self) -> dict[str, Floats]:
        return landmarks_of(self.vertices) | {name: self.from_ras(point) for name, point in self.given.items()}

    @cached_property
    def surface(self) -> Mesh:
        """The skin in the face frame."""
        return self.skin.mesh.transformed(self.pose)

    @cached_property
    def front_half(self) -> Mesh:
        """The skin without the back of the head, which shows through a nose that the field of view cuts off."""
        near = self.surface.points[:, 2] > -75 * self.size
        return Mesh(self.surface.points, self.surface.faces[near[self.surface.faces[:, 0]]])

    @cached_property
    def front(self) -> DepthMap:
        """The skin seen from the front."""
        xs, ys = (np.arange(low * self.size, high * self.size, _PIXEL) for low, high in ((-90, 90), (-150, 65)))
        return DepthMap.of(self.front_half, xs, ys)

    @cached_property
    def profile(self) -> dict[str, Floats]:
        """The sellion, nose tip and chin tip: given, or measured on the skin where it shows them, or else fitted."""
        points = {name: self.landmarks[name] for name in ("se", "prn", "pg")}
        for name, point in profile_points(self.front_half, self.landmarks, self.size).items():
            if name not in self.given and np.linalg.norm(point - points[name]) < 8:
                points[name] = point
        return points

    @cached_property
    def model_front(self) -> DepthMap:
        """The fitted prior on the lattice of `front`."""
        faces = load_prior().faces
        near = self.vertices[faces[:, 0], 2] > -90 * self.size
        return DepthMap.of(Mesh(self.vertices, faces[near]), self.front.xs, self.front.ys)

    def signal_under(self, vertices: Ints, depths: Floats) -> Floats:
        """The tissue's signal (len(vertices), len(depths)) beneath these vertices of the skin; NaN out of view."""
        points, normals = self.skin.cloud.points[vertices, None], self.skin.cloud.normals[vertices, None]
        return values_at(self.skin.tissue.image, points - depths[:, None] * normals)

    def frontal_vertices(self, xs: tuple[float, float], ys: tuple[float, float]) -> Ints:
        """The skin's vertices that face forward within these bounds, which are from the sellion in a mean adult."""
        vertices, x, y = self._frontal
        return vertices[(x > xs[0]) & (x < xs[1]) & (y > ys[0]) & (y < ys[1])]

    @cached_property
    def _frontal(self) -> tuple[Ints, Floats, Floats]:
        x, y, z = ((self.surface.points - self.landmarks["se"]) / self.size).T
        vertices = np.flatnonzero((z > -50) & (self.skin.cloud.normals @ self.pose[2, :3] > 0.3))
        return vertices, x[vertices], y[vertices]

    def median_profile(self, xs: tuple[float, float], ys: tuple[float, float]) -> Floats | None:
        """The median signal at each depth of `PROFILE` under these `frontal_vertices`, if enough are in view."""
        values = self.signal_under(self.frontal_vertices(xs, ys), PROFILE)
        values = values[np.isfinite(values).all(axis=1)]
        return np.median(values, axis=0) if len(values) > 20 else None

    @cached_property
    def brain_glares(self) -> bool:
        """Whether the brain far outshines the face, as in PET, so that its edge may pass for the scalp."""
        forehead, face = self.median_profile((-50, 50), (18, 40)), self.median_profile((-50, 50), (-60, -15))
        return forehead is not None and face is not None and bool(forehead.max() > _GLARE * face.max())

    def to_ras(self, points: Floats) -> Floats:
        return transform_points(np.linalg.inv(self.pose), points)

    def from_ras(self, points: Floats) -> Floats:
        return transform_points(self.pose, points)

    def room(self, points: Floats) -> Floats:
        """Millimetres from points (..., 3) of the face frame to the edge of the field of view; negative outside."""
        return room_in_view(self.skin.tissue.image, self.to_ras(points))


def fit_head(
    skin: Skin,
    placement: Floats,
    given: Mapping[str, Floats],
    band: Band = WHOLE_FACE,
    infancy: float = SEARCH_INFANCY,
    hints: Mapping[str, Floats] | None = None,
) -> HeadFit:
    """Bend the prior onto the skin from a placement, through landmarks in RAS: `hints` at first, `given` always."""
    shrinkage = 1 - infancy * (1 - INFANT_SIZE)
    weights = np.zeros(len(fields()), np.float32)
    weights[0] = infancy / INFANCY_SPREAD
    start = Fit(np.linalg.inv(placement @ affine(shrinkage * np.eye(3))), weights)
    fit = refine(skin.cloud, start, _patch(band), _FIRST, {**(hints or {}), **given})
    fit = refine(skin.cloud, fit, _patch(band), _THEN, given)
    size = 1 / scale_of(fit.pose)
    return HeadFit(skin, affine(size * np.eye(3)) @ fit.pose, size * fit.vertices, size, fit.infancy, given)


@cache
def _patch(band: Band) -> Patch:
    """A third of the vertices of cheeks, vault and the face within a band."""
    prior = load_prior()
    _, y, z = prior.mean.T
    rest = ~prior.face_region & ((y > 10) | ((z > -85) & (y > -80)))
    face = prior.face_region & (band is WHOLE_FACE or (y > band[0]) & (y < band[1]))
    return Patch(np.concatenate([np.flatnonzero(face)[::3], np.flatnonzero(rest)[::3]]))
