"""What the mesh readers share: limits, numbers from text, and polygons as triangles."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal

MAX_VERTICES = 20_000_000
MAX_FACES = 2 * MAX_VERTICES
NO_FACES = np.empty((0, 3), np.int64)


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
        cause = "its numbers have decimal commas" if b"," in text else "it has text where numbers should be"
        raise Refusal(cause) from None


def _runs(sizes: Ints) -> tuple[Ints, Ints]:
    """For each triangle of polygons or strips of these sizes: where its run starts, and its number within the run."""
    triangles = np.maximum(sizes - 2, 0)
    starts = np.repeat(np.cumsum(sizes) - sizes, triangles)
    return starts, np.arange(len(starts)) - np.repeat(np.cumsum(triangles) - triangles, triangles)


def fan_triangles(corners: Ints, sizes: Ints) -> Ints:
    """Triangles (m, 3) of polygons whose corners follow one another."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, step = _runs(sizes)
    return corners[np.column_stack([starts, starts + step + 1, starts + step + 2])]


def strip_triangles(corners: Ints, sizes: Ints) -> Ints:
    """Triangles (m, 3) of strips whose corners follow one another, all wound as each strip's first."""
    starts, step = _runs(sizes)
    first, odd = starts + step, step % 2
    return corners[np.column_stack([first + odd, first + 1 - odd, first + 2])]


def split_runs(indices: Ints, end: int = -1) -> tuple[Ints, Ints]:
    """The corners and sizes of runs that are separated by the value `end`."""
    ends = indices == end
    return indices[~ends], np.diff(np.flatnonzero(ends), prepend=-1, append=len(indices)) - 1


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
