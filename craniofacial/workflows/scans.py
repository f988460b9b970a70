"""From a scan's file to its face and points: what `extract`, `compare` and `predict` share."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.finder import find_face
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of
from craniofacial.formats.extraction import MESH_FOLDERS, RECIPE, RECORD
from craniofacial.formats.folders import files_under, unique_ids
from craniofacial.formats.markups import Markups, landmarks_off_mesh
from craniofacial.formats.meshes import MESH_SUFFIXES, read_mesh
from craniofacial.formats.scan_folders import is_dicom
from craniofacial.formats.volumes import SUFFIXES, read_volume, volume_suffix
from craniofacial.landmarks.extract import extract_shape, standard_landmarks, table_points
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.shape import Shape
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import unit
from craniofacial.surface.volume import Volume
from craniofacial.workflows.batch import Item, find_inputs

SCAN_SUFFIXES = (*MESH_SUFFIXES, *SUFFIXES)
_MOST_TILT = 30  # degrees
_MANY_ESTIMATED = 0.1
_MEMORY_PER_FILE_BYTE = 30
_LEAST_MEMORY = 200 * 2**20
_VOLUME_MEMORY = 2**30


def find_scans(paths: Iterable[Path | str], skip: Iterable[Path] = ()) -> list[Item]:
    """The meshes and volumes that are named or lie under the folders that are, and the DICOM folders that are named.

    The meshes that `extract` wrote into a folder are passed over, unless their own folder is named.
    """
    named = [Path(path) for path in paths]
    series = [path for path in named if _is_dicom_folder(path)]
    others = [path for path in named if path not in series]
    files = [item.path for item in find_inputs(others, SCAN_SUFFIXES, skip)] if others or not series else []
    files = [path for path in files if not _is_made_by_extract(path) or path in named or path.parent in named]
    files += [Path(os.path.normpath(path.absolute())) for path in series]
    if not files:
        raise Refusal(f"{named[0]} holds results of extract, and no scans.")
    ids = unique_ids(files, SCAN_SUFFIXES)
    return [Item(name, path, memory=_memory(path)) for name, path in zip(ids, files, strict=True)]


def read_scan(path: Path) -> Mesh:
    """A mesh, or the skin of a volume."""
    return _skin(read_volume(path).volume) if _is_volume(path) else read_mesh(path)


def face_on(
    scan: Mesh | Volume,
    *,
    units: str | None = None,
    given: Mapping[str, Floats] | None = None,
    plane: tuple[Floats, Floats] | None = None,
) -> tuple[Mesh, Face]:
    """A mesh, or the skin of a volume, and the face on it. Points that the user gave must lie on it."""
    mesh, units = (_skin(scan), "mm") if isinstance(scan, Volume) else (scan, units)
    check_on_mesh(given or {}, mesh)
    face = find_face(mesh, units=units, given=standard_landmarks(given or {}), plane=plane)
    if plane is not None:
        _check_plane(face)
    return mesh, face


def open_scan(
    path: Path,
    *,
    units: str | None = None,
    given: Mapping[str, Floats] | None = None,
    plane: tuple[Floats, Floats] | None = None,
) -> tuple[Mesh, Face]:
    """`face_on` for a file."""
    if not _is_volume(path):
        return face_on(read_mesh(path), units=units, given=given, plane=plane)
    stored = read_volume(path)
    mesh, face = face_on(stored.volume, given=given, plane=plane)
    doubts = () if stored.oriented else ("The volume has no orientation, so left and right may be swapped.",)
    return mesh, replace(face, flags=face.flags + doubts)


def check_on_mesh(points: Mapping[str, Floats], mesh: Mesh) -> None:
    if points and (problem := landmarks_off_mesh(Markups(np.array(list(points.values())), tuple(points)), mesh)):
        raise Refusal(problem)


def flags_of(face: Face, shape: Shape, recipe: Recipe) -> list[str]:
    """The reasons to doubt a scan's points."""
    if recipe.method == "landmarks" and shape.estimated.any():
        missing = [label for label, estimated in zip(shape.labels, shape.estimated, strict=True) if estimated]
        return [*face.flags, f"Not seen on the scan, and so missing from the table: {', '.join(missing)}."]
    if shape.estimated.mean() > _MANY_ESTIMATED:
        return [*face.flags, f"{shape.estimated.mean():.0%} of the points are estimated across gaps in the scan."]
    return list(face.flags)


def require_repeatable(recipe: Recipe) -> None:
    """Refuse a recipe that needs more than a scan."""
    if recipe.own_landmarks or recipe.template:
        raise Refusal(
            f"Scans alone are not enough to repeat this recipe: {recipe.describe()}. "
            "Run extract in the same way, and pass its shapes.csv."
        )


def measure_scan(recipe: Recipe, units: str | None, item: Item) -> dict[str, Any]:
    """A scan's `points` (k, 3) as a table of the recipe holds them, its `flags`, and how many are `estimated`."""
    mesh, face = open_scan(item.path, units=units)
    face, shape = extract_shape(mesh, recipe, face)
    points = table_points(face, shape, recipe)
    return {"points": points, "flags": flags_of(face, shape, recipe), "estimated": int(shape.estimated.sum())}


def _check_plane(face: Face) -> None:
    """Refuse a plane that cannot be meant: one that does not pass upright between the eyes."""
    fitted = landmarks_of(face.fitted)
    across = unit(fitted["ex_l"] - fitted["ex_r"])
    if across[0] < np.cos(np.radians(_MOST_TILT)) or not fitted["en_r"][0] < 0 < fitted["en_l"][0]:
        raise Refusal(
            f"The given symmetry plane must pass between the eyes, within {_MOST_TILT}° of the face's own. "
            "Check that its point and normal are in RAS."
        )


def _is_made_by_extract(path: Path) -> bool:
    folder = path.parent
    return folder.name in MESH_FOLDERS and any((folder.parent / name).exists() for name in (RECIPE, RECORD))


def _is_volume(path: Path) -> bool:
    return bool(volume_suffix(path)) or path.is_dir() or path.suffix.lower() == ".dcm"


def _is_dicom_folder(path: Path) -> bool:
    return path.is_dir() and not any(files_under(path, SCAN_SUFFIXES)) and any(map(is_dicom, path.iterdir()))


def _skin(volume: Volume) -> Mesh:
    from craniofacial.surface.skin import skin_surface

    return skin_surface(volume)


def _memory(path: Path) -> int:
    if _is_volume(path):
        return _VOLUME_MEMORY
    return _LEAST_MEMORY + (_MEMORY_PER_FILE_BYTE * path.stat().st_size if path.is_file() else 0)
