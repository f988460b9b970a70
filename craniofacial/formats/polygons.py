"""What the mesh readers share: limits, and numbers from text."""

import re
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal

MAX_MESH_BYTES = 4 * 2**30
MAX_VERTICES = 20_000_000
MAX_FACES = 2 * MAX_VERTICES
CUT_SHORT = "it is cut short: its header promises more than it holds"
_WINDOWS_NAN = re.compile(rb"1\.#[A-Z]+\d*|nan\(\w+\)")  # as its C library prints one: -1.#IND00
NO_FACES: Ints = np.empty((0, 3), np.int64)


@dataclass(frozen=True, eq=False)
class StoredMesh:
    """Vertices and triangles as a file has them, unchecked, and the text where Slicer looks for its SPACE tag."""

    points: Floats
    faces: Ints
    comment: bytes = b""


def check_counts(vertices: int, faces: int = 0) -> None:
    """Refuse a mesh past the limits."""
    for count, limit, what in ((vertices, MAX_VERTICES, "vertices"), (faces, MAX_FACES, "faces")):
        if count > limit:
            raise Refusal(f"it claims {count:,} {what}; the limit is {limit:,}")


def numbers(text: bytes, dtype: type = float) -> np.ndarray:
    """All numbers of a text that holds nothing else but white space."""
    if not text or text.isspace():
        return np.empty(0, dtype)
    try:
        return np.fromstring(text, dtype, sep=" ")
    except ValueError:
        if _WINDOWS_NAN.search(text):
            return numbers(_WINDOWS_NAN.sub(b"nan", text), dtype)
        cause = "its numbers have decimal commas" if b"," in text else "it has text where numbers should be"
        raise Refusal(cause) from None


def cells_from_ends(corners: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The corners and sizes of cells that VTK stores by where each ends."""
    sizes = np.diff(ends, prepend=0)
    if ((sizes < 0) | (ends > len(corners))).any() or sizes.sum() != len(corners):
        raise Refusal("its list of faces is damaged")
    return corners, sizes


def joined(parts: list[tuple[Floats, Ints]]) -> StoredMesh:
    """Several pieces, each with its own vertices, as one mesh."""
    if not parts:
        return StoredMesh(np.empty((0, 3)), NO_FACES)
    for points, faces in parts:
        check_corners(faces, len(points))
    offsets = np.cumsum([0, *(len(points) for points, _ in parts)])
    faces = np.concatenate([faces + offset for (_, faces), offset in zip(parts, offsets, strict=False)])
    return StoredMesh(np.concatenate([points for points, _ in parts]), faces)


def check_corners(faces: Ints, vertices: int) -> None:
    """Refuse faces that name vertices which are not there."""
    if faces.size and not 0 <= faces.min() <= faces.max() < vertices:
        raise Refusal("its faces name vertices that it does not have")
