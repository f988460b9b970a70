"""The IndexedFaceSets of a VRML 1.0 or 2.0 file, where its transforms place them.

VTK has only an importer for VRML, which needs a render window and reads 2.0 alone.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import StoredMesh, check_counts, joined, numbers
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.triangles import fan_triangles, split_runs

MAX_UNPACKED_BYTES = 2**30
MAX_DEPTH = 100
MAX_NODES = 100_000  # counting each use of one
_TOKEN = re.compile(rb"(?P<numbers>[-+.\d][-+.\deExXa-fA-F\s,]*(?![^\s,\[\]{}]))|[\[\]{}]|[^\s,\[\]{}]+")


@dataclass
class _Node:
    kind: bytes
    fields: dict[bytes, bytes] = field(default_factory=dict)  # the text of those that are numbers
    children: list["_Node"] = field(default_factory=list)

    def values(self, name: bytes, default: Any = (), dtype: type = float) -> np.ndarray:
        values = (
            numbers(self.fields[name].replace(b",", b" "), dtype) if name in self.fields else np.array(default, dtype)
        )
        if len(default) and len(values) != len(default):
            raise Refusal(f"a {name.decode()} field has {len(values)} numbers")
        return values


def _parse(text: bytes) -> _Node:
    text = re.sub(rb'"(?:[^"\\]|\\.)*"|#[^\r\n]*', b" ", text)  # strings and comments
    stack, defined, words = [_Node(b"Separator")], dict[bytes, _Node](), [b""] * 3
    for token in _TOKEN.finditer(text):
        word = token[0]
        if words[-1] == b"USE":
            stack[-1].children += [defined[word.strip()]] if word.strip() in defined else []
        elif token["numbers"] and words[-1] != b"DEF":
            stack[-1].fields[words[-1]] = word
            continue
        elif word == b"{":
            stack[-1].children.append(node := _Node(b"PROTO" if words[-1] == b"]" else words[-1]))
            stack.append(node)
            if words[-3] == b"DEF":
                defined[words[-2].strip()] = node
        elif word == b"}":
            stack.pop()
        if not 0 < len(stack) <= MAX_DEPTH:
            raise Refusal("its braces do not match")
        if word != b"[":
            words = [*words[1:], word]
    if len(stack) > 1:
        raise Refusal("it is cut short")
    return stack[0]


def _placement(node: _Node) -> Floats:
    """A transform's matrix: T C R SR S SR⁻¹ C⁻¹."""
    if node.kind == b"MatrixTransform":
        return node.values(b"matrix", np.eye(4).ravel()).reshape(4, 4).T

    def turn(name: bytes) -> Floats:
        *axis, angle = node.values(name, (0, 0, 1, 0))
        cross = np.cross(np.eye(3), np.array(axis) / (np.linalg.norm(axis) or 1))
        return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross)

    axes, centre = turn(b"scaleOrientation"), node.values(b"center", (0, 0, 0))
    scale = node.values(b"scale", (1, 1, 1)) * node.values(b"scaleFactor", (1, 1, 1))
    matrix = np.eye(4)
    matrix[:3, :3] = turn(b"rotation") @ axes @ np.diag(scale) @ axes.T
    matrix[:3, 3] = node.values(b"translation", (0, 0, 0)) + centre - matrix[:3, :3] @ centre
    return matrix


def _face_sets(root: _Node, first_version: bool) -> Iterator[tuple[_Node, _Node, Floats]]:
    """Each face set with its coordinates and its matrix. In 1.0 those two come before it, within its Separator."""
    visits = 0

    def visit(node: _Node, state: dict[str, Any], depth: int) -> Iterator[tuple[_Node, _Node, Floats]]:
        nonlocal visits
        if (visits := visits + 1) > MAX_NODES or depth > MAX_DEPTH:
            raise Refusal(f"it has more than {MAX_NODES:,} nodes or {MAX_DEPTH} levels, which is the limit")
        if node.kind == b"Separator" or (node.kind == b"Transform" and not first_version):
            state = dict(state)
        if node.kind in (b"Transform", b"MatrixTransform", b"Translation", b"Rotation", b"Scale"):
            state["matrix"] = state["matrix"] @ _placement(node)
        elif node.kind == b"Coordinate3":
            state["coordinates"] = node
        elif node.kind in (b"IndexedFaceSet", b"PointSet"):
            own = (child for child in node.children if child.kind == b"Coordinate")
            yield node, next(own, state["coordinates"]), state["matrix"]
        children = [] if node.kind == b"PROTO" else node.children
        if node.kind == b"Switch":
            choice = node.values(b"whichChild" if first_version else b"whichChoice", (-1,), int)[0]
            children = children if choice == -3 else children[choice:][: int(choice >= 0)]
        for child in children[:1] if node.kind == b"LOD" else children:
            yield from visit(child, state, depth + 1)

    return visit(root, {"matrix": np.eye(4), "coordinates": _Node(b"")}, 0)


def _unpacked(data: bytes) -> bytes:
    import gzip
    import zlib

    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Refusal("it is damaged or cut short") from None
    if len(data) > MAX_UNPACKED_BYTES:
        raise Refusal(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20:,} MB, which is the limit")
    return data


def read_vrml(data: bytes) -> StoredMesh:
    """The mesh in a VRML file's bytes, which may be gzipped."""
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(data)
    if not data.startswith(b"#VRML V"):
        raise Refusal("it does not start as a VRML file does")
    parts: list[tuple[Floats, Ints]] = []
    vertices = faces = 0
    for face_set, coordinates, matrix in _face_sets(_parse(data), data.startswith(b"#VRML V1")):
        points = coordinates.values(b"point")
        if len(points) % 3:
            raise Refusal("its coordinates do not come in threes")
        part = Mesh(points.reshape(-1, 3), fan_triangles(*split_runs(face_set.values(b"coordIndex", dtype=np.int64))))
        check_counts(vertices := vertices + len(part.points), faces := faces + len(part.faces))
        part = part.transformed(matrix)
        parts.append((part.points, part.faces))
    return joined(parts)
