"""From a fitted prior to the face's own frame and landmarks that lie on the scan."""

from collections.abc import Mapping

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.cleaning import frontal_surface, touching
from craniofacial.face.ears import find_tragion
from craniofacial.face.fit import Fit, Step, refine
from craniofacial.face.found import MILLIMETRES_PER_UNIT, Face
from craniofacial.face.frame import upright_pose
from craniofacial.face.patches import patch_around
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.face.profile import profile_points
from craniofacial.surface.align import affine, scale_of
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import vertex_normals
from craniofacial.surface.sampling import Cloud

SIZES = (0.5, 1.35)  # from a premature baby's face to the largest adult's, over the mean adult's
# Landmarks that are placed by fitting their surroundings alone, out to this many millimetres.
_FEATURES = (
    (("en_r", "ex_r"), 28.0),
    (("en_l", "ex_l"), 28.0),
    (("ls", "sto", "li", "cph_r", "cph_l", "ch_r", "ch_l"), 40.0),
)
_OFF_SCAN = 15.0  # a landmark further than this from the scan, in millimetres, is over a gap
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
    pose = affine(size * np.eye(3)) @ upright_pose(cloud, fit, plane)
    fitted = transform_points(pose @ np.linalg.inv(fit.pose), fit.vertices)
    scan = mesh.transformed(pose)

    surface = frontal_surface(scan, fitted)
    expected = landmarks_of(fitted)
    for labels, radius in _FEATURES:
        local = refine(cloud, fit, patch_around(labels, radius), [Step(len(fit.weights), 1.0, 2.5)] * 3)
        refitted = landmarks_of(transform_points(pose @ np.linalg.inv(local.pose), local.landmarks))
        expected |= {label: refitted[label] for label in labels}

    measured = _on_surface(surface, expected, fitted, size)
    for label in ("t_r", "t_l"):
        measured.pop(label, None)
        if (tragion := find_tragion(scan, expected[label], size)) is not None:
            measured[label] = tragion
    measured |= profile_points(surface, expected, size)
    measured |= {label: transform_points(pose, point) for label, point in (given or {}).items()}
    return Face(pose, units, size, expected | measured, frozenset(expected) - set(measured), fitted, quality)


def _under(surface: Mesh, points: Floats) -> Mesh:
    """The part of a fine mesh that lies, seen from the front, about these points."""
    if len(surface.faces) < 10_000:
        return surface
    cells, wanted = (np.rint(each[:, :2] / 4).astype(np.int64) @ [1 << 12, 1] for each in (surface.points, points))
    around = np.add.outer(np.arange(-1, 2) << 12, np.arange(-1, 2)).ravel()
    near = touching(surface, np.isin(cells, np.add.outer(wanted, around), kind="table"))
    # Large triangles may span a point without a corner near it.
    reach = np.abs(surface.points[surface.faces[:, 0], :2] - surface.points[surface.faces[:, 1], :2]).sum(axis=1)
    return Mesh(surface.points, surface.faces[near | (reach > 4)]) if near.any() else surface


def _on_surface(surface: Mesh, expected: Mapping[str, Floats], fitted: Floats, size: float) -> dict[str, Floats]:
    """The scan's closest point to each expected landmark, but for those over a gap."""
    if not len(surface.faces):
        return {}
    points = np.array(list(expected.values()))
    faces = load_prior().faces
    normals = vertex_normals(Mesh(fitted, faces[faces.min(axis=1) < len(points)]))[: len(points)]
    closest = Locator(_under(surface, points)).closest(points, candidates=32)
    aside = np.linalg.norm(np.cross(closest.points - points, normals), axis=1)
    seen = (closest.distances < _OFF_SCAN * size) & (aside < _BESIDE + closest.distances / 2)
    return {label: point for label, point, there in zip(expected, closest.points, seen, strict=True) if there}
