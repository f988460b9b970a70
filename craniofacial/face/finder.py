"""Find the face on a mesh in any pose, unit and winding."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.fit import Fit
from craniofacial.face.found import MILLIMETRES_PER_UNIT, Face
from craniofacial.face.given import checked_landmarks, placement_at
from craniofacial.face.measure import SIZES, measure_face, tell_units
from craniofacial.face.prior import landmarks_of
from craniofacial.face.search import NOT_A_FACE, Candidate, fit_from, search
from craniofacial.surface.align import scale_of
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.sampling import Sampler

DOUBTFUL = 0.55
_ADULT_SIZES = (0.75, 1.25)  # a face with an adult's proportions and another size may be at an arbitrary scale
_OFF_SCAN = 15.0  # millimetres, for a point that a user gave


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
    _check_overrides(units, plane)
    given = checked_landmarks(given)
    if not len(mesh.faces) or not 0 < (sampler := Sampler(mesh)).areas.sum() < np.inf:
        raise Refusal("The mesh has no surface.")
    best = search(sampler, units)
    if given and not (best and best.merit >= NOT_A_FACE and _agrees(best.fit, given)):
        best = _from_given(sampler, units, given)
    elif best is None or best.merit < NOT_A_FACE:
        raise Refusal(
            f"No face was found: the best fit has quality {best.merit if best else 0:.2f}, and a face has at least "
            f"{NOT_A_FACE}. If there is one, give its nose tip, sellion and chin tip."
        )
    assert best is not None
    _require_on_scan(mesh, best.fit, given)
    units = units or tell_units(best.fit)
    face = measure_face(mesh, best.cloud, best.fit, best.quality.score, units=units, given=given, plane=plane)
    return replace(face, flags=_flags(face, best, given))


def _agrees(fit: Fit, given: Mapping[str, Floats]) -> bool:
    fitted = landmarks_of(fit.landmarks)
    return bool(np.median([np.linalg.norm(transform_points(fit.pose, given[k]) - fitted[k]) for k in given]) < 20)


def _from_given(sampler: Sampler, units: str | None, given: Mapping[str, Floats]) -> Candidate:
    best = None
    if (placement := placement_at(given)) is not None:
        best = fit_from(sampler, np.linalg.inv(placement), given)
    elif "prn" in given:
        best = search(sampler, units, given["prn"])
    if best is None or best.merit < NOT_A_FACE / 2 or not _agrees(best.fit, given):
        raise Refusal(
            f"No face was found at the given points ({', '.join(given)}). Check that they lie on this mesh, "
            "in its coordinates; nose tip, sellion and chin tip together are enough to start from."
        )
    return best


def _require_on_scan(mesh: Mesh, fit: Fit, given: Mapping[str, Floats]) -> None:
    if given:
        gaps = Locator(mesh).closest(np.array(list(given.values())), 32).distances * scale_of(fit.pose)
        if off := [f"{label} ({gap:.0f} mm)" for label, gap in zip(given, gaps, strict=True) if gap > _OFF_SCAN]:
            raise Refusal(f"These given points do not lie on the mesh: {', '.join(off)}.")


def _check_overrides(units: str | None, plane: tuple[Floats, Floats] | None) -> None:
    if units is not None and units not in MILLIMETRES_PER_UNIT:
        raise Refusal(f"The unit must be one of {', '.join(MILLIMETRES_PER_UNIT)}, not {units!r}.")
    if plane is not None and not (np.isfinite(plane).all() and np.any(plane[1])):
        raise Refusal("The symmetry plane needs a point and a normal that is not zero.")


def _flags(face: Face, best: Candidate, given: Mapping[str, Floats]) -> tuple[str, ...]:
    flags = []
    if best.merit < DOUBTFUL:
        flags.append(f"The fit is doubtful (quality {face.quality:.2f}): check the points.")
    if best.rivalled and not given:
        flags.append("The scan shows more than one face: check that this is the right one, or give its nose tip.")
    if odd := [name for name, share in best.quality.features.items() if share < 0.3]:
        flags.append(f"Unusual anatomy, an artefact or a poor fit at the {' and '.join(odd)}: check the points there.")
    if best.quality.coverage < 0.85:
        flags.append(f"Only {best.quality.coverage:.0%} of the face is in the scan.")
    if missing := [label for label in ("prn", "se", "pg") if label in face.unseen]:
        flags.append(f"The scan has no surface at {', '.join(missing)}; the position is estimated.")
    if face.units is None:
        flags.append("The face's size fits none of mm, cm and m.")
    elif not (SIZES[0] if best.fit.infancy > 0.25 else _ADULT_SIZES[0]) <= face.size <= _ADULT_SIZES[1]:
        flags.append(f"In {face.units} the face is {face.size:.2g} times an adult's size: check the unit.")
    return tuple(flags)
