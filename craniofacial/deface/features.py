"""The coronal depth map and the ten feature points of Sideris and Chapman."""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.found import FACE_TO_RAS, Face
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh

FEATURE_POINTS = ("ex_r", "en_r", "en_l", "ex_l", "al_r", "sn", "al_l", "ch_r", "sto", "ch_l")


def coronal_depth_map(skin: Mesh, face: Face | None = None, step: float = 1.0) -> DepthMap:
    """A skin in RAS seen from the front, +x to the subject's left and +y up: as it lay, or in its face's frame."""
    upright = skin.transformed(np.linalg.inv(FACE_TO_RAS) if face is None else face.pose)
    low, high = upright.points.min(axis=0), upright.points.max(axis=0)
    return DepthMap.of(upright, np.arange(low[0], high[0], step), np.arange(low[1], high[1], step))


def feature_points(face: Face) -> dict[str, Floats]:
    """The corners of the eyes, and the sides and middles of nose and mouth, in the scan's coordinates."""
    return {name: face.to_scan(face.landmarks[name]) for name in FEATURE_POINTS}
