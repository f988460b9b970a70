"""Where a head may lie in a volume: many rigid fits of the mean head at once, scored on what is in view."""

from functools import cache
from itertools import product

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Floats
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.face.prior import load_prior
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.normals import vertex_normals
from craniofacial.surface.skin import Skin
from craniofacial.surface.tissue import room_in_view

Band = tuple[float, float]  # the heights of the face, from the sellion, that a search looks for
WHOLE_FACE, UPPER_FACE, LOWER_FACE = (-85.0, 60.0), (-18.0, 60.0), (-120.0, -52.0)
SEARCH_INFANCY = 0.25  # one head, between adult and infant, starts every search
_VAULT_CENTRE = np.array([0.0, 14, -92])
_VAULT_RADIUS = 72.0  # mm
_FACE_CENTRE = np.array([0.0, -10, -40])
_UPRIGHT_TRACE = 1 + 2 * np.cos(np.radians(60))
_UPRIGHT = FACE_TO_RAS[:3, :3]


def upright_placements(skin: Skin, count: int, band: Band = WHOLE_FACE) -> Floats:
    """The best distinct similarities (count, 4, 4) from the head to RAS, for a head roughly as its header says."""
    tilts = np.radians(list(product((-35, -12, 12, 35), (-30, 0, 30), (-25, 0, 25))))
    pitches = np.radians([[-25, 0, 0], [0, 0, 0], [25, 0, 0]])
    starts = [_at_the_vault(skin, _UPRIGHT @ rotation(tilts)), _along_the_profile(skin, _UPRIGHT @ rotation(pitches))]
    best = best_placements(skin, np.concatenate(starts), 10 * count, band)
    upright = np.einsum("kij,ij->k", best[:, :3, :3], _UPRIGHT) > _UPRIGHT_TRACE * np.linalg.norm(
        best[:, :3, 0], axis=1
    )
    return best[upright][:count]


def any_placements(skin: Skin, count: int) -> Floats:
    """The best distinct similarities (count, 4, 4) from the head to RAS, in any orientation."""
    axes = np.concatenate([np.eye(3), -np.eye(3)])
    square = np.array([np.column_stack([x, y, np.cross(x, y)]) for x, y in product(axes, axes) if x @ y == 0])
    between = rotation(np.radians([[0, 0, 0], *product((-24, 24), repeat=3)]))
    starts = [_at_the_vault(skin, (square[:, None] @ between).reshape(-1, 3, 3)), _along_the_profile(skin, square)]
    return best_placements(skin, np.concatenate(starts), count)


def best_placements(skin: Skin, starts: Floats, count: int, band: Band = WHOLE_FACE) -> Floats:
    """The starts (k, 4, 4) pulled onto the skin; the best that differ from each other, best first."""
    placements = starts.astype(np.float32)
    for reaches, stride, share in (((25, 20, 15, 12, 10), 3, 0.4), ((10, 8, 6, 5, 5), 2, 0.4), ((5, 4, 4, 3), 1, 1)):
        for reach in reaches:
            placements, scores = _step(skin, placements, reach, stride, band)
        placements = placements[np.argsort(-scores)[: max(int(share * len(scores)), 20)]]
    probes = placements[:, :3] @ np.array([[-40, 0, 0, 1], [40, 0, 0, 1], [0, -60, 0, 1]]).T
    distinct: list[int] = []
    for index, probe in enumerate(probes):
        if all(np.abs(probe - probes[other]).max() > 12 for other in distinct):
            distinct.append(index)
    return placements[distinct[:count]].astype(float)


@cache
def _template(band: Band) -> tuple[Floats, Floats]:
    """Points and normals spread over face and vault, leaving out the ears and the neck, which vary most."""
    head = load_prior().head(infancy=SEARCH_INFANCY)
    _, y, z = head.points.T
    face = load_prior().face_region
    in_band = face & (y > band[0]) & (y < band[1])
    chosen = []
    for region, spacing in ((in_band, 9), (~face & ((y > 5) | ((z > -70) & (y > max(band[0], -60)))), 24)):
        vertices = np.flatnonzero(region)
        chosen.append(vertices[np.unique(head.points[vertices] // spacing, axis=0, return_index=True)[1]])
    order = np.random.default_rng(0).permutation(np.concatenate(chosen))
    return head.points[order].astype(np.float32), vertex_normals(head)[order].astype(np.float32)


def _step(skin: Skin, placements: Floats, reach: float, stride: int, band: Band) -> tuple[Floats, Floats]:
    """One robust point-to-plane step for every placement, and how well each fitted before it."""
    points, normals = (part[::stride] for part in _template(band))
    linear, shift = placements[:, :3, :3], placements[:, :3, 3]
    scale = np.linalg.norm(linear[:, :, 0], axis=1)
    pivot = linear @ _FACE_CENTRE + shift
    arms = (points - _FACE_CENTRE) @ linear.swapaxes(1, 2)
    placed = arms + pivot[:, None]
    nearest = skin.nearest(placed)
    gaps, facing = skin.mesh.points.take(nearest, axis=0) - placed, skin.cloud.normals.take(nearest, axis=0)
    residuals = np.einsum("kni,kni->kn", gaps, facing)
    squares = np.maximum(np.einsum("kni,kni->kn", gaps, gaps) - 9, residuals**2)
    agreement = np.einsum("kni,kni->kn", normals @ linear.swapaxes(1, 2), facing) / scale[:, None]
    in_view = room_in_view(skin.tissue.image, placed) > 0
    closeness = np.clip(agreement, 0, 1) ** 2 / (1 + squares / reach**2) ** 2
    scores = np.sum(in_view * (closeness - 0.3), axis=1) * np.minimum(scale, 1)

    growth = np.einsum("kni,kni->kn", arms, facing)[..., None]
    jacobian = np.concatenate([np.cross(arms, facing), facing, growth], axis=2)
    weighted = (jacobian * (in_view * closeness)[..., None]).swapaxes(1, 2)
    stiffness = 20.0 * len(points)  # holds the size near the mean's where little is in view
    system = weighted @ jacobian + np.diag([300, 300, 300, 0.2, 0.2, 0.2, stiffness])
    pull = weighted @ residuals[..., None]
    pull[:, 6, 0] -= 0.3 * stiffness * np.log(scale)
    change = 1.3 * np.linalg.solve(system, pull)[..., 0]  # closest points lag, so overshoot
    resize = np.clip(scale * np.exp(change[:, 6]), 0.5, 1.3) / scale
    linear = resize[:, None, None] * rotation(change[:, :3]) @ linear
    return affine(linear, pivot + change[:, 3:6] - linear @ _FACE_CENTRE), scores


def _at_the_vault(skin: Skin, turns: Floats) -> Floats:
    """Each rotation with the vault where most of the skin's normals meet."""
    cell = 10.0
    votes = (skin.mesh.points - _VAULT_RADIUS * skin.cloud.normals)[::4]
    low = votes.min(axis=0)
    cells = ((votes - low) / cell).astype(np.intp)
    tally = np.zeros(cells.max(axis=0) + 1)
    np.add.at(tally, tuple(cells.T), 1)
    peak = np.unravel_index(ndimage.gaussian_filter(tally, 1.5, mode="constant").argmax(), tally.shape)
    return affine(turns, low + cell * (np.array(peak) + 0.5) - turns @ _VAULT_CENTRE)


def _along_the_profile(skin: Skin, turns: Floats) -> Floats:
    """Each rotation with the sellion at every 20 mm of the skin's front edge and above it, for part of a head."""
    starts: list[Floats] = []
    for turn in turns:
        points, first = skin.mesh.points[::8] @ turn, len(starts)
        level = ((points[:, 1].max() - points[:, 1]) // 20).astype(int)
        for band in (points[level == index] for index in range(min(level.max() + 1, 14))):
            if len(band) > 10:
                front = band[band[:, 2] > band[:, 2].max() - 40]
                starts.append(affine(turn, turn @ [*front[:, :2].mean(axis=0), front[:, 2].max() - 5]))
        starts += [starts[first] @ affine(np.eye(3), np.array([0, rise, 0])) for rise in (25, 50) if starts[first:]]
    return np.reshape(starts, (-1, 4, 4))
