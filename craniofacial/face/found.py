"""What the finder reports about a face.

The face's own frame is the paper's: millimetres, +x to the subject's left, +y up, +z forward,
with the symmetry plane at x = 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.surface.mesh import transform_points

PAPER_LANDMARKS = (
    *("n", "prn", "sn", "ls", "sto", "li", "sl", "gn"),
    *(f"{name}_{side}" for name in ("en", "ex", "al", "ac", "sbal", "cph", "ch", "t") for side in "rl"),
)
LANDMARKS = (*PAPER_LANDMARKS, "se", "pg", "g")
MILLIMETRES_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0}

# The rotation that stands the face frame upright in RAS, looking anterior.
FACE_TO_RAS = np.array([[-1.0, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Face:
    """A face found on a scan.

    Attributes
    ----------
    pose
        4 x 4 similarity from the scan's coordinates to the face frame.
    units
        The scan's unit. None if it fits none; `pose` then scales the face to the prior's size.
    size
        The face's size over that of the prior's mean adult.
    landmarks
        All of `LANDMARKS`, in the face frame.
    unseen
        The landmarks where the scan has no surface. Those alone are the prior's estimate.
    fitted
        The prior's vertices (n, 3) fitted to the scan, in the face frame. Never a measurement.
    quality
        From 0 to 1: how well a face explains the surface in view.
    flags
        Reasons to doubt the result, each a short sentence.
    """

    pose: Floats
    units: str | None
    size: float
    landmarks: Mapping[str, Floats]
    unseen: frozenset[str]
    fitted: Floats
    quality: float
    flags: tuple[str, ...] = ()

    def to_scan(self, points: Floats) -> Floats:
        """Points (..., 3) of the face frame in the scan's coordinates."""
        return transform_points(np.linalg.inv(self.pose), points)

    @property
    def symmetry_plane(self) -> tuple[Floats, Floats]:
        """A point on the plane and its unit normal to the subject's left, in the scan's coordinates."""
        normal = self.pose[0, :3]
        return self.to_scan(self.landmarks["se"] * [0, 1, 1]), normal / np.linalg.norm(normal)
