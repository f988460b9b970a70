"""The face's own frame, from forehead, orbits and nasal root.

A frame fitted to the whole face tilts toward a small jaw or a short cheek, and hides some 40% of it.
"""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.fit import Fit, Patch, Step, match, refine
from craniofacial.face.patches import upper_face_patch
from craniofacial.face.prior import load_prior
from craniofacial.surface.align import affine, rotation, scale_of
from craniofacial.surface.normals import unit
from craniofacial.surface.sampling import Cloud

_MIRROR = np.array([-1.0, 1.0, 1.0])
_WHOLE_FACE_SHARE = 0.12  # in the pitch: steadier planes, for a twentieth of a small jaw
_TOLERANCES = (1.5, 1.0, 0.7)


def upright_pose(cloud: Cloud, fit: Fit, plane: tuple[Floats, Floats] | None) -> Floats:
    """The 4 x 4 pose, at the fit's scale, with this symmetry plane (a point and a normal) or the scan's own."""
    patch = upper_face_patch()
    upper = refine(cloud, fit, patch, [Step(len(fit.weights), 0.7, 3)] * 4)
    whole = fit.pose @ np.linalg.inv(upper.pose)
    pitch = rotation(np.array([_WHOLE_FACE_SHARE * np.arctan2(whole[2, 1], whole[1, 1]), 0, 0]))
    # The fit's own origin is a guess at the whole face's, which a bump on the brow sways far more than a centroid.
    shift = load_prior().mean[patch.vertices].mean(axis=0) - pitch @ patch.points(upper.weights).mean(axis=0)
    level = affine(pitch, shift * [0, 1, 1])
    pose = level @ (_symmetric(cloud, upper, patch) if plane is None else _onto_plane(upper.pose, *plane))
    return affine(np.eye(3) * scale_of(fit.pose) / scale_of(pose)) @ pose


def _symmetric(cloud: Cloud, fit: Fit, patch: Patch) -> Floats:
    """The fit's pose, turned and shifted so that the scan is most nearly its own mirror image in x = 0.

    Points that disagree count little. Where one side is missing, the fit's own plane stands.
    """
    normals = patch.normals(fit)
    found = match(cloud, fit.pose, patch.points(fit.weights), normals, 6.0)
    points, normals = found.points[found.seen], normals[found.seen]
    pose = fit.pose
    for tolerance in _TOLERANCES:
        mirrored = match(cloud, pose, points * _MIRROR, normals * _MIRROR, 6.0)
        trust = mirrored.seen / (1 + (mirrored.distances / tolerance) ** 2) ** 2
        (x, y, z), (a, b, c) = points.T, normals.T
        slopes = 2 * np.column_stack([z * a - x * c, x * b - y * a, a])
        weighted = slopes * trust[:, None]
        yaw, roll, shift = -np.linalg.solve(weighted.T @ slopes + np.diag([4e3, 4e3, 4]), mirrored.distances @ weighted)
        change = affine(rotation(np.array([0, yaw, roll])), np.array([shift, 0, 0]))
        points, normals, pose = points @ change[:3, :3].T + change[:3, 3], normals @ change[:3, :3].T, change @ pose
    return pose


def _onto_plane(pose: Floats, point: Floats, normal: Floats) -> Floats:
    """The nearest pose that takes this plane of the scan to x = 0."""
    normal = unit(pose[:3, :3] @ normal)
    axis = np.cross(normal * np.copysign(1, normal[0]), [1, 0, 0])
    turned = affine(rotation(unit(axis) * np.arcsin(np.linalg.norm(axis).clip(max=1)))) @ pose
    turned[0, 3] = -turned[0, :3] @ point
    return turned
