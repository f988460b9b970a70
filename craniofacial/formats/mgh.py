"""FreeSurfer's MGH and MGZ. The tags after the scan parameters (command lines, paths) are left behind."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from craniofacial.errors import Refusal
from craniofacial.formats.nifti import open_maybe_gzipped
from craniofacial.formats.stored import MAX_HEADER_BYTES, NO_ORIENTATION, StoredVolume, read_values

_HEADER = np.dtype(
    [
        ("version", ">i4"),
        ("sizes", ">i4", 4),
        ("type", ">i4"),
        ("degrees_of_freedom", ">i4"),
        ("oriented", ">i2"),
        ("spacing", ">f4", 3),
        ("directions", ">f4", (3, 3)),
        ("centre", ">f4", 3),
    ]
)
_HEADER_BYTES = 284
_SCAN_PARAMETER_BYTES = 20  # TR, flip angle, TE, TI and field of view
_TYPES = {0: ">u1", 1: ">i4", 3: ">f4", 4: ">i2", 10: ">u2"}


def read_mgh(path: Path) -> StoredVolume:
    with ExitStack() as stack:
        stream, at_most = open_maybe_gzipped(stack, path)
        block = stream.read(_HEADER_BYTES)
        if len(block) < _HEADER_BYTES:
            raise Refusal("it is truncated: it ends inside its header")
        header = np.frombuffer(block, _HEADER, count=1)[0]
        if int(header["version"]) & ~0xFF00 != 1 or header["type"] not in _TYPES:  # the second byte holds an intent
            raise Refusal("it is not an MGH file, whatever its name says")
        if header["oriented"] <= 0:
            raise Refusal(NO_ORIENTATION.format("its RAS flag is not set"))
        values = read_values(stream, header["sizes"].tolist(), np.dtype(_TYPES[header["type"]]), at_most)
        footer = stream.read(MAX_HEADER_BYTES)[:_SCAN_PARAMETER_BYTES]
    affine = np.eye(4)
    with np.errstate(all="ignore"):
        affine[:3, :3] = header["directions"].T.astype(float) * header["spacing"]
        affine[:3, 3] = header["centre"] - affine[:3, :3] @ header["sizes"][:3] / 2
    values = values[..., 0] if values.shape[3] == 1 else values
    return StoredVolume("MGH", values, affine, block[: _HEADER.itemsize].ljust(_HEADER_BYTES, b"\0"), footer)
