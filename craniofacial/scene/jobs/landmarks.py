"""Measuring one scan or a folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.found import Face
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.shape import Shape
from craniofacial.scene.task import report_progress
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.volume import Volume

if TYPE_CHECKING:
    from craniofacial.formats.corrections import Correction
    from craniofacial.formats.extraction import ScanStatus


@dataclass(frozen=True, eq=False)
class Found:
    """A scan's face and points, the reasons to doubt them, and the skin if the scan was a volume."""

    face: Face
    shape: Shape
    flags: list[str]
    skin: Mesh | None


def measure(
    scan: Mesh | Volume,
    recipe: Recipe,
    units: str | None = None,
    given: Mapping[str, Floats] | None = None,
    plane: tuple[Floats, Floats] | None = None,
) -> Found:
    from craniofacial.formats.meshes import tidy_mesh
    from craniofacial.landmarks.extract import extract_shape
    from craniofacial.workflows.scans import face_on, flags_of

    report_progress(0, 0, "Finding the face")
    scan = tidy_mesh(scan.points, scan.faces) if isinstance(scan, Mesh) else finite(scan)
    mesh, face = face_on(scan, units=units, given=given, plane=plane)
    face, shape = extract_shape(mesh, recipe, face, given=given)
    return Found(face, shape, flags_of(face, shape, recipe), mesh if isinstance(scan, Volume) else None)


def skin_of(volume: Volume) -> Mesh:
    from craniofacial.surface.skin import skin_surface

    return skin_surface(finite(volume))


def finite(volume: Volume) -> Volume:
    """The volume as the file readers would give it, with air in place of NaN."""
    from craniofacial.formats.stored import StoredVolume

    return StoredVolume("NIfTI", np.asarray(volume.voxels), volume.affine).volume


def extract_folder(scans: Path, out: Path, recipe: Recipe, units: str | None, overwrite: bool) -> list["ScanStatus"]:
    from craniofacial.workflows.extract import extract

    return extract([scans], out, recipe, units=units, overwrite=overwrite, progress=report_progress).rows


def no_longer_mirrored(out: Path) -> list[str]:
    """The scans that the last run mirrored, as by the command's --mirror, and that no correction mirrors."""
    from craniofacial.formats.corrections import read_correction
    from craniofacial.formats.extraction import STATUS, read_status

    rows = read_status(out) if (out / STATUS).is_file() else []
    return [row.id for row in rows if row.mirrored and not read_correction(out, row.id).mirror]


def read_run(scans: Path, out: Path) -> tuple[Recipe, list["ScanStatus"], dict[str, Path]]:
    """A run's recipe, its rows worst first, and the file of each id."""
    from craniofacial.formats.extraction import RECIPE, read_recipe, read_status, worst_first
    from craniofacial.workflows.scans import find_scans

    files = {item.id: item.path for item in find_scans([scans], skip=[out])}
    return read_recipe(out / RECIPE), worst_first(read_status(out)), files


def read(path: Path) -> Mesh:
    from craniofacial.workflows.scans import read_scan

    return read_scan(path)


def stored_correction(out: Path, scan_id: str) -> "Correction":
    from craniofacial.formats.corrections import read_correction

    return read_correction(out, scan_id)


def store_correction(out: Path, scan_id: str, correction: "Correction") -> "Correction":
    from craniofacial.formats.corrections import write_correction

    write_correction(out, scan_id, correction)
    return correction
