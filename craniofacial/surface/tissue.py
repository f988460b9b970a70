"""A scan of any modality on a grid of about 2 mm, scaled so that air is 0 and soft tissue 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume

WORKING_STEP = 2.0  # mm
TOO_NOISY = 0.5  # the noise from which a face may go unseen
_LARGEST_FIELD = 2500.0  # mm along an axis; a whole-body scan is shorter
_MOST_WORKING_VOXELS = 120_000_000
_MOST_INTERPOLATED_VOXELS = 8_000_000
_BELOW_CT_AIR = -1100  # scanners pad the corners of a CT with a value below this


@dataclass(frozen=True, eq=False)
class Tissue:
    """A coarse scan with air at 0 and typical tissue at 1.

    Attributes
    ----------
    image
        The scaled voxels, float32.
    noise
        The scaled value that noise in the air stays under.
    air
        The value that stands for air in the original voxels: 0 in MR and PET, about -1000 in CT.
    thickness
        The longest side of the original voxels, in millimetres.
    """

    image: Volume
    noise: float
    air: float
    thickness: float

    @property
    def is_ct(self) -> bool:
        """Whether the values are Hounsfield units, which have no bias and show the scalp as plainly as the brain."""
        return _BELOW_CT_AIR < self.air < -900


def find_tissue(volume: Volume) -> Tissue:
    """Tell air from tissue, whichever is the brighter."""
    _check_grid(volume)
    speckled = _has_speckled_air(volume.voxels)
    coarse = resampled(_unlike_speckle(volume) if speckled else volume, WORKING_STEP)
    values = coarse.voxels
    known = np.isfinite(values)
    sample = values[::2, ::2, ::2][known[::2, ::2, ::2]]
    if sample.size == 0:
        raise Refusal("The volume holds no numbers.")
    lowest = sample.min()
    if lowest < _BELOW_CT_AIR and 0.01 < np.mean(padding := sample < lowest + 1) < 0.9:
        lowest = np.percentile(sample[~padding], 10)
    values = np.maximum(values if known.all() else np.where(known, values, lowest), lowest)

    sample = values[::2, ::2, ::2]
    rim = _edges(values)
    low, high = np.percentile(sample, [0.5, 99.5])
    sign = -1.0 if np.percentile(rim, 30) > (low + high) / 2 else 1.0
    air, noise, level = _levels(sign * sample.ravel(), sign * rim)
    values -= np.float32(sign * air)
    values *= np.float32(sign / (level - air))
    magnitude_image = speckled or (sign > 0 and -0.1 * level < low < 0.3 * level)
    fill = 0.0 if magnitude_image else sign * air
    noise = max(noise / (level - air), TOO_NOISY * speckled)
    return Tissue(Volume(values, coarse.affine), noise, fill, float(volume.spacing.max()))


def _check_grid(volume: Volume) -> None:
    if volume.voxels.ndim != 3 or min(volume.voxels.shape) < 4:
        raise Refusal("The image is not a volume of at least 4 slices, so no face can be found in it.")
    if not np.isfinite(volume.affine).all() or abs(np.linalg.det(volume.affine[:3, :3])) < 1e-12:
        raise Refusal("The volume's header gives its voxels no size.")
    field = volume.spacing * volume.voxels.shape
    if field.max() > _LARGEST_FIELD or field.min() < 8 or field.prod() > _MOST_WORKING_VOXELS * WORKING_STEP**3:
        size = " x ".join(f"{length:.3g}" for length in field)
        raise Refusal(f"The volume measures {size} mm, which is no scan of a head; check its voxel size and unit.")


def _has_speckled_air(voxels: NDArray[Any]) -> bool:
    """Whether the air is far rougher than the head and spans its values, as in a ratio image such as MP2RAGE's."""
    sample = voxels[:, ::4, ::4].astype(np.float32)
    if not np.isfinite(sample).all():
        return False
    steps = np.abs(np.diff(sample, axis=0))
    air, middle = np.median(_edges(steps)), np.median(steps[tuple(slice(n // 3, n - n // 3) for n in steps.shape)])
    return bool(air > 2 * middle and air > 0.12 * np.ptp(np.percentile(sample[::4], [1, 99])))


def _unlike_speckle(volume: Volume) -> Volume:
    """An image that is bright where the voxels are smoother than the air, or their mean is not the air's."""
    values = volume.voxels.astype(np.float32)
    air, spread = _edges(values).mean(), _edges(values).std()
    mean = ndimage.uniform_filter(values, 3)
    smooth = ndimage.gaussian_filter(np.abs(values - mean) < 0.35 * spread, 1.2, output=np.float32)
    apart = np.abs(ndimage.gaussian_filter(values, 1.0) - air) / spread
    return Volume(np.clip(np.maximum(1.4 * smooth - 0.4, 1.4 * apart - 0.2), 0, 1), volume.affine)


def _edges(values: Floats) -> Floats:
    """The voxels along the twelve edges of the field of view, where a head leaves air."""
    ends = [0, 1, -2, -1]
    return np.concatenate(
        [values.take(ends, axis, mode="wrap").take(ends, axis - 1, mode="wrap").ravel() for axis in range(3)]
    )


def _levels(sample: Floats, rim: Floats) -> tuple[float, float, float]:
    """The level of air, the height of its noise, and the level of tissue, where tissue is the brighter."""
    air, top = float(np.percentile(rim, 30)), float(np.percentile(sample, 99.5))
    if top <= air:
        top = float(sample.max())
    if top <= air:
        raise Refusal("The volume is blank.")
    bright = sample > air + 0.15 * (top - air)
    level = float(np.median(sample[bright]))
    dark = sample[sample < air + 0.4 * (level - air)]
    measured = dark[dark != air]  # padding and another tool's fill say nothing of the noise
    if len(measured) > 0.7 * bright.sum():
        dark = measured
    lower, middle = np.percentile(dark, [16, 50])
    return float(middle), float(4 * (middle - lower)), level


def resampled(volume: Volume, step: float) -> Volume:
    """The volume as float32 with voxels near `step` mm: thin slices averaged, thick ones interpolated."""
    voxels, affine = volume.voxels, volume.affine.astype(float)
    if abs(voxels.strides[0]) < abs(voxels.strides[2]):
        voxels, affine = voxels.T, affine[:, [2, 1, 0, 3]]
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    counts = np.clip(step / spacing + 0.6, 1, np.array(voxels.shape) // 2).astype(int)
    voxels = block_means(voxels, counts)
    affine[:, 3] += affine[:, :3] @ (counts - 1) / 2
    affine[:, :3] *= counts
    for axis in range(3):
        if (count := int(spacing[axis] / step + 0.6)) > 1 and voxels.size * count < _MOST_INTERPOLATED_VOXELS:
            voxels = _interpolated(voxels, axis, count)
            affine[:, axis] /= count
    return Volume(voxels, affine)


def block_means(voxels: NDArray[Any], counts: Iterable[int]) -> Floats:
    """A new float32 array of the means of whole blocks with these counts of voxels along each axis."""
    size = 1
    for axis, count in enumerate(counts):
        end = voxels.shape[axis] // count * count
        first, *others = (voxels[(slice(None),) * axis + (slice(start, end, count),)] for start in range(count))
        with np.errstate(invalid="ignore", over="ignore"):
            voxels = first.astype(np.float32, order="C")
            for other in others:
                voxels += other
        size *= count
    voxels /= size
    return voxels


def _interpolated(voxels: Floats, axis: int, count: int) -> Floats:
    last = voxels.shape[axis] - 1
    below, part = np.divmod(np.arange(last * count + 1), count)
    share = (part / count).astype(np.float32).reshape([-1 if other == axis else 1 for other in range(3)])
    with np.errstate(invalid="ignore"):
        return voxels.take(below, axis) * (1 - share) + voxels.take(np.minimum(below + 1, last), axis) * share


def values_at(volume: Volume, points: Floats, outside: float = np.nan) -> Floats:
    """Interpolated values at RAS points (..., 3)."""
    indices = transform_points(np.linalg.inv(volume.affine), points.reshape(-1, 3)).T
    values = ndimage.map_coordinates(volume.voxels, indices, np.float32, order=1, cval=outside)
    return np.asarray(values).reshape(points.shape[:-1])


def room_in_view(volume: Volume, points: Floats) -> Floats:
    """Millimetres from RAS points (..., 3) to the edge of the field of view; negative outside it."""
    indices = transform_points(np.linalg.inv(volume.affine), points)
    room = np.minimum(indices, np.subtract(volume.voxels.shape, 1) - indices) * volume.spacing
    return np.minimum(np.minimum(room[..., 0], room[..., 1]), room[..., 2])


def nearest_values(volume: Volume, points: Floats, overhang: int = 0) -> NDArray[Any]:
    """The values of the voxels that hold RAS points (..., 3); zero from `overhang` voxels outside the volume."""
    indices = np.moveaxis(np.rint(transform_points(np.linalg.inv(volume.affine), points)).astype(np.intp), -1, 0)
    clipped = [np.clip(index, 0, length - 1) for index, length in zip(indices, volume.voxels.shape, strict=True)]
    return np.where(np.abs(indices - clipped).max(axis=0) <= overhang, volume.voxels[tuple(clipped)], 0)
