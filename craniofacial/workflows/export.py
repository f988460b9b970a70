"""Applying a cut that was made elsewhere, such as in Slicer's scene, to the file that the volume came from."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craniofacial.errors import Refusal
from craniofacial.formats.output import check_outputs
from craniofacial.formats.stored import StoredVolume
from craniofacial.formats.volumes import volume_suffix, write_clean
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume
from craniofacial.workflows.deface_options import Options
from craniofacial.workflows.volume_scans import only_scan


def export_cut(
    source: Path, out: Path, mask: Volume, fill: float, options: Options | None = None, *, overwrite: bool = False
) -> list[str]:
    """Write `source` clean, with the real value `fill` under `mask`, and return sentences for the user.

    `mask` lies on the file's grid, with its axes in any order and direction. `out` is a volume file or, for DICOM,
    a folder. Of `options`, the settings that made the cut are recorded, and those for DICOM are used.
    """
    options, scan = options or Options(), only_scan([source])
    check_outputs([out], scan.files, overwrite)
    stored, stack = scan.read()
    cut = on_grid(mask, stored) != 0
    if stack is None or volume_suffix(out):
        write_clean(stored, out, cut, fill)
        return list(stack.notes if stack else ())
    from craniofacial.formats.dicom.write import write_series

    if out.is_dir() and any(path.suffix != ".dcm" for path in out.iterdir()):
        raise Refusal(f"{out} holds other files; choose a new folder for the series.")
    method, faceless = options.method_text, options.leaves_no_face
    return [*stack.notes, *write_series(stack, out, options.profile(out), cut, fill, method=method, faceless=faceless)]


def on_grid(volume: Volume, stored: StoredVolume) -> NDArray[Any]:
    """A volume's voxels with their axes turned and flipped into the file's."""
    to_volume = np.linalg.solve(volume.affine, stored.affine)
    axes = np.abs(to_volume[:3, :3]).argmax(axis=0)
    if sorted(axes) == [0, 1, 2] and tuple(np.take(volume.voxels.shape, axes)) == stored.shape:
        flipped = to_volume[axes, [0, 1, 2]] < 0
        last = np.subtract(stored.shape, 1)
        corners = np.array(list(product(*zip([0, 0, 0], last, strict=True))))
        if (
            np.abs(transform_points(to_volume, corners)[:, axes] - np.where(flipped, last - corners, corners)).max()
            < 0.25
        ):
            return np.flip(volume.voxels.transpose(axes), tuple(np.flatnonzero(flipped)))
    raise Refusal("The cut does not lie on the grid of the source file: the volume was moved, cropped or resampled.")
