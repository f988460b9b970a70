"""Nose tip, sellion and chin tip: the extremes of the scan's profile."""

from collections.abc import Mapping

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.surface.depth import cropped, depth_map
from craniofacial.surface.mesh import Mesh

_STEP = 0.5
_ORDINARY_SLOPE = 0.2  # of the line from gnathion up to sublabiale
# For each point, in millimetres: the depth within which two places count as equally extreme, negative for a minimum
# of z; and how far it is sought along x and along y. The nasal root is often flat, so its extreme is the softest.
_SOUGHT = {"prn": (0.25, 5.0, 5.0), "se": (-1.3, 0.0, 2.5), "pg": (0.3, 0.0, 2.5)}


def profile_points(surface: Mesh, expected: Mapping[str, Floats], size: float) -> dict[str, Floats]:
    """Those of `prn`, `se` and `pg` that the scan, in the face frame, has surface for.

    Each is a soft extreme of z near its `expected` place. Where the profile has a clear extreme, that is the point;
    where it has none, as on a receding chin, the point stays near the expected one and moves smoothly with shape.
    The nose tip may leave the midline, so that a bent nose has its real tip.
    """
    points = {}
    for label, (softness, across, along) in _SOUGHT.items():
        centre = expected[label]
        dx, dy = (_offsets(3 * spread * size) for spread in (across, along))
        xs, ys = dx + (centre[0] if across else 0.0), dy + centre[1]
        near = cropped(surface, xs, ys)
        depths = depth_map(near, xs, ys)
        if np.isnan(depths).mean() > 0.2:
            continue
        if label == "pg":
            depths = depths - _recession(expected) * dy[:, None]
        merit = depths / (softness * size) - 0.5 * (dy[:, None] / (along * size)) ** 2
        merit -= 0.5 * (dx / ((across or 1) * size)) ** 2
        weights = np.nan_to_num(np.exp(merit - np.nanmax(merit)))
        x, y = weights.sum(axis=0) @ xs / weights.sum(), weights.sum(axis=1) @ ys / weights.sum()
        z = depth_map(near, np.array([x]), np.array([y]))[0, 0]
        if np.isfinite(z):
            points[label] = np.array([x, y, z])
    return points


def _recession(expected: Mapping[str, Floats]) -> float:
    """How much more steeply than an ordinary chin this one slopes back; its tip is sought against that slope."""
    _, rise, advance = expected["sl"] - expected["gn"]
    return max(0.0, advance / max(rise, 1.0) - _ORDINARY_SLOPE)


def _offsets(reach: float) -> Floats:
    return np.arange(-int(reach / _STEP), int(reach / _STEP) + 1) * _STEP
