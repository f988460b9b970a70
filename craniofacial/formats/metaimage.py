"""MetaImage (.mha, .mhd). The clean header is written anew from the geometry, with the voxels uncompressed."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from craniofacial.errors import Refusal
from craniofacial.formats.stored import (
    DEFLATE_RATIO,
    LPS_TO_RAS,
    MAX_HEADER_BYTES,
    NO_ORIENTATION,
    StoredVolume,
    check_size,
    data_file,
    numbers_text,
    read_values,
)

_TYPES = {"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"}
_TYPES |= {f"U{name}": code.replace("i", "u") for name, code in _TYPES.items()} | {"FLOAT": "f4", "DOUBLE": "f8"}
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


class _Inflating:
    """Reads a zlib stream, never more than is asked for."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._inflater = stream, isal_zlib.decompressobj()

    def read(self, size: int, /) -> bytes:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._stream.read(2**20)
            if chunk := self._inflater.decompress(packed, size):
                return chunk
            if not packed:
                raise EOFError
        return b""


def read_metaimage(path: Path) -> StoredVolume:
    """A .mha file, or a .mhd with its data file."""
    with path.open("rb") as stream:
        fields, start = _read_header(stream), stream.tell()
    sizes = [int(size) for size in fields["DimSize"].split()]
    check_size(sizes, 1)
    if "TransformMatrix" not in fields:
        raise Refusal(NO_ORIENTATION.format("it has no TransformMatrix"))
    count = len(sizes)
    directions = np.array(fields["TransformMatrix"].split(), float).reshape(count, count)
    spacing = np.array((fields.get("ElementSpacing") or fields["ElementSize"]).split(), float).reshape(count)
    origin = np.array(fields.get("Offset", "0 " * count).split(), float).reshape(count)
    affine = np.eye(4)
    with np.errstate(all="ignore"):
        affine[:3, :3], affine[:3, 3] = directions[:3, :3].T * spacing[:3], origin[:3]
        affine = LPS_TO_RAS @ affine

    big_endian, channels = _is_true(fields, "BinaryDataByteOrderMSB"), int(fields.get("ElementNumberOfChannels", 1))
    kind = fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    if kind not in _TYPES or not _is_true(fields, "BinaryData", "True"):
        raise Refusal("its voxels are stored as text, or in a type that is not supported")
    dtype = np.dtype((">" if big_endian else "<") + _TYPES[kind])
    shape, space_axes = (sizes, (0, 1, 2)) if channels == 1 else ([channels, *sizes], (1, 2, 3))
    if fields["ElementDataFile"].upper() != "LOCAL":
        path, start = data_file(path, fields["ElementDataFile"]), 0
    size, skip = path.stat().st_size, int(fields.get("HeaderSize", 0))
    with path.open("rb") as stream:
        stream.seek(max(start, size - check_size(shape, dtype.itemsize, space_axes) if skip == -1 else skip))
        if _is_true(fields, "CompressedData"):
            inflating = _Inflating(stream)
            values = read_values(inflating, shape, dtype, size * DEFLATE_RATIO, space_axes)
            inflating.read(1)  # reaching the end is what tests the checksum
        else:
            values = read_values(stream, shape, dtype, size, space_axes)

    clean = {
        "ObjectType": "Image",
        "NDims": count,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": big_endian,
        "CompressedData": False,
        "TransformMatrix": numbers_text(directions),
        "Offset": numbers_text(origin),
        "ElementSpacing": numbers_text(spacing),
        "DimSize": numbers_text(sizes),
        "ElementNumberOfChannels": channels,
        "ElementType": f"MET_{kind}",
        "ElementDataFile": "LOCAL",
    }
    header = "".join(f"{name} = {value}\n" for name, value in clean.items()).encode()
    return StoredVolume("MetaImage", values, affine, header, space_axes=space_axes)


def _read_header(stream: BinaryIO) -> dict[str, str]:
    fields: dict[str, str] = {}
    while "ElementDataFile" not in fields:
        line = stream.readline(MAX_HEADER_BYTES).decode(errors="replace")
        if not line or stream.tell() > MAX_HEADER_BYTES:
            raise Refusal("it is truncated, or not a MetaImage file: its header has no ElementDataFile line")
        name, _, value = (part.strip() for part in line.partition("="))
        fields[_SYNONYMS.get(name, name)] = value
    return fields


def _is_true(fields: dict[str, str], name: str, default: str = "False") -> bool:
    return fields.get(name, default).lower().startswith(("t", "1"))
