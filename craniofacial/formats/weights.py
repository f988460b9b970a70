"""A model's weights and mean shapes as files for a spreadsheet and for Slicer."""

from pathlib import Path

import numpy as np

from craniofacial.analysis.model import Model
from craniofacial.arrays import Floats, Ints
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.tables import write_table
from craniofacial.landmarks.recipe import Recipe
from craniofacial.surface.mesh import Mesh, transform_points


def write_point_table(path: Path, model: Model, threshold: float) -> None:
    """One row for each point: its mean place, weight and frequency, and each row's x, y and z weights."""
    header = ["point", "above_threshold", "x", "y", "z", "weight", "frequency"]
    header += [f"toward_{name}_{axis}" for name in model.rows for axis in "xyz"]
    numbers = np.column_stack([model.mean, model.strength, model.frequency, *model.weights])
    rows = [
        [name, "yes" if row[3] > threshold else "no", *row]
        for name, row in zip(model.point_names, (numbers + 0.0).tolist(), strict=True)
    ]
    write_table(path, header, rows)


def write_weighted_points(path: Path, model: Model, threshold: float) -> None:
    """The points above the threshold, heaviest first, as markups on the mean shape."""
    chosen, strength = model.points_above(threshold).tolist(), model.strength
    labels = tuple(model.point_names[point] for point in chosen)
    notes = tuple(f"weight {strength[point]:.3g}, chosen in {model.frequency[point]:.0%}" for point in chosen)
    write_markups(path, Markups(_upright(model.mean[chosen], model.recipe), labels, notes))


def shape_suffix(recipe: Recipe | None) -> str:
    """The ending of the file that `write_shape` writes."""
    return ".ply" if recipe and recipe.triangles is not None else ".mrk.json"


def write_shape(
    path: Path,
    points: Floats,
    names: tuple[str, ...],
    recipe: Recipe | None,
    *,
    colours: Ints | None = None,
    scalars: dict[str, Floats] | None = None,
) -> None:
    """A shape as a mesh if its recipe joins the points, or else as markups."""
    if recipe and (triangles := recipe.triangles) is not None:
        write_mesh(path, Mesh(_upright(points, recipe), triangles), colours=colours, scalars=scalars)
    else:
        write_markups(path, Markups(_upright(points, recipe), names))


def _upright(points: Floats, recipe: Recipe | None) -> Floats:
    return transform_points(FACE_TO_RAS, points) if recipe else points
