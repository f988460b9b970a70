"""How much of a planted deformity the landmarks, dense and mask methods keep, on simulated heads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.common import print_table
from benchmarks.hard_scans import DEFORMITIES, Field, Head, bump, draw_head, subdivided
from craniofacial.arrays import Floats
from craniofacial.face.finder import find_face
from craniofacial.landmarks.extract import extract_shape
from craniofacial.landmarks.recipe import Recipe
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

HEADS = 6
METHODS = ("landmarks", "dense", "mask")
LEAST_MOVE = 1.0  # mm; a deformity that moves no landmark this far says nothing of that method


def measured(mesh: Mesh) -> dict[str, Floats]:
    """Each method's points, on the scan."""
    face = find_face(mesh)
    return {method: face.to_scan(extract_shape(mesh, Recipe(method), face)[1].points) for method in METHODS}


def surviving_shares(plain: Mesh, field: Field) -> list[float]:
    """Point for point by each method, then as a surface by each that has one.

    Point for point, it is the slope of the points' measured change on their true one, across the skin: change along
    the skin leaves no trace in an untextured surface. As a surface, it is how much nearer the deformed skin is to
    the deformed head's points, joined by their triangles, than to the plain head's.
    """
    deformed = Mesh(plain.points + field(plain.points), plain.faces)
    before, after = measured(plain), measured(deformed)
    locator, normals, by_point, by_surface = Locator(plain), vertex_normals(deformed), [], []
    for method in METHODS:
        at, moves = locator.closest(before[method]), field(before[method])
        outward = np.einsum("nc,nci->ni", at.weights, normals[plain.faces[at.triangles]])
        true, seen = (np.sum(move * outward, axis=1) for move in (moves, after[method] - before[method]))
        by_point.append(float(seen @ true / (true @ true)) if np.abs(true).max() > LEAST_MOVE else np.nan)
        if (faces := Recipe(method).triangles) is not None:
            skin = (before[method] + moves)[np.abs(true) > np.abs(true).max() / 2]
            left, whole = (
                Locator(Mesh(each[method], faces)).closest(skin).distances.mean() for each in (after, before)
            )
            by_surface.append(float(1 - left / whole))
    return by_point + by_surface


def row(plant: Callable[[Head, np.random.Generator], Field]) -> list[Any]:
    rng = np.random.default_rng(0)
    heads = (draw_head(rng) for _ in range(HEADS))
    shares = np.array([surviving_shares(subdivided(head.mesh), plant(head, rng)) for head in heads])
    return [plant.__name__.replace("_", " "), *(f"{np.nanmean(s):.0%} ({np.nanmin(s):.0%})" for s in shares.T)]


if __name__ == "__main__":
    columns = [*(f"{name}, point for point" for name in METHODS), *(f"{name}, as a surface" for name in METHODS[1:])]
    print_table(["Planted", *columns], map(row, (bump, *DEFORMITIES)))
