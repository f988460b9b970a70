"""Defacing one volume or a folder, and training the paper's detector."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.scene.jobs.landmarks import finite, skin_of
from craniofacial.scene.task import report_progress
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.volume import Volume

if TYPE_CHECKING:
    from craniofacial.deface.job import Defacing
    from craniofacial.workflows.deface_log import Run

_PICTURE_GAP = 10.0  # mm between the nose and the depth map
NO_SKIN = -400.0  # in a depth map


@dataclass(frozen=True, eq=False)
class Examination:
    """A volume's skin and coronal depth map, with its checked cut or else the reason that there is none.

    `depths` is one slice in front of the face. Each value is the third index of the skin, or `NO_SKIN`.
    `going` marks the skin's vertices that the cut removes. `detected` are the points of the paper's detector, if used.
    """

    skin: Mesh
    depths: Volume
    defacing: "Defacing | Refusal"
    going: Bools
    detected: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Defaced:
    """An examination, the defaced voxels, their skin, and their `seal`."""

    examination: Examination
    volume: Volume | None = None
    skin: Mesh | None = None
    seal: str = ""


def examine(
    volume: Volume, settings: Settings, protect: Volume | None, detector: str | None, given: Mapping[str, Floats]
) -> Examination:
    """`detector` is "paper", a trained detector's file, or None for the face model alone."""
    from craniofacial.deface.job import deface
    from craniofacial.surface.tissue import nearest_values
    from craniofacial.workflows.deface_scan import detected_points

    detected = detected_points(finite(volume), detector)
    given = {**detected, **given}
    try:
        defacing = deface(finite(volume), settings, protect=protect, given=given, progress=report_progress)
    except Refusal as refusal:
        skin = skin_of(volume)
        return Examination(skin, _depth_picture(skin), Refusal(str(refusal)), np.zeros(len(skin.points), bool), {})
    skin = defacing.skin
    going = np.nan_to_num(nearest_values(Volume(defacing.mask.view(np.uint8), volume.affine), skin.points)) > 0
    return Examination(skin, _depth_picture(skin), defacing, going, detected)


def apply(
    volume: Volume, settings: Settings, protect: Volume | None, detector: str | None, given: Mapping[str, Floats]
) -> Defaced:
    examination = examine(volume, settings, protect, detector, given)
    if isinstance(defacing := examination.defacing, Refusal):
        return Defaced(examination)
    defaced = Volume(defacing.apply(volume.voxels), volume.affine)
    return Defaced(examination, defaced, skin_of(defaced), _seal(defaced.voxels, defacing.mask))


def export(
    defaced: Volume, mask: Bools, fill: float, seal: str, sources: list[Path], out: Path, overwrite: bool
) -> bool:
    """Write a verified volume. True if that was done by cutting one of `sources`, which keeps its type and codes."""
    from craniofacial.formats.output import check_outputs
    from craniofacial.formats.volumes import output_format, write_volume
    from craniofacial.workflows.export import export_cut

    if _seal(defaced.voxels, mask) != seal:
        raise Refusal("The defaced volume or its cut has been edited since it was verified. Apply again.")
    output_format(out)
    check_outputs([out], sources, overwrite)
    if source := next((file for file in sources if holds(file, defaced, but=mask)), None):
        export_cut(source, out, Volume(mask, defaced.affine), fill, overwrite=overwrite)
    else:
        write_volume(out, defaced)
    return source is not None


def holds(file: Path, volume: Volume, but: Bools | None = None) -> bool:
    """Whether a file still has these voxels in these places. If not, a cut made in the scene may miss its face."""
    from craniofacial.workflows.export import on_grid
    from craniofacial.workflows.volume_scans import only_scan

    try:
        stored, _ = only_scan([file]).read()
        same = np.isclose(on_grid(finite(volume), stored), next(stored.frames()).voxels, rtol=1e-5, atol=1e-4)
        return bool((same if but is None else same | on_grid(Volume(but, volume.affine), stored)).all())
    except Refusal:
        return False


def deface_folder(scans: Path, out: Path, review: Path | None, settings: Settings, detector: str | None) -> "Run":
    from craniofacial.workflows.deface import deface_files
    from craniofacial.workflows.deface_options import Options

    return deface_files(scans, out, Options(settings, detector=detector, review=review), progress=report_progress)


def _seal(voxels: np.ndarray, mask: Bools) -> str:
    """A digest that changes with any edit of the voxels or the cut, but not when Slicer reverses their slices."""
    slices = (blake2b(voxels[..., k].tobytes("F") + mask[..., k].tobytes("F")).digest() for k in range(mask.shape[2]))
    return blake2b(b"".join(sorted(slices))).hexdigest()


def _depth_picture(skin: Mesh) -> Volume:
    from craniofacial.deface.features import coronal_depth_map
    from craniofacial.face.found import FACE_TO_RAS
    from craniofacial.surface.align import affine

    view = coronal_depth_map(skin)
    front = np.nanmax(view.depths) + _PICTURE_GAP
    depths = np.nan_to_num(view.depths - front, nan=NO_SKIN).T[..., None].astype(np.float32)
    return Volume(depths, FACE_TO_RAS @ affine(np.eye(3), np.array([view.xs[0], view.ys[0], front])))
