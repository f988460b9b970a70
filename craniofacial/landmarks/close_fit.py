"""A closer fit of the prior than finding a face needs. It settles where along the skin each mask point belongs."""

from functools import cache

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.fit import fields
from craniofacial.face.prior import load_prior
from craniofacial.landmarks.onto_scan import Matcher
from craniofacial.surface.align import scale_of, similarity
from craniofacial.surface.mesh import transform_points

_ROUNDS = 7
_LEAST_MISFIT = 0.1  # mm
_OUTLYING = 4.0  # times the usual misfit
# The hold on the mean grows with the misfit's fourth power: what the prior cannot explain is not independent noise,
# and chasing it would slide the points along the skin.
_FIRMNESS = 300.0
_POSE_TERMS = 7


def closely_fitted(matcher: Matcher, fitted: Floats) -> Floats:
    """The prior's vertices (n, 3), fitted again to exact distances from the scan, starting from `fitted`."""
    prior = load_prior()
    region, (moves, on_face, unmixing) = prior.face_region, _basis()
    mean, flat = prior.mean[region], on_face.reshape(len(on_face), -1)
    to_scan = similarity(mean, fitted[region])
    scale = scale_of(to_scan)
    weights = unmixing @ (flat @ (transform_points(np.linalg.inv(to_scan), fitted[region]) - mean).ravel())
    for _ in range(_ROUNDS):
        points = transform_points(to_scan, mean + (weights.astype(np.float32) @ flat).reshape(-1, 3))
        matches = matcher.match(points, candidates=3)
        if not matches.covered.any():
            return fitted
        gaps = np.einsum("ni,ni->n", matches.points - points, matches.normals) / scale
        misfit = max(1.48 * float(np.median(np.abs(gaps[matches.covered]))), _LEAST_MISFIT)
        trust = matches.covered / (1 + (gaps / (_OUTLYING * misfit)) ** 2) ** 2
        normals = (matches.normals @ to_scan[:3, :3] / scale).astype(np.float32)
        slopes = sum(on_face[..., axis] * normals[:, axis] for axis in range(3)) * np.sqrt(trust)
        hold = np.where(np.arange(len(weights)) < _POSE_TERMS, 0, _FIRMNESS * misfit**4)
        pull = slopes @ (np.sqrt(trust) * gaps) - hold * weights
        weights = weights + np.linalg.solve(slopes @ slopes.T + np.diag(hold + 1e-3), pull)
    return transform_points(to_scan, prior.mean + np.tensordot(weights.astype(np.float32), moves, 1))


@cache
def _basis() -> tuple[Floats, Floats, Floats]:
    """Small turns, shifts and growth, then the prior's fields (k, n, 3); the same on the face; their inverse Gram."""
    prior = load_prior()
    turns = np.cross(np.eye(3)[:, None], prior.mean) / 50
    shifts = np.broadcast_to(np.eye(3)[:, None], turns.shape)
    moves = np.concatenate([turns, shifts, prior.mean[None] / 50, fields()], dtype=np.float32)
    on_face = np.ascontiguousarray(moves[:, prior.face_region])
    flat = on_face.reshape(len(moves), -1).astype(float)
    return moves, on_face, np.linalg.inv(flat @ flat.T)
