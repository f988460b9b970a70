"""Bookstein's thin-plate spline in three dimensions."""

import numpy as np
from scipy.spatial.distance import cdist

from craniofacial.arrays import Floats

_CHUNK = 50_000


def spline_warp(points: Floats, source: Floats, target: Floats, slack: float = 1e-3) -> Floats:
    """Points (n, 3) moved by the least-bending warp that takes landmarks (k, 3) from `source` to `target`.

    `slack`, in millimetres, lets landmarks about that close together disagree without tearing the surface.
    """
    count, basis = len(source), np.column_stack([np.ones(len(source)), source])
    system = np.block([[slack * np.eye(count) - cdist(source, source), basis], [basis.T, np.zeros((4, 4))]])
    solution = np.linalg.lstsq(system, np.vstack([target - source, np.zeros((4, 3))]), rcond=None)[0]
    bending, shift, linear = solution[:count], solution[count], solution[count + 1 :]
    parts = (points[start : start + _CHUNK] for start in range(0, len(points), _CHUNK))
    return np.concatenate([part + shift + part @ linear - cdist(part, source) @ bending for part in parts])
