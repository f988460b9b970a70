"""Shapes unlike the rest of their cohort."""

import numpy as np

from craniofacial.arrays import Floats

OUTLIER_SCORE = 3.5
FEWEST_HEADS = 10
_LOCAL_SHARE = 0.01  # of the points: a patch about as large as the nose tip
_NORMAL_SPREAD = 1.4826  # a normal distribution's standard deviation, over its median absolute deviation
_LEAST_SPREAD = 0.2  # of log distances; small or duplicated cohorts would otherwise make ordinary heads stand out


def outlier_scores(aligned: Floats) -> Floats:
    """How many robust standard deviations each aligned shape (heads, points, 3) lies beyond the usual.

    It is the larger of two scores: for the whole shape's distance from the median shape, and for its most
    unusual patch. All are NaN in a cohort too small to tell.
    """
    if len(aligned) < FEWEST_HEADS:
        return np.full(len(aligned), np.nan)
    centre = np.median(aligned[:: 1 + len(aligned) // 500], axis=0)
    gaps = np.array([np.linalg.norm(shape - centre, axis=1) for shape in aligned], dtype=np.float32)
    usual = np.median(gaps, axis=0)
    local = np.quantile(gaps / (usual + np.median(usual) + 1e-12), 1 - _LOCAL_SHARE, axis=1)
    return np.maximum(_robust_scores(np.linalg.norm(gaps, axis=1)), _robust_scores(local))


def _robust_scores(distances: Floats) -> Floats:
    logs = np.log(distances.astype(float) + 1e-9)
    logs -= np.median(logs)
    return logs / max(_NORMAL_SPREAD * np.median(np.abs(logs)), _LEAST_SPREAD)
