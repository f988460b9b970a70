"""Find the face on a mesh in any pose, unit and winding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import touching
from craniofacial.face.fit import COARSE, FINE, Fit, refine
from craniofacial.face.found import LANDMARKS, MILLIMETRES_PER_UNIT, Face
from craniofacial.face.measure import SIZES, measure_face, tell_units
from craniofacial.face.patches import face_patch
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.face.proposals import SPACING, bumps, propose
from craniofacial.face.quality import Quality, assess
from craniofacial.surface.align import affine, scale_of, similarity
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.sampling import Cloud, Sampler

SURE = 0.6  # a fit of this quality ends the search
DOUBTFUL = 0.55
NOT_A_FACE = 0.42
_ENOUGH_COVERAGE = 0.55
_FIT_SPACING = 1.3
_DRIFT = 18.0  # a fit that ends this many millimetres from its start has left its surface points, and starts again
_EXTENTS = (90.0, 1500.0)  # the square root of a scan's area in millimetres, from an infant's face to a whole body


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit, the surface points that it was made on, and its quality."""

    fit: Fit
    cloud: Cloud
    quality: Quality

    @property
    def merit(self) -> float:
        """The quality, less for a fit that rests on a small piece of surface."""
        return self.quality.score * min(1.0, self.quality.coverage / _ENOUGH_COVERAGE)


def find_face(
    mesh: Mesh,
    *,
    units: str | None = None,
    given: Mapping[str, Floats] | None = None,
    plane: tuple[Floats, Floats] | None = None,
) -> Face:
    """The face on a mesh, or a `Refusal` if there is none.

    Parameters
    ----------
    units
        "mm", "cm" or "m"; by default told from the face's size.
    given
        Landmarks in the mesh's coordinates, which replace the found ones. If no face is found where they
        say, the search starts from them: from three or more, or else from the nose tip.
    plane
        A point on the symmetry plane and its normal, in the mesh's coordinates.
    """
    given = _checked(units, given or {}, plane)
    sampler = Sampler(mesh)
    if not 0 < sampler.areas.sum() < np.inf:
        raise Refusal("The mesh has no surface.")
    best = _search(sampler, units, None)
    if given and not (best and best.merit >= NOT_A_FACE and _agrees(best.fit, given)):
        best = _from_given(sampler, units, given)
    elif best is None or best.merit < NOT_A_FACE:
        raise Refusal(
            f"No face was found: the best fit has quality {best.merit if best else 0:.2f}, and a face has at least "
            f"{NOT_A_FACE}. If there is one, give its nose tip, sellion and chin tip."
        )
    assert best is not None
    units = units or tell_units(best.fit)
    face = measure_face(mesh, best.cloud, best.fit, best.quality.score, units=units, given=given, plane=plane)
    return replace(face, flags=_flags(face, best))


def fit_from(sampler: Sampler, pose: Floats, anchors: Mapping[str, Floats] | None = None) -> Candidate:
    """The prior fitted from a rough 4 x 4 pose, scan to face frame; a hopeless start is given up half way."""
    fit = Fit.at(pose)
    for _ in range(2):
        start, cloud = fit.pose, _cloud_about(sampler, fit.pose)
        if len(cloud.points) < 100:
            return Candidate(fit, cloud, Quality({}, 0.0))
        fit = refine(cloud, Fit.at(start), face_patch(250), COARSE, anchors)
        rough = Candidate(fit, cloud, assess(cloud, fit, face_patch(250)))
        if rough.merit < NOT_A_FACE / 2 and not anchors:
            return rough
        mean = load_prior().mean[: len(LANDMARKS)]
        if np.abs(transform_points(start @ np.linalg.inv(fit.pose), mean) - mean).max() < _DRIFT:
            break
    fit = refine(cloud, fit, face_patch(900), FINE, anchors)
    return Candidate(fit, cloud, assess(cloud, fit, face_patch(900)))


def _cloud_about(sampler: Sampler, pose: Floats) -> Cloud:
    offsets = transform_points(pose, sampler.mesh.points) - [0, -40, -15]
    nearby = touching(sampler.mesh, np.einsum("ni,ni->n", offsets, offsets) < 105**2)
    return sampler.sample(_FIT_SPACING / scale_of(pose), np.flatnonzero(nearby))


def _search(sampler: Sampler, units: str | None, nose: Floats | None) -> Candidate | None:
    best = None
    for pose in _starts(sampler, units, nose):
        candidate = fit_from(sampler, pose)
        if best is None or candidate.merit > best.merit:
            best = candidate
        if best.merit >= SURE:
            break
    return best


def _starts(sampler: Sampler, units: str | None, nose: Floats | None) -> Iterator[Floats]:
    """Rough poses, the likeliest first: at the usual units, then at any scale."""
    extent = np.sqrt(sampler.areas.sum())
    factors = [MILLIMETRES_PER_UNIT[units]] if units else MILLIMETRES_PER_UNIT.values()
    usual = [(factor, (0, 24, 72, 200)) for factor in factors if _EXTENTS[0] < factor * extent < _EXTENTS[1]]
    other = [(target / extent, (0, 48)) for target in (240, 480, 170, 340, 680)]
    for factor, batches in usual + other:
        cloud = sampler.sample(SPACING / 2 / factor).thinned(SPACING / factor)
        cloud = Cloud(cloud.points * factor, cloud.normals, SPACING)
        tips = cloud.points[bumps(cloud)] if nose is None else nose[None] * factor
        for first, last in pairwise(batches):
            for pose in islice(propose(cloud, tips[first:last]), 2):
                yield pose @ affine(factor * np.eye(3))


def _agrees(fit: Fit, given: Mapping[str, Floats]) -> bool:
    fitted = landmarks_of(fit.vertices)
    return bool(np.median([np.linalg.norm(transform_points(fit.pose, given[k]) - fitted[k]) for k in given]) < 20)


def _from_given(sampler: Sampler, units: str | None, given: Mapping[str, Floats]) -> Candidate:
    mean = landmarks_of(load_prior().mean)
    targets = np.array([mean[label] for label in given])
    best = None
    if len(given) >= 3 and np.linalg.svd(targets - targets.mean(axis=0), compute_uv=False)[1] > 5:
        points = np.array(list(given.values()))
        if np.ptp(points, axis=0).any():
            best = fit_from(sampler, similarity(points, targets), given)
    elif "prn" in given:
        best = _search(sampler, units, given["prn"])
    if best is None or best.merit < NOT_A_FACE / 2 or not _agrees(best.fit, given):
        raise Refusal(
            f"No face was found at the given points ({', '.join(given)}). Check that they lie on this mesh, "
            "in its coordinates; nose tip, sellion and chin tip together are enough to start from."
        )
    return best


def _checked(units: str | None, given: Mapping[str, Floats], plane: tuple[Floats, Floats] | None) -> dict[str, Floats]:
    if units is not None and units not in MILLIMETRES_PER_UNIT:
        raise Refusal(f"The unit must be one of {', '.join(MILLIMETRES_PER_UNIT)}, not {units!r}.")
    if unknown := sorted(set(given) - set(LANDMARKS)):
        raise Refusal(f"Unknown landmarks: {', '.join(unknown)}. The known ones are {' '.join(LANDMARKS)}.")
    if unplaced := [label for label, point in given.items() if not np.isfinite(point).all()]:
        raise Refusal(f"These landmarks have no position: {', '.join(unplaced)}.")
    if plane is not None and not (np.isfinite(plane).all() and np.any(plane[1])):
        raise Refusal("The symmetry plane needs a point and a normal that is not zero.")
    return {label: np.asarray(point, float) for label, point in given.items()}


def _flags(face: Face, best: Candidate) -> tuple[str, ...]:
    flags = []
    if best.merit < DOUBTFUL:
        flags.append(f"The fit is doubtful (quality {face.quality:.2f}): check the points.")
    if odd := [name for name, share in best.quality.features.items() if share < 0.3]:
        flags.append(f"Unusual anatomy, an artefact or a poor fit at the {' and '.join(odd)}: check the points there.")
    if best.quality.coverage < 0.75:
        flags.append(f"Only {best.quality.coverage:.0%} of the face is in the scan.")
    if missing := [label for label in ("prn", "se", "pg") if label in face.unseen]:
        flags.append(f"The scan has no surface at {', '.join(missing)}; the position is estimated.")
    if face.units is None:
        flags.append("The face's size fits none of mm, cm and m.")
    elif not SIZES[0] <= face.size <= SIZES[1]:
        flags.append(f"In {face.units} the face is {face.size:.2g} times an adult's size: check the unit.")
    return tuple(flags)
