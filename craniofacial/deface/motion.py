"""How far a head moved between two scans of any contrast, by rigid registration on mutual information."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Floats, Ints
from craniofacial.face.found import Face
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.tissue import room_in_view, values_at
from craniofacial.surface.volume import Volume

_SAMPLES, _FEWEST_SAMPLES = 12_000, 800
_BINS = 16
_HEAD_CENTRE = np.array([0.0, 0.0, -80.0])  # from the sellion, in the face frame of a mean adult
_HEAD_RADII = np.array([90.0, 115.0, 115.0])
_LEVER = 90.0  # mm; a turn is measured by how far it moves a point this far from the centre
_STEPS = (4.0, 2.0, 1.0, 0.5)  # mm
_MOST_SWEEPS = 8
_BLUR, _NEIGHBOURHOOD = 1.5, 16.0  # mm
_PROBE = 8.0  # mm


@dataclass(frozen=True, eq=False)
class Motion:
    """A head's movement.

    Attributes
    ----------
    matrix
        4 x 4 rigid matrix from where the head was to where it is, in RAS.
    millimetres
        The most that a landmark of the face moved.
    sharpness
        The share of the scans' mutual information that a nudge of 8 mm, or the like turn, loses on average.
        It is near 0 where there is nothing to align. It does not tell one person from another.
    """

    matrix: Floats
    millimetres: float
    sharpness: float


@dataclass(frozen=True, eq=False)
class HeadSample:
    """Points (n, 3) in RAS in and around a head, the grey level at each, and the head's centre and landmarks."""

    points: Floats
    levels: Ints
    centre: Floats
    landmarks: Floats

    @classmethod
    def of(cls, image: Volume, face: Face) -> "HeadSample":
        rng = np.random.default_rng(0)
        ball = rng.uniform(-1, 1, (10 * _SAMPLES, 3))
        centre = face.landmarks["se"] + _HEAD_CENTRE * face.size
        points = face.to_scan(centre + ball[np.linalg.norm(ball, axis=1) < 1] * _HEAD_RADII * face.size)
        points = points[room_in_view(image, points) > 0]
        values = values_at(_flattened(image, _BLUR), points, 0)
        levels = np.searchsorted(_bin_edges(values)[1:-1], values)
        return cls(points, levels, face.to_scan(centre), face.to_scan(np.array(list(face.landmarks.values()))))


def measure_motion(head: HeadSample, image: Volume) -> Motion | None:
    """The movement from where the two headers place the head; None if the image shows too little of it."""
    chosen = np.flatnonzero(room_in_view(image, head.points) > 2)[:_SAMPLES]
    if len(chosen) < _FEWEST_SAMPLES:
        return None
    chosen = chosen[np.argsort(head.points[chosen, 2])]  # neighbours in memory are read faster
    points, levels = head.points[chosen], head.levels[chosen]
    image = _flattened(image)
    edges = _bin_edges(values_at(image, points, 0))

    def matrix(move: Floats) -> Floats:
        turn = rotation(move[3:] / _LEVER)
        return affine(turn, head.centre - turn @ head.centre + move[:3])

    def score(move: Floats) -> float:
        values = values_at(image, transform_points(matrix(move), points))
        seen = np.isfinite(values)
        return _mutual_information(levels[seen], np.interp(values[seen], edges, np.linspace(0, _BINS - 1, _BINS + 1)))

    move, nudges = np.zeros(6), np.concatenate([np.eye(6), -np.eye(6)])
    best = score(move)
    for step in _STEPS:
        for _ in range(_MOST_SWEEPS):
            before = best
            for nudge in nudges:
                if (tried := score(move + step * nudge)) > best:
                    best, move = tried, move + step * nudge
            if best == before:
                break
    around = np.mean([score(move + _PROBE * nudge) for nudge in nudges])
    moved = np.linalg.norm(transform_points(matrix(move), head.landmarks) - head.landmarks, axis=1)
    return Motion(matrix(move), float(moved.max()), float((best - around) / max(best, 0.05)))


def _flattened(image: Volume, blur: float = 0.0) -> Volume:
    """An image with air at 0 and tissue at 1, over its local mean: that takes out a coil's bias."""
    voxels = ndimage.gaussian_filter(np.maximum(image.voxels, 0), blur / image.spacing)
    widths = (np.rint(_NEIGHBOURHOOD / image.spacing / 2).astype(int) * 2 + 1).tolist()
    return Volume(
        voxels / (ndimage.uniform_filter(ndimage.uniform_filter(voxels, widths), widths) + 0.15), image.affine
    )


def _bin_edges(values: Floats) -> Floats:
    """Halfway between even steps and quantiles, so that neither air nor bone takes all the levels."""
    quantiles = np.quantile(values, np.linspace(0.002, 0.998, _BINS + 1))
    return np.asarray(quantiles + np.linspace(quantiles[0], quantiles[-1] + 1e-6, _BINS + 1)) / 2


def _mutual_information(levels: Ints, others: Floats) -> float:
    """In nats; each of `others` is shared between its two nearest levels, which keeps the measure smooth."""
    lower = np.minimum(others.astype(int), _BINS - 2)
    cells, share = levels * _BINS + lower, others - lower
    counts = np.bincount(cells, 1 - share, _BINS**2) + np.bincount(cells + 1, share, _BINS**2)
    joint = counts.reshape(_BINS, _BINS) / max(len(levels), 1) + 1e-12
    return float(np.sum(joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))))
