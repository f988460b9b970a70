"""The cut from the front, by each method."""

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.deface.cut import SHEET_STEP, Sheet
from craniofacial.deface.guard import Guard
from craniofacial.deface.settings import Settings
from craniofacial.deface.smooth import draped, expectile_surface, polynomials
from craniofacial.face.head_fit import HeadFit
from craniofacial.surface.skin import DIM_SKIN

_NASION_RADIUS = 5.5  # mm
HOLLOW = 5.0  # mm behind the fitted face, from which the surface is a nostril, an open mouth or an earlier cut
_UNDER_THE_SKIN = 1.7  # mm
_BROW_TOP = 27.0  # above the sellion, in a mean adult
_ABOVE_THE_JAW = 1.0
_EYE_CORNERS = 2.5  # mm; their creases lie deeper than a 2 mm grid shows
_HALF_WIDTHS = (28, 48, 57, 62, 61, 49)  # at chin, mouth, nose, cheekbone, brow and top
_RIM = 4.0  # mm of the outline's edge that the fit ignores, where the cheeks fall steeply away
_POWERS = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (2, 1), (0, 3), (4, 0)]
_LEAN = 0.003


def front_sheet(guard: Guard, settings: Settings, deeper: float = 0.0) -> Sheet:
    """The method's sheet, `deeper` millimetres further back wherever the guard allows."""
    head = guard.head
    se, size = head.landmarks["se"], head.size
    half_width, bottom = (70, 150) if settings.method == "minimal" and not settings.jaw else (100, 170)
    xs = SHEET_STEP * np.arange(-(count := int(half_width * size / SHEET_STEP)), count + 1)
    ys = np.arange(se[1] - bottom * size, se[1] + (_BROW_TOP + 12) * size, SHEET_STEP)
    x, y = np.meshgrid(xs, ys)

    if settings.method == "minimal":
        outline = _minimal_outline(head, x, y)
        heights = _behind_the_skin(head, x, y, outline)
    elif settings.method == "shear":
        outline, heights = np.ones_like(x), se[2] - 14 * size + 0.62 * (y - se[1] - 12 * size)
    else:
        outline, heights = _whole_face(head, y)
        if settings.method == "squares":
            outline = np.minimum(outline, _squares(head, x, y))
    if settings.jaw:
        jaw, depths = _jaw(head, y)
        heights = np.where(outline > -SHEET_STEP, np.minimum(heights, np.where(jaw > 0, depths, np.inf)), depths)
        outline = np.maximum(outline, jaw)
    for part in settings.keep - {"ears"}:
        outline = np.minimum(outline, -_kept_outline(head, part, x, y))
    if settings.nasion and settings.method == "minimal":
        outline = np.minimum(outline, from_the_nasion_patch(head, x, y))

    heights = heights - deeper
    limit = guard.front_limit(xs, ys, float(heights[outline > -SHEET_STEP].min()))
    return Sheet(head.pose, xs, ys, draped(heights, np.where(outline > -2 * SHEET_STEP, limit, -np.inf)), outline)


def from_the_nasion_patch(head: HeadFit, x: Floats, y: Floats) -> Floats:
    """Millimetres outside the disc of skin that may stay at the nasion."""
    return np.asarray(np.hypot(x - head.profile["se"][0], y - head.profile["se"][1]) - _NASION_RADIUS)


def _minimal_outline(head: HeadFit, x: Floats, y: Floats) -> Floats:
    """A shield from the brows to the chin's front, sized by the head and not shaped by its features."""
    at, size = head.landmarks, head.size
    top = at["se"][1] + _BROW_TOP * size
    bottom = at["gn"][1] + _ABOVE_THE_JAW * size
    levels = (bottom, at["sto"][1] - 4 * size, (at["sto"][1] + at["se"][1]) / 2, at["se"][1] - 16 * size, top - 14, top)
    half_width = size * np.interp(y, levels, _HALF_WIDTHS)
    return np.minimum(half_width - np.abs(x), np.minimum(top - y, y - bottom))


def _behind_the_skin(head: HeadFit, x: Floats, y: Floats, outline: Floats) -> Floats:
    """A polynomial just behind the deepest skin within the outline."""
    model = head.model_front.sample(x, y)[0]
    skin = head.front.sample(x, y)[0]
    depths = np.where(skin > model - 3 * HOLLOW, np.clip(skin, model - HOLLOW, model + HOLLOW), model)
    for corner in (head.landmarks[name] for name in ("ex_r", "en_r", "en_l", "ex_l")):
        depths -= _EYE_CORNERS * (np.hypot(x - corner[0], y - corner[1]) < 6)
    usable = (outline > _RIM) & (depths > head.landmarks["se"][2] - 45 * head.size)
    surface = expectile_surface(polynomials(x.shape, _POWERS), depths, usable, _LEAN)
    blur = np.clip(0.5 * (head.skin.tissue.thickness - 2), 0, 2)
    blur += 3 * (head.skin.edge is DIM_SKIN)  # that surface is the blur's outer tail
    return np.maximum(surface - _UNDER_THE_SKIN - blur, head.landmarks["se"][2] - 55 * head.size)


def _whole_face(head: HeadFit, y: Floats) -> tuple[Floats, Floats]:
    """The outline and heights that take the fitted face off, from the forehead to under the chin."""
    at, size = head.landmarks, head.size
    top, bottom = at["se"][1] + (_BROW_TOP + 6) * size, at["gn"][1] - 15 * size
    depths = np.interp(y, (at["sto"][1], at["se"][1] - 8 * size, top), (50, 40, 30))
    return np.minimum(top - y, y - bottom), at["se"][2] - size * depths


def _squares(head: HeadFit, x: Floats, y: Floats) -> Floats:
    """A square on each eye and on the nose, and one on each half of the mouth."""
    at = head.landmarks
    squares = [(at["sn"] + [0, 0.4 * (width := at["al_l"][0] - at["al_r"][0]), 0], 1.2 * width)]
    for side in "rl":
        for first, second in ((at[f"en_{side}"], at[f"ex_{side}"]), (at["sto"], at[f"ch_{side}"])):
            squares.append(((first + second) / 2, abs(first[0] - second[0]) + 8 * head.size))
    return np.max([side / 2 - np.maximum(np.abs(x - mid[0]), np.abs(y - mid[1])) for mid, side in squares], axis=0)


def _jaw(head: HeadFit, y: Floats) -> tuple[Floats, Floats]:
    """The outline and heights that take the chin and the jaw line off, back to the jaw's angle."""
    at, size = head.landmarks, head.size
    top, bottom = at["sn"][1], at["gn"][1] - 15 * size
    depths = np.interp(y, (bottom, at["li"][1], top), (50, 72, 30))
    return np.minimum(top - y, y - bottom), at["se"][2] - size * depths


def _kept_outline(head: HeadFit, part: str, x: Floats, y: Floats) -> Floats:
    """Positive over a part that stays."""
    at, size = head.landmarks, head.size
    if part == "eyes":
        return y - (at["en_l"][1] - 15 * size)
    if part == "mouth":
        return at["sn"][1] - 4 * size - y
    top, bottom = at["n"][1] + 3 * size, at["sn"][1] - 4 * size
    half_width = np.interp(y, (at["al_l"][1] + 6 * size, at["en_l"][1]), (at["ac_l"][0] + 4 * size, 9 * size))
    return np.minimum(half_width - np.abs(x), np.minimum(top - y, y - bottom))
