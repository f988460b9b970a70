"""How well a fitted face explains a surface."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from craniofacial.face.fit import Fit, Patch, match
from craniofacial.face.prior import load_prior
from craniofacial.surface.sampling import Cloud

_REACH = 12.0
_CAP = 3.0  # no point counts as further off than this, in millimetres, so a cleft or a tube costs little
# Each feature's centre and radii on the mean face, seen from the front, and its weight.
_FEATURES = {
    "right eye": ((-30, -7), (26, 24), 1.0),
    "left eye": ((30, -7), (26, 24), 1.0),
    "nose": ((0, -36), (27, 27), 1.0),
    "mouth": ((0, -80), (34, 26), 0.7),
}


@dataclass(frozen=True)
class Quality:
    """`features` holds, for each one in view, the share from 0 to 1 of its relief that the fitted face explains
    and a plain cylinder does not. `coverage` is the share of the face in view."""

    features: Mapping[str, float]
    coverage: float

    @property
    def score(self) -> float:
        """The features' weighted mean; one feature alone makes no face."""
        weights = [_FEATURES[name][2] for name in self.features]
        return float(np.dot(weights, list(self.features.values())) / max(sum(weights), 2.0))


def assess(cloud: Cloud, fit: Fit, patch: Patch) -> Quality:
    found = match(cloud, fit.pose, patch.points(fit.weights), patch.normals(fit), _REACH)
    places = load_prior().mean[patch.vertices, :2]
    features = {}
    for name, (centre, radii, _) in _FEATURES.items():
        inside = np.linalg.norm((places - centre) / radii, axis=1) < 1
        seen = inside & found.seen
        if seen.sum() > max(0.35 * inside.sum(), 10):
            x, y, z = found.points[seen].T
            terms = np.column_stack([np.ones_like(x), x, y, x * x])
            relief = np.minimum(np.abs(z - terms @ np.linalg.lstsq(terms, z)[0]), _CAP).mean()
            error = np.minimum(np.abs(found.distances[seen]), _CAP).mean()
            features[name] = max(0.0, float(1 - error / max(relief, 1e-9)))
    return Quality(features, float(found.seen.mean()))
