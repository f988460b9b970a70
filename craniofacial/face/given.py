"""Landmarks that a user placed."""

from collections.abc import Mapping

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import LANDMARKS
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.surface.align import similarity


def checked_landmarks(given: Mapping[str, Floats] | None) -> dict[str, Floats]:
    """The points as arrays; a `Refusal` for an unknown label or a point that is not three numbers."""
    points = {name: np.asarray(point, float) for name, point in (given or {}).items()}
    for name, point in points.items():
        if name not in LANDMARKS:
            raise Refusal(f"There is no landmark '{name}'; choose from {' '.join(LANDMARKS)}.")
        if point.shape != (3,) or not np.isfinite(point).all():
            raise Refusal(f"The point given for '{name}' is not three numbers.")
    return points


def placement_at(given: Mapping[str, Floats], infancy: float = 0.0) -> Floats | None:
    """The 4 x 4 similarity that takes the mean head to these points; None if they are too few or all in a line."""
    if len(given) < 3:
        return None
    mean = landmarks_of(load_prior().head(infancy=infancy).points)
    source, target = np.array([mean[name] for name in given]), np.array(list(given.values()))
    spread = np.linalg.svd(source - source.mean(axis=0), compute_uv=False)[1]
    return similarity(source, target) if spread > 10 and np.ptp(target, axis=0).any() else None
