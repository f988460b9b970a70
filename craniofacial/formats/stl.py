"""STL, as text or binary. Each triangle has its own three vertices."""

import re

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import StoredMesh, check_counts, numbers

_HEADER, _START = 80, 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def _read_text(data: bytes) -> tuple[Floats, bytes]:
    text = data.lower()
    if b"endsolid" not in text[-1000:]:
        raise Refusal("it is cut short: it does not close with endsolid")
    corners = re.findall(rb"vertex[ \t]+([^\r\n]*)", text[text.find(b"\n") : text.rfind(b"endsolid")])
    values = numbers(b" ".join(corners))
    if len(values) != 3 * len(corners) or len(corners) != 3 * text.count(b"endloop"):
        raise Refusal("some of its facets are not three vertices of three numbers")
    return values.reshape(-1, 3), data[: data.find(b"\n")]


def read_stl(data: bytes) -> StoredMesh:
    """The mesh in an STL file's bytes."""
    count = int.from_bytes(data[_HEADER:_START], "little")
    spare = len(data) - _START - count * _FACET.itemsize
    # Some binary files start with "solid" too, so the length decides first.
    if spare != 0 and b"\0" not in data[:1000]:
        if data[:1000].lstrip()[:5].lower() != b"solid":
            raise Refusal("it does not start as an STL file does")
        points, comment = _read_text(data)
    else:
        if count == 0 and spare > 0 and spare % _FACET.itemsize == 0:  # a writer that streams leaves it out
            count, spare = spare // _FACET.itemsize, 0
        if spare < 0 or (spare >= _FACET.itemsize and data[-spare:].strip(b"\0 ")):
            raise Refusal(f"it is cut short or not STL: its length does not fit the {count:,} triangles it claims")
        check_counts(0, count)
        points, comment = np.frombuffer(data, _FACET, count, _START)["corners"].reshape(-1, 3), data[:_HEADER]
    return StoredMesh(points, np.arange(len(points)).reshape(-1, 3), comment)


def stl_bytes(points: Floats, faces: Ints, comment: str) -> bytes:
    """A binary STL file."""
    corners = points[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets = np.zeros(len(faces), _FACET)
    facets["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    facets["corners"] = corners
    return comment.encode().ljust(_HEADER) + len(faces).to_bytes(4, "little") + facets.tobytes()
