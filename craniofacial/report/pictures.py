"""Shaded pictures of surfaces, seen from +z with +y up, drawn without OpenGL.

Colours are red, green and blue from 0 to 1.
"""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from craniofacial.arrays import Floats
from craniofacial.surface.depth import depth_map
from craniofacial.surface.mesh import Mesh

Colours = Floats | Sequence[float]
Window = tuple[float, float, float, float]

SKIN = (0.90, 0.87, 0.84)
BLUE = (0.08, 0.40, 0.70)
ORANGE = (0.93, 0.45, 0.05)
RED = (0.75, 0.10, 0.12)

_DIVERGING = np.array([(0.13, 0.35, 0.68), (0.45, 0.68, 0.86), (0.94, 0.93, 0.92), (0.96, 0.58, 0.42), RED])
_SEQUENTIAL = np.array([(0.94, 0.93, 0.92), (0.99, 0.82, 0.40), (0.95, 0.48, 0.18), RED, (0.40, 0.0, 0.20)])
_LIGHT = np.array([-0.30, 0.40, 0.866])
_HIDDEN_DEPTH = 0.03  # a point this far behind the surface, as a share of the picture's width, is not drawn
_LIFT = 1e-4


def diverging_colours(values: Floats, limit: float) -> Floats:
    """Colours (..., 3): blue at -limit, pale at 0, red at +limit."""
    return _ramp(_DIVERGING, 0.5 + 0.5 * np.asarray(values) / (limit or 1.0))


def sequential_colours(values: Floats, limit: float) -> Floats:
    """Colours (..., 3): pale at 0, dark red at limit."""
    return _ramp(_SEQUENTIAL, np.asarray(values) / (limit or 1.0))


def colour_bar(limit: float, *, diverging: bool, unit: str = "", width: int = 260) -> Image.Image:
    """The legend of `diverging_colours` or `sequential_colours`."""
    low = -limit if diverging else 0.0
    colours = (diverging_colours if diverging else sequential_colours)(np.linspace(low, limit, width), limit)
    picture = Image.new("RGB", (width, 30), "white")
    picture.paste(_as_image(np.tile(colours, (12, 1, 1))))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    for x, value, anchor in ((0, low, "la"), (width / 2, (low + limit) / 2, "ma"), (width - 1, limit, "ra")):
        draw.text((x, 14), f"{value:.2g} {unit}".strip(), fill="#5b6875", font=font, anchor=anchor)
    return picture


def mesh_picture(
    mesh: Mesh,
    *,
    vertex_colours: Colours = SKIN,
    points: Floats | None = None,
    point_colours: Colours = BLUE,
    point_radii: Floats | float = 1.5,
    yaw: float = 0.0,
    size: int = 360,
    window: Window | None = None,
) -> Image.Image:
    """A smoothly shaded mesh with points (k, 3) on it; radii are in pixels.

    `yaw` turns the face, in degrees, toward the picture's right. `window` is the left, right, bottom and top
    of the view after that turn, by default around the whole mesh. The longer side has `size` pixels.
    """
    sine, cosine = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
    turn = np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]])
    mesh = Mesh(mesh.points @ turn, mesh.faces)
    xs, ys = pixel_centres(window or window_around(mesh.points), size)
    depth = depth_map(mesh, xs, ys)
    lit = _brightness(_normals_toward_viewer(mesh))[:, None] * np.asarray(vertex_colours)
    # Depth is interpolated linearly, so a slight lift of each vertex by its colour gives each pixel's colour.
    lift = _LIFT * (xs[1] - xs[0])
    lifted = (Mesh(mesh.points + np.outer(channel, [0, 0, lift]), mesh.faces) for channel in lit.T)
    colours = np.stack([(depth_map(each, xs, ys) - depth) / lift for each in lifted], axis=-1)
    return _with_points(colours, depth, xs, ys, None if points is None else points @ turn, point_colours, point_radii)


def depth_picture(
    depth: Floats,
    xs: Floats,
    ys: Floats,
    *,
    colours: Colours = SKIN,
    points: Floats | None = None,
    point_colours: Colours = BLUE,
    point_radii: Floats | float = 1.5,
) -> Image.Image:
    """A depth map (len(ys), len(xs)), NaN where empty, shaded at one pixel a sample; xs and ys ascend evenly.

    `colours` is one colour or one for each sample. Points are (k, 2), or (k, 3) to hide those behind the surface.
    """
    rise, slope = np.nan_to_num(np.gradient(depth, ys[1] - ys[0], xs[1] - xs[0]), nan=3.0)
    normals = np.stack([-slope, -rise, np.ones_like(slope)], axis=-1)
    lit = _brightness(normals)[..., None] * np.asarray(colours)
    return _with_points(lit, depth, xs, ys, points, point_colours, point_radii)


def window_around(points: Floats, margin: float = 0.04) -> Window:
    """The view that holds points (k, 3), with a margin that is a share of their extent."""
    low, high = np.nanmin(points[:, :2], axis=0), np.nanmax(points[:, :2], axis=0)
    pad = margin * np.max(high - low)
    return low[0] - pad, high[0] + pad, low[1] - pad, high[1] + pad


def pixel_centres(window: Window, size: int) -> tuple[Floats, Floats]:
    """The xs and ys of square pixels that fill a window, `size` of them along its longer side."""
    left, right, bottom, top = window
    step = max(right - left, top - bottom) / size
    columns, rows = (max(2, round(extent / step)) for extent in (right - left, top - bottom))
    return left + step * (np.arange(columns) + 0.5), bottom + step * (np.arange(rows) + 0.5)


def jpeg_bytes(picture: Image.Image) -> bytes:
    """A picture as a small JPEG file, for pages that hold thousands."""
    buffer = io.BytesIO()
    picture.save(buffer, format="jpeg", quality=70)
    return buffer.getvalue()


def _ramp(stops: Floats, fractions: Floats) -> Floats:
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(fractions, places, channel) for channel in stops.T], axis=-1)


def _as_image(colours: Floats) -> Image.Image:
    return Image.fromarray((np.clip(colours, 0, 1) * 255 + 0.5).astype(np.uint8))


def _brightness(normals: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", normals, normals)) + 1e-30
    return 0.25 + (0.55 * np.maximum(normals @ _LIGHT, 0) + 0.28 * normals[..., 2]) / lengths


def _normals_toward_viewer(mesh: Mesh) -> Floats:
    a, b, c = mesh.points[mesh.faces.T]
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:])
    corners = mesh.faces.ravel()
    return np.column_stack([np.bincount(corners, np.repeat(axis, 3), len(mesh.points)) for axis in normals.T])


def _with_points(
    pixels: Floats,
    depth: Floats,
    xs: Floats,
    ys: Floats,
    points: Floats | None,
    colours: Colours,
    radii: Floats | float,
) -> Image.Image:
    """Pixels (rows ascending in y) as a picture, white where empty, with a smooth-edged disc at each point."""
    pixels = np.where(np.isnan(depth)[..., None], 1.0, pixels)
    if points is not None and len(points):
        column, row = (points[:, 0] - xs[0]) / (xs[1] - xs[0]), (points[:, 1] - ys[0]) / (ys[1] - ys[0])
        shown = (column >= 0) & (column <= len(xs) - 1) & (row >= 0) & (row <= len(ys) - 1)
        if points.shape[1] == 3:
            surface = depth[np.rint(row[shown]).astype(int), np.rint(column[shown]).astype(int)]
            shown[shown] = ~(surface - points[shown, 2] > _HIDDEN_DEPTH * (xs[-1] - xs[0]))
        each_colour = np.broadcast_to(colours, (len(points), 3))
        _stamp_discs(pixels, column[shown], row[shown], np.broadcast_to(radii, len(points))[shown], each_colour[shown])
    return _as_image(pixels[::-1])


def _stamp_discs(pixels: Floats, column: Floats, row: Floats, radii: Floats, colours: Floats) -> None:
    reach = int(np.ceil(radii.max(initial=0) + 0.5))
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, 1, -1)
    rows, columns = np.rint(row).astype(int)[:, None] + down, np.rint(column).astype(int)[:, None] + across
    cover = np.minimum(radii[:, None] + 0.5 - np.hypot(rows - row[:, None], columns - column[:, None]), 1)
    inside = (rows >= 0) & (rows < pixels.shape[0]) & (columns >= 0) & (columns < pixels.shape[1])
    drawn = np.nonzero((cover > 0) & inside & (radii[:, None] > 0))
    order = np.argsort(cover[drawn], kind="stable")  # where discs overlap, the fullest cover is written last
    drawn = (drawn[0][order], drawn[1][order])
    at = rows[drawn], columns[drawn]
    pixels[at] += cover[drawn][:, None] * (colours[drawn[0]] - pixels[at])
