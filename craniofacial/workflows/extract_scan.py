"""The part of `extract` that is done for one scan, in whichever process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import cleaned_head
from craniofacial.face.found import FACE_TO_RAS, Face
from craniofacial.formats.corrections import read_correction
from craniofacial.formats.extraction import ASYMMETRY, NORMALISED
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.transforms import write_transform
from craniofacial.landmarks.asymmetry import Asymmetry, asymmetry_of
from craniofacial.landmarks.extract import extract_shape, named_landmarks, table_points
from craniofacial.landmarks.mirror import mirrored_face, swap_sides
from craniofacial.landmarks.procrustes import centroid_sizes
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.shape import Shape
from craniofacial.landmarks.template import Template
from craniofacial.report.pictures import diverging_colours
from craniofacial.report.thumbnails import scan_thumbnail
from craniofacial.surface.mesh import Mesh
from craniofacial.workflows.batch import Item
from craniofacial.workflows.own_landmarks import supplied_points
from craniofacial.workflows.scans import flags_of, open_scan

ASYMMETRY_LIMIT = 5.0  # mm at the ends of a map's colour scale


@dataclass(frozen=True)
class ScanJob:
    """What is the same for every scan of a run."""

    out: Path
    recipe: Recipe
    template: Template | None
    units: str | None
    meshes: bool
    asymmetry_maps: bool

    def outputs(self, scan_id: str) -> dict[str, Path]:
        """The files that one scan gets."""
        paths = {"points": f"{scan_id}.mrk.json"}
        if self.recipe.method != "landmarks":
            paths["named"] = f"named/{scan_id}.mrk.json"
        if self.meshes:
            paths |= {"mesh": f"{NORMALISED}/{scan_id}.ply", "transform": f"{NORMALISED}/{scan_id}.tfm"}
        if self.asymmetry_maps:
            paths["asymmetry"] = f"{ASYMMETRY}/{scan_id}.vtp"
        return {name: self.out / path for name, path in paths.items()}

    def __call__(self, item: Item) -> dict[str, Any]:
        """Measure a scan, write its files, and return what the tables and the report need of it."""
        recipe, correction = self.recipe, read_correction(self.out, item.id)
        given = {**supplied_points(item), **correction.points}
        mesh, found = open_scan(item.path, units=correction.units or self.units, given=given, plane=correction.plane)
        mirrored = bool(item.options.get("mirror") or correction.mirror)
        face, given = facing(found, given, recipe, mirrored)
        face, shape = extract_shape(mesh, recipe, face, given=given, template=self.template)
        asymmetry = None
        if recipe.mirror is not None:
            asymmetry = asymmetry_of(shape.points, recipe.mirror, recipe.triangles, shape.estimated)
        self._write(self.outputs(item.id), mesh, found, face, shape, asymmetry)

        value: dict[str, Any] = {
            "flags": flags_of(face, shape, recipe),
            "thumbnail": scan_thumbnail(mesh, face, shape),
            "points": None,
            "asymmetry": asymmetry and asymmetry.values.astype(np.float32),
            "status": measured_status(face, int(shape.estimated.sum()), mirrored, correction.moves_points),
        }
        if face.units and (recipe.method != "landmarks" or not shape.estimated.any()):
            value["status"]["centroid_size"] = float(centroid_sizes(shape.points))
        if face.units and asymmetry:
            value["status"]["asymmetry"] = asymmetry.score
        try:
            value["points"] = table_points(face, shape, recipe).astype(np.float32)
        except Refusal:
            value["flags"].append("It is left out of shapes.csv, which keeps size: give --units, or --size remove.")
        return value

    def _write(
        self, paths: dict[str, Path], mesh: Mesh, found: Face, face: Face, shape: Shape, asymmetry: Asymmetry | None
    ) -> None:
        """Markups lie on the scan as it is, and name its true sides; only the normalised mesh is ever mirrored."""
        order = self.recipe.mirror if np.linalg.det(face.pose) < 0 else None
        unmirrored = shape if order is None else Shape(shape.points[order], shape.labels, shape.estimated[order])
        write_markups(paths["points"], _on_scan(face, unmirrored))
        if "named" in paths:
            write_markups(paths["named"], _on_scan(found, named_landmarks(found)))
        if self.meshes:
            write_mesh(paths["mesh"], cleaned_head(mesh, face).transformed(FACE_TO_RAS))
            write_transform(paths["transform"], FACE_TO_RAS @ face.pose)
        if self.asymmetry_maps and asymmetry and self.recipe.triangles is not None:
            surface = Mesh(shape.points, self.recipe.triangles).transformed(np.linalg.inv(face.pose))
            colours = np.rint(255 * diverging_colours(np.nan_to_num(asymmetry.values), ASYMMETRY_LIMIT))
            scalars = {"asymmetry": asymmetry.values}
            write_mesh(paths["asymmetry"], surface, colours=colours.astype(np.uint8), scalars=scalars)


def facing(face: Face, given: dict[str, Floats], recipe: Recipe, mirrored: bool) -> tuple[Face, dict[str, Floats]]:
    """The face and the user's landmarks, as they are or as a mirror shows them."""
    if mirrored and recipe.method == "landmarks" and recipe.mirror is None:
        raise Refusal("To mirror these landmarks, their labels must pair up as NAME_l and NAME_r.")
    return (mirrored_face(face), swap_sides(given)) if mirrored else (face, given)


def measured_status(face: Face, estimated: int, mirrored: bool, corrected: bool) -> dict[str, Any]:
    """The columns of status.csv that any measured scan has."""
    status = {"quality": face.quality, "estimated": estimated, "mirrored": mirrored, "corrected": corrected}
    return status | ({"units": face.units, "size": face.size} if face.units else {})


def _on_scan(face: Face, shape: Shape) -> Markups:
    descriptions = tuple("estimated" if estimated else "" for estimated in shape.estimated)
    return Markups(face.to_scan(shape.points), shape.labels, descriptions)
