"""What lies under a simulated head's skin: a map of tissues, placed by its landmarks.

Positions are those of the mean adult in the face frame (millimetres; +x left, +y up, +z forward), stretched
to each head. The shapes are schematic. What matters, and what the benchmark checks against real scans, is
how far the brain lies from the skin, the eyes and the ears.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats, Ints

Axes = tuple[Floats, Floats, Floats]


class Tissue(IntEnum):
    AIR = 0
    SKIN = 1
    FAT = 2
    MUSCLE = 3
    BONE = 4
    MARROW = 5
    FLUID = 6
    GREY = 7
    WHITE = 8
    EYE = 9


# The height of the skull's base: rows by distance from the midline, columns from back to front.
_BASE_X = np.array([0.0, 14, 24, 34, 52, 66, 80])
_BASE_Z = np.array([-90.0, -70, -50, -30, -10, 2, 12, 26, 44, 52, 66, 84, 100])
_BASE_Y = np.array(
    [
        [34.0, 8, -12, -24, -28, -14, 8, 28, 36, 38, 39, 50, 72],
        [34, 8, -12, -22, -24, -4, 16, 26, 34, 41, 44, 52, 72],
        [36, 8, -14, -20, -12, 12, 14, 12, 16, 46, 52, 56, 72],
        [38, 10, -12, -16, 0, 18, 13, 9, 14, 48, 56, 58, 72],
        [42, 22, 2, -2, 14, 20, 16, 14, 26, 47, 55, 62, 76],
        [46, 34, 24, 20, 24, 24, 24, 26, 38, 52, 60, 68, 80],
        [50, 44, 38, 34, 32, 32, 32, 36, 46, 58, 66, 74, 84],
    ]
)

# Tissue, centre and semi-axes, painted in order under the skin's fat; those off the midline come in pairs.
_BELOW_THE_BRAIN = (
    (Tissue.FAT, (40, -16, 72), (16, 20, 18)),  # cheeks
    (Tissue.BONE, (0, -16, 84), (30, 12, 24)),  # upper jaw
    (Tissue.BONE, (24, 4, 72), (18, 20, 22)),
    (Tissue.AIR, (24, 4, 72), (13, 15, 17)),  # maxillary sinuses
    (Tissue.BONE, (0, -52, 66), (46, 20, 36)),  # lower jaw
    (Tissue.MARROW, (0, -54, 66), (42, 12, 32)),
    (Tissue.MUSCLE, (0, -46, 56), (32, 30, 36)),  # tongue and the floor of the mouth
    (Tissue.BONE, (46, -16, 30), (4, 30, 14)),  # rami
    (Tissue.AIR, (5, 10, 78), (2.5, 22, 34)),  # nasal passages
    (Tissue.AIR, (0, 20, 38), (11, 8, 11)),  # sphenoid sinus
    (Tissue.AIR, (0, -44, 24), (11, 50, 7)),  # pharynx
    (Tissue.BONE, (52, 4, -2), (16, 14, 14)),  # mastoids
    (Tissue.BONE, (0, -80, -10), (19, 70, 23)),  # spine
    (Tissue.MARROW, (0, -80, 2), (11, 66, 7)),
    (Tissue.FLUID, (0, -70, -15), (10, 90, 9)),
    (Tissue.WHITE, (0, -70, -15), (6, 90, 5)),
)
_VENTRICLES = ((10, 70, 8), (6, 8, 32))
_EYE_RADIUS = 12.0
_COARSE = 2.0  # millimetres between the samples that distances are measured on


def tissue_map(
    inside: Bools, axes: Axes, landmarks: Mapping[str, Floats], cover: float, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """The `Tissue` of each voxel (x, y, z), and the brain with its fluid.

    `axes` give the voxels' positions in the face frame; `cover` is the thickness of scalp and skull together.
    Voxels outside the head count as skin, so that partial volumes at its edge are right.
    """
    spacing = float(axes[0][1] - axes[0][0])
    depth = _depth_under_skin(inside, spacing)
    standard = _standard_axes(inside, axes, landmarks)
    x, y, z = standard
    above_base = y[:, None].astype(np.float32) - _skull_base(x, z)[:, None, :]

    tissues = np.full(inside.shape, Tissue.MUSCLE, np.uint8)
    for tissue, centre, radii in _BELOW_THE_BRAIN:
        _paint_pair(tissues, tissue, standard, centre, radii)
    tissues[above_base > -3] = Tissue.BONE
    tissues[(above_base > 6) & (np.abs(depth - 0.75 * cover) < 0.07 * cover)] = Tissue.MARROW
    tissues[depth < 0.5 * cover] = Tissue.FAT
    for side in "rl":
        _paint_orbit(tissues, depth, axes, (landmarks[f"en_{side}"] + landmarks[f"ex_{side}"]) / 2)

    into_brain = _rounded_minimum(depth - np.float32(cover), above_base, 1.5 * cover)
    brain = into_brain > 0
    folds = _enlarged(rng.standard_normal([round(n * spacing / 5) for n in inside.shape], np.float32), inside.shape)
    level, fold = into_brain[brain], np.abs(folds[brain])
    level = np.where(level < 18, np.minimum(level, 1 + 14 * fold), level)
    tissues[brain] = np.array([Tissue.FLUID, Tissue.GREY, Tissue.WHITE])[np.digitize(level, [1.8, 6.0])]
    _paint_pair(tissues, Tissue.FLUID, standard, *_VENTRICLES)
    tissues[depth < 1.5] = Tissue.SKIN
    return tissues, brain


def _rounded_minimum(first: Floats, second: Floats, width: float) -> Floats:
    """Where vault meets base the bone is thick: the brow ridge, the frontal sinus, the root of the ear."""
    overlap = np.maximum(np.float32(width) - np.abs(first - second), 0)
    return np.minimum(first, second) - overlap**2 / np.float32(4 * width)


def _depth_under_skin(inside: Bools, spacing: float) -> Floats:
    step = max(1, round(_COARSE / spacing))
    coarse = inside[::step, ::step, ::step]
    depth = (ndimage.distance_transform_edt(coarse) - 0.5 * coarse).astype(np.float32) * (step * spacing)
    return _enlarged(ndimage.gaussian_filter(depth, 0.6), inside.shape, 1 / step)


def _enlarged(values: Floats, shape: tuple[int, ...], stride: float | None = None) -> Floats:
    """Linear interpolation, one axis at a time, every `stride` samples or else from end to end."""
    for axis, size in enumerate(shape):
        last = values.shape[axis] - 1
        position = np.minimum(np.arange(size) * (stride or last / size), last)
        low = np.minimum(position.astype(int), last - 1)
        weight = (position - low).astype(np.float32).reshape([-1 if a == axis else 1 for a in range(3)])
        values = values.take(low, axis) * (1 - weight) + values.take(low + 1, axis) * weight
    return values


def _standard_axes(inside: Bools, axes: Axes, landmarks: Mapping[str, Floats]) -> Axes:
    """Where each slice of this head would lie in the mean adult."""
    x, y, z = axes
    ear = (landmarks["t_l"] + landmarks["t_r"]) / 2
    eye = np.mean([landmarks[name] for name in ("en_r", "en_l", "ex_r", "ex_l")], axis=0)
    top = y[inside.any(axis=(0, 2))].max()
    back = z[inside[:, np.searchsorted(y, eye[1])].any(axis=0)].min()
    chin = landmarks["gn"][1]
    return (
        (x - ear[0]) * 150.6 / (landmarks["t_l"][0] - landmarks["t_r"][0]),
        np.interp(y, [chin - 200, chin, eye[1], top, top + 200], [-276, -76, 33.4, 145, 345]),
        np.interp(z, [back - 200, back, ear[2], eye[2], eye[2] + 200], [-286, -86, 12.4, 89, 289]),
    )


def _skull_base(x: Floats, z: Floats) -> Floats:
    rows = np.interp(np.abs(x), _BASE_X, np.arange(len(_BASE_X)))
    columns = np.interp(z, _BASE_Z, np.arange(len(_BASE_Z)))
    heights = ndimage.map_coordinates(_BASE_Y, np.meshgrid(rows, columns, indexing="ij"), order=1)
    return np.asarray(ndimage.gaussian_filter(heights, 2 / (x[1] - x[0])), np.float32)


def _paint_orbit(tissues: Ints, depth: Floats, axes: Axes, corners: Floats) -> None:
    """Fat, globe and lens behind the point midway between an eye's corners."""
    column = depth[np.searchsorted(axes[0], corners[0]), np.searchsorted(axes[1], corners[1])]
    centre = np.array([*corners[:2], axes[2][column > 1.5].max() - _EYE_RADIUS])
    inwards = -np.sign(corners[0])
    _paint(tissues, Tissue.FAT, axes, np.add(centre, [3 * inwards, 0, -8]), (17, 16, 25))
    _paint(tissues, Tissue.MUSCLE, axes, np.add(centre, [5 * inwards, 0, -20]), (3, 3, 14))
    _paint(tissues, Tissue.EYE, axes, centre, (_EYE_RADIUS,) * 3)
    _paint(tissues, Tissue.MUSCLE, axes, np.add(centre, [0, 0, 8]), (4.5, 4.5, 2))


def _paint_pair(tissues: Ints, tissue: Tissue, axes: Axes, centre: tuple[float, ...], radii: tuple[float, ...]) -> None:
    for x in {centre[0], -centre[0]}:
        _paint(tissues, tissue, axes, np.array([x, *centre[1:]]), radii)


def _paint(tissues: Ints, tissue: Tissue, axes: Axes, centre: Floats, radii: tuple[float, ...]) -> None:
    box = tuple(slice(*np.searchsorted(a, [c - r, c + r])) for a, c, r in zip(axes, centre, radii, strict=True))
    x, y, z = (((a[part] - c) / r) ** 2 for a, part, c, r in zip(axes, box, centre, radii, strict=True))
    tissues[box][x[:, None, None] + y[:, None] + z < 1] = tissue
