"""The common frame in which shapes are compared: learnt from some heads, applied to any."""

from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.landmarks.procrustes import align_to, centroid_sizes, generalised_procrustes

_UNRELATED = 0.8  # a Procrustes distance at unit size; that of two random clouds is about 1.4


@dataclass(frozen=True, eq=False)
class Frame:
    """Shapes are turned and shifted onto `target` (points, 3), and scaled to the centroid `size`; None skips either.

    That size is the cohort's mean, so that coordinates stay in millimetres when size is removed.
    """

    target: Floats | None
    size: float | None

    @classmethod
    def learn(cls, points: Floats, *, align: bool, size: str) -> "Frame":
        common = float(centroid_sizes(points).mean()) if size == "remove" else None
        return cls(generalised_procrustes(_scaled(points, common), scale=False).mean if align else None, common)

    def place(self, points: Floats) -> Floats:
        """Shapes (heads, points, 3) in this frame."""
        scaled = _scaled(points, self.size)
        return scaled if self.target is None else align_to(scaled, self.target, scale=False)


def needs_aligning(cohort: Cohort, align: str) -> bool:
    """What the setting `align` means for this cohort."""
    if align != "auto":
        return align == "procrustes"
    return cohort.recipe.method != "grid" if cohort.recipe else share_a_form(cohort.points)


def share_a_form(points: Floats) -> bool:
    """Whether shapes (heads, points, 3) are alike enough to be superimposed; turning others only scrambles them."""
    some = _scaled(points[:: 1 + len(points) // 20], 1.0)
    gaps = [np.linalg.norm(align_to(some, shape, scale=False) - shape, axis=(1, 2)) for shape in some]
    return bool(np.median(gaps) < _UNRELATED)


def _scaled(points: Floats, size: float | None) -> Floats:
    if size is None:
        return points
    if not (sizes := centroid_sizes(points)).all():
        raise Refusal(f"All points of shape {np.argmin(sizes) + 1} lie in one place.")
    return (points - points.mean(axis=1, keepdims=True)) * (size / sizes)[:, None, None]
