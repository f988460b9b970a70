"""Compute the anthropometric mask, evenly spread over the prior's mean face: `python -m training.mask`."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from craniofacial.arrays import Floats, Ints
from craniofacial.face.prior import Prior, load_prior
from craniofacial.landmarks.template import MASK_FILE
from craniofacial.surface.closest import Locator
from craniofacial.surface.normals import area_vectors, unit
from training.lattice import CENTRE, MIRROR

SPACING = 2.3  # mm between neighbours
SAMPLES = 500_000
ROUNDS = 60


def left_face_samples(prior: Prior, rng: np.random.Generator) -> tuple[Floats, float]:
    """Random points of the face's left half, inside a smooth outline, and the area they stand for."""
    inside = prior.face_region.astype(float)
    own, other = prior.faces.ravel(), np.roll(prior.faces, 1, axis=1).ravel()
    for _ in range(6):
        inside = np.bincount(own, inside[other]) / np.bincount(own)
    areas = np.linalg.norm(area_vectors(prior.head()), axis=1) * (inside[prior.faces].max(axis=1) > 0.5)
    corners = prior.faces[rng.choice(len(areas), SAMPLES, p=areas / areas.sum())]
    weights = rng.dirichlet(np.ones(3), SAMPLES)
    points = np.einsum("nc,nci->ni", weights, prior.mean[corners])
    kept = (np.sum(weights * inside[corners], axis=1) > 0.5) & (points[:, 0] > 0)
    return points[kept], areas.sum() * kept.mean()


def midline(samples: Floats) -> Floats:
    """Points one spacing apart along the profile."""
    near = samples[samples[:, 0] < 0.4] * [0, 1, 1]
    near = near[np.argsort(np.arctan2(*(near - CENTRE)[:, 1:].T))]
    curve = near[: len(near) // 8 * 8].reshape(-1, 8, 3).mean(axis=1)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1)))
    steps = np.linspace(SPACING / 2, along[-1] - SPACING / 2, round(along[-1] / SPACING))
    return np.column_stack([np.interp(steps, along, axis) for axis in curve.T])


def relaxed(moving: Floats, fixed: Floats, samples: Floats) -> Floats:
    """Lloyd's relaxation: each moving point goes, again and again, to the centre of the samples nearest to it."""
    for _ in range(ROUNDS):
        owner = KDTree(np.concatenate([moving, fixed])).query(samples)[1]
        sums = np.column_stack([np.bincount(owner, axis) for axis in samples.T])[: len(moving)]
        moving = sums / np.bincount(owner)[: len(moving), None]
    return moving


def triangles(points: Floats) -> Ints:
    """Outward triangles between neighbours, as seen from the head's centre."""
    directions = unit(points - CENTRE)
    faces = ConvexHull(directions).simplices
    inward = np.linalg.det(directions[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    sides = np.linalg.norm(directions[faces] - directions[np.roll(faces, 1, axis=1)], axis=2)
    return faces[sides.max(axis=1) * np.linalg.norm(points - CENTRE, axis=1)[faces].min(axis=1) < 1.7 * SPACING]


def main() -> None:
    prior, rng = load_prior(), np.random.default_rng(0)
    samples, area = left_face_samples(prior, rng)
    centre = midline(samples)
    count = round(area / (SPACING**2 * np.sqrt(3) / 2) - len(centre) / 2)
    left = relaxed(samples[samples[:, 0] > SPACING / 2][:count], centre, samples)
    left = Locator(prior.head()).closest(left).points
    points = np.concatenate([centre, left, left * MIRROR])
    points = points[np.lexsort([points[:, 0], -points[:, 1]])]
    np.savez_compressed(MASK_FILE, points=points.astype(np.float32), faces=triangles(points).astype(np.uint16))
    print(f"{len(points)} points; {MASK_FILE.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
