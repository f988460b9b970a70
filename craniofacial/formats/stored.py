"""A volume as its file stores it, and the limits and checks that every volume format shares."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from craniofacial.arrays import Bools, Floats
from craniofacial.errors import Refusal
from craniofacial.surface.volume import Volume

MAX_VOXELS = 1024**3  # in one frame; a 0.4 mm head has about 640 ** 3
MAX_BYTES = 16 * 2**30  # in all frames together
MAX_EXTENT_MM = 3000.0
MAX_HEADER_BYTES = 2**24
DEFLATE_RATIO = 1032  # the most that gzip or zlib can expand
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
NO_ORIENTATION = "its header does not say how the voxels lie in the patient ({}); convert it again from the source"

_CHUNK_BYTES = 2**22
_CT_AIR = -1000.0


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True, eq=False)
class StoredVolume:
    """The numbers in a volume file, untouched, with what is needed to write them back.

    Attributes
    ----------
    format
        "NIfTI", "NRRD", "MGH", "MetaImage" or "DICOM".
    values
        In the file's type and byte order, fastest axis first. Axes other than `space_axes` count as frames.
    affine
        4 x 4, from indices along `space_axes` to RAS millimetres.
    header, footer
        What goes before and after the values in a clean file. They hold no text from the source.
    slope, intercept
        Real value = stored value * slope + intercept. Numbers, or arrays that broadcast against `values`.
    oriented
        False if the header gives voxel sizes only, so that `affine` says nothing of front, top or left.
    complete
        False if copies stand in for slices that a DICOM series lacks.
    """

    format: str
    values: NDArray[Any]
    affine: Floats
    header: bytes = b""
    footer: bytes = b""
    space_axes: tuple[int, ...] = (0, 1, 2)
    slope: float | Floats = 1.0
    intercept: float | Floats = 0.0
    oriented: bool = True
    complete: bool = True

    def __post_init__(self) -> None:
        if min(self.shape) < 2:
            raise Refusal("it holds a single slice, not a volume")
        if not spans_space(self.affine):
            raise Refusal(NO_ORIENTATION.format("its axes are zero, parallel or not numbers"))
        extent = float((np.linalg.norm(self.affine[:3, :3], axis=0) * self.shape).max())
        if not 1 <= extent <= MAX_EXTENT_MM:
            raise Refusal(f"its header makes it {extent:.3g} mm across, so its voxel size or unit is wrong")

    @property
    def shape(self) -> tuple[int, ...]:
        """The three sizes of the voxel grid."""
        return tuple(self.values.shape[axis] for axis in self.space_axes)

    @property
    def frame_count(self) -> int:
        return self.values.size // math.prod(self.shape)

    def frames(self) -> Iterator[Volume]:
        """Each frame in real values, all finite. A complex frame gives its magnitude."""
        values, slope, intercept = (
            np.moveaxis(np.broadcast_to(array, self.values.shape), self.space_axes, (0, 1, 2))
            for array in (self.values, self.slope, self.intercept)
        )
        scaled = np.any(self.slope != 1) or np.any(self.intercept != 0)
        for index in np.ndindex(values.shape[3:]):
            frame = (..., *index)
            voxels = np.abs(values[frame]) if values.dtype.kind == "c" else values[frame]
            with np.errstate(over="ignore", invalid="ignore"):
                if scaled:
                    voxels = np.multiply(voxels, slope[frame], dtype=np.float32, order="F")
                    voxels += intercept[frame]
                voxels = _finite(np.asfortranarray(voxels, voxels.dtype.newbyteorder("=")))
            yield Volume(voxels, self.affine)

    @cached_property
    def volume(self) -> Volume:
        """The head to look at: the only frame, or the mean of all."""
        frames = self.frames()
        if self.frame_count == 1:
            return next(frames)
        total = np.zeros(self.shape, np.float32, order="F")
        for frame in frames:
            total += frame.voxels
        return Volume(total / self.frame_count, self.affine)

    def slabs(self, cut: Bools | None = None, fill: float = 0.0) -> Iterator[NDArray[Any]]:
        """`values` in pieces along its last axis, with the real value `fill` under `cut` in every frame."""
        shape = self.values.shape
        step = max(1, _CHUNK_BYTES * shape[-1] // self.values.nbytes)
        pieces = [(..., slice(start, start + step)) for start in range(0, shape[-1], step)]
        if cut is None:
            yield from (self.values[piece] for piece in pieces)
            return
        if cut.shape != self.shape:
            raise Refusal(f"The cut was made for a grid of {cut.shape} voxels, but the file has {self.shape}.")
        frame_axes = [axis for axis in range(len(shape)) if axis not in self.space_axes]
        where = np.broadcast_to(np.expand_dims(cut, frame_axes), shape)
        air = np.broadcast_to(self._as_stored(fill), shape)
        for piece in pieces:
            slab = self.values[piece].copy(order="F")
            np.copyto(slab, air[piece], where=where[piece])
            yield slab

    def _as_stored(self, real: float) -> NDArray[Any]:
        stored = (np.asarray(real, float) - self.intercept) / self.slope
        if self.values.dtype.kind in "iu":
            limits = np.iinfo(self.values.dtype)
            stored = np.clip(np.rint(stored), limits.min, limits.max)
        return np.asarray(stored).astype(self.values.dtype)


def spans_space(affine: Floats) -> bool:
    """Whether a 4 x 4 matrix is finite, with three axes that are far from lying in one plane."""
    axes = affine[:3, :3]
    if not np.all(np.abs(affine) < 1e9):
        return False
    return bool(abs(np.linalg.det(axes)) > 0.1 * np.linalg.norm(axes, axis=0).prod())


def check_size(shape: Sequence[int], itemsize: int, space_axes: Sequence[int] = (0, 1, 2)) -> int:
    """The bytes that a header claims, unless they are past the limits."""
    sizes = " x ".join(map(str, shape))
    if len(shape) < 3:
        raise Refusal(f"it holds a picture of {sizes} pixels, not a volume")
    if min(shape) < 1 or len(shape) > 8:
        raise Refusal(f"its header is damaged: it gives a size of {sizes}")
    claimed = math.prod(shape) * itemsize
    if math.prod(shape[axis] for axis in space_axes) > MAX_VOXELS or claimed > MAX_BYTES:
        raise Refusal(
            f"its header claims {sizes} voxels; the limit is {MAX_VOXELS:,} a frame and {MAX_BYTES >> 30} GiB in all"
        )
    return claimed


def read_values(
    stream: Readable, shape: Sequence[int], dtype: np.dtype[Any], at_most: float, space_axes: Sequence[int] = (0, 1, 2)
) -> NDArray[Any]:
    """A read-only array, fastest axis first, from a stream that can give `at_most` bytes."""
    claimed = check_size(shape, dtype.itemsize, space_axes)
    truncated = Refusal(f"it is truncated: its header promises {claimed:,} bytes of voxels, and they are not there")
    if claimed > at_most:
        raise truncated
    buffer = np.empty(claimed, np.uint8)
    filled = 0
    while filled < claimed:
        chunk = stream.read(min(_CHUNK_BYTES, claimed - filled))
        if not chunk:
            raise truncated
        buffer.data[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    buffer.flags.writeable = False
    return buffer.view(dtype).reshape(shape, order="F")


def data_file(header_path: Path, name: str) -> Path:
    """The one file of voxels that a detached header names."""
    path = header_path.parent / name
    if name.upper().startswith("LIST") or "%" in name:
        raise Refusal("its voxels are spread over several files; save it as one file first")
    if not path.is_file():
        raise Refusal(f"the file that holds its voxels, {path.name}, is missing")
    return path


def numbers_text(numbers: Any, separator: str = " ") -> str:
    """Numbers as text that reads back exactly."""
    return separator.join(repr(float(number)).removesuffix(".0") for number in np.ravel(numbers))


def _finite(voxels: NDArray[Any]) -> NDArray[Any]:
    """NaN and infinity become air: zero, or that of CT where the values reach down to it."""
    if voxels.dtype.kind != "f" or (finite := np.isfinite(voxels)).all():
        return voxels
    is_ct = -1100 < voxels.min(where=finite & (voxels > -1100), initial=0) < -900
    return np.where(finite, voxels, _CT_AIR if is_ct else 0)
