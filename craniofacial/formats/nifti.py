"""NIfTI-1 and NIfTI-2.

The clean header is built up from zeros with the numeric fields below, so no text or extension can come through,
and no field is recomputed. The offsets are those of nifti1.h and nifti2.h.
"""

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
    NO_ORIENTATION,
    StoredVolume,
    data_file,
    read_values,
    spans_space,
)

_FIELDS = {  # name: type and offset in NIfTI-1, then in NIfTI-2
    "sizeof_hdr": (("i4", 0), ("i4", 0)),
    "magic": (("S4", 344), ("S8", 4)),
    "dim_info": (("u1", 39), ("u1", 524)),
    "dim": (("8i2", 40), ("8i8", 16)),
    "intent_p": (("3f4", 56), ("3f8", 80)),
    "intent_code": (("i2", 68), ("i4", 504)),
    "datatype": (("i2", 70), ("i2", 12)),
    "bitpix": (("i2", 72), ("i2", 14)),
    "slice_start": (("i2", 74), ("i8", 224)),
    "pixdim": (("8f4", 76), ("8f8", 104)),
    "vox_offset": (("f4", 108), ("i8", 168)),
    "scl": (("2f4", 112), ("2f8", 176)),
    "slice_end": (("i2", 120), ("i8", 232)),
    "slice_code": (("u1", 122), ("i4", 496)),
    "xyzt_units": (("u1", 123), ("i4", 500)),
    "cal": (("2f4", 124), ("2f8", 192)),
    "slice_duration": (("f4", 132), ("f8", 208)),
    "toffset": (("f4", 136), ("f8", 216)),
    "qform_code": (("i2", 252), ("i4", 344)),
    "sform_code": (("i2", 254), ("i4", 348)),
    "quatern": (("3f4", 256), ("3f8", 352)),
    "qoffset": (("3f4", 268), ("3f8", 376)),
    "srow": (("(3,4)f4", 280), ("(3,4)f8", 400)),
}
_MAGIC = {348: b"n+1", 540: b"n+2\0\r\n\x1a\n"}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "c8", 64: "f8"}
_TYPES |= {256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8", 1792: "c16"}
_COLOUR_CHANNELS = {128: 3, 2304: 4}
_MILLIMETRES = {1: 1000.0, 3: 0.001}


def read_nifti(path: Path) -> StoredVolume:
    """A .nii or .nii.gz file, or a .hdr with its .img."""
    with ExitStack() as stack:
        stream, at_most = open_maybe_gzipped(stack, path)
        header, order = _read_header(stream)
        if header["magic"].item().startswith(b"ni"):
            image = path.with_suffix(".IMG" if path.suffix.isupper() else ".img")
            stream, at_most = open_maybe_gzipped(stack, data_file(path, image.name))
        if not stream.tell() <= header["vox_offset"] <= at_most or not 1 <= header["dim"][0] <= 7:
            raise Refusal("it is truncated, or its header is damaged")
        affine, oriented = _placement(header)
        shape, code = header["dim"][1 : header["dim"][0] + 1].tolist(), int(header["datatype"])
        space_axes, (slope, intercept) = (0, 1, 2), header["scl"].tolist()
        if code in _COLOUR_CHANNELS and len(shape) >= 3:
            shape, code, space_axes, slope = [_COLOUR_CHANNELS[code], *shape], 2, (1, 2, 3), 0
        if code not in _TYPES:
            raise Refusal(f"its voxels are of NIfTI data type {code}, which is not supported")
        stream.seek(int(header["vox_offset"]))
        values = read_values(stream, shape, np.dtype(order + _TYPES[code]), at_most, space_axes)
        stream.read(1)  # reaching the end is what makes gzip test its checksum
    if slope == 0 or not np.isfinite(slope):
        slope, intercept = 1.0, 0.0
    intercept = intercept if np.isfinite(intercept) else 0.0
    return StoredVolume("NIfTI", values, affine, _clean(header), b"", space_axes, slope, intercept, oriented)


def new_nifti(values: NDArray[Any], affine: Floats, slope: float = 1.0, intercept: float = 0.0) -> StoredVolume:
    """A NIfTI-1 volume of `values` (i, j, k, ...), placed by its sform."""
    codes = {np.dtype(name): code for code, name in _TYPES.items()}
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype not in codes or max(values.shape) >= 2**15:
        raise Refusal(f"NIfTI cannot hold {values.shape} voxels of type {values.dtype}.")
    header = np.zeros((), _header_type(348, "="))
    header["dim"] = [values.ndim, *values.shape, *[1] * (7 - values.ndim)]
    header["datatype"], header["bitpix"] = codes[values.dtype], 8 * values.itemsize
    header["pixdim"] = [1, *np.linalg.norm(affine[:3, :3], axis=0), 1, 1, 1, 1]
    header["scl"], header["xyzt_units"] = (slope, intercept), 2
    header["sform_code"], header["srow"] = 1, affine[:3]
    return StoredVolume("NIfTI", values, affine, _clean(header), slope=slope, intercept=intercept)


def open_maybe_gzipped(stack: ExitStack, path: Path) -> tuple[BinaryIO, int]:
    """The file's contents, unzipped if its name says so, and the most bytes they can come to."""
    stream = stack.enter_context(path.open("rb"))
    named_so, is_so = path.suffix.lower() in (".gz", ".mgz"), stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    if named_so != is_so and path.suffix.lower() != ".img":
        raise Refusal(f"it is wrongly named: it ends in {path.suffix} but is {'' if is_so else 'not '}gzipped")
    if named_so:
        return stack.enter_context(igzip.open(stream)), path.stat().st_size * DEFLATE_RATIO
    return stream, path.stat().st_size


def _header_type(size: int, order: str) -> np.dtype[Any]:
    formats, offsets = zip(*(field[size == 540] for field in _FIELDS.values()), strict=True)
    layout: Any = {"names": list(_FIELDS), "formats": formats, "offsets": offsets, "itemsize": size}
    return np.dtype(layout).newbyteorder(order)


def _read_header(stream: BinaryIO) -> tuple[NDArray[Any], str]:
    start = stream.read(4)
    sizes = {"<": int.from_bytes(start, "little"), ">": int.from_bytes(start, "big")}
    order = next((order for order, size in sizes.items() if size in _MAGIC), None)
    if order is None:
        raise Refusal("it is not a NIfTI file, whatever its name says")
    block = start + stream.read(sizes[order] - len(start))
    if len(block) < sizes[order]:
        raise Refusal("it is truncated: it ends inside its header")
    header = np.frombuffer(block, _header_type(sizes[order], order)).reshape(())
    if header["magic"].item()[:3] not in (b"n+1", b"ni1", b"n+2", b"ni2"):
        raise Refusal(NO_ORIENTATION.format("it is in the Analyze format"))
    return header, order


def _placement(header: NDArray[Any]) -> tuple[Floats, bool]:
    """The affine, from a usable sform, else the qform, else the voxel sizes alone; and whether it is oriented."""
    affine, oriented = np.eye(4), True
    with np.errstate(all="ignore"):
        affine[:3] = header["srow"]
        if header["sform_code"] <= 0 or not spans_space(affine):
            affine = np.diag([*np.abs(header["pixdim"][1:4]), 1.0])
            if oriented := bool(header["qform_code"] > 0):
                b, c, d = header["quatern"].astype(float)
                a = np.sqrt(max(0.0, 1 - b * b - c * c - d * d))
                cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
                rotation = np.eye(3) + 2 * (a * cross + cross @ cross) / (a * a + b * b + c * c + d * d)
                affine[:3, :3] = rotation @ affine[:3, :3] * [1, 1, -1 if header["pixdim"][0] < 0 else 1]
                affine[:3, 3] = header["qoffset"]
        affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    return affine, oriented


def _clean(header: NDArray[Any]) -> bytes:
    size = header.dtype.itemsize
    block = bytearray(size + 4)  # the last four bytes say that no extension follows
    clean = np.frombuffer(block, header.dtype, count=1)
    for name in _FIELDS:
        clean[name] = header[name]
    clean["sizeof_hdr"], clean["vox_offset"], clean["magic"] = size, len(block), _MAGIC[size]
    return bytes(block)
