"""NRRD. A clean header keeps only fields made of numbers and the format's own words, diffusion gradients included."""

import bz2
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal import igzip
from numpy.typing import NDArray

from craniofacial.arrays import Floats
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

_TYPES = {
    "i1": ("int8", "signed char", "int8_t"),
    "u1": ("uint8", "uchar", "unsigned char", "uint8_t"),
    "i2": ("int16", "short", "short int", "signed short", "signed short int", "int16_t"),
    "u2": ("uint16", "ushort", "unsigned short", "unsigned short int", "uint16_t"),
    "i4": ("int32", "int", "signed int", "int32_t"),
    "u4": ("uint32", "uint", "unsigned int", "uint32_t"),
    "i8": ("int64", "longlong", "long long", "long long int", "signed long long", "signed long long int", "int64_t"),
    "u8": ("uint64", "ulonglong", "unsigned long long", "unsigned long long int", "uint64_t"),
    "f4": ("float",),
    "f8": ("double",),
}
_SPACES = {"right-anterior-superior": (1, 1), "left-anterior-superior": (-1, 1), "left-posterior-superior": (-1, -1)}
_SPACES |= {"ras": (1, 1), "las": (-1, 1), "lps": (-1, -1)}
_MILLIMETRES = {"m": 1000.0, "cm": 10.0, "um": 0.001, "microns": 0.001}
_KEPT = ("type", "dimension", "space", "sizes", "space directions", "space origin", "endian")
_KEPT_IF_PLAIN = ("kinds", "space units", "measurement frame", "spacings", "thicknesses", "centers", "centerings")
_KEPT_KEYS = re.compile(r"modality|DWMRI_(b-value|(gradient|B-matrix|NEX)_\d{4})")
_WORDS = (
    r"none|nan|\?\?\?|cell|node|mm|cm|m|um|microns|DWMRI|domain|space|time|list|point|(covariant-|[23]-)?vector|normal"
    r"|stub|scalar|complex|(RGBA?|HSV|XYZ|[34])-color|3-gradient|[23]D-(masked-)?(symmetric-)?matrix"
)
_PLAIN = re.compile(rf"[-+.\deE]+|{_WORDS}", re.IGNORECASE)


def read_nrrd(path: Path) -> StoredVolume:
    """A .nrrd file, or a .nhdr with its data file."""
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        fields, keys = _read_header(stream)
        shape = [int(size) for size in fields["sizes"].split()]
        affine, space_axes = _placement(fields, len(shape))
        code = next((code for code, names in _TYPES.items() if fields["type"].lower() in names), None)
        if code is None:
            raise Refusal("its voxels are of a type that is not supported")
        order = "<" if code in ("i1", "u1") else {"little": "<", "big": ">"}[fields["endian"].lower()]
        fields["endian"] = {"<": "little", ">": "big"}[order]
        if name := fields.get("data file", fields.get("datafile")):
            path = data_file(path, name)
            stream = stack.enter_context(path.open("rb"))
        values = _read_data(stream, path.stat().st_size, fields, shape, np.dtype(order + code), space_axes)
    return StoredVolume("NRRD", values, affine, _clean(fields, keys), space_axes=space_axes)


def new_nrrd(voxels: NDArray[Any], affine: Floats) -> StoredVolume:
    """A NRRD volume of `voxels` (i, j, k), in LPS as Slicer writes it."""
    code = voxels.dtype.str[1:]
    if code not in _TYPES:
        raise Refusal(f"NRRD cannot hold voxels of type {voxels.dtype}.")
    vectors = [f"({numbers_text(column, ',')})" for column in (LPS_TO_RAS @ affine)[:3].T]
    fields = {
        "type": _TYPES[code][0],
        "dimension": "3",
        "space": "left-posterior-superior",
        "sizes": numbers_text(voxels.shape),
        "space directions": " ".join(vectors[:3]),
        "space origin": vectors[3],
        "endian": "little",
        "kinds": "domain domain domain",
    }
    return StoredVolume("NRRD", voxels.astype("<" + code, copy=False), affine, _clean(fields, {}))


def _read_header(stream: BinaryIO) -> tuple[dict[str, str], dict[str, str]]:
    if not stream.readline(16).startswith(b"NRRD000"):
        raise Refusal("it is not a NRRD file, whatever its name says")
    fields, keys = {}, {}
    while line := stream.readline(MAX_HEADER_BYTES).decode(errors="replace").rstrip("\r\n"):
        if stream.tell() > MAX_HEADER_BYTES:
            raise Refusal("its header is damaged: it has no end")
        if entry := re.match(r"([^#:][^:]*):([ =])(.*)", line):
            name, mark, value = entry.groups()
            if mark == "=":
                keys[name] = value.strip()
            else:
                fields[name.lower()] = value.strip()
    return fields, keys


def _placement(fields: dict[str, str], dimension: int) -> tuple[Floats, tuple[int, ...]]:
    """The affine, and which axes it belongs to."""
    space = fields.get("space", "").lower()
    if space not in _SPACES or "space directions" not in fields:
        raise Refusal(NO_ORIENTATION.format("it names no anatomical space with directions"))
    directions = [_vector(text) for text in re.findall(r"none|\([^)]*\)", fields["space directions"])]
    space_axes = tuple(axis for axis, direction in enumerate(directions) if direction)
    if len(space_axes) != 3 or not len(directions) == dimension == int(fields["dimension"]):
        raise Refusal("it does not have three axes in space")
    origin = _vector(fields.get("space origin", "(0,0,0)"))
    texts = (f"({numbers_text(vector, ',')})" if vector else "none" for vector in [origin, *directions])
    fields["space origin"], fields["space directions"] = next(texts), " ".join(texts)
    units = re.findall(r'"([^"]*)"', fields.get("space units", "")) or [""]
    affine = np.eye(4)
    affine[:3] = np.transpose([*(directions[axis] for axis in space_axes), origin]) * _MILLIMETRES.get(units[0], 1.0)
    affine[:2] *= np.reshape(_SPACES[space], (2, 1))
    return affine, space_axes


def _vector(text: str) -> list[float]:
    return [] if text == "none" else [float(number) for number in text.strip("()").split(",")]


def _read_data(
    stream: BinaryIO, size: int, fields: dict[str, str], shape: list[int], dtype: np.dtype[Any], axes: tuple[int, ...]
) -> NDArray[Any]:
    claimed = check_size(shape, dtype.itemsize, axes)
    encoding, skip = fields["encoding"].lower(), int(fields.get("byte skip", fields.get("byteskip", 0)))
    for _ in range(min(size, int(fields.get("line skip", fields.get("lineskip", 0))))):
        stream.readline()
    if encoding == "raw":
        stream.seek(max(stream.tell(), size - claimed) if skip == -1 else stream.tell() + skip)
        return read_values(stream, shape, dtype, size, axes)
    if encoding in ("ascii", "text", "txt") and not skip:
        return np.fromstring(stream.read(), dtype.newbyteorder("="), sep=" ").astype(dtype).reshape(shape, order="F")
    if encoding not in ("gzip", "gz", "bzip2", "bz2") or not 0 <= skip <= MAX_HEADER_BYTES:
        raise Refusal("its encoding is not supported; save it as raw or gzip")
    gzipped = encoding.startswith("g")
    with igzip.open(stream) if gzipped else bz2.open(stream) as unzipped:
        unzipped.read(skip)
        values = read_values(unzipped, shape, dtype, size * DEFLATE_RATIO if gzipped else np.inf, axes)
        unzipped.read(1)  # reaching the end is what tests the checksum
    return values


def _clean(fields: dict[str, str], keys: dict[str, str]) -> bytes:
    def plain(text: str) -> bool:
        return all(_PLAIN.fullmatch(word) for word in re.findall(r'[^\s(),"]+', text))

    lines = ["NRRD0005", *(f"{name}: {fields[name]}" for name in _KEPT), "encoding: gzip"]
    lines += [f"{name}: {fields[name]}" for name in _KEPT_IF_PLAIN if name in fields and plain(fields[name])]
    lines += [f"{name}:={value}" for name, value in keys.items() if _KEPT_KEYS.fullmatch(name) and plain(value)]
    return "\n".join([*lines, "", ""]).encode()
