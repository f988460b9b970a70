"""Writing a series back: the same images, cut, uncompressed and de-identified."""

from io import BytesIO
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid

from craniofacial.arrays import Bools
from craniofacial.formats.dicom.private import dropped_values
from craniofacial.formats.dicom.profile import Profile, clean_header
from craniofacial.formats.dicom.series import parsing, read_dataset
from craniofacial.formats.dicom.stack import Stack
from craniofacial.formats.output import atomic_path

_LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless}


def write_series(
    stack: Stack, folder: Path, profile: Profile, cut: Bools | None, fill: float, *, method: str, faceless: bool
) -> list[str]:
    """Write one numbered file for each of the source's, with the real value `fill` under `cut`.

    The folder appears whole or not at all. Returns sentences on values that were dropped but may be needed.
    """
    images = np.concatenate([slab.T for slab in stack.stored.slabs(cut, fill)])  # frame, slice, row, column
    notes: dict[str, None] = {}
    with atomic_path(folder) as partial:
        partial.mkdir()
        for number, (path, places) in enumerate(stack.places.items(), start=1):
            pixels = images[places[:, 1], places[:, 0]]
            encoded = BytesIO()
            with parsing(path):
                dataset = read_dataset(path)
                if places[0, 0] == 0:  # the frames of one slice tell of the whole series
                    notes |= dict.fromkeys(dropped_values(dataset, profile.retain))
                clean_header(dataset, profile, method, faceless)
                dataset = _with_pixels(dataset, pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes())
                dcmwrite(encoded, dataset, enforce_file_format=True)
            (partial / f"{number:05}.dcm").write_bytes(encoded.getbuffer())
    return list(notes)


def _with_pixels(dataset: Dataset, pixels: bytes) -> Dataset:
    """The dataset with new file meta information, an empty preamble and native pixel data."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _LOSSY:
        dataset.LossyImageCompression = "01"
    if not syntax.is_little_endian:
        dataset = Dataset({element.tag: element for element in dataset})
    dataset.preamble = bytes(128)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.HighBit = dataset.BitsStored - 1
    dataset.add_new("PixelData", "OB" if dataset.BitsAllocated <= 8 else "OW", pixels)
    return dataset
