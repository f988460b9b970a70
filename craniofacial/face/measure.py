"""From a fitted prior to the face's own frame and landmarks that lie on the scan."""

from collections.abc import Mapping

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.cleaning import frontal_surface, kept, touching
from craniofacial.face.fit import Fit
from craniofacial.face.found import LANDMARKS, MILLIMETRES_PER_UNIT, Face
from craniofacial.face.patches import face_patch
from craniofacial.face.prior import load_prior
from craniofacial.face.profile import profile_points
from craniofacial.face.symmetry import onto_plane, symmetric_pose
from craniofacial.surface.align import affine, scale_of
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import vertex_normals
from craniofacial.surface.sampling import Cloud

SIZES = (0.5, 1.35)  # from a premature baby's face to the largest adult's, over the mean adult's
_OFF_SCAN = 6.0  # a landmark further than this from the scan, in millimetres, is over a gap
_BESIDE = 2.0  # and so is one that would have to slide this far to reach it


def tell_units(fit: Fit) -> str | None:
    """The unit in which the fitted face has a human size, if any."""
    sizes = {name: factor / scale_of(fit.pose) for name, factor in MILLIMETRES_PER_UNIT.items()}
    return next((name for name, size in sizes.items() if SIZES[0] <= size <= SIZES[1]), None)


def measure_face(
    mesh: Mesh,
    cloud: Cloud,
    fit: Fit,
    quality: float,
    *,
    units: str | None,
    given: Mapping[str, Floats] | None = None,
    plane: tuple[Floats, Floats] | None = None,
) -> Face:
    """The face that `fit` found among `cloud`, the points of `mesh`; `given` and `plane` replace what is measured."""
    size = MILLIMETRES_PER_UNIT[units] / scale_of(fit.pose) if units else 1.0
    upright = symmetric_pose(cloud, fit, face_patch(350)) if plane is None else onto_plane(fit.pose, *plane)
    pose = affine(size * np.eye(3)) @ upright
    fitted = transform_points(pose @ np.linalg.inv(fit.pose), fit.vertices)
    scan = mesh.transformed(pose)

    expected = fitted[: len(LANDMARKS)]
    normals = vertex_normals(Mesh(fitted, load_prior().faces))[: len(LANDMARKS)]
    closest = Locator(_around(scan, expected)).closest(expected, candidates=32)
    aside = np.linalg.norm(np.cross(closest.points - expected, normals), axis=1)
    seen = (closest.distances < _OFF_SCAN * size) & (aside < _BESIDE + closest.distances / 2)
    landmarks = dict(zip(LANDMARKS, np.where(seen[:, None], closest.points, expected), strict=True))
    measured = profile_points(frontal_surface(scan, fitted), landmarks, size)
    measured |= {label: transform_points(pose, point) for label, point in (given or {}).items()}
    unseen = frozenset(label for label, found in zip(LANDMARKS, seen, strict=True) if not found) - set(measured)
    return Face(pose, units, size, landmarks | measured, unseen, fitted, quality)


def _around(scan: Mesh, points: Floats) -> Mesh:
    low, high = points.min(axis=0) - 20, points.max(axis=0) + 20
    return kept(scan, touching(scan, np.all((scan.points > low) & (scan.points < high), axis=1)))
