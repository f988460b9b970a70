"""Fit the prior's pose, size and shape to surface points, robustly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.face.found import LANDMARKS
from craniofacial.face.prior import load_prior
from craniofacial.surface.align import affine, rotation, scale_of
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import vertex_normals
from craniofacial.surface.sampling import Cloud

INFANCY_SPREAD = 0.4
ANCHOR_ERROR = 1.0  # millimetres, of a landmark that a user placed


@dataclass(frozen=True)
class Step:
    """One round: how many fields may move, the distance in millimetres beyond which a point counts less and less,
    and how firmly the shape is held to the mean."""

    fields: int
    tolerance: float
    stiffness: float


COARSE = (Step(0, 5, 1), Step(10, 4, 300), Step(16, 3, 200), Step(28, 2.5, 100), Step(40, 2, 50), Step(40, 1.5, 30))
FINE = (Step(79, 2, 12), Step(79, 1.5, 5), *[Step(79, 1.5, 2.5)] * 3)


@dataclass(frozen=True, eq=False)
class Fit:
    """`pose` takes the surface to the prior's frame and size; `weights` are those of `fields()`."""

    pose: Floats
    weights: Floats

    @classmethod
    def at(cls, pose: Floats) -> "Fit":
        return cls(pose, np.zeros(len(fields()), np.float32))

    @cached_property
    def vertices(self) -> Floats:
        """The fitted head's vertices, in the prior's frame and size."""
        return load_prior().mean + np.tensordot(self.weights, fields(), 1)

    @cached_property
    def normals(self) -> Floats:
        prior = load_prior()
        return vertex_normals(Mesh(self.vertices, prior.faces)) if self.weights.any() else prior.normals

    @property
    def landmarks(self) -> Floats:
        """The leading vertices alone: `LANDMARKS`."""
        count = len(LANDMARKS)
        return load_prior().mean[:count] + np.einsum("k,kni->ni", self.weights, fields()[:, :count])

    @property
    def infancy(self) -> float:
        return float(self.weights[0]) * INFANCY_SPREAD


@cache
def fields() -> Floats:
    """All the ways (k, n, 3) in which the fit may bend the mean, each at one standard deviation."""
    prior = load_prior()
    return np.concatenate([INFANCY_SPREAD * prior.infancy[None], prior.gestures, prior.modes])


class Patch:
    """The prior's vertices that a fit looks at, with what each round needs of them."""

    def __init__(self, vertices: Ints) -> None:
        prior = load_prior()
        self.vertices = vertices
        self.fields = np.ascontiguousarray(fields()[:, vertices].transpose(1, 2, 0))
        self._mean = prior.mean[vertices]

    def points(self, weights: Floats) -> Floats:
        return self._mean + (self.fields.reshape(-1, len(weights)) @ weights).reshape(-1, 3)

    def normals(self, fit: Fit) -> Floats:
        return fit.normals[self.vertices]


@dataclass(frozen=True, eq=False)
class Matches:
    """The surface's nearest point to each vertex of a patch, in the prior's frame, and how far the vertex lies
    outside it. A vertex over a hole or past the rim is not `seen`."""

    points: Floats
    distances: Floats
    seen: Bools
    agreement: Floats


def match(cloud: Cloud, pose: Floats, points: Floats, normals: Floats, reach: float) -> Matches:
    """Match points and their normals in the prior's frame with the cloud, looking `reach` millimetres far."""
    scale = scale_of(pose)
    gaps, nearest = cloud.tree.query(transform_points(np.linalg.inv(pose), points), distance_upper_bound=reach / scale)
    found = np.isfinite(gaps)
    nearest = np.where(found, nearest, 0)
    targets = np.where(found[:, None], transform_points(pose, cloud.points.take(nearest, axis=0)), points)
    distances = np.einsum("ni,ni->n", points - targets, normals)
    aside = (gaps * scale) ** 2 - distances**2
    cosines = np.abs(np.einsum("ni,ni->n", cloud.normals.take(nearest, axis=0) @ pose[:3, :3].T, normals)) / scale
    return Matches(targets, distances, aside < (1.6 * cloud.spacing * scale) ** 2 + distances**2, cosines)


def refine(
    cloud: Cloud, fit: Fit, patch: Patch, steps: Sequence[Step], anchors: Mapping[str, Floats] | None = None
) -> Fit:
    """The fit after these rounds of point-to-plane alignment; `anchors` are known landmarks among the cloud."""
    normals = patch.normals(fit)
    for number, step in enumerate(steps):
        if number % 3 == 0 and 0 < number < len(steps) - 2:
            normals = patch.normals(fit)
        found = match(cloud, fit.pose, patch.points(fit.weights), normals, 2 + 4 * step.tolerance)
        trust = found.seen * np.minimum(found.agreement / 0.7, 1) ** 2 / (1 + (found.distances / step.tolerance) ** 2)
        slopes = _slopes(found.points, normals, patch.fields[..., : step.fields])
        weighted = slopes * (trust * 1000 / len(trust)).astype(np.float32)[:, None]
        curvature, gradient = (weighted.T @ slopes).astype(float), found.distances @ weighted
        if anchors:
            slopes, distances = _anchor_terms(fit, anchors, step.fields)
            firmness = step.stiffness / ANCHOR_ERROR**2
            curvature += firmness * slopes.T @ slopes
            gradient += firmness * distances @ slopes
        curvature += np.diag([300, 300, 300, 0.3, 0.3, 0.3, 3000, *[step.stiffness] * step.fields])
        gradient[7:] += step.stiffness * fit.weights[: step.fields]
        change = -np.linalg.solve(curvature, gradient)
        weights = fit.weights.copy()
        weights[: step.fields] += change[7:]
        moved = affine(rotation(change[:3]) * np.exp(np.clip(change[6], -0.1, 0.1)), change[3:6])
        fit = Fit(np.linalg.inv(moved) @ fit.pose, weights)
    return fit


def _slopes(points: Floats, normals: Floats, bends: Floats) -> Floats:
    """How each distance changes as the head turns (3), shifts (3), grows (1) and bends."""
    (x, y, z), (a, b, c) = points.T, normals.T
    slopes = np.empty((len(points), 7 + bends.shape[2]), np.float32)
    slopes[:, :7] = np.array([y * c - z * b, z * a - x * c, x * b - y * a, a, b, c, a * x + b * y + c * z]).T
    slopes[:, 7:] = (normals.astype(np.float32)[:, None] @ bends)[:, 0]
    return slopes


def _anchor_terms(fit: Fit, anchors: Mapping[str, Floats], count: int) -> tuple[Floats, Floats]:
    """Slopes and distances along x, y and z for each known landmark."""
    ids = np.repeat([LANDMARKS.index(name) for name in anchors], 3)
    targets = np.repeat(transform_points(fit.pose, np.array(list(anchors.values()))), 3, axis=0)
    axes = np.tile(np.eye(3), (len(anchors), 1))
    distances = np.sum((fit.landmarks[ids] - targets) * axes, axis=1)
    return _slopes(targets, axes, fields()[:count, ids].transpose(1, 2, 0)), distances
