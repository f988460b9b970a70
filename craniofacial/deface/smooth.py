"""Smooth surfaces through or behind a depth map. They have too few degrees of freedom to hold a face."""

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats


def polynomials(shape: tuple[int, ...], powers: list[tuple[int, int]]) -> Floats:
    """The terms x^i y^j (rows, columns, len(powers)), with x and y from -1 to 1 across the lattice."""
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1]), np.linspace(-1, 1, shape[0]))
    return np.stack([x**i * y**j for i, j in powers], axis=-1)


def expectile_surface(terms: Floats, depths: Floats, where: Bools, lean: float) -> Floats:
    """The least-squares surface in which a depth in front of it counts only `lean` times as much as one behind."""
    rows, values = terms[where], depths[where]
    weights = np.ones(len(values))
    for _ in range(12):
        weighted = rows.T * weights
        coefficients = np.linalg.solve(weighted @ rows + 1e-4 * np.eye(rows.shape[1]), weighted @ values)
        weights = np.where(values > rows @ coefficients, lean, 1)
    return np.asarray(terms @ coefficients)


def draped(heights: Floats, limit: Floats) -> Floats:
    """The heights, lifted like a stiff cloth wherever they lie behind the limit."""
    needed = np.maximum(limit - heights, 0)
    lift = needed
    for sigma in (2, 2, 2, 1.5, 1, 1):
        lift = np.maximum(ndimage.gaussian_filter(lift, sigma, mode="nearest"), needed)
    return heights + lift
