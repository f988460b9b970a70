"""Checks of a finished mask against the scan. They read the voxels, not the sheets that made them."""

from dataclasses import replace

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.deface.ears import Ear
from craniofacial.deface.front import HOLLOW, from_the_nasion_patch
from craniofacial.deface.guard import Guard
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.face.head_fit import HeadFit
from craniofacial.face.in_volume import PRESENT
from craniofacial.face.presence import likeness_of_parts
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.skin import find_skin
from craniofacial.surface.tissue import nearest_values
from craniofacial.surface.volume import Volume

_LEAST_GONE = 0.9  # of a feature's skin
_GUARD_SAMPLES = 40_000
_GUARD_NOISE = ((1.0, 0.003), (3.5, 0.0))  # mm, and the share of samples that a rough skin puts deeper than that
_PART_OF = {"right eye": "eyes", "left eye": "eyes", "brows": "eyes", "nose": "nose", "mouth": "mouth"}


class FaceLeft(Refusal):
    """The cut leaves some of the face."""


def check_guard(mask: Volume, guard: Guard) -> None:
    """Refuse a mask that reaches into the brain guard."""
    cut = np.flatnonzero(mask.voxels.T)
    indices = np.stack(np.unravel_index(cut[:: len(cut) // _GUARD_SAMPLES + 1], mask.voxels.shape, order="F"), axis=1)
    intrusion = guard.intrusion(transform_points(guard.head.pose @ mask.affine, indices.astype(float)))
    if any(np.sum(intrusion > depth) > share * len(intrusion) for depth, share in _GUARD_NOISE):
        raise Refusal("The check failed: the cut reaches into the brain guard.")


def skin_gone(mask: Volume, head: HeadFit, settings: Settings, protect: Volume | None) -> dict[str, float]:
    """For each feature in view that should go, the share of its skin that the mask takes."""
    x, y = np.meshgrid(head.front.xs, head.front.ys)
    skin = np.stack([x, y, head.front.depths], axis=-1)
    judged = head.front.depths > head.model_front.depths - HOLLOW
    judged &= from_the_nasion_patch(head, x, y) > 2
    shares = {}
    for name, region in _features(head, x, y, settings.method).items():
        points = head.to_ras(skin[region & judged])
        if protect is not None:
            points = points[nearest_values(protect, points) == 0]
        if _PART_OF[name] not in settings.keep and len(points) > 10:
            shares[name] = float(nearest_values(mask, points).mean())
    return shares


def ear_is_left(mask: Volume, ear: Ear) -> bool:
    """Whether much of what stands off the scalp at an ear is outside the mask."""
    pinna = ear.pinna
    return len(pinna) > 20 and bool(nearest_values(mask, pinna).mean() < 0.7)


def check_skin(shares: dict[str, float]) -> None:
    """Refuse if the skin of an eye, the nose or the mouth is left."""
    for name, share in shares.items():
        if name != "brows" and share < _LEAST_GONE:
            raise FaceLeft(f"The check failed: {1 - share:.0%} of the skin of the {name} would be left.")


def check_relief(defaced: Volume, head: HeadFit, settings: Settings) -> None:
    """Refuse if the skin of the defaced scan, found anew, still has the relief of a part that should be gone."""
    for name, likeness in likeness_of_parts(replace(head, skin=find_skin(defaced, head.skin.edge))).items():
        if _PART_OF[name] not in settings.keep and likeness >= PRESENT:
            raise FaceLeft(f"The check failed: the {name} can still be seen after the cut.")


def _features(head: HeadFit, x: Floats, y: Floats, method: str) -> dict[str, Bools]:
    at, size = head.landmarks, head.size

    def between(first: Floats, second: Floats, below: float, above: float) -> Bools:
        level = (first[1] + second[1]) / 2
        return (x > first[0]) & (x < second[0]) & (y > level - below * size) & (y < level + above * size)

    features = {
        "right eye": between(at["ex_r"], at["en_r"], 7, 8),
        "left eye": between(at["en_l"], at["ex_l"], 7, 8),
        "nose": between(at["al_r"], at["al_l"], 6, 14),
        "mouth": between(at["ch_r"], at["ch_l"], 7, 7),
    }
    if method in ("minimal", "full"):
        features["brows"] = between(at["ex_r"], at["ex_l"], -13, 25)
    return features
