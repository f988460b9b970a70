"""Deface one volume: find the face, guard the brain, cut, and check the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craniofacial.arrays import Bools, Floats
from craniofacial.deface import verify
from craniofacial.deface.cut import Cut, Sheet
from craniofacial.deface.ears import Ear, ear_sheet, find_ear
from craniofacial.deface.front import front_sheet
from craniofacial.deface.guard import Guard
from craniofacial.deface.settings import Settings
from craniofacial.deface.wrap import rear_sheet
from craniofacial.errors import Refusal
from craniofacial.face.found import Face
from craniofacial.face.in_volume import Sighting, face_of, require_face
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.skin import Skin, find_skin
from craniofacial.surface.tissue import nearest_values, room_in_view
from craniofacial.surface.volume import Volume

_DEFAULTS = Settings()
_DEEPER = (0.0, 3.0, 7.0)  # mm, tried in turn while the checks find some face left


@dataclass(frozen=True, eq=False)
class Defacing:
    """A cut that has passed its checks.

    Attributes
    ----------
    mask, fill
        The voxels to remove, on the volume's grid, and the value of air that replaces them.
    cut
        The same in world coordinates, for the visit's other scans.
    fiducials
        "nasion", "lpa" and "rpa" in RAS; one that is out of view is absent.
    removed_cm3
        The head's volume within the cut.
    gone
        For each feature in view, the share of its skin that is removed.
    flags
        Reasons to look at the result, each a short sentence.
    face, skin
        The face that was found and the original skin in RAS. They identify the person: for review only.
    """

    mask: Bools
    fill: float
    cut: Cut
    fiducials: Mapping[str, Floats]
    removed_cm3: float
    gone: Mapping[str, float]
    flags: tuple[str, ...]
    face: Face
    skin: Mesh

    @property
    def quality(self) -> float:
        return self.face.quality

    def apply(self, voxels: NDArray[Any]) -> NDArray[Any]:
        """A defaced copy of the volume's voxels, or of a series (i, j, k, ...) on its grid."""
        return filled(voxels, self.mask, self.fill)


def filled(voxels: NDArray[Any], mask: Bools, fill: float) -> NDArray[Any]:
    """A copy of the voxels with the nearest value to `fill` that their type holds under the mask."""
    if voxels.dtype.kind in "iu":
        fill = min(max(round(fill), np.iinfo(voxels.dtype).min), np.iinfo(voxels.dtype).max)
    result = voxels.copy(order="K")
    np.copyto(result, result.dtype.type(fill), where=mask.reshape(mask.shape + (1,) * (voxels.ndim - 3)))
    return result


def deface(
    volume: Volume,
    settings: Settings = _DEFAULTS,
    *,
    protect: Volume | None = None,
    given: Mapping[str, Floats] | None = None,
    oriented: bool = True,
    progress: Callable[[int, int, str], None] | None = None,
) -> Defacing:
    """The checked cut for a head scan; `NoFace` if it shows no face, a `Refusal` if the fit or a check fails.

    The nonzero voxels of `protect`, on any grid, are kept too. `given` landmarks in RAS correct the fit.
    Pass `oriented=False` where the header's orientation means nothing.
    """
    report = progress or (lambda *_: None)
    report(0, 3, "Finding the skin")
    skin = find_skin(volume)
    report(1, 3, "Finding the face")
    sighting = require_face(skin, given, oriented=oriented)
    report(2, 3, "Cutting and checking")
    defacing = deface_sighted(volume, sighting, settings, protect=protect, oriented=oriented)
    report(3, 3, "Done")
    return defacing


def deface_sighted(
    volume: Volume, sighting: Sighting, settings: Settings, *, protect: Volume | None = None, oriented: bool = True
) -> Defacing:
    """As `deface`, for a face that `face.in_volume.require_face` has already found in this volume."""
    head, face = sighting.head, face_of(sighting)
    guard = Guard.of(head)
    ears = {"left": find_ear(head, "l"), "right": find_ear(head, "r")}
    sheets: dict[str, Sheet] = {}
    if settings.method in ("minimal", "full") and "ears" not in settings.keep:
        sheets |= {f"{side} ear": ear_sheet(ear, guard) for side, ear in ears.items()}
    if (rear := rear_sheet(guard)) is not None:
        sheets["behind the head"] = rear
    fill = head.skin.tissue.air

    for deeper in _DEEPER:
        cut = Cut({"face": front_sheet(guard, settings, deeper), **sheets})
        mask = cut.mask(volume.voxels.shape, volume.affine)
        spared = protect is not None and spare(mask, volume.affine, protect)
        verify.check_guard(Volume(mask, volume.affine), guard)
        gone = verify.skin_gone(Volume(mask, volume.affine), head, settings, protect)
        try:
            verify.check_skin(gone)
            verify.check_relief(Volume(filled(volume.voxels, mask, fill), volume.affine), head, settings)
            break
        except verify.FaceLeft:
            if deeper == _DEEPER[-1]:
                raise

    doubts = {
        "No skull was seen under the forehead, so the cut there is shallow.": not guard.skull_seen,
        "Part of the brows lies too near the brain to be removed.": gone.get("brows", 1) < 0.7,
        "An ear was not recognised, so its preauricular point is an estimate.": any(
            not ear.seen and ear.preauricular is not None for ear in ears.values()
        ),
        "Part of an ear is left.": any(
            verify.ear_is_left(Volume(mask, volume.affine), ear)
            for side, ear in ears.items()
            if f"{side} ear" in sheets
        ),
        "Signal behind the head, such as a wrapped nose, was removed too.": rear is not None,
        "The protected mask keeps voxels that the cut would have removed.": spared,
    }
    flags = (*face.flags, *(doubt for doubt, holds in doubts.items() if holds))
    fiducials = _fiducials(face, ears if oriented else {})  # a head alone does not tell left from right
    return Defacing(mask, fill, cut, fiducials, _removed(head.skin, cut), gone, flags, face, head.skin.mesh)


def spare(mask: Bools, affine: Floats, protect: Volume) -> bool:
    """Clear from a mask the voxels whose centres are nonzero in `protect`; whether there were any."""
    centre = transform_points(protect.affine, (np.array(protect.voxels.shape) - 1) / 2)
    if room_in_view(Volume(mask, affine), centre) < -np.max(protect.spacing * protect.voxels.shape) / 2:
        raise Refusal("The mask to protect lies outside the volume; they must share one coordinate system.")
    indices = np.argwhere(mask)
    kept = indices[np.nan_to_num(nearest_values(protect, transform_points(affine, indices.astype(float)))) != 0]
    mask[tuple(kept.T)] = False
    return len(kept) > 0


def _fiducials(face: Face, ears: Mapping[str, Ear]) -> dict[str, Floats]:
    points = {"nasion": None if "se" in face.unseen else face.to_scan(face.landmarks["se"])}
    points |= {f"{side[0]}pa": ear.preauricular for side, ear in ears.items()}
    return {name: point for name, point in points.items() if point is not None}


def _removed(skin: Skin, cut: Cut) -> float:
    grid = skin.tissue.image.affine
    cells = np.count_nonzero(cut.mask(skin.solid.shape, grid) & skin.solid)
    return float(cells * abs(np.linalg.det(grid[:3, :3])) / 1000)
