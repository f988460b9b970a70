"""Whether a volume still shows a face, or part of one."""

from dataclasses import dataclass
from typing import Literal

from craniofacial.face.in_volume import PRESENT, look_for_face
from craniofacial.surface.skin import find_skin
from craniofacial.surface.volume import Volume

_THINNEST_CLEARED = 60.0  # mm; a thinner slab can hold a whole profile, yet too little to fit a face to


@dataclass(frozen=True)
class Audit:
    """Only the verdict "none" clears a volume. `parts` are those seen; `quality` is the best fit's, from 0 to 1."""

    verdict: Literal["face", "partial", "unsure", "none"]
    parts: tuple[str, ...]
    quality: float
    reason: str


def audit(volume: Volume, *, oriented: bool = True) -> Audit:
    """Search the volume for a face in any orientation; a `Refusal` if it is no scan that could be searched."""
    sighting = look_for_face(find_skin(volume), {}, oriented=oriented)
    quality = sighting.quality
    if not sighting.may_be_face:
        if (thickness := min(volume.spacing * volume.voxels.shape)) < _THINNEST_CLEARED:
            reason = f"A face cannot be ruled out: a slab of {thickness:.0f} mm is too thin to search."
            return Audit("unsure", (), quality, reason)
        return Audit("none", (), quality, "No face was found.")
    if not sighting.is_face:
        return Audit(
            "unsure",
            (),
            quality,
            "A face cannot be ruled out: something like one fits poorly, or the air is too noisy.",
        )
    parts = tuple(name for name, likeness in sighting.likeness.items() if likeness >= PRESENT / 2)
    whole = {"right eye", "left eye", "nose", "mouth"} <= set(parts)
    return Audit("face" if whole else "partial", parts, quality, f"It shows: {', '.join(parts)}.")
