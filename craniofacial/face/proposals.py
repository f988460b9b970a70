"""Rough poses of a face anywhere on a surface.

Every bump may be a nose, in any of twelve turns. All these guesses are aligned with a smoothed mean face at
once, and most are dropped after each round.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from craniofacial.arrays import Floats, Ints
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.depth import depth_map
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import unit
from craniofacial.surface.sampling import Cloud, group_sums

SPACING = 6.0  # of the cloud that proposals are made on, in millimetres
TURNS = 12
BUMP_RADIUS = 16.0
REACH = 72.0  # from a nose tip to the rim of the surface that is compared
# Each round: guesses kept, points for each, the tolerance in millimetres of each alignment step.
ROUNDS = ((10_000, 56, (9.0, 6.0)), (56, 128, (6.0, 4.0, 4.0)), (10, 384, (4.0, 3.0, 3.0, 2.5, 2.5)))
_XS, _YS = np.arange(-80.0, 81, 2), np.arange(-100.0, 101, 2)
_TEMPLATE_INFANCY = 0.3  # one template for all ages


def nose_tip() -> Floats:
    """The template's nose tip in the face frame."""
    prior = load_prior()
    return landmarks_of(prior.mean + _TEMPLATE_INFANCY * prior.infancy)["prn"]


@cache
def _template() -> Floats:
    """Rows of normal (3), plane offset and weight for each pixel of the frontal view, about the nose tip."""
    prior = load_prior()
    points = prior.mean + _TEMPLATE_INFANCY * prior.infancy - nose_tip()
    depths = depth_map(Mesh(points, prior.faces), _XS, _YS)
    x, y = np.meshgrid(_XS, _YS)
    on_face = (np.abs(x / 66) ** 2.6 + np.abs((y + 2) / 78) ** 2.6 < 1) & (depths > -85)
    depths = gaussian_filter(np.where(on_face, depths, 0), 1) / np.maximum(gaussian_filter(on_face * 1.0, 1), 1e-9)
    slope_y, slope_x = np.gradient(depths, 2)
    normals = unit(np.stack([-slope_x, -slope_y, np.ones_like(x)], axis=-1))
    offsets = np.sum(normals * np.stack([x, y, depths], axis=-1), axis=-1)
    weights = on_face * (1 + 2 * np.exp(-0.5 * ((x / 22) ** 2 + ((y - 12) / 30) ** 2)))
    return np.vstack([normals.reshape(-1, 3).T, offsets.ravel(), weights.ravel()]).astype(np.float32)


def bumps(cloud: Cloud) -> Ints:
    """The cloud's locally most protruding points, the boldest first; either side may be the outside."""
    first, second = cloud.tree.query_pairs(BUMP_RADIUS, output_type="ndarray").T
    count = len(cloud.points)
    apart = cloud.points.take(first, axis=0) - cloud.points.take(second, axis=0)
    neighbours = np.bincount(first, minlength=count) + np.bincount(second, minlength=count)
    away = group_sums(first, apart, count) - group_sums(second, apart, count)
    height = np.abs(np.einsum("ni,ni->n", away, cloud.normals)) / (neighbours + 3)
    close = np.einsum("ni,ni->n", apart, apart) < (0.75 * BUMP_RADIUS) ** 2
    first, second = first[close], second[close]
    peak = neighbours >= 8
    peak[np.where(height[first] < height[second], first, second)] = False
    peaks = np.flatnonzero(peak)
    return peaks[np.argsort(-height[peaks])]


def propose(cloud: Cloud, tips: Floats) -> Iterator[Floats]:
    """Distinct 4 x 4 poses from the cloud to the face frame, best first, for a nose at one of `tips` (k, 3)."""
    around = _surroundings(cloud, tips)
    if not len(around):
        return
    tips, points, normals, share = (np.array(part, np.float32) for part in zip(*around, strict=True))
    linear = _frames(points).astype(np.float32)
    tip, shift = np.repeat(np.arange(len(tips)), TURNS), np.zeros((len(linear), 3, 1), np.float32)
    scores = np.zeros(len(linear))
    for number, (kept, count, tolerances) in enumerate(ROUNDS):
        best = np.argsort(-scores, kind="stable")[:kept]
        tip, linear, shift = tip[best], linear[best], shift[best]
        near, near_normals = points[tip, :, :count], normals[tip, :, :count]
        for tolerance in tolerances:
            linear, shift = _align(near, near_normals, linear, shift, tolerance, resize=number > 0)
        *_, agreement, weights = _compare(near, near_normals, linear, shift, tolerances[-1])
        area = np.sum(linear[:, 0] ** 2, axis=1) * share[tip, 0]
        scores = area * np.mean(weights * (agreement - 0.2), axis=1)

    given: list[Floats] = []
    for index in np.argsort(-scores):
        pose = affine(linear[index], shift[index, :, 0] + nose_tip() - linear[index] @ tips[tip[index]])
        corners = (np.array([[45.0, -8, -20, 1], [-45, -8, -20, 1], [0, -100, 0, 1]]) @ np.linalg.inv(pose).T)[:, :3]
        if scores[index] > 0 and all(np.abs(corners - other).max() > 12 for other in given):
            given.append(corners)
            yield pose


def _surroundings(cloud: Cloud, tips: Floats) -> list[tuple[Floats, Floats, Floats, Floats]]:
    """For each tip with surface about it: itself, offsets and normals (3, n) in random order, and their area."""
    rng = np.random.default_rng(0)
    found = []
    for tip, nearby in zip(tips, cloud.tree.query_ball_point(tips, REACH, return_sorted=False), strict=True):
        if len(nearby) >= 60:
            chosen = np.resize(rng.permutation(nearby), ROUNDS[-1][1])
            found.append((tip, (cloud.points[chosen] - tip).T, cloud.normals[chosen].T, np.array([len(nearby)])))
    return found


def _frames(offsets: Floats) -> Floats:
    """Rotations (tips x TURNS, 3, 3) whose z axis runs from the surface about each tip out through it."""
    weights = np.exp(-np.sum(offsets**2, axis=1, keepdims=True) / (2 * 28.0**2))
    forward = unit(-np.sum(weights * offsets, axis=2))
    across = unit(np.cross(forward, np.eye(3)[np.abs(forward).argmin(axis=1)]))
    frames = np.stack([across, np.cross(forward, across), forward], axis=1)
    turns = rotation(np.outer(np.arange(TURNS) * 2 * np.pi / TURNS, [0, 0, 1]))
    return (turns @ frames[:, None]).reshape(-1, 3, 3)


def _compare(
    points: Floats, normals: Floats, linear: Floats, shift: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Moved points, the template's normals under them, their distances, agreement from 0 to 1, and weights."""
    moved = linear @ points + shift
    column = np.clip((moved[:, 0] - float(_XS[0] - 1)) / 2, 0, len(_XS) - 1).astype(np.int32)
    row = np.clip((moved[:, 1] - float(_YS[0] - 1)) / 2, 0, len(_YS) - 1).astype(np.int32)
    under = _template().take(row * len(_XS) + column, axis=1)
    facing = under[:3].transpose(1, 0, 2)
    distances = np.einsum("hin,hin->hn", facing, moved) - under[3]
    cosines = np.einsum("hin,hin->hn", facing, unit(linear) @ normals)
    agreement = np.exp(-0.5 * (distances / tolerance) ** 2 - (1 - cosines**2) * (12 / tolerance))
    return moved, facing, distances, agreement, under[4]


def _align(
    points: Floats, normals: Floats, linear: Floats, shift: Floats, tolerance: float, *, resize: bool
) -> tuple[Floats, Floats]:
    """One damped point-to-plane step for every guess."""
    moved, facing, distances, agreement, weights = _compare(points, normals, linear, shift, tolerance)
    (x, y, z), (a, b, c) = moved.transpose(1, 0, 2), facing.transpose(1, 0, 2)
    slopes = np.stack([y * c - z * b, z * a - x * c, x * b - y * a, a, b, c, a * x + b * y + c * z - distances], axis=1)
    weighted = slopes * (weights * np.sqrt(agreement))[:, None]
    stiff = 0.005 if resize else 0.3
    damping = points.shape[2] * np.array([3, 3, 1, stiff, stiff, stiff, 15 if resize else 1e6], np.float32)
    step = -np.linalg.solve(weighted @ slopes.transpose(0, 2, 1) + np.diag(damping), weighted @ distances[..., None])
    size = np.sqrt(np.sum(linear[:, :1] ** 2, axis=2, keepdims=True))
    change = (rotation(step[:, :3, 0]) * np.clip(size * np.exp(step[:, 6:]), 0.75, 1.7) / size).astype(np.float32)
    return change @ linear, change @ shift + step[:, 3:6]
