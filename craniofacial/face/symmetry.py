"""The symmetry plane, from the scan's own mirror image."""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.fit import Fit, Patch, match
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.normals import unit
from craniofacial.surface.sampling import Cloud

_MIRROR = np.array([-1.0, 1.0, 1.0])
_TOLERANCES = (1.5, 1.0, 0.7, 0.7)


def symmetric_pose(cloud: Cloud, fit: Fit, patch: Patch) -> Floats:
    """The fit's pose, turned and shifted so that the scan is most nearly its own mirror image in x = 0.

    The forehead and orbits count most and points that disagree count little, so that a bent nose or a small
    jaw stays asymmetric. Where one side is missing, the fit's own plane stands.
    """
    normals = patch.normals(fit)
    found = match(cloud, fit.pose, patch.points(fit.weights), normals, 6.0)
    points, normals = found.points[found.seen], normals[found.seen]
    upper = np.interp(points[:, 1], [-70, -20], [0.2, 1.0])
    pose = fit.pose
    for tolerance in _TOLERANCES:
        mirrored = match(cloud, pose, points * _MIRROR, normals * _MIRROR, 6.0)
        trust = upper * mirrored.seen / (1 + (mirrored.distances / tolerance) ** 2) ** 2
        (x, y, z), (a, b, c) = points.T, normals.T
        slopes = 2 * np.column_stack([z * a - x * c, x * b - y * a, a])
        weighted = slopes * trust[:, None]
        yaw, roll, shift = -np.linalg.solve(weighted.T @ slopes + np.diag([4e3, 4e3, 4]), mirrored.distances @ weighted)
        change = affine(rotation(np.array([0, yaw, roll])), np.array([shift, 0, 0]))
        points, normals, pose = points @ change[:3, :3].T + change[:3, 3], normals @ change[:3, :3].T, change @ pose
    return pose


def onto_plane(pose: Floats, point: Floats, normal: Floats) -> Floats:
    """The nearest pose that takes this plane of the scan to x = 0."""
    normal = unit(pose[:3, :3] @ normal)
    axis = np.cross(normal * np.copysign(1, normal[0]), [1, 0, 0])
    turned = affine(rotation(unit(axis) * np.arcsin(min(1.0, np.linalg.norm(axis))))) @ pose
    turned[0, 3] = -turned[0, :3] @ point
    return turned
