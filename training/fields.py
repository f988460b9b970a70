"""Designed displacements for what a model of neutral adults lacks: infancy, expression and asymmetry.

All take the mean head's vertices (n, 3), with its sellion at the origin, and give millimetres.
"""

import numpy as np

from craniofacial.arrays import Floats


def _blob(points: Floats, centre: tuple[float, float, float], radii: tuple[float, float, float]) -> Floats:
    """A Gaussian weight (n, 1) around `centre` and its mirror image."""
    folded = np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
    return np.exp(-0.5 * np.sum(((folded - centre) / radii) ** 2, axis=1, keepdims=True))


def _outward(points: Floats, x: float, y: float, z: float) -> Floats:
    """One vector for each point, with `x` pointing away from the midline."""
    return np.column_stack([x * np.tanh(points[:, 0] / 10), np.tile([y, z], (len(points), 1))])


def infancy(points: Floats) -> Floats:
    """A short lower face, small flat nose and mouth, full cheeks and a large smooth vault."""
    x, y, z = points.T
    move = np.zeros_like(points)
    move[:, 1] = np.interp(y, [-170, -120, -48, -10, 10, 105], [30, 23, 11, 0, 0, 10])
    move[:, 0] = x * np.interp(y, [-170, -110, -40, 30], [-0.15, -0.05, -0.03, 0.05])
    above_cheeks = np.logaddexp(0, (z + 9) / 3) * 3
    move[:, 2] -= 0.38 * above_cheeks * _blob(points, (0, -25, 10), (20, 24, 99))[:, 0]
    move += _blob(points, (0, 0, 0), (10, 14, 20)) * [0, 0, -3.5]
    move += _blob(points, (20, 12, -3), (22, 8, 20)) * [0, 0, -3]
    move += _blob(points, (0, 62, -20), (50, 27, 50)) * [0, 1, 10]
    move += _blob(points, (0, -110, 0), (28, 16, 30)) * [0, 0, -9]
    move += _blob(points, (42, -58, -18), (16, 24, 25)) * _outward(points, 3, 0, 7)
    move += _blob(points, (31, -9, -17), (14, 10, 20)) * [0, 0, 3]
    move += _blob(points, (25, -77, -5), (12, 12, 20)) * _outward(points, -4.5, 0, 0)
    return move


def gestures(points: Floats) -> dict[str, Floats]:
    below_lips = 1 / (1 + np.exp((points[:, 1:2] + 76) / (1.2 + (points[:, :1] / 16) ** 2)))
    return {
        "smile": _blob(points, (27, -76, -6), (11, 11, 20)) * _outward(points, 3, 3, -2.5)
        + _blob(points, (38, -48, -14), (13, 14, 20)) * _outward(points, 0.7, 1.5, 1.8),
        "jaw_drop": below_lips * _blob(points, (0, -100, 0), (50, 45, 55)) * [0, -3.5, -1.5],
        "eye_bulge": _blob(points, (32, -8.5, -16), (7.5, 4, 20)) * [0, 0, 2.5],
        "brow_raise": _blob(points, (28, 12, -6), (20, 11, 20)) * [0, 2, 0],
        "nose_bend": _blob(points, (0, -38, 24), (22, 18, 15)) * [2.5, 0, 0],
        "jaw_shift": _blob(points, (0, -110, 0), (50, 30, 55)) * [2.5, 0, 0],
    }
