"""Align many guesses at once with a smooth frontal view of the face that bends in a few ways."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from craniofacial.arrays import Floats, Ints
from craniofacial.face.fit import INFANCY_SPREAD
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.surface.align import rotation
from craniofacial.surface.depth import visible_triangles
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import unit

BENDS = 7
_PIXEL = 2.0
_XS, _YS = np.arange(-80, 81, _PIXEL), np.arange(-100, 101, _PIXEL)
_INFANCY = 0.2  # one template for all ages


@dataclass(frozen=True, eq=False)
class Guesses:
    """For h guesses: the nose tip that each starts from, a similarity (h, 3, 3) and shift (h, 3, 1) from offsets
    about that tip to offsets about the template's, and the template's bends (h, BENDS)."""

    tips: Ints
    linear: Floats
    shift: Floats
    bends: Floats

    def take(self, chosen: Ints) -> "Guesses":
        return Guesses(self.tips[chosen], self.linear[chosen], self.shift[chosen], self.bends[chosen])


def _vertices() -> Floats:
    return load_prior().mean + _INFANCY * load_prior().infancy


def nose_tip() -> Floats:
    """The template's nose tip in the face frame."""
    return landmarks_of(_vertices())["prn"]


@cache
def _pixels() -> Floats:
    """For each pixel, rows of: normal (3), plane offset, weight, and how far each bend moves the plane."""
    prior = load_prior()
    depths, triangles = visible_triangles(Mesh(_vertices() - nose_tip(), prior.faces), _XS, _YS)
    x, y = np.meshgrid(_XS, _YS)
    on_face = (np.abs(x / 66) ** 2.6 + np.abs((y + 2) / 78) ** 2.6 < 1) & (depths > -85)
    depths = gaussian_filter(np.where(on_face, depths, 0), 1) / np.maximum(gaussian_filter(on_face * 1.0, 1), 1e-9)
    slope_y, slope_x = np.gradient(depths, _PIXEL)
    normals = unit(np.stack([-slope_x, -slope_y, np.ones_like(x)], axis=-1)).reshape(-1, 3)
    offsets = np.sum(normals * np.stack([x, y, depths], axis=-1).reshape(-1, 3), axis=1)
    weights = on_face * (0.6 + 3 * np.exp(-0.5 * ((x / 22) ** 2 + ((y - 12) / 30) ** 2)))

    fields = np.concatenate([INFANCY_SPREAD * prior.infancy[None], prior.modes[:16]])
    lifts = np.einsum("kni,ni->kn", fields[:, prior.faces[triangles.ravel(), 0]], normals)
    mixtures = np.linalg.eigh((lifts * weights.ravel()) @ lifts.T)[1][:, -BENDS:]
    return np.vstack([normals.T, offsets, weights.ravel(), mixtures.T @ lifts]).astype(np.float32)


def _compare(
    guesses: Guesses, points: Floats, normals: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Moved points, the template's pixel under each (h, rows, n), their distances, and agreement from 0 to 1."""
    moved = guesses.linear @ points + guesses.shift
    column = np.clip((moved[:, 0] - float(_XS[0])) / _PIXEL + 0.5, 0, len(_XS) - 1).astype(np.int32)
    row = np.clip((moved[:, 1] - float(_YS[0])) / _PIXEL + 0.5, 0, len(_YS) - 1).astype(np.int32)
    under = _pixels().take(row * len(_XS) + column, axis=1).transpose(1, 0, 2)
    distances = np.einsum("hin,hin->hn", under[:, :3], moved) - under[:, 3]
    distances -= np.einsum("hkn,hk->hn", under[:, 5:], guesses.bends)
    cosines = np.einsum("hin,hin->hn", under[:, :3], unit(guesses.linear) @ normals)
    return moved, under, distances, np.exp(-0.5 * (distances / tolerance) ** 2 - (1 - cosines**2) * (12 / tolerance))


def score(guesses: Guesses, points: Floats, normals: Floats, tolerance: float) -> Floats:
    """How much of the template each guess covers with surface (h, 3, n) that agrees, less what disagrees."""
    _, under, _, agreement = _compare(guesses, points, normals, tolerance)
    return np.sum(guesses.linear[:, 0] ** 2, axis=1) * np.mean(under[:, 4] * (agreement - 0.25), axis=1)


def align(guesses: Guesses, points: Floats, normals: Floats, tolerance: float) -> Guesses:
    """One damped point-to-plane step for every guess."""
    moved, under, distances, agreement = _compare(guesses, points, normals, tolerance)
    (x, y, z), (a, b, c) = moved.transpose(1, 0, 2), under[:, :3].transpose(1, 0, 2)
    rigid = np.stack([y * c - z * b, z * a - x * c, x * b - y * a, a, b, c, a * x + b * y + c * z - distances], axis=1)
    slopes = np.concatenate([rigid, -under[:, 5:]], axis=1)
    weighted = slopes * (under[:, 4] * np.sqrt(agreement) / points.shape[2])[:, None]
    gradient = weighted @ distances[..., None]
    stiffness = 0.04 * tolerance
    damping = [3, 3, 1, 0.005, 0.005, 0.005, 15, *[stiffness] * BENDS]
    gradient[:, 7:, 0] += stiffness * guesses.bends
    step = -np.linalg.solve(weighted @ slopes.transpose(0, 2, 1) + np.diag(np.array(damping, np.float32)), gradient)
    size = np.sqrt(np.sum(guesses.linear[:, :1] ** 2, axis=2, keepdims=True))
    change = (rotation(step[:, :3, 0]) * np.clip(size * np.exp(step[:, 6:7]), 0.75, 1.7) / size).astype(np.float32)
    bends = guesses.bends + step[:, 7:, 0]
    return Guesses(guesses.tips, change @ guesses.linear, change @ guesses.shift + step[:, 3:6], bends)
