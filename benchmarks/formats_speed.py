"""Reading and writing files, beside VTK's readers and numpy's: `python -m benchmarks.formats_speed`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import vtk

from benchmarks.common import make_cohort, print_table, scratch, time_call
from craniofacial.formats.markups import Markups, numbered, write_markups
from craniofacial.formats.meshes import read_mesh, write_mesh
from craniofacial.formats.shapes import ShapeTable, read_shapes, write_shapes

HEADS, POINTS, REPEATS = 500, 1225, 5
PEERS = {
    ".ply": vtk.vtkPLYReader,
    ".stl": vtk.vtkSTLReader,
    ".obj": vtk.vtkOBJReader,
    ".vtk": vtk.vtkPolyDataReader,
    ".vtp": vtk.vtkXMLPolyDataReader,
}


def read_with_vtk(path: Path) -> None:
    reader = PEERS[path.suffix]()
    reader.SetFileName(str(path))
    reader.Update()


def row(job: str, ours: Any, peer: str = "", theirs: Any = None) -> list[object]:
    own = time_call(ours, REPEATS)
    other = theirs and time_call(theirs, REPEATS).cpu
    return [job, 1000 * own.cpu, 1000 * own.wall, peer, *([1000 * other, other / own.cpu] if other else ["", ""])]


def rows(folder: Path) -> Iterator[list[object]]:
    mesh = read_mesh(next((make_cohort(folder, 1, seed=9) / "meshes").iterdir()))
    files = [folder / f"scan{suffix}" for suffix in PEERS]
    for path in files:
        write_mesh(path, mesh)
    count, corners = len(mesh.points), tuple(np.repeat(mesh.faces + 1, 2).tolist())
    vertices = "v %.6f %.6f %.6f\nvt 0.123456 0.654321\n" * count % tuple(mesh.points.ravel().tolist())
    (folder / "textured.obj").write_text(vertices + "f %d/%d %d/%d %d/%d\n" * len(mesh.faces) % corners)
    for path in (*files, folder / "textured.obj"):
        yield row(
            f"Read {path.name}, {count:,} vertices", partial(read_mesh, path), "VTK", partial(read_with_vtk, path)
        )

    points, path = np.random.default_rng(0).normal(0, 50, (HEADS, POINTS, 3)), folder / "shapes.csv"
    markups = Markups(points[0], numbered(POINTS))
    yield row(f"Write {POINTS:,} points as .mrk.json", partial(write_markups, folder / "points.mrk.json", markups))
    table = ShapeTable(numbered(HEADS), points, numbered(POINTS))
    save = partial(np.savetxt, folder / "peer.csv", points.reshape(HEADS, -1), "%.4f", ",")
    yield row(f"Write {HEADS} shapes", partial(write_shapes, path, table), "numpy.savetxt", save)
    load = partial(np.loadtxt, path, delimiter=",", skiprows=1)
    yield row(f"Read {HEADS} shapes", partial(read_shapes, path), "numpy.loadtxt", load)


if __name__ == "__main__":
    with scratch() as place:
        print_table(["Job", "CPU, ms", "Wall, ms", "Peer", "Peer's CPU, ms", "Times faster"], rows(place))
