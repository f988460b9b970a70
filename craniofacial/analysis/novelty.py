"""Telling a head that is unlike the training heads, from statistics that hold no one's shape."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree

from craniofacial.arrays import Floats

_MARGIN = 1.1
_POINTS_A_TERM = 4
_PATCH = 9  # points, or fewer in a sparse shape
_POINTS_A_PATCH_POINT = 130
_LEAST_SPREAD = 0.1  # of the mean over points: some points hardly vary, as the frame is built on them


@dataclass(frozen=True, eq=False)
class Novelty:
    """How far each point strays from the mean shape among the training heads, and the furthest that any head did.

    Row 0 of `spreads` (2, points) and `limits` (2,) is of the whole departure, judged by its root mean square over
    the points. Row 1 is of what a smooth warp leaves of it, judged at the worst patch, which shows local damage.
    """

    spreads: Floats
    limits: Floats

    @classmethod
    def learn(cls, placed: Floats, mean: Floats) -> "Novelty":
        squares, count = _squared_departures(placed, mean), len(placed)
        variances = squares.mean(axis=1)
        floor = _LEAST_SPREAD**2 * variances.mean(axis=1, keepdims=True) + 1e-12
        # Each head is judged as a new one would be, by the mean and spread of the others.
        apart = squares * (count / (count - 1))
        others = (count * variances[:, None] - apart) / (count - 1)
        ratios = apart * (count / (count - 1)) / (np.maximum(others, 0) + floor[:, None])
        return cls(np.sqrt(variances + floor), _MARGIN * _distances(ratios, mean).max(axis=1))

    def of(self, placed: Floats, mean: Floats) -> Floats:
        """For each shape (heads, points, 3), its departure as a share of the limit: above 1 is unlike all others."""
        ratios = _squared_departures(placed, mean) / self.spreads[:, None] ** 2
        return (_distances(ratios, mean) / np.maximum(self.limits, 1.0)[:, None]).max(axis=0)


def _distances(ratios: Floats, mean: Floats) -> Floats:
    """(2, heads). A patch counts by its least unusual point, since single points leap on any ordinary cliff."""
    patches = KDTree(mean).query(mean, range(1, 1 + np.clip(len(mean) // _POINTS_A_PATCH_POINT, 1, _PATCH)))[1]
    least = reduce(np.minimum, (ratios[1].take(members, axis=1) for members in patches.T))
    return np.sqrt([ratios[0].mean(axis=1), least.max(axis=1)])


def _squared_departures(placed: Floats, mean: Floats) -> Floats:
    """(2, heads, points)"""
    whole, warps = (placed - mean).transpose(0, 2, 1).reshape(-1, len(mean)), _smooth_warps(mean)
    parts = (whole, whole - whole @ warps @ warps.T)
    return np.array([np.square(part).reshape(len(placed), 3, -1).sum(axis=1) for part in parts])


def _smooth_warps(mean: Floats) -> Floats:
    """An orthonormal basis (points, terms) of polynomials in x, y and z, of as high a degree as the points bear."""
    centred = mean - mean.mean(axis=0)
    factors = [np.ones(len(mean)), *(centred / (np.abs(centred).max() or 1.0)).T]
    terms = factors[:1]
    for degree in range(1, 5):
        products = [np.prod(chosen, axis=0) for chosen in combinations_with_replacement(factors, degree)]
        if len(products) * _POINTS_A_TERM <= len(mean):
            terms = products
    basis, lengths, _ = np.linalg.svd(np.transpose(terms), full_matrices=False)
    return basis[:, lengths > 1e-8 * lengths[0]]
