"""The parts of the prior that the finder fits."""

from functools import cache

import numpy as np

from craniofacial.arrays import Bools, Ints
from craniofacial.face.fit import Patch
from craniofacial.face.found import LANDMARKS
from craniofacial.face.prior import landmarks_of, load_prior


@cache
def face_patch(count: int) -> Patch:
    """`count` pairs of mirrored vertices spread over the face."""
    return _pairs(load_prior().face_region, count)


@cache
def upper_face_patch() -> Patch:
    """Forehead, temples, orbits and the root of the nose."""
    prior = load_prior()
    x, y, z = prior.mean.T
    # The lattice is denser toward the middle of the face; thin it there, so that equal areas count equally.
    even = np.arange(len(x)) % 2 == 0
    inside = (y > np.interp(x, [12, 20, 55], [-6, -14, -22])) & (np.hypot(x / 90, y / 52) < 1) & (z > -52)
    return _pairs(inside & (even | (np.hypot(x / 62, (y + 40) / 75) > 1)), 400)


def _pairs(region: Bools, count: int) -> Patch:
    prior = load_prior()
    # The lattice was built farthest point first, so its leading vertices are evenly spread.
    left = np.flatnonzero(region & (prior.mean[:, 0] > 0.1))
    left = left[left >= len(LANDMARKS)][:count]
    return _in_rows(np.concatenate([left, prior.mirror[left]]))


def _in_rows(vertices: Ints) -> Patch:
    """Neighbours in turn, which makes searching for their matches quicker."""
    x, y, _ = load_prior().mean[vertices].T
    return Patch(vertices[np.lexsort((x, y // 8))])


@cache
def patch_around(labels: tuple[str, ...], radius: float) -> Patch:
    """Every other vertex within `radius` millimetres of the middle of these landmarks."""
    mean = load_prior().mean
    centre = np.mean([landmarks_of(mean)[label] for label in labels], axis=0)
    return _in_rows(np.flatnonzero(np.linalg.norm(mean - centre, axis=1) < radius)[::2])
