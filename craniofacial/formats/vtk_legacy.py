"""Legacy .vtk files of polygons or surface cells, as text or binary. VTK's own reader crashes on damaged ones."""

import re

import numpy as np

from craniofacial.arrays import Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import CUT_SHORT, NO_FACES, StoredMesh, cells_from_ends, check_counts, numbers
from craniofacial.surface.triangles import fan_triangles, strip_triangles

_HEADER = re.compile(rb"# vtk DataFile.*\n(.*)\n\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", re.IGNORECASE)
_SECTION = re.compile(
    rb"\n[ \t]*(POINTS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|CELLS|CELL_TYPES|POINT_DATA|CELL_DATA)"
    rb"[ \t]+(\d{1,20})[ \t]*(\w*)[ \t\r]*\n?",
    re.IGNORECASE,
)
_ARRAY = re.compile(rb"\s*(?:OFFSETS|CONNECTIVITY)[ \t]+(\w+)[ \t\r]*\n", re.IGNORECASE)  # since version 5
_WORD_LINE = re.compile(rb"\n[ \t]*(?![nN][aA][nN]|[iI][nN][fF])[A-Za-z]")
_TYPES = {
    b"float": ">f4",
    b"double": ">f8",
    b"short": ">i2",
    b"int": ">i4",
    b"vtkidtype": ">i4",
    b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8",
}
_STRIP_CELL, _POLYGON_CELLS, _LAST_LINE_CELL = 6, (5, 7, 9), 4


class _Body:
    """The file after its header, read from front to back."""

    def __init__(self, data: bytes, start: int, binary: bool) -> None:
        self.data, self.at, self.binary = data, start, binary

    def values(self, count: int, type_name: bytes) -> np.ndarray:
        if type_name.lower() not in _TYPES:
            raise Refusal(f"it has numbers of an unknown type, {type_name.decode()!r}")
        kind, start = np.dtype(_TYPES[type_name.lower()]), self.at
        if self.binary:
            self.at += count * kind.itemsize
            if self.at > len(self.data):
                raise Refusal(CUT_SHORT)
            if self.data[self.at : self.at + 1].strip():
                raise Refusal("it is damaged: a block of numbers does not end where it should")
            return np.frombuffer(self.data, kind, count, start).astype(float if kind.kind == "f" else np.int64)
        following = _WORD_LINE.search(self.data, start - 1)
        self.at = following.start() if following else len(self.data)
        values = numbers(self.data[start : self.at], float if kind.kind == "f" else np.int64)
        if len(values) != count:
            raise Refusal(CUT_SHORT if len(values) < count else "it holds more numbers than its header says")
        return values

    def array(self, count: int) -> Ints | None:
        if not (named := _ARRAY.match(self.data, self.at)):
            return None
        self.at = named.end()
        return self.values(count, named[1]).astype(np.int64)

    def cells(self, count: int, size: int) -> tuple[Ints, Ints]:
        """Their corners, one cell after another, and each one's number of corners."""
        if (offsets := self.array(count)) is not None:
            if (corners := self.array(size)) is None:
                raise Refusal(CUT_SHORT)
            return cells_from_ends(corners, offsets[1:])
        values = self.values(size, b"int")  # each cell is its size, then its corners
        if size == 4 * count and (values[::4] == 3).all():
            return values.reshape(-1, 4)[:, 1:].ravel(), values[::4]
        starts, at, listed = [], 0, values.tolist()
        while at < size and listed[at] >= 0:
            starts.append(at)
            at += listed[at] + 1
        if at != size or len(starts) != count:
            raise Refusal("its list of faces is damaged")
        return np.delete(values, starts), values[starts]


def _grid_triangles(corners: Ints, sizes: Ints, types: Ints) -> list[Ints]:
    if len(types) != len(sizes):
        raise Refusal("it is cut short or damaged: not every cell has a type")
    strips, polygons = types == _STRIP_CELL, np.isin(types, _POLYGON_CELLS)
    if (types[~strips & ~polygons] > _LAST_LINE_CELL).any():
        raise Refusal("it has solid or curved cells; extract its surface first")
    kinds = (strips, strip_triangles), (polygons, fan_triangles)
    return [triangles(corners[np.repeat(chosen, sizes)], sizes[chosen]) for chosen, triangles in kinds]


def read_vtk(data: bytes) -> StoredMesh:
    """The surface in a .vtk file's bytes."""
    if not (header := _HEADER.match(data[:1000])):
        raise Refusal("it does not start as a VTK file does")
    if header[3].upper() not in (b"POLYDATA", b"UNSTRUCTURED_GRID"):
        raise Refusal("it holds a volume or a grid, not a surface")
    body = _Body(data, header.end(), binary=header[2].upper() == b"BINARY")
    points, faces, grid, types = np.empty((0, 3)), [NO_FACES], None, np.empty(0, np.int64)
    while (section := _SECTION.search(data, body.at)) and not section[1].upper().endswith(b"_DATA"):
        name, count, body.at = section[1].upper(), int(section[2]), section.end()
        check_counts(*((count, 0) if name == b"POINTS" else (0, count)))
        if name == b"POINTS":
            points = body.values(3 * count, section[3]).reshape(-1, 3)
        elif name == b"CELL_TYPES":
            types = body.values(count, b"int")
        elif not section[3].isdigit():
            raise Refusal("it is cut short or damaged: a list of faces has no size")
        else:
            cells = body.cells(count, int(section[3][:20]))
            if name == b"CELLS":
                grid = cells
            elif name in (b"POLYGONS", b"TRIANGLE_STRIPS"):
                faces.append((fan_triangles if name == b"POLYGONS" else strip_triangles)(*cells))
    if grid:
        faces += _grid_triangles(*grid, types)
    return StoredMesh(points, np.concatenate(faces), header[1])
