"""Rigid and similarity transforms as 4 x 4 matrices."""

import numpy as np

from craniofacial.arrays import Floats


def similarity(source: Floats, target: Floats, weights: Floats | None = None, *, scaling: bool = True) -> Floats:
    """The rotation, translation and scale that bring points (n, 3) nearest to their targets; never a reflection."""
    share = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, target_centre = share @ source, share @ target
    weighted = (source - source_centre) * share[:, None]
    left, values, right = np.linalg.svd((target - target_centre).T @ weighted)
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    scale = values @ signs / np.sum(weighted * (source - source_centre)) if scaling else 1.0
    linear = scale * (left * signs) @ right
    return affine(linear, target_centre - linear @ source_centre)


def affine(linear: Floats, shift: Floats | float = 0.0) -> Floats:
    """Matrices (..., 4, 4) from linear parts (..., 3, 3) and translations (..., 3)."""
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, shift, 1
    return matrix


def rotation(vectors: Floats) -> Floats:
    """Matrices (..., 3, 3) that turn about each vector (..., 3) by its length in radians."""
    angle = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None, None] + 1e-30
    skew = np.zeros((*vectors.shape, 3))
    skew[..., [2, 0, 1], [1, 2, 0]] = vectors
    skew = (skew - skew.swapaxes(-1, -2)) / angle
    return np.asarray(np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew)


def scale_of(matrix: Floats) -> float:
    """The scale factor of a similarity."""
    return float(np.linalg.norm(matrix[:3, 0]))
