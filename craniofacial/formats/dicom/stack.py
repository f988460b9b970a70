"""A DICOM series as one volume: slices ordered by position, on an even grid that may be sheared."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import get_decoder, pixel_array

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.dicom.jpeg import plugin_for
from craniofacial.formats.dicom.series import frame_count, frame_value, parsing, read_dataset
from craniofacial.formats.stored import LPS_TO_RAS, StoredVolume, check_size, spans_space

SAME_PLACE_MM = 0.05
OFF_GRID_MM = 0.3  # how far a slice may lie from its place on the grid
MAX_GAP_MM = 20.0


@dataclass(frozen=True, eq=False)
class Stack:
    """A series that has been read.

    Attributes
    ----------
    stored
        Values (column, row, slice, frame). Where the series has no image, a copy of the nearest stands in.
    places
        For each file, in the order of the slices, the slice and frame (n, 2) of each of its images.
    notes
        What is irregular about the geometry.
    """

    stored: StoredVolume
    places: dict[Path, Ints]
    notes: tuple[str, ...]


class _Image(NamedTuple):
    order: tuple[int, int, str]
    path: Path
    corner: Floats
    steps: Floats  # (2, 3): millimetres in LPS from one column, and from one row, to the next
    slope: float
    intercept: float


def read_stack(files: Sequence[Path]) -> Stack:
    """The files of one `Series`."""
    images, datasets, claimed = [], {}, 0
    for path in files:
        with parsing(path):
            dataset = datasets[path] = read_dataset(path, pixels=True)
            claimed += frame_count(dataset)
            plane, itemsize = (int(dataset.Columns), int(dataset.Rows)), max(1, dataset.BitsAllocated // 8)
            check_size((*plane, 1, claimed), itemsize)
            images += _images(path, dataset)
    images.sort(key=lambda image: image.order)
    affine, slices, notes = _grid(images, plane)
    frames, counts = np.zeros_like(slices), np.zeros(slices.max() + 1, int)
    for index, place in enumerate(slices):
        frames[index] = counts[place]
        counts[place] += 1
    shape = (*plane, len(counts), int(counts.max()))
    check_size(shape, itemsize)
    if len(set(counts[counts > 0])) > 1:
        notes.append("Some slices have fewer repeats than others.")

    rows: dict[Path, list[int]] = {}
    for index, image in enumerate(images):
        rows.setdefault(image.path, []).append(index)
    places = {path: np.column_stack([slices[indices], frames[indices]]) for path, indices in rows.items()}
    places = dict(sorted(places.items(), key=lambda item: tuple(item[1][0, ::-1])))
    values = np.empty(0)
    for path, place in places.items():
        with parsing(path):
            pixels = _pixels(path, datasets.pop(path)).reshape(len(place), *plane[::-1])
        if not values.size:
            values = np.empty(shape, pixels.dtype.newbyteorder("="), order="F")
        values.T[place[:, 1], place[:, 0]] = pixels
    scaling = np.zeros((2, *shape[2:]))
    scaling[:, slices, frames] = np.transpose([(image.slope, image.intercept) for image in images])
    for frame in range(shape[3]):
        present = np.flatnonzero(counts > frame)
        for absent in np.flatnonzero(counts <= frame):
            nearest = present[np.abs(present - absent).argmin()]
            values[..., absent, frame] = values[..., nearest, frame]
            scaling[:, absent, frame] = scaling[:, nearest, frame]
    values.flags.writeable = False
    affine, complete = LPS_TO_RAS @ affine, bool(counts.min() == counts.max())
    stored = StoredVolume("DICOM", values, affine, slope=scaling[0], intercept=scaling[1], complete=complete)
    return Stack(stored, places, tuple(notes))


def _images(path: Path, dataset: Dataset) -> list[_Image]:
    count = frame_count(dataset)
    if count > 1 and len(dataset.get("PerFrameFunctionalGroupsSequence", ())) != count:
        raise Refusal(f"{path.name} does not give a position for each of its frames")
    images = []
    for frame in range(count):
        axes = np.array(frame_value(dataset, frame, "PlaneOrientationSequence", "ImageOrientationPatient"), float)
        spacing = np.array(frame_value(dataset, frame, "PixelMeasuresSequence", "PixelSpacing"), float)
        corner = np.array(frame_value(dataset, frame, "PlanePositionSequence", "ImagePositionPatient"), float)
        slope = float(frame_value(dataset, frame, "PixelValueTransformationSequence", "RescaleSlope", 1)) or 1.0
        intercept = float(frame_value(dataset, frame, "PixelValueTransformationSequence", "RescaleIntercept", 0))
        steps = axes.reshape(2, 3) * spacing.reshape(2, 1)[::-1]  # PixelSpacing gives that of the rows first
        if not np.all(np.abs([*steps.flat, *corner.reshape(3), slope, intercept]) < 1e12):
            raise Refusal(f"{path.name} has a position or scaling that is not a number")
        order = (int(dataset.get("InstanceNumber") or 0), frame, str(dataset.SOPInstanceUID))
        images.append(_Image(order, path, corner, steps, slope, intercept))
    return images


def _pixels(path: Path, dataset: Dataset) -> NDArray[Any]:
    """Decoded, less any overlay in the unused high bits."""
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        plugin = plugin_for(syntax)
        is_readable = get_decoder(syntax).is_available
    except NotImplementedError:
        is_readable = False
    if not is_readable:
        raise Refusal(f"{path.name} is compressed as {syntax.name}, which no installed decoder reads")
    return pixel_array(dataset, raw=True, decoding_plugin=plugin, correct_unused_bits=True)


def _grid(images: list[_Image], plane: tuple[int, int]) -> tuple[Floats, Ints, list[str]]:
    """The affine to LPS, each image's slice on it, and what is irregular."""
    steps, corners = images[0].steps, np.array([image.corner for image in images])
    if max(np.abs(image.steps - steps).max() for image in images) * max(plane) > 2 * OFF_GRID_MM:
        raise Refusal("its slices are not parallel")
    normal = np.cross(*steps)
    if not spans_space(np.column_stack([*steps, normal])):
        raise Refusal("its slices have no usable orientation or pixel size")
    normal /= np.linalg.norm(normal)
    depths = corners @ normal
    first, last = corners[depths.argmin()], corners[depths.argmax()]
    depths -= depths.min()
    gaps = np.diff(np.sort(depths))
    gaps = gaps[gaps > SAME_PLACE_MM]
    if not len(gaps):
        raise Refusal("it holds a single slice, not a volume")
    if gaps.max() > MAX_GAP_MM:
        raise Refusal(f"slices are missing: it has a gap of {gaps.max():.0f} mm")

    usual = float(np.median(gaps))
    typical = gaps[np.abs(gaps - usual) < 0.1 * usual]
    for spacing in (typical.mean() if len(typical) else usual, *(gaps.min() / n for n in range(1, 5)), OFF_GRID_MM):
        count = max(1, round(depths.max() / spacing))
        slices = np.rint(depths / depths.max() * count).astype(int)
        if np.abs(depths - slices * depths.max() / count).max() <= OFF_GRID_MM and len(set(slices)) > len(gaps):
            break
    step = (last - first) / count
    if np.linalg.norm(corners - first - np.outer(slices, step), axis=1).max() > 2 * OFF_GRID_MM:
        raise Refusal("its slices do not lie along one line")

    notes = []
    if gaps.max() > 1.2 * gaps.min():
        notes.append(
            f"Slices are missing or unevenly spaced: the gaps run from {gaps.min():.3g} to {gaps.max():.3g} mm."
        )
    if (tilt := np.degrees(np.arccos(min(1.0, step @ normal / np.linalg.norm(step))))) > 0.5:
        notes.append(f"The gantry was tilted by {tilt:.1f} degrees; the slices keep their places.")
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, step, first])
    return affine, slices, notes
