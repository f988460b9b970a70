"""What goes wrong in a scanner, done on purpose to a simulated or a real scan.

Each function returns a new scan whose brain and landmarks are still true. Directions are those of RAS.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from craniofacial.arrays import Floats
from craniofacial.simulate.volumes import HeadScan
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume

_DIRECTIONS = {"right": (0, 1), "left": (0, -1), "front": (1, 1), "back": (1, -1), "top": (2, 1), "bottom": (2, -1)}


def thick(scan: HeadScan, millimetres: float = 5.0, across: str = "top") -> HeadScan:
    """Slices averaged to about this thickness: axial across "top", sagittal across "right", coronal across "front"."""
    axis, _ = _axis_towards(scan.volume, across)
    factor = max(1, round(millimetres / scan.volume.spacing[axis]))
    starts = np.arange(0, scan.brain.shape[axis] - factor + 1, factor)
    voxels, brain = (
        np.add.reduce([array.take(starts + offset, axis) for offset in range(factor)], dtype=np.float32) / factor
        for array in (scan.volume.voxels, scan.brain)
    )
    to_old = np.eye(4)
    to_old[axis, axis], to_old[axis, 3] = factor, (factor - 1) / 2
    return HeadScan(_with_values(scan, voxels, scan.volume.affine @ to_old), brain >= 0.5, scan.landmarks)


def oblique(scan: HeadScan, pitch: float = 15.0, roll: float = 5.0, yaw: float = 8.0) -> HeadScan:
    """The same head in the same place, on a lattice turned by these degrees."""
    affine = _rotation(scan.volume, pitch, roll, yaw) @ scan.volume.affine
    to_old = np.linalg.solve(scan.volume.affine, affine)
    voxels = ndimage.affine_transform(scan.volume.voxels, to_old, output=np.float32, order=1, cval=_air(scan))
    brain = ndimage.affine_transform(scan.brain, to_old, order=0)
    return HeadScan(_with_values(scan, voxels, affine), brain, scan.landmarks)


def tilted(scan: HeadScan, pitch: float = 20.0, roll: float = 8.0, yaw: float = 10.0) -> HeadScan:
    """The head, with its lattice, turned by these degrees; a positive pitch lifts the nose.

    Follow it with `oblique` by the opposite angle for a tilted head on a straight lattice.
    """
    turn = _rotation(scan.volume, pitch, roll, yaw)
    landmarks = {name: transform_points(turn, point) for name, point in scan.landmarks.items()}
    return HeadScan(Volume(scan.volume.voxels, turn @ scan.volume.affine), scan.brain, landmarks)


def noisy(scan: HeadScan, rng: np.random.Generator, level: float = 0.1) -> HeadScan:
    """Rician noise, as in MR, of `level` times the brain's signal."""
    signal = _signal(scan)
    real, imaginary = level * signal[scan.brain].mean() * rng.standard_normal((2, *signal.shape), np.float32)
    return _with_signal(scan, np.hypot(signal + real, imaginary))


def biased(scan: HeadScan, ratio: float = 4.0, dark: str = "front") -> HeadScan:
    """A coil's uneven sensitivity: the signal falls by `ratio` from the opposite side to the `dark` one."""
    axis, sign = _axis_towards(scan.volume, dark)
    gain = ratio ** -np.linspace(0, 1, scan.brain.shape[axis], dtype=np.float32)[::sign]
    return _with_signal(scan, _signal(scan) * gain.reshape([-1 if a == axis else 1 for a in range(3)]))


def ghosted(scan: HeadScan, strength: float = 0.1, shift: float = 30.0, towards: str = "front") -> HeadScan:
    """A faint copy of the head, as motion leaves, `shift` millimetres away."""
    axis, sign = _axis_towards(scan.volume, towards)
    signal = _signal(scan)
    ghost = np.roll(signal, sign * round(shift / scan.volume.spacing[axis]), axis)
    return _with_signal(scan, np.hypot(signal, strength * ghost))


def cropped(scan: HeadScan, at: Floats, side: str = "bottom") -> HeadScan:
    """The field of view ends, on that side, at the slice through the RAS point `at`."""
    axis, kept, _ = _split(scan.volume, at, side)
    to_old = np.eye(4)
    to_old[axis, 3] = kept[0]
    volume = Volume(scan.volume.voxels.take(kept, axis), scan.volume.affine @ to_old)
    return HeadScan(volume, scan.brain.take(kept, axis), scan.landmarks)


def wrapped(scan: HeadScan, at: Floats, side: str = "front") -> HeadScan:
    """As `cropped`, but what lies beyond comes back in at the other side, as a nose does behind the head."""
    axis, kept, lost = _split(scan.volume, at, side)
    signal = np.moveaxis(_signal(scan), axis, 0)
    folded = signal[kept]
    target = (lost - kept[0]) % len(kept)
    folded[target] = np.hypot(folded[target], signal[lost])
    return _with_signal(cropped(scan, at, side), np.moveaxis(folded, 0, axis))


def _split(volume: Volume, at: Floats, side: str) -> tuple[int, np.ndarray, np.ndarray]:
    axis, sign = _axis_towards(volume, side)
    slices = np.arange(volume.voxels.shape[axis])
    beyond = sign * (slices - transform_points(np.linalg.inv(volume.affine), at)[axis]) > 0
    return axis, slices[~beyond], slices[beyond]


def _axis_towards(volume: Volume, direction: str) -> tuple[int, int]:
    """The array's axis that runs most nearly that way, and +1 if its index grows that way."""
    row, sign = _DIRECTIONS[direction]
    cosines = sign * volume.affine[row, :3] / volume.spacing
    axis = int(np.abs(cosines).argmax())
    return axis, int(np.sign(cosines[axis]))


def _rotation(volume: Volume, pitch: float, roll: float, yaw: float) -> Floats:
    centre = transform_points(volume.affine, (np.array(volume.voxels.shape) - 1) / 2)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", [pitch, roll, yaw], degrees=True).as_matrix()
    matrix[:3, 3] = centre - matrix[:3, :3] @ centre
    return matrix


def _air(scan: HeadScan) -> float:
    return float(np.quantile(scan.volume.voxels[::3, ::3, ::3], 0.02))


def _signal(scan: HeadScan) -> Floats:
    return scan.volume.voxels.astype(np.float32) - _air(scan)


def _with_signal(scan: HeadScan, signal: Floats) -> HeadScan:
    return replace(scan, volume=_with_values(scan, signal + _air(scan), scan.volume.affine))


def _with_values(scan: HeadScan, values: Floats, affine: Floats) -> Volume:
    kind = scan.volume.voxels.dtype
    if np.issubdtype(kind, np.integer):
        values = values.round().clip(np.iinfo(kind).min, np.iinfo(kind).max)
    return Volume(values.astype(kind), affine)
