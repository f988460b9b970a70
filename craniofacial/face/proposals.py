"""Rough poses of a face anywhere on a surface.

Every bump may be a nose, in any of twelve turns. All these guesses are aligned with a smoothed mean face at
once, and most are dropped after each round.
"""

from collections.abc import Iterator

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.face.template import BENDS, Guesses, align, nose_tip, score
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.normals import unit
from craniofacial.surface.sampling import Cloud, group_sums

SPACING = 6.0  # of the cloud that proposals are made on, in millimetres
TURNS = 12
BUMP_RADIUS = 16.0
REACH = 72.0  # from a nose tip to the rim of the surface that is compared
# Each round: guesses kept, points for each, the tolerance in millimetres of each alignment step.
ROUNDS = ((10_000, 56, (12.0, 8.0)), (80, 128, (8.0, 6.0, 4.0)), (12, 384, (4.0, 3.0, 3.0, 2.5)))
_CORNERS = np.array([[45.0, -8, -20], [-45, -8, -20], [0, -100, 0]])  # of a face, to tell poses apart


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


def propose(cloud: Cloud, tips: Floats) -> Iterator[tuple[float, Floats]]:
    """Scores and distinct 4 x 4 poses, cloud to face frame, best first, for a nose at one of `tips` (k, 3)."""
    nearby = cloud.tree.query_ball_point(tips, REACH, return_sorted=False) if len(tips) else []
    areas = np.array([len(indices) for indices in nearby])
    enough = np.flatnonzero(areas >= 60)
    if not len(enough):
        return
    rng = np.random.default_rng(0)
    chosen = np.array([np.resize(rng.permutation(nearby[index]), ROUNDS[-1][1]) for index in enough])
    tips, areas = tips[enough], areas[enough]
    offsets = np.ascontiguousarray((cloud.points[chosen] - tips[:, None]).transpose(0, 2, 1), np.float32)
    normals = np.ascontiguousarray(cloud.normals[chosen].transpose(0, 2, 1), np.float32)

    linear = _frames(offsets).astype(np.float32)
    shift, bends = np.zeros((len(linear), 3, 1), np.float32), np.zeros((len(linear), BENDS), np.float32)
    guesses, scores = Guesses(np.repeat(np.arange(len(tips)), TURNS), linear, shift, bends), np.zeros(len(linear))
    for kept, count, tolerances in ROUNDS:
        guesses = guesses.take(_best(scores, guesses.tips, kept))
        surface = offsets[guesses.tips, :, :count], normals[guesses.tips, :, :count]
        for tolerance in tolerances:
            guesses = align(guesses, *surface, tolerance)
        scores = areas[guesses.tips] * score(guesses, *surface, tolerances[-1])

    given: list[Floats] = []
    for index in np.argsort(-scores):
        left, sizes, right = np.linalg.svd(guesses.linear[index].astype(float))
        linear, tip = sizes[0] * left @ right, tips[guesses.tips[index]]  # exactly a similarity again
        pose = affine(linear, guesses.shift[index, :, 0] + nose_tip() - linear @ tip)
        corners = transform_points(np.linalg.inv(pose), _CORNERS)
        if all(np.abs(corners - other).max() > 12 for other in given):
            given.append(corners)
            yield float(scores[index]), pose


def _best(scores: Floats, tips: Ints, count: int) -> Ints:
    """The highest scores, with at most a quarter of them from one tip."""
    order = np.lexsort((-scores, tips))
    order = order[np.arange(len(order)) - np.searchsorted(tips[order], tips[order]) < count // 4]
    return order[np.argsort(-scores[order], kind="stable")[:count]]


def _frames(offsets: Floats) -> Floats:
    """Rotations (tips x TURNS, 3, 3) whose z axis runs from the surface about each tip out through it."""
    weights = np.exp(-np.sum(offsets**2, axis=1, keepdims=True) / (2 * 28.0**2))
    forward = unit(-np.sum(weights * offsets, axis=2))
    across = unit(np.cross(forward, np.eye(3)[np.abs(forward).argmin(axis=1)]))
    frames = np.stack([across, np.cross(forward, across), forward], axis=1)
    turns = rotation(np.outer(np.arange(TURNS) * 2 * np.pi / TURNS, [0, 0, 1]))
    return (turns @ frames[:, None]).reshape(-1, 3, 3)
