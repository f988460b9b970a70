"""Try rough poses in turn until the prior fits one well."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.face.cleaning import touching
from craniofacial.face.fit import COARSE, FINE, Fit, refine
from craniofacial.face.found import LANDMARKS, MILLIMETRES_PER_UNIT
from craniofacial.face.patches import face_patch
from craniofacial.face.prior import load_prior
from craniofacial.face.proposals import SPACING, bumps, propose
from craniofacial.face.quality import Quality, assess
from craniofacial.surface.align import affine, scale_of
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.sampling import Cloud, Sampler

SURE = 0.6  # a fit of this quality ends the search
NOT_A_FACE = 0.42
_HOPELESS = 0.13  # after the coarse fit
_ENOUGH_COVERAGE = 0.55
_FIT_SPACING = 1.3
_DRIFT = 11.0  # a fit that ends this many millimetres from its start has left its surface points, and starts again
_RIVAL = 0.55  # a rough pose elsewhere with this share of the best one's score may be a second face
_EXTENTS = (90.0, 2000.0)  # the square root of a scan's area in millimetres, from an infant's face to a whole body
_BUST = 900.0  # and that of a large bust


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit, the surface points that it was made on, and its quality; `rivalled` if a second face fits."""

    fit: Fit
    cloud: Cloud
    quality: Quality
    rivalled: bool = False

    @property
    def merit(self) -> float:
        """The quality, less for a fit that rests on a small piece of surface."""
        return self.quality.score * min(1.0, self.quality.coverage / _ENOUGH_COVERAGE)


def search(sampler: Sampler, units: str | None, nose: Floats | None = None) -> Candidate | None:
    """The best fit anywhere on a mesh, or with its nose at one point; None if nothing sticks out like a nose."""
    best = None
    for starts in _starts(sampler, units, nose):
        for score, pose in starts[:2]:
            candidate = fit_from(sampler, pose)
            if candidate.merit >= SURE:
                rivals = [
                    other for value, other in starts if value > _RIVAL * score and _apart(other, candidate.fit.pose)
                ]
                return replace(candidate, rivalled=any(fit_from(sampler, other).merit >= SURE for other in rivals[:1]))
            if best is None or candidate.merit > best.merit:
                best = candidate
    return best


def _apart(first: Floats, second: Floats) -> bool:
    return bool(np.linalg.norm((first @ np.linalg.inv(second))[:3, 3]) > 110)


def _starts(sampler: Sampler, units: str | None, nose: Floats | None) -> Iterator[list[tuple[float, Floats]]]:
    """Batches of scored rough poses, the likeliest first: at the usual units, then at any scale."""
    extent = np.sqrt(sampler.areas.sum())
    factors = [MILLIMETRES_PER_UNIT[units]] if units else MILLIMETRES_PER_UNIT.values()
    usual = [factor for factor in factors if _EXTENTS[0] < factor * extent < _EXTENTS[1]]
    likely = [factor for factor in usual if factor * extent < _BUST]
    # Each attempt: millimetres per unit, and which of the bumps to try, from the boldest.
    attempts = [
        *((factor, slice(0, 24)) for factor in likely),
        *((factor, slice(24, 72)) for factor in likely),
        *((target / extent, slice(0, 48)) for target in (240, 480, 170, 340, 680)),
        *((factor, slice(0, 72)) for factor in usual if factor not in likely),
        *((factor, slice(72, 200)) for factor in usual),
    ]

    @cache
    def surface(factor: float) -> tuple[Cloud, Floats]:
        cloud = sampler.sample(SPACING / 2 / factor).thinned(SPACING / factor)
        cloud = Cloud(cloud.points * factor, cloud.normals, SPACING)
        return cloud, cloud.points[bumps(cloud)] if nose is None else nose[None] * factor

    for factor, ranks in attempts:
        cloud, tips = surface(factor)
        yield [(score, pose @ affine(factor * np.eye(3))) for score, pose in propose(cloud, tips[ranks])]


def fit_from(sampler: Sampler, pose: Floats, anchors: Mapping[str, Floats] | None = None) -> Candidate:
    """The prior fitted from a rough 4 x 4 pose, scan to face frame; a hopeless start is given up half way."""
    fit = Fit.at(pose)
    for _ in range(3):
        start, cloud = fit.pose, _cloud_about(sampler, fit.pose)
        if len(cloud.points) < 100:
            return Candidate(fit, cloud, Quality({}, 0.0))
        fit = refine(cloud, Fit.at(start), face_patch(200), COARSE, anchors)
        rough = Candidate(fit, cloud, assess(cloud, fit, face_patch(200)))
        if rough.merit < _HOPELESS and not anchors:
            return rough
        mean = load_prior().mean[: len(LANDMARKS)]
        if np.abs(transform_points(start @ np.linalg.inv(fit.pose), mean) - mean).max() < _DRIFT:
            break
    fit = refine(cloud, fit, face_patch(700), FINE, anchors)
    return Candidate(fit, cloud, assess(cloud, fit, face_patch(700)))


def _cloud_about(sampler: Sampler, pose: Floats) -> Cloud:
    offsets = transform_points(pose, sampler.mesh.points) - [0, -40, -15]
    nearby = touching(sampler.mesh, np.einsum("ni,ni->n", offsets, offsets) < 105**2)
    return sampler.sample(_FIT_SPACING / scale_of(pose), np.flatnonzero(nearby))
