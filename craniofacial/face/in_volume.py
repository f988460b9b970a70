"""Find the face in a head volume, from whatever part of it is in view."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS, LANDMARKS, Face
from craniofacial.face.given import checked_landmarks, placement_at
from craniofacial.face.head_fit import HeadFit, fit_head
from craniofacial.face.head_search import LOWER_FACE, SEARCH_INFANCY, UPPER_FACE, any_placements, upright_placements
from craniofacial.face.measure import SIZES
from craniofacial.face.presence import likeness_of_parts
from craniofacial.surface.align import affine, scale_of
from craniofacial.surface.skin import DIM_SKIN, UNDER_GHOSTS, USUAL_EDGE, Edge, Skin, find_skin, skin_of
from craniofacial.surface.tissue import TOO_NOISY
from craniofacial.surface.volume import Volume

PRESENT = 0.6  # the likeness from which a part counts as there
_PLAIN = 0.72  # the likeness of a part that no other start would better
_ALONE = 0.72  # what a single part needs to stand for a face
_HINT_UPRIGHT, _HINT_TURNED = 0.45, 0.55  # from these qualities, a face cannot be ruled out
_WORTH_RETRYING = 0.4
_WITH_POINTS = 0.35  # the quality that is enough where a user has placed the face
_BEYOND_DOUBT = 0.75
_FAINT = ((0.4, 0.5), (0.2, 0.12))  # a ratio of signals, and the share of the face that may fall under it
_SHUT_EYE = np.array([2.5, -1.5, -2.0])  # mm, from the outer corner of an open eye
_FAR_FROM_UPRIGHT = 50.0  # degrees
_OFF_THE_SKIN = 12.0  # mm, for a point that a user gave


class NoFace(Refusal):
    """The volume shows no face."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """A fitted head, and the likeness of each part of its face that is in view."""

    head: HeadFit
    likeness: Mapping[str, float]

    @classmethod
    def of(cls, head: HeadFit) -> "Sighting":
        human = SIZES[0] < head.size < SIZES[1] - 0.2 * max(head.infancy - 0.3, 0)  # no baby has a giant's face
        return cls(head, likeness_of_parts(head) if human else {})

    @property
    def quality(self) -> float:
        """The mean likeness of the two best parts; one very clear part is just enough."""
        best, second, *_ = (*sorted(self.likeness.values(), reverse=True), 0.0, 0.0)
        return max((best + second) / 2, PRESENT if best >= _ALONE else 0.0)

    @property
    def turn(self) -> float:
        """Degrees between the head's orientation and the upright one of its header."""
        cosine = (np.trace((self.head.pose @ FACE_TO_RAS)[:3, :3]) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))

    @property
    def is_face(self) -> bool:
        return self.quality >= (_PLAIN if self.turn > _FAR_FROM_UPRIGHT else PRESENT)

    @property
    def may_be_face(self) -> bool:
        if self.head.skin.tissue.noise >= TOO_NOISY:
            return True
        if self.turn > _FAR_FROM_UPRIGHT:
            return self.quality >= _HINT_TURNED
        return self.quality >= _HINT_UPRIGHT or max(self.likeness.values(), default=0) >= _HINT_TURNED


def find_face_in_volume(volume: Volume, given: Mapping[str, Floats] | None = None, *, oriented: bool = True) -> Face:
    """The face in a scan of any modality; its pose starts from RAS.

    `given` landmarks, in RAS, override the found ones, and three or more also start the fit. Pass
    `oriented=False` where the header's orientation means nothing.
    """
    return face_of(require_face(find_skin(volume), given, oriented=oriented))


def require_face(skin: Skin, given: Mapping[str, Floats] | None = None, *, oriented: bool = True) -> Sighting:
    """The face on a skin; `NoFace` if there is none, and a `Refusal` if that is unsure."""
    given = _checked(skin, given or {})
    sighting = look_for_face(skin, given, oriented=oriented)
    if sighting.is_face or (len(given) >= 3 and sighting.quality >= _WITH_POINTS):
        return sighting
    if len(given) >= 3:
        raise Refusal(f"The skin around the given points does not look like a face (fit {sighting.quality:.2f}).")
    if skin.tissue.noise >= TOO_NOISY:
        raise Refusal(
            "No face was found, but the air is too noisy to rule one out. If there is one, give three of its points."
        )
    if sighting.may_be_face:
        raise Refusal(
            f"The fit of the face is unsure (quality {sighting.quality:.2f}). "
            "Give three or more of its points, such as ex_r, ex_l and sn."
        )
    raise NoFace("No face was found in the volume.")


def look_for_face(skin: Skin, given: Mapping[str, Floats], *, oriented: bool = True) -> Sighting:
    """The most face-like fit, which may be no face at all.

    A ghost is a face too, and hides the real one. So where the surface is faint or the fit poor, the search is
    repeated on brighter surfaces, and a face found there wins if it is as good or in another place.
    A dimmer surface is tried last.
    """
    best = max(_look_on(skin, given, oriented), key=_rank)
    if skin.tissue.is_ct:
        return best
    for edge in UNDER_GHOSTS:
        if best.quality > _BEYOND_DOUBT and (best.head.brain_glares or not _is_faint(best.head)):
            break
        other = _look_again(best, edge, given, oriented)
        first, second = (one.head.to_ras(one.head.landmarks["se"]) for one in (best, other))
        as_good = np.linalg.norm(first - second) > 8 or other.quality > best.quality - 0.03
        hidden = best.is_face and other.is_face and as_good and _is_faint(best.head)
        best = other if hidden or _rank(other) > _rank(best) else best
    if not best.is_face or best.head.brain_glares:
        other = _look_again(best, DIM_SKIN, given, oriented)
        best = other if other.quality >= _PLAIN else best  # an earlier cut, filled in, is a little like a face
    return best


def _look_again(best: Sighting, edge: Edge, given: Mapping[str, Floats], oriented: bool) -> Sighting:
    try:
        skin = skin_of(best.head.skin.tissue, edge)
    except Refusal:  # there is no surface at that edge
        return best
    return max(_look_on(skin, given, oriented), key=_rank, default=best)


def _rank(sighting: Sighting) -> tuple[bool, float]:
    return sighting.may_be_face, sighting.quality


def _is_faint(head: HeadFit) -> bool:
    """Whether the face's surface has much less signal than what lies behind it."""
    vertices = head.frontal_vertices((-50, 50), (-60, 30))[::5]
    under = np.nan_to_num(head.signal_under(vertices, np.arange(1.0, 60, 2)))
    surface, behind = under[:, :3].max(axis=1), under.max(axis=1)
    return any(np.sum(surface < ratio * behind) > share * len(under) for ratio, share in _FAINT)


def _look_on(skin: Skin, given: Mapping[str, Floats], oriented: bool) -> list[Sighting]:
    sightings = []
    for placement in _placements(skin, given, oriented):
        sightings.append(_best_from(skin, placement, given))
        if sightings[-1].is_face and len(sightings[-1].likeness) > 1:
            return sightings
    if skin.edge is USUAL_EDGE and oriented and len(given) < 3:  # what another tool may have left of a face
        for band in (UPPER_FACE, LOWER_FACE):
            sightings += [
                Sighting.of(fit_head(skin, start, given, band)) for start in upright_placements(skin, 2, band)
            ]
    return sightings


def _placements(skin: Skin, given: Mapping[str, Floats], oriented: bool) -> Iterator[Floats]:
    """Starts for the fit, the likeliest first."""
    if (placement := placement_at(given, SEARCH_INFANCY)) is not None:
        if not SIZES[0] < scale_of(placement) < SIZES[1]:
            raise Refusal("The given points lie too close together or too far apart to be those of a face.")
        yield placement
        return
    if oriented:
        yield from upright_placements(skin, 2)
    if skin.edge is USUAL_EDGE or not oriented:
        yield from any_placements(skin, 3 if oriented else 6)


def _best_from(skin: Skin, placement: Floats, given: Mapping[str, Floats]) -> Sighting:
    """The fit from one start; while that shows a face with a doubtful nose, also from others nearby."""
    best = Sighting.of(fit_head(skin, placement, given))
    retries = (
        lambda: fit_head(skin, placement, given, infancy=0.9),
        lambda: fit_head(skin, placement @ affine(np.eye(3), np.array([0, -8.0, 0])), given),
        lambda: fit_head(skin, placement, given, hints=_nose_tip(best.head)),
    )
    for retry in retries:
        if best.quality < _WORTH_RETRYING or best.likeness.get("nose", best.quality) > _PLAIN:
            break
        best = max(best, Sighting.of(retry()), key=lambda one: sum(one.likeness.values()))
    return best


def _nose_tip(head: HeadFit) -> dict[str, Floats]:
    """The point of the midline, in RAS, that stands furthest out from the skin to both sides of it and below it."""
    y = head.landmarks["se"][1] - np.arange(15, 55) * head.size
    x = np.zeros_like(y)
    middle = head.front.sample(x, y)[0]
    around = sum(
        head.front.sample(x + dx * head.size, y + dy * head.size)[0] for dx, dy in ((20, 0), (-20, 0), (0, -12))
    )
    if np.isnan(relief := 3 * middle - around).all():
        return {}
    tip = np.nanargmax(relief)
    return {"prn": head.to_ras(np.array([0, y[tip], middle[tip]]))}


def _checked(skin: Skin, given: Mapping[str, Floats]) -> dict[str, Floats]:
    points = checked_landmarks(given)
    for name, point in points.items():
        if (gap := skin.cloud.tree.query(point)[0]) > _OFF_THE_SKIN:
            raise Refusal(f"The point given for '{name}' lies {gap:.0f} mm from the skin; is it in RAS millimetres?")
    return points


def face_of(sighting: Sighting) -> Face:
    """The sighting as a `Face`, with each landmark moved onto the skin where there is skin."""
    head = sighting.head
    expected = dict(head.landmarks)
    for name, outwards in (("ex_r", -1), ("ex_l", 1)):  # the prior's eyes are open; in a scanner they are shut
        expected[name] = expected[name] + head.size * _SHUT_EYE * [outwards, 1, 1]
    expected |= head.profile
    fitted = head.to_ras(np.array(list(expected.values())))
    cloud = head.skin.cloud
    gaps, nearest = cloud.tree.query(fitted)
    normals = cloud.normals[nearest]
    seen = (gaps < 6) & (head.room(head.vertices[: len(fitted)]) > 0)
    on_skin = fitted + (seen * np.einsum("ni,ni->n", cloud.points[nearest] - fitted, normals))[:, None] * normals
    points = {**dict(zip(LANDMARKS, on_skin, strict=True)), **head.given}
    flags = []
    if sighting.quality < _PLAIN:
        flags.append("The face fits poorly.")
    if sighting.turn > _FAR_FROM_UPRIGHT:
        flags.append(f"The head is turned {sighting.turn:.0f} degrees from the orientation in its header.")
    return Face(
        pose=head.pose,
        units="mm",
        size=head.size,
        landmarks={name: head.from_ras(point) for name, point in points.items()},
        unseen=frozenset(name for name, there in zip(LANDMARKS, seen, strict=True) if not there) - set(head.given),
        fitted=head.vertices,
        quality=sighting.quality,
        flags=tuple(flags),
    )
