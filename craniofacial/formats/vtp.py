"""VTK's XML polydata: text, base64 or raw, inline or appended, plain or compressed by zlib or LZMA.

VTK's own reader aborts the process on some damaged files.
"""

import base64
import lzma
import re
import zlib
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import (
    CUT_SHORT,
    MAX_MESH_BYTES,
    NO_FACES,
    StoredMesh,
    cells_from_ends,
    check_counts,
    joined,
    numbers,
)
from craniofacial.surface.triangles import fan_triangles, strip_triangles

_DECOMPRESSORS: dict[str, Any] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}


def _from_base64(text: bytes) -> bytes:
    """A header and its data may be encoded apart, each with its own padding."""
    *closed, last = text.split(b"=")
    return b"".join(base64.b64decode(part + b"==") for part in (*closed, last) if part.strip())


class _File:
    def __init__(self, data: bytes) -> None:
        appended = re.search(rb"<AppendedData([^>]*)>\s*_", data)
        self.root = ElementTree.fromstring(data[: appended.start()] + b"</VTKFile>" if appended else data)
        self.appended = (
            memoryview(data)[appended.end() : data.rfind(b"</AppendedData")] if appended else memoryview(b"")
        )
        self.raw = bool(appended and b"raw" in appended[1])
        self.offsets = sorted(int(node.attrib["offset"]) for node in self.root.iter() if "offset" in node.attrib)
        self.order = ">" if self.root.get("byte_order") == "BigEndian" else "<"

    def kind(self, name: str) -> np.dtype:
        return np.dtype("u1" if name == "String" else name.lower()).newbyteorder(self.order)  # type: ignore[arg-type]

    def unpacked(self, stored: bytes) -> bytes:
        """An array's bytes, from their header and blocks."""
        word, compressor = self.kind(self.root.get("header_type", "UInt32")), self.root.get("compressor")
        first = int(np.frombuffer(stored, word, 1)[0])
        if not compressor:
            return stored[word.itemsize :][:first]
        if compressor not in _DECOMPRESSORS:
            raise Refusal("its compression is not zlib or LZMA; save it with one of those, or with none")
        _, block_size, _, *sizes = np.frombuffer(stored, word, 3 + first).tolist()
        if not 0 < block_size * max(first, 1) <= MAX_MESH_BYTES:
            raise Refusal("it is damaged, or an array is larger than the limit")
        ends = np.cumsum([(3 + first) * word.itemsize, *sizes], dtype=np.uint64).tolist()
        blocks = (stored[start:end] for start, end in pairwise(ends))
        unpacked = []
        for block in blocks:
            unpacked.append((decompressor := _DECOMPRESSORS[compressor]()).decompress(block, block_size + 1))
            if not decompressor.eof:
                raise EOFError
        return b"".join(unpacked)

    def array(self, node: ElementTree.Element | None) -> np.ndarray:
        if node is None:
            raise Refusal("it lacks an array of its points or faces")
        kind, text = self.kind(node.attrib["type"]), (node.text or "").encode()
        if node.get("format") == "ascii":
            return numbers(text, float if kind.kind == "f" else np.int64).astype(kind)
        if node.get("format") != "appended":
            return np.frombuffer(self.unpacked(_from_base64(text)), kind)
        start = int(node.attrib["offset"])
        stored = bytes(self.appended[start : next((end for end in self.offsets if end > start), None)])
        return np.frombuffer(self.unpacked(stored if self.raw else _from_base64(stored)), kind)

    def piece(self, piece: ElementTree.Element) -> tuple[Floats, Ints]:
        count = int(piece.attrib["NumberOfPoints"])
        points, faces = self.array(piece.find("Points/DataArray")) if count else np.empty(0), [NO_FACES]
        if len(points) != 3 * count:
            raise Refusal(CUT_SHORT)
        for name, triangles in (("Polys", fan_triangles), ("Strips", strip_triangles)):
            if cells := int(piece.get(f"NumberOf{name}", 0)):
                arrays = (self.array(piece.find(f"{name}/*[@Name='{part}']")) for part in ("connectivity", "offsets"))
                corners, ends = (array.astype(np.int64) for array in arrays)
                if len(ends) != cells:
                    raise Refusal(CUT_SHORT)
                faces.append(triangles(*cells_from_ends(corners, ends)))
        return points.reshape(-1, 3).astype(float), np.concatenate(faces)


def read_vtp(data: bytes) -> StoredMesh:
    """The surface in a .vtp file's bytes."""
    if b"<VTKFile" not in data[:1000] or b"<!ENTITY" in data[:1000]:
        raise Refusal("it does not start as a VTP file does")
    if b"</VTKFile>" not in data[-1000:]:
        raise Refusal("it is cut short")
    try:
        file = _File(data)
        pieces, space = file.root.findall("PolyData/Piece"), file.root.find("PolyData/FieldData/*[@Name='SPACE']")
        check_counts(*(sum(int(piece.get(f"NumberOf{name}", 0)) for piece in pieces) for name in ("Points", "Polys")))
        mesh = joined([file.piece(piece) for piece in pieces])
        return StoredMesh(mesh.points, mesh.faces, b"" if space is None else b"SPACE=" + file.array(space).tobytes())
    except Refusal:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, EOFError, SyntaxError, zlib.error, lzma.LZMAError):
        raise Refusal("it is damaged") from None
