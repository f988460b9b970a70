"""The triangles of a glTF 2.0 scene (.gltf or .glb), where its nodes place them.

VTK's reader crashes on damaged files, and fails where a texture is missing.
"""

import base64
import json
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import CUT_SHORT, MAX_MESH_BYTES, NO_FACES, StoredMesh, check_counts, joined
from craniofacial.formats.reading import read_bytes
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.triangles import fan_triangles, strip_triangles

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = ("draco", "meshopt")


def _chunks(data: bytes) -> tuple[bytes, bytes]:
    """The JSON text and the binary chunk."""
    if not data.startswith(b"glTF"):
        return data, b""
    length, text_length = struct.unpack_from("<II", data, 8)
    if length > len(data):
        raise Refusal("it is cut short")
    return data[20 : 20 + text_length], data[28 + text_length : length]


def _matrix(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    *axis, w = node.get("rotation", (0, 0, 0, 1))
    cross, matrix = np.cross(np.eye(3), np.array(axis, float).reshape(3)), np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * np.reshape(node.get("scale", (1, 1, 1)), 3)
    matrix[:3, 3] = np.reshape(node.get("translation", (0, 0, 0)), 3)
    return matrix


def _placed_primitives(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Floats]]:
    if "scenes" not in document:
        yield from ((primitive, np.eye(4)) for mesh in document["meshes"] for primitive in mesh["primitives"])
        return
    waiting = [(number, np.eye(4)) for number in document["scenes"][document.get("scene", 0)].get("nodes", [])]
    for count, (number, above) in enumerate(waiting):
        if count >= len(document["nodes"]):
            raise Refusal("its nodes do not form a tree")
        node = document["nodes"][number]
        matrix = above @ _matrix(node)
        waiting.extend((child, matrix) for child in node.get("children", []))
        if "mesh" in node:
            yield from ((primitive, matrix) for primitive in document["meshes"][node["mesh"]]["primitives"])


def _parts(document: dict[str, Any], binary: bytes, folder: Path) -> Iterator[tuple[Floats, Ints]]:
    @cache
    def buffer(number: int) -> bytes:
        uri = document["buffers"][number].get("uri")
        if uri is None or uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2]) if uri else binary
        if not (file := folder / unquote(uri)).is_file():
            raise Refusal(f"its data file {file.name!r} is not beside it")
        return read_bytes(file, MAX_MESH_BYTES)

    def values(number: int, width: int) -> np.ndarray:
        accessor = document["accessors"][number]
        if "sparse" in accessor:
            raise Refusal("it has sparse accessors; export it without them")
        view, kind = document["bufferViews"][accessor["bufferView"]], np.dtype(_COMPONENTS[accessor["componentType"]])
        data = memoryview(buffer(view["buffer"]))[view.get("byteOffset", 0) :][: view["byteLength"]]
        start, step = accessor.get("byteOffset", 0), max(view.get("byteStride", 0), width * kind.itemsize)
        if start + (accessor["count"] - 1) * step + width * kind.itemsize > len(data):
            raise Refusal(CUT_SHORT)
        array: np.ndarray = np.ndarray((accessor["count"], width), kind, data, start, (step, kind.itemsize))
        return array / np.iinfo(kind).max if accessor.get("normalized") else array

    vertices = triangles = 0
    for primitive, matrix in _placed_primitives(document):
        points, mode = values(primitive["attributes"]["POSITION"], 3), primitive.get("mode", _TRIANGLES)
        corners = values(primitive["indices"], 1).ravel() if "indices" in primitive else np.arange(len(points))
        check_counts(vertices := vertices + len(points), triangles := triangles + len(corners) // 3)
        corners, faces = corners.astype(np.int64), NO_FACES
        if mode == _TRIANGLES:
            faces = corners.reshape(-1, 3)
        elif mode in (_STRIP, _FAN):
            faces = (strip_triangles if mode == _STRIP else fan_triangles)(corners, np.array([len(corners)]))
        part = Mesh(points, faces).transformed(matrix)
        yield part.points, part.faces


def read_gltf(data: bytes, folder: Path) -> StoredMesh:
    """The mesh in a glTF file's bytes; its data files lie in `folder`."""
    try:
        text, binary = _chunks(data)
        document = json.loads(text)
        if any(kind in name.lower() for name in document.get("extensionsRequired", ()) for kind in _COMPRESSIONS):
            raise Refusal("its geometry is compressed (Draco or meshopt); export it without compression")
        return joined(list(_parts(document, binary, folder)))
    except Refusal:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, struct.error):
        raise Refusal("it is damaged, cut short or not glTF 2.0") from None
