"""Reading any volume, and writing it back with a clean header."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from isal import igzip, isal_zlib

from craniofacial.arrays import Bools
from craniofacial.errors import Refusal
from craniofacial.formats.metaimage import read_metaimage
from craniofacial.formats.mgh import read_mgh
from craniofacial.formats.nifti import new_nifti, read_nifti
from craniofacial.formats.nrrd import new_nrrd, read_nrrd
from craniofacial.formats.output import atomic_path
from craniofacial.formats.reading import check_file, reading
from craniofacial.formats.stored import MAX_BYTES, StoredVolume
from craniofacial.surface.volume import Volume

_READERS = {"NIfTI": read_nifti, "NRRD": read_nrrd, "MGH": read_mgh, "MetaImage": read_metaimage}
_FORMATS = {".nii.gz": "NIfTI", ".nii": "NIfTI", ".nrrd": "NRRD", ".mgz": "MGH", ".mgh": "MGH", ".mha": "MetaImage"}
_ATTACHED = {".hdr": ".nii", ".nhdr": ".nrrd", ".mhd": ".mha"}  # a detached header is written back as one file
SUFFIXES = (*_FORMATS, *_ATTACHED)


def volume_suffix(path: Path) -> str | None:
    """The ending, in lower case, that makes `path` the name of a volume file."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)


def written_name(path: Path) -> str:
    """The name under which a volume file is written back."""
    suffix = volume_suffix(path)
    return path.stem + _ATTACHED[suffix] if suffix in _ATTACHED else path.name


def read_volume(path: Path | str) -> StoredVolume:
    """A NIfTI, NRRD, MGH or MetaImage file, or a DICOM file or folder that holds one image series.

    `.volume` of the result is the head, in RAS.
    """
    path = Path(path)
    suffix = volume_suffix(path)
    with reading(path):
        if not path.is_dir():
            check_file(path, 2 * MAX_BYTES)
        if suffix is None or path.is_dir():
            from craniofacial.formats.dicom.series import only_series
            from craniofacial.formats.dicom.stack import read_stack

            return read_stack(only_series(path).files).stored
        name = _FORMATS[_ATTACHED.get(suffix, suffix)]
        with _damage_refused(name):
            return _READERS[name](path)


def write_clean(stored: StoredVolume, path: Path | str, cut: Bools | None = None, fill: float = 0.0) -> None:
    """Write a volume atomically, with no text from its source, and the real value `fill` under `cut`.

    `cut` is on the file's own grid (`stored.shape`) and applies to every frame. Other voxels keep their bits.
    The name of `path` must be one of the source's format, or of NIfTI.
    """
    path = Path(path)
    if output_format(path) != stored.format:
        stored = _converted(stored, output_format(path))
    with atomic_path(path) as partial, ExitStack() as stack:
        file = stack.enter_context(partial.open("wb"))
        stream: BufferedIOBase = file
        if stored.format == "NRRD":
            file.write(stored.header)
        if path.suffix.lower() in (".gz", ".mgz", ".nrrd"):
            stream = stack.enter_context(igzip.IGzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0))
        if stored.format != "NRRD":
            stream.write(stored.header)
        for slab in stored.slabs(cut, fill):
            stream.write(slab.ravel(order="F").view(np.uint8).data)
        stream.write(stored.footer)


def write_volume(path: Path | str, volume: Volume) -> None:
    """Write a volume that came from no file, as .nii, .nii.gz or .nrrd."""
    voxels = volume.voxels.astype(np.uint8) if volume.voxels.dtype == bool else volume.voxels
    new = new_nrrd if output_format(Path(path)) == "NRRD" else new_nifti
    write_clean(new(voxels, volume.affine), path)


def output_format(path: Path) -> str:
    suffix = volume_suffix(path)
    if suffix not in _FORMATS:
        raise Refusal(f"The name of the output, {path.name}, must end in one of {', '.join(_FORMATS)}.")
    return _FORMATS[suffix]


def _converted(stored: StoredVolume, target: str) -> StoredVolume:
    if target != "NIfTI":
        raise Refusal(f"A {stored.format} volume cannot be written as {target}: keep its format, or use .nii.gz.")
    if np.ptp(stored.slope) or np.ptp(stored.intercept) or not stored.complete:
        raise Refusal("NIfTI cannot hold slices that are unevenly spaced or scaled. Give a folder as the output.")
    if b"DWMRI_" in stored.header:
        raise Refusal("NIfTI cannot hold its diffusion gradients. Write it as .nrrd.")
    values = np.moveaxis(stored.values, stored.space_axes, (0, 1, 2))
    values = values[..., 0] if values.shape[3:] == (1,) else values
    return new_nifti(values, stored.affine, float(np.max(stored.slope)), float(np.max(stored.intercept)))


@contextmanager
def _damage_refused(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except EOFError as error:
        raise Refusal("it is truncated: its compressed data ends early") from error
    except MemoryError as error:
        raise Refusal("there is not enough memory to read it") from error
    except KeyError as error:
        raise Refusal(f"its {name} header is incomplete or damaged, at {error}") from error
    except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
        raise Refusal(getattr(error, "strerror", None) or "its compressed data is damaged") from error
    except (ValueError, OverflowError) as error:
        raise Refusal(f"it is not a valid {name} file: a number in it is missing or malformed") from error
