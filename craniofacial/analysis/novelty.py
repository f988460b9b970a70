"""Telling a head that is unlike the training heads, from statistics that hold no one's shape."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree

from craniofacial.arrays import Floats
from craniofacial.landmarks.procrustes import centroid_sizes

_USUAL = 0.99  # not the very furthest head, or one bad scan in training would hide all others
_MARGIN, _SIZE_MARGIN = 1.1, 1.4
_LEAST_SIZE_GAP = 0.05
_POINTS_A_TERM = 4
_PATCH = 9  # points, or fewer in a sparse shape
_POINTS_A_PATCH_POINT = 130
_LEAST_SPREAD = 0.1  # of the mean over points: some points hardly vary, as the frame is built on them


@dataclass(frozen=True, eq=False)
class Novelty:
    """How far each point strays from the mean shape among the training heads, and how far nearly all heads stay.

    Row 0 of `spreads` (2, points) and `limits` (2,) is of the whole departure, judged by its root mean square over
    the points. Row 1 is of what a smooth warp leaves of it, judged at the worst patch, which shows local damage.
    `size_limit` is how far the logarithm of centroid size may lie from the mean shape's.
    """

    spreads: Floats
    limits: Floats
    size_limit: float

    @classmethod
    def learn(cls, placed: Floats, mean: Floats) -> "Novelty":
        squares, count = _squared_departures(placed, mean), len(placed)
        variances = squares.mean(axis=1)
        floor = _LEAST_SPREAD**2 * variances.mean(axis=1, keepdims=True) + 1e-12
        # Each head is judged as a new one would be, by the mean and spread of the others.
        apart = squares * (count / (count - 1))
        others = (count * variances[:, None] - apart) / (count - 1)
        ratios = apart * (count / (count - 1)) / (np.maximum(others, 0) + floor[:, None])
        limits = _MARGIN * np.quantile(_distances(ratios, mean), _USUAL, axis=1)
        size_limit = _SIZE_MARGIN * np.quantile(_size_gaps(placed, mean), _USUAL)
        return cls(np.sqrt(variances + floor), limits, max(float(size_limit), _LEAST_SIZE_GAP))

    def of(self, placed: Floats, mean: Floats) -> Floats:
        """For each shape (heads, points, 3), its worst departure as a share of the limit: above 1 is unusual."""
        ratios = _squared_departures(placed, mean) / self.spreads[:, None] ** 2
        shares = _distances(ratios, mean) / np.maximum(self.limits, 1.0)[:, None]
        return np.maximum(shares.max(axis=0), _size_gaps(placed, mean) / self.size_limit)


def _size_gaps(placed: Floats, mean: Floats) -> Floats:
    return np.abs(np.log(centroid_sizes(placed) / centroid_sizes(mean) + 1e-300))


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
