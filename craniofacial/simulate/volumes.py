"""Simulated head volumes, whose brain and landmarks are known exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.face.prior import landmarks_of
from craniofacial.simulate.anatomy import Axes, tissue_map
from craniofacial.simulate.scans import simulate_head
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.volume import Volume


@dataclass(frozen=True, eq=False)
class HeadScan:
    """A volume, its brain (with the fluid round it) on the same grid, and named points in RAS."""

    volume: Volume
    brain: Bools
    landmarks: Mapping[str, Floats]


@dataclass(frozen=True)
class _Contrast:
    values: tuple[float, ...]  # in the order of `Tissue`
    noise: float
    blur: float = 0.0  # millimetres, beyond the voxel's own width


_CONTRASTS = {
    #                air skin fat  muscle bone marrow fluid grey white eye
    "T1": _Contrast((0, 450, 900, 330, 50, 600, 110, 420, 620, 130), 12),
    "T2": _Contrast((0, 260, 560, 150, 35, 330, 1000, 450, 320, 980), 12),
    "FLAIR": _Contrast((0, 320, 620, 230, 40, 380, 60, 540, 420, 80), 14),
    "PD": _Contrast((0, 560, 880, 480, 60, 600, 760, 740, 620, 720), 12),
    "CT": _Contrast((-1000, 40, -90, 50, 1200, 450, 8, 38, 28, 12), 8),
    "PET": _Contrast((0, 1100, 900, 1300, 500, 900, 700, 9000, 3500, 700), 60, 2.0),
}
MODALITIES = tuple(_CONTRASTS)
_ADULT_COVER, _INFANT_COVER = 11.0, 5.0  # millimetres of scalp and skull
_AIR_AROUND = 10.0
_SUBVOXELS = (2, 2, 4)  # finest from back to front, where the face's depth is read


def simulate_volume(
    rng: np.random.Generator, modality: str = "T1", *, spacing: float = 1.0, infancy: float = 0.0
) -> HeadScan:
    """A scan of a random head from the prior; `infancy` runs from adult (0) to one year old (1)."""
    head = simulate_head(rng, infancy)
    return volume_of_head(head, landmarks_of(head.points), rng, modality, spacing=spacing, infancy=infancy)


def volume_of_head(
    head: Mesh,
    landmarks: Mapping[str, Floats],
    rng: np.random.Generator,
    modality: str = "T1",
    *,
    spacing: float = 1.0,
    infancy: float = 0.0,
) -> HeadScan:
    """An upright int16 scan of a head given, with its landmarks, in the face frame; `infancy` thins the skull."""
    if modality not in _CONTRASTS:
        raise Refusal(f"There is no simulated modality '{modality}'; choose from {', '.join(MODALITIES)}.")
    axes = _field_of_view(head, landmarks, spacing, rng)
    filled = _filled_fraction(head, axes, spacing)
    cover = (_ADULT_COVER + infancy * (_INFANT_COVER - _ADULT_COVER)) * rng.uniform(0.88, 1.12)
    tissues, brain = tissue_map(filled > 0.5, axes, landmarks, cover, rng)

    contrast = _CONTRASTS[modality]
    air = contrast.values[0]
    signal = (np.array(contrast.values, np.float32) - air)[tissues] * filled
    signal = ndimage.gaussian_filter(signal, np.hypot(0.45, contrast.blur / spacing), truncate=2.5)
    signal += contrast.noise * rng.standard_normal(signal.shape, np.float32)
    voxels = (signal + air if air else np.abs(signal)).round().astype(np.int16)

    to_face = np.diag([spacing, spacing, spacing, 1.0])
    to_face[:3, 3] = [axis[0] for axis in axes]
    from_stored = np.array([[-1, 0, 0, len(axes[0]) - 1], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    voxels, brain = (np.asfortranarray(array[::-1].swapaxes(1, 2)) for array in (voxels, brain))
    in_ras = {name: transform_points(FACE_TO_RAS, point) for name, point in landmarks.items()}
    return HeadScan(Volume(voxels, FACE_TO_RAS @ to_face @ from_stored), brain, in_ras)


def _field_of_view(head: Mesh, landmarks: Mapping[str, Floats], spacing: float, rng: np.random.Generator) -> Axes:
    """From a little under the chin to over the vertex; the lattice falls anywhere on the head, as in a scanner."""
    chin = landmarks["gn"][1]
    points = head.points[head.points[:, 1] > chin]
    low, high = points.min(axis=0) - _AIR_AROUND, points.max(axis=0) + _AIR_AROUND
    low[1] = chin - 0.2 * (landmarks["se"][1] - chin)
    x, y, z = (np.arange(a, b, spacing) for a, b in zip(low - rng.uniform(0, spacing, 3), high, strict=True))
    return x, y, z


def _filled_fraction(head: Mesh, axes: Axes, spacing: float) -> Floats:
    """How much of each voxel (x, y, z) is inside the head, which need be closed only within the field of view."""
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

    from craniofacial.surface.polydata import to_polydata

    corner = np.array([axis[0] for axis in axes]) - spacing / 2
    indices = (head.points - corner) / spacing * _SUBVOXELS - 0.5
    surface = to_polydata(Mesh(indices[:, [2, 0, 1]], head.faces))  # VTK slices across its last axis: our y

    (nx, ny, nz), (fx, fy, fz) = map(len, axes), _SUBVOXELS
    stencil, image = vtkPolyDataToImageStencil(), vtkImageStencilToImage()
    stencil.SetInputData(surface)
    stencil.SetOutputWholeExtent(0, nz * fz - 1, 0, nx * fx - 1, 0, ny * fy - 1)
    image.SetInputConnection(stencil.GetOutputPort())
    image.Update()
    fine = vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(ny, fy, nx, fx, nz * fz)
    counts = fine.sum(axis=(1, 3), dtype=np.uint8)
    counts = np.add.reduce([counts[..., start::fz] for start in range(fz)], dtype=np.uint8)
    return np.ascontiguousarray(counts.swapaxes(0, 1), np.float32) / (fx * fy * fz)
