"""How well a fitted face explains a surface."""

from dataclasses import dataclass

import numpy as np

from craniofacial.face.fit import Fit, Patch, match
from craniofacial.surface.sampling import Cloud

_REACH = 12.0
_CAP = 4.0  # no point counts as further off than this, in millimetres, so a cleft or a beard costs little


@dataclass(frozen=True)
class Quality:
    """`score`, from 0 to 1, is the share of the relief in view that the face explains and a smooth dome does not.
    `coverage` is the share of the face in view."""

    score: float
    coverage: float


def assess(cloud: Cloud, fit: Fit, patch: Patch) -> Quality:
    found = match(cloud, fit.pose, patch.points(fit.weights), patch.normals(fit), _REACH)
    coverage = float(found.seen.mean())
    if found.seen.sum() < 50:
        return Quality(0.0, coverage)
    x, y, z = found.points[found.seen].T
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y, x**4 / 1e3])
    relief = z - terms @ np.linalg.lstsq(terms, z)[0]
    dome_error = np.minimum(np.abs(relief), _CAP).mean()
    face_error = np.minimum(np.abs(found.distances[found.seen]), _CAP).mean()
    return Quality(float(max(0, 1 - face_error / max(dome_error, 1e-9))), coverage)
