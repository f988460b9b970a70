"""The review of a defacing run: each scan before and after, doubtful cases first. It shows real faces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from craniofacial.arrays import Floats
from craniofacial.deface.features import feature_points
from craniofacial.deface.job import Defacing
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.report.page import render_page
from craniofacial.report.pictures import BLUE, ORANGE, depth_picture, jpeg_bytes, pixel_centres, window_around
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.depth import depth_map
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.skin import skin_surface
from craniofacial.surface.tissue import nearest_values, values_at
from craniofacial.surface.volume import Volume

_SIZE = 250  # pixels from top to bottom
_HEIGHTS = (-135, 115)  # about the sellion, in millimetres of a mean adult
_EYE_OFFSET = 31.0
_OPEN_CASES = 30  # clean cases past these start folded, so that a page of thousands opens quickly


@dataclass(frozen=True, eq=False)
class ReviewCase:
    """One scan of the page. Any `status` but "done" means that no defaced copy was written, for `reason`."""

    name: str
    status: str
    reason: str = ""
    flags: Sequence[str] = ()
    quality: float | None = None
    removed_cm3: float | None = None
    pictures: Mapping[str, bytes] = field(default_factory=dict)


def review_case(volume: Volume, defacing: Defacing | None) -> dict[str, bytes]:
    """JPEG pictures by caption. Without a defacing, they show the scan as it lay, if it has a skin at all."""
    try:
        pictures = _as_it_lay(volume) if defacing is None else before_and_after(volume, defacing)
    except Refusal:
        return {}
    return {caption: jpeg_bytes(picture) for caption, picture in pictures.items()}


def review_page(cases: Sequence[ReviewCase]) -> str:
    """The HTML page: scans that were not written, then flagged ones, then the rest, each from the worst fit."""
    ordered = sorted(cases, key=lambda case: case.quality or 0.0)
    return render_page(
        "review.html",
        title="Defacing review",
        shows_faces=True,
        unwritten=[case for case in ordered if case.status != "done"],
        flagged=[case for case in ordered if case.status == "done" and case.flags],
        clean=[case for case in ordered if case.status == "done" and not case.flags],
        open_cases=_OPEN_CASES,
    )


def before_and_after(volume: Volume, defacing: Defacing, size: int = _SIZE) -> dict[str, Image.Image]:
    """Pictures `size` pixels high, by caption. The skin after is found anew in the defaced voxels."""
    face = defacing.face
    to_view = affine(np.eye(3) / face.size, -face.landmarks["se"] / face.size) @ face.pose
    before = defacing.skin.transformed(to_view)
    after = skin_surface(Volume(defacing.apply(volume.voxels), volume.affine)).transformed(to_view)
    features, fiducials = feature_points(face), defacing.fiducials
    points = transform_points(to_view, np.array([*features.values(), *fiducials.values()]))
    colours = np.array([BLUE] * len(features) + [ORANGE] * len(fiducials))
    kept = slice(len(features), None)

    def view(skin: Mesh, yaw: float, shown: slice) -> Image.Image:
        turn = affine(rotation(np.radians([0, yaw, 0])))
        middle = transform_points(turn, np.array([0, 0, -85.0]))[0]
        xs, ys = pixel_centres((middle - 115, middle + 115, *_HEIGHTS), size)
        depths, turned = depth_map(skin.transformed(turn), xs, ys), transform_points(turn, points[shown])
        return depth_picture(depths, xs, ys, points=turned, point_colours=colours[shown], point_radii=size / 110)

    return {
        "Before": view(before, 0, slice(None)),
        "After": view(after, 0, kept),
        "After, from the right": view(after, 60, kept),
        "After, from the left": view(after, -60, kept),
        "Midline": _section(volume, defacing, to_view, 0.0, size),
        "Through the left eye": _section(volume, defacing, to_view, _EYE_OFFSET, size),
    }


def _section(volume: Volume, defacing: Defacing, to_view: Floats, x: float, size: int) -> Image.Image:
    """A sagittal slice of the original with the removed voxels tinted."""
    z, y = np.meshgrid(*pixel_centres((-110, 40, *_HEIGHTS), size))
    points = transform_points(np.linalg.inv(to_view), np.stack([np.full_like(y, x), y, z], axis=-1))[::-1]
    signal = np.abs(np.nan_to_num(values_at(volume, points) - defacing.fill, posinf=0, neginf=0))
    grey = np.minimum(signal / (np.quantile(signal, 0.99) or 1), 1)[..., None] ** 0.75
    removed = nearest_values(Volume(defacing.mask, volume.affine), points)[..., None] > 0
    colours = np.where(removed, (0.22 + 0.78 * grey) * [1.0, 0.45, 0.1], grey)
    return Image.fromarray((255 * colours).astype(np.uint8))


def _as_it_lay(volume: Volume) -> dict[str, Image.Image]:
    skin, pictures = skin_surface(volume).transformed(FACE_TO_RAS), {}
    for side, yaw in {"front": 0, "right": 90, "left": -90}.items():
        turned = skin.transformed(affine(rotation(np.radians([0, yaw, 0]))))
        xs, ys = pixel_centres(window_around(turned.points), _SIZE)
        pictures[f"From the header's {side}"] = depth_picture(depth_map(turned, xs, ys), xs, ys)
    return pictures
