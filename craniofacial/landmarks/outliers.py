"""Shapes unlike the rest of their cohort."""

from collections.abc import Iterable

import numpy as np

from craniofacial.arrays import Floats, in_blocks
from craniofacial.landmarks.components import principal_components

OUTLIER_SCORE = 4.0
FEWEST_HEADS = 10
_COMMON_WAYS = 15
_LOCAL_SHARE = 0.004  # of the points: a patch about a centimetre across
_FLOOR = 0.3  # of the median point's variance
_NORMAL_SPREAD = 1.4826  # a normal distribution's standard deviation, over its median absolute deviation
_LEAST_SPREAD = 0.2  # of log distances; small or duplicated cohorts would otherwise make ordinary heads stand out


def outlier_scores(aligned: Floats) -> Floats:
    """How many robust standard deviations each aligned shape (heads, points, 3) lies beyond the usual.

    It is the largest of three scores: for the whole shape's distance from the median shape, for its most unusual
    patch, and for that patch once the common ways of varying are taken away. All are NaN in too small a cohort.
    """
    if len(aligned) < FEWEST_HEADS:
        return np.full(len(aligned), np.nan)
    sample = aligned[:: 1 + len(aligned) // 600]
    centre = np.median(sample, axis=0)
    gaps = _lengths(shape - centre for shape in aligned)
    scores = np.maximum(_robust_scores(np.linalg.norm(gaps, axis=1)), _patch_scores(gaps))
    common = principal_components(sample, min(_COMMON_WAYS, len(aligned) // FEWEST_HEADS, 1 + aligned.shape[1] // 3))
    axes = common.axes.reshape(len(common.axes), centre.size)
    offsets = ((shape - common.mean).ravel() for shape in aligned)
    return np.maximum(scores, _patch_scores(_lengths(each - axes @ each @ axes for each in offsets)))


def _lengths(offsets: Iterable[Floats]) -> Floats:
    return np.array([np.linalg.norm(each.reshape(-1, 3), axis=1).astype(np.float32) for each in offsets])


def _patch_scores(gaps: Floats) -> Floats:
    """Each gap counts against the other heads' at that point, since points on the nose's edge leap on any head."""
    total, others, worst = np.einsum("hp,hp->p", gaps, gaps, dtype=float), len(gaps) - 1, []
    floor = _FLOOR * np.median(total - gaps[0].astype(float) ** 2) / others + 1e-18
    for squares in (block.astype(float) ** 2 for block in in_blocks(gaps)):
        usual = np.maximum(total - squares, 0) / others
        worst.append(np.quantile(squares / (usual + floor), 1 - _LOCAL_SHARE, axis=1))
    return _robust_scores(np.sqrt(np.concatenate(worst)))


def _robust_scores(distances: Floats) -> Floats:
    logs = np.log(distances.astype(float) + 1e-9)
    logs -= np.median(logs)
    return logs / max(_NORMAL_SPREAD * np.median(np.abs(logs)), _LEAST_SPREAD)
