"""The parts of the prior that the finder fits."""

from functools import cache

import numpy as np

from craniofacial.face.fit import Patch
from craniofacial.face.found import LANDMARKS
from craniofacial.face.prior import landmarks_of, load_prior


@cache
def face_patch(count: int) -> Patch:
    """`count` pairs of mirrored vertices spread over the face."""
    prior = load_prior()
    # The lattice was built farthest point first, so its leading vertices are evenly spread.
    left = np.flatnonzero(prior.face_region & (prior.mean[:, 0] > 0.1))
    left = left[left >= len(LANDMARKS)][:count]
    return Patch(np.concatenate([left, prior.mirror[left]]))


@cache
def patch_around(label: str, radius: float, count: int) -> Patch:
    """Up to `count` vertices within `radius` millimetres of a landmark."""
    mean = load_prior().mean
    return Patch(np.flatnonzero(np.linalg.norm(mean - landmarks_of(mean)[label], axis=1) < radius)[:count])
