"""Laying the cut found on one scan on another scan of the same visit."""

from dataclasses import dataclass, replace

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.deface.audit import audit
from craniofacial.deface.cut import Cut
from craniofacial.deface.job import Defacing, filled, spare
from craniofacial.deface.motion import HeadSample, measure_motion
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.morphology import largest_piece, shrink, spread
from craniofacial.surface.tissue import Tissue, find_tissue, room_in_view
from craniofacial.surface.volume import Volume

MOST_MOTION = 5.0  # mm
_LEAST_SHARPNESS, _LEAST_SHARPNESS_IF_MOVED = 0.15, 0.2
_DISTORTION = 1.5  # how much worse an echo-planar image may match
_BRAIN_RADIUS = 5  # voxels of about 2 mm: a ball that fits in the brain, and through no scalp or orbit


class Moved(Refusal):
    """The head was found in the other scan, but in another place."""


@dataclass(frozen=True, eq=False)
class Reference:
    """A defaced scan, with what is needed to tell whether its head lies in the same place in another."""

    defacing: Defacing
    head: HeadSample

    @classmethod
    def of(cls, volume: Volume, defacing: Defacing) -> "Reference":
        return cls(defacing, HeadSample.of(find_tissue(volume).image, defacing.face))


def transfer(
    reference: Reference,
    volume: Volume,
    settings: Settings,
    *,
    protect: Volume | None = None,
    echo_planar: bool = False,
    most_motion: float = MOST_MOTION,
) -> Defacing:
    """The reference's cut on another volume, following a movement of up to `most_motion` mm; else a `Refusal`.

    An `echo_planar` image is distorted, so its brain is spared where it lies in the image.
    """
    tissue = find_tissue(volume)
    motion = measure_motion(reference.head, tissue.image)
    if motion is None:
        raise Refusal("It shows too little of the place where the head was.")
    slack = _DISTORTION if echo_planar else 1.0
    has_moved = motion.millimetres > MOST_MOTION * slack
    if motion.sharpness < (_LEAST_SHARPNESS_IF_MOVED if has_moved else _LEAST_SHARPNESS) / slack:
        raise Refusal("It matches too poorly to tell whether the head has moved.")
    if motion.millimetres > most_motion * slack:
        raise Moved(f"The head has moved by {motion.millimetres:.1f} mm; the limit is {most_motion * slack:g}.")

    source, back = reference.defacing, np.linalg.inv(motion.matrix)
    cut = Cut({name: replace(sheet, pose=sheet.pose @ back) for name, sheet in source.cut.sheets.items()})
    face = replace(source.face, pose=source.face.pose @ back)
    mask = cut.mask(volume.voxels.shape, volume.affine)
    if protect is not None:
        spare(mask, volume.affine, protect)
    if echo_planar:
        spare(mask, volume.affine, _bright_brain(tissue, face.pose, face.landmarks["se"][1]))
    if not settings.keep and settings.method != "squares":  # those leave a face on purpose
        _check_faceless(volume, mask, tissue.air)
    moved = {name: transform_points(motion.matrix, point) for name, point in source.fiducials.items()}
    fiducials = {name: point for name, point in moved.items() if room_in_view(volume, point) > 0}
    grid = tissue.image.affine
    cells = np.count_nonzero(cut.mask(tissue.image.voxels.shape, grid) & (tissue.image.voxels > 0.3))
    removed = float(cells * abs(np.linalg.det(grid[:3, :3])) / 1000)
    skin = source.skin.transformed(motion.matrix)
    flags = (*source.flags, *[f"The cut follows a movement of {motion.millimetres:.0f} mm."] * has_moved)
    placed = replace(source, mask=mask, fill=tissue.air, cut=cut, face=face, skin=skin)
    return replace(placed, fiducials=fiducials, removed_cm3=removed, flags=flags)


def _bright_brain(tissue: Tissue, pose: Floats, eye_level: float) -> Volume:
    """The largest thick, bright body in the image, from the level of the sellion up."""
    image = tissue.image
    body = spread(largest_piece(shrink(image.voxels > 0.4, _BRAIN_RADIUS)), _BRAIN_RADIUS + 2)
    row = (pose @ image.affine)[1]
    i, j, k = np.ogrid[tuple(map(slice, body.shape))]
    return Volume(body & (row[0] * i + row[1] * j + row[2] * k + row[3] > eye_level), image.affine)


def _check_faceless(volume: Volume, mask: Bools, fill: float) -> None:
    found = audit(Volume(filled(volume.voxels, mask, fill), volume.affine))
    if found.verdict in ("face", "partial"):
        raise Refusal(f"The cut would leave part of the face. {found.reason}")
