"""The files of `extract` that describe the cohort as a whole: its mean, components and Procrustes analysis."""

from collections.abc import Sequence
from pathlib import Path

from craniofacial.arrays import Floats
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.formats.extraction import COHORT
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.shapes import ShapeTable, write_shapes
from craniofacial.formats.tables import write_table
from craniofacial.landmarks.components import Components, principal_components
from craniofacial.landmarks.distances import distance_coordinates
from craniofacial.landmarks.procrustes import procrustes_distances
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.summary import Summary
from craniofacial.report.extract import DEVIATIONS
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.workflows.parallel import Progress

COMPONENT_SHAPES = 5
MOST_HEADS_PAIRED = 1000


def write_cohort_files(
    out: Path, recipe: Recipe, ids: Sequence[str], summary: Summary, distances: bool, progress: Progress | None
) -> None:
    folder, components = out / COHORT, summary.components
    _write_shape(folder, "mean", components.mean, recipe)
    for number in range(min(COMPONENT_SHAPES, len(components.shares))):
        for name, sign in (("minus", -1), ("plus", 1)):
            _write_shape(folder, f"pc{number + 1}_{name}", components.shape(number, sign * DEVIATIONS), recipe)
    _write_components(folder, "", ids, components)
    if recipe.method == "landmarks":
        write_shapes(folder / "aligned.csv", ShapeTable(tuple(ids), summary.aligned, recipe.labels))
        if len(ids) <= MOST_HEADS_PAIRED:
            pairs = procrustes_distances(summary.aligned, scale=recipe.size == "remove")
            _write_numbers(folder / "procrustes_distances.csv", ["id", *ids], ids, pairs)
    if distances:
        _write_components(
            folder, "distance_", ids, principal_components(distance_coordinates(summary.aligned, progress))
        )


def _write_shape(folder: Path, name: str, points: Floats, recipe: Recipe) -> None:
    upright = transform_points(FACE_TO_RAS, points)
    if recipe.triangles is None:
        write_markups(folder / f"{name}.mrk.json", Markups(upright, recipe.labels))
    else:
        write_mesh(folder / f"{name}.ply", Mesh(upright, recipe.triangles))


def _write_components(folder: Path, prefix: str, ids: Sequence[str], components: Components) -> None:
    names = [f"PC{number + 1}" for number in range(len(components.shares))]
    _write_numbers(folder / f"{prefix}scores.csv", ["id", *names], ids, components.scores)
    _write_numbers(folder / f"{prefix}variance.csv", ["component", "share"], names, components.shares[:, None])


def _write_numbers(path: Path, header: Sequence[str], names: Sequence[str], numbers: Floats) -> None:
    rows = [[name, *(float(f"{number:.6g}") for number in row)] for name, row in zip(names, numbers, strict=True)]
    write_table(path, header, rows)
