"""Mesh files to and from `Mesh`, placed as Slicer places them: a file is LPS unless it says SPACE=RAS."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.gltf import read_gltf
from craniofacial.formats.obj import obj_bytes, read_obj
from craniofacial.formats.output import write_bytes
from craniofacial.formats.ply import ply_bytes, read_ply
from craniofacial.formats.polygons import MAX_MESH_BYTES, StoredMesh, check_corners, check_counts
from craniofacial.formats.reading import read_bytes, reading
from craniofacial.formats.stl import read_stl, stl_bytes
from craniofacial.formats.vrml import read_vrml
from craniofacial.formats.vtk_legacy import read_vtk
from craniofacial.formats.vtp import read_vtp
from craniofacial.surface.mesh import Mesh

_READERS = {
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
    ".vtk": read_vtk,
    ".vtp": read_vtp,
    ".wrl": read_vrml,
    ".vrml": read_vrml,
}
MESH_SUFFIXES = (*_READERS, ".gltf", ".glb")
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])  # and back


def _read_stored(path: Path) -> StoredMesh:
    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise Refusal(f"a mesh's name ends in one of {' '.join(MESH_SUFFIXES)}")
    data = read_bytes(path, MAX_MESH_BYTES)
    return read_gltf(data, path.parent) if suffix in (".gltf", ".glb") else _READERS[suffix](data)


def _first_copies(points: Floats) -> Ints | None:
    """For each vertex, the first one at exactly its place; None if all differ."""
    bits = (points + 0.0).view(f"u{points.itemsize}")  # the sum turns -0 into 0
    keys = np.zeros(len(points), np.uint64)
    for column in bits.T:
        keys ^= column
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
    # With its number in the low bits of each key, a plain sort does the work of a much slower stable argsort.
    shift = np.uint64(len(points).bit_length())
    keys = np.sort(keys >> shift << shift | np.arange(len(points), dtype=np.uint64))
    hashes = keys >> shift
    opens = np.r_[True, hashes[1:] != hashes[:-1]]
    if opens.all():
        return None
    order = (keys - (hashes << shift)).view(np.int64)
    first = np.empty(len(points), np.int64)
    first[order] = order[opens][np.cumsum(opens) - 1]
    differs = bits.take(first, axis=0) != bits
    clashes = np.flatnonzero(differs[:, 0] | differs[:, 1] | differs[:, 2])
    if len(clashes):
        _, firsts, groups = np.unique(bits[clashes], axis=0, return_index=True, return_inverse=True)
        first[clashes] = clashes[firsts[groups.ravel()]]
    return first


def tidy_mesh(points: Floats, faces: Ints) -> Mesh:
    """A mesh with one vertex at each place, none unused or not finite, and no triangle with a corner twice.

    The vertices that stay keep their order.
    """
    points = np.ascontiguousarray(points, np.float32 if points.dtype == np.float32 else float)  # STL's are many
    faces = np.asarray(faces, np.int64)
    if (first := _first_copies(points)) is not None:
        faces = first[faces]
    a, b, c = faces.T
    whole = (a != b) & (b != c) & (c != a)
    if not np.isfinite(points).all():
        whole &= np.isfinite(points[faces]).all(axis=(1, 2))
    if not whole.all():
        faces = faces[whole]
    used = np.zeros(len(points), bool)
    used[faces.ravel()] = True
    if not used.all():
        points, faces = points.compress(used, axis=0), (np.cumsum(used) - 1)[faces]
    return Mesh(points.astype(float, copy=False), faces)


def read_mesh(path: Path | str) -> Mesh:
    """The triangles in a mesh file, tidied, in RAS and in the file's own unit."""
    path = Path(path)
    with reading(path), np.errstate(all="ignore"):
        stored = _read_stored(path)
        if not len(stored.points):
            raise Refusal("it has no vertices")
        if not len(stored.faces):
            raise Refusal(f"it is a point cloud ({len(stored.points):,} points, no faces); make a surface of it first")
        check_corners(stored.faces, len(stored.points))
        mesh = tidy_mesh(stored.points, stored.faces)
        check_counts(len(mesh.points), len(mesh.faces))
        if not len(mesh.faces):
            raise Refusal("none of its faces has three different, finite corners")
    return mesh if b"SPACE=RAS" in stored.comment else Mesh(mesh.points * LPS_TO_RAS, mesh.faces)


def write_mesh(
    path: Path | str, mesh: Mesh, *, colours: Ints | None = None, scalars: Mapping[str, Floats] | None = None
) -> None:
    """Write a mesh that is in RAS as a tagged LPS file, as Slicer would.

    `colours` are (n, 3) from 0 to 255 and `scalars` are named arrays (n,); PLY, VTK and VTP can hold them.
    Slicer shows scalars only from VTK and VTP.
    """
    path, points, scalars = Path(path), mesh.points * LPS_TO_RAS, dict(scalars or {})
    suffix = path.suffix.lower()
    if suffix == ".ply":
        write_bytes(path, ply_bytes(points, mesh.faces, "SPACE=LPS", colours, scalars))
    elif suffix in (".vtk", ".vtp"):
        from craniofacial.formats.vtk_writer import vtk_bytes

        write_bytes(path, vtk_bytes(suffix == ".vtp", points, mesh.faces, colours, scalars))
    elif suffix not in (".obj", ".stl"):
        raise Refusal(f"Cannot write {path.name}: meshes are written as .ply, .vtk, .vtp, .obj or .stl.")
    elif colours is not None or scalars:
        raise Refusal(f"Cannot write {path.name}: only .ply, .vtk and .vtp hold colours and values.")
    else:
        write_bytes(path, (obj_bytes if suffix == ".obj" else stl_bytes)(points, mesh.faces, "SPACE=LPS"))
