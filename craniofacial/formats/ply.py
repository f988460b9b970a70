"""Stanford PLY, as text or binary of either byte order, with polygons or triangle strips."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import CUT_SHORT, NO_FACES, StoredMesh, check_counts, numbers
from craniofacial.surface.triangles import fan_triangles, split_runs, strip_triangles

_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd", strict=True)),
    **{"int64": "q", "uint64": "Q"},
}
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}


@dataclass(frozen=True)
class _Property:
    name: str
    code: str
    size_code: str = ""  # only a list has one


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


_Columns = dict[str, tuple[np.ndarray, Ints | None]]  # each property's values and, for a list, each row's size


def _parse_header(header: str) -> tuple[str, list[_Element]]:
    encoding, elements = "", list[_Element]()
    for line in header.splitlines():
        match line.split():
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", size, kind, name] if elements and size in _TYPES and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind], _TYPES[size]))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind]))
            case ["format" | "element" | "property", *_]:
                raise Refusal(f"its header has a faulty line, {line[:60]!r}")
    if not encoding:
        raise Refusal("its header has no format line")
    return encoding, elements


def _walk(data: memoryview, element: _Element, order: str, count: int) -> tuple[list[Ints], list[Ints], int]:
    """Row by row: each property's byte offsets and numbers of values, and where the rows end."""
    layout = [
        (struct.Struct(order + p.size_code) if p.size_code else None, struct.calcsize(order + p.code))
        for p in element.properties
    ]
    offset, offsets, sizes = 0, [], []
    for _ in range(count):
        for counter, width in layout:
            size = 1
            if counter:
                if offset + counter.size > len(data) or not 0 <= (size := counter.unpack_from(data, offset)[0]) < 2**31:
                    raise Refusal(CUT_SHORT)
                size, offset = int(size), offset + counter.size
            offsets.append(offset)
            sizes.append(size)
            offset += size * width
    if offset > len(data):
        raise Refusal(CUT_SHORT)
    return list(np.reshape(offsets, (count, -1)).T), list(np.reshape(sizes, (count, -1)).T), offset


def _read_even(data: memoryview, element: _Element, order: str) -> tuple[_Columns, int] | None:
    """An element whose rows are all laid out as its first, without copying; None if they are not."""
    offsets, sizes, width = _walk(data, element, order, 1)
    if width * element.count > len(data):
        return None
    columns: _Columns = {}
    for p, (offset,), (size,) in zip(element.properties, offsets, sizes, strict=True):
        counts = None
        if p.size_code:
            kind = np.dtype(order + p.size_code)
            if (np.ndarray(element.count, kind, data, offset - kind.itemsize, (width,)) != size).any():
                return None
            counts = np.broadcast_to(size, element.count)
        kind = np.dtype(order + p.code)
        columns[p.name] = np.ndarray((element.count, size), kind, data, offset, (width, kind.itemsize)), counts
    return columns, width * element.count


def _read_uneven(data: memoryview, element: _Element, order: str) -> tuple[_Columns, int]:
    if element.count > len(data) or not any(p.size_code for p in element.properties):
        raise Refusal(CUT_SHORT)
    offsets, sizes, end = _walk(data, element, order, element.count)
    columns: _Columns = {}
    for p, offset, size in zip(element.properties, offsets, sizes, strict=True):
        kind = np.dtype(order + p.code)
        at_each_byte: np.ndarray = np.ndarray(max(end - kind.itemsize + 1, 0), kind, data, 0, (1,))
        step = np.arange(size.sum()) - np.repeat(np.cumsum(size) - size, size)
        columns[p.name] = at_each_byte[np.repeat(offset, size) + step * kind.itemsize], size if p.size_code else None
    return columns, end


def _text_as_binary(text: bytes, elements: list[_Element]) -> tuple[bytes, list[_Element]]:
    """A text body as the binary one that says the same, with 8 bytes for each number."""
    values = numbers(text)
    wide = [
        _Element(e.name, e.count, [_Property(p.name, "d", p.size_code and "d") for p in e.properties]) for e in elements
    ]
    return values.tobytes(), wide


def _triangles(element: str, columns: _Columns) -> Ints:
    values, sizes = columns.get("vertex_indices") or columns.get("vertex_index") or (NO_FACES, None)
    if sizes is None:
        raise Refusal(f"its {element} element has no list of vertex indices")
    with np.errstate(invalid="ignore"):
        corners = values.astype(np.int64).ravel()
    if element == "face":
        return fan_triangles(corners, sizes)
    return strip_triangles(*split_runs(np.insert(corners, np.cumsum(sizes), -1)))


def read_ply(data: bytes) -> StoredMesh:
    """The mesh in a PLY file's bytes."""
    if data[:3].lower() != b"ply":
        raise Refusal("it does not start as a PLY file does")
    end = re.search(rb"^end_header[ \t]*\r?\n", data[:1_000_000], re.MULTILINE)
    if not end:
        raise Refusal("it is cut short: its header has no end")
    header = data[: end.start()]
    encoding, elements = _parse_header(header.decode("latin-1"))
    counts = {element.name: element.count for element in elements}
    check_counts(counts.get("vertex", 0), counts.get("face", 0))
    body, order = memoryview(data)[end.end() :], _BYTE_ORDERS[encoding]
    if encoding == "ascii":
        binary, elements = _text_as_binary(bytes(body), elements)
        body = memoryview(binary)

    points, faces = np.empty((0, 3)), []
    for element in elements:
        if not element.count or not element.properties:
            continue
        columns, size = _read_even(body, element, order) or _read_uneven(body, element, order)
        body = body[size:]
        if element.name == "vertex":
            if not all(axis in columns and columns[axis][1] is None for axis in "xyz"):
                raise Refusal("its vertices have no x, y and z")
            points = np.empty((element.count, 3))
            for column, axis in zip(points.T, "xyz", strict=True):
                column[:] = columns[axis][0].ravel()
        elif element.name in ("face", "tristrips"):
            faces.append(_triangles(element.name, columns))
    if len(body) > 2 and any(bytes(body).strip()):
        raise Refusal("it holds more than its header promises, so it may have been damaged in transfer")
    return StoredMesh(points, faces[0] if len(faces) == 1 else np.concatenate([NO_FACES, *faces]), header)


def ply_bytes(points: Floats, faces: Ints, comment: str, colours: Ints | None, scalars: dict[str, Floats]) -> bytes:
    """A binary PLY file; scalars become further vertex properties."""
    columns = [(axis, "float", values) for axis, values in zip("xyz", points.T, strict=True)]
    if colours is not None:
        columns += [(name, "uchar", values) for name, values in zip(("red", "green", "blue"), colours.T, strict=True)]
    columns += [(re.sub(r"\W", "_", name, flags=re.ASCII), "float", values) for name, values in scalars.items()]
    vertices = np.empty(len(points), [(name, "<" + _TYPES[kind]) for name, kind, _ in columns])
    for name, _, values in columns:
        vertices[name] = values
    triangles = np.empty(len(faces), [("size", "u1"), ("corners", "<i4", 3)])
    triangles["size"], triangles["corners"] = 3, faces
    lines = [
        *("ply", "format binary_little_endian 1.0", f"comment {comment}", f"element vertex {len(points)}"),
        *(f"property {kind} {name}" for name, kind, _ in columns),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""),
    ]
    return "\n".join(lines).encode() + vertices.tobytes() + triangles.tobytes()
