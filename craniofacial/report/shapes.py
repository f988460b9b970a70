"""Pictures of one shape with values on its points: a shaded surface where it has triangles, else the points alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from craniofacial.arrays import Floats, Ints
from craniofacial.report.pictures import SKIN, Colours, mesh_picture
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

_MOST_NAMED = 30


def outward(points: Floats, triangles: Ints | None, vectors: Floats) -> Floats:
    """How far each vector (points, 3) points out of the surface or, without one, away from the shape's centre."""
    if triangles is not None:
        return np.vecdot(vectors, vertex_normals(Mesh(points, triangles)))
    radial = points - points.mean(axis=0)
    return np.vecdot(vectors, radial) / np.maximum(np.linalg.norm(radial, axis=1), 1e-300)


def shape_pictures(
    points: Floats, triangles: Ints | None, colours: Colours = SKIN, yaws: Sequence[float] = (0,), size: int = 300
) -> list[Any]:
    """The shape in these colours, one or one for each point, from each of `yaws`."""
    if triangles is None:
        return [points_chart(points, colours=colours)]
    return [mesh_picture(Mesh(points, triangles), vertex_colours=colours, yaw=yaw, size=size) for yaw in yaws]


def points_chart(
    points: Floats, *, colours: Colours = SKIN, arrows: Floats | None = None, names: Sequence[str] = ()
) -> Figure:
    """The points seen along z and along x. Arrows (points, 3) are scaled together; a zero one is not drawn."""
    figure = Figure(figsize=(4.6, 2.9))
    extent = np.ptp(points, axis=0) + 0.25 * np.ptp(points, axis=0).max() + 1e-9
    panels = figure.subplots(1, 2, width_ratios=extent[[0, 2]], gridspec_kw={"wspace": 0.04})
    area = np.clip(5000 / len(points), 1, 45)
    for axes, across in zip(panels, (0, 2), strict=True):
        flat, middle = points[:, [across, 1]], (points.min(axis=0) + points.max(axis=0)) / 2
        axes.scatter(*flat.T, s=area, c=np.atleast_2d(colours), edgecolors="#8793a0", linewidths=area / 70)
        if arrows is not None and (drawn := arrows.any(axis=1)).any():
            scale = np.linalg.norm(arrows, axis=1).max() / (0.1 * extent.max())
            style = {"angles": "xy", "scale_units": "xy", "units": "inches", "width": 0.012, "color": "#bf1a1f"}
            axes.quiver(*flat[drawn].T, *arrows[drawn][:, [across, 1]].T, scale=scale, **style)
        if len(names) <= _MOST_NAMED:
            for name, place in zip(names, flat, strict=False):
                axes.annotate(name[:12], place, (3, 3), textcoords="offset points", fontsize=6, parse_math=False)
        axes.set_xlim(middle[across] + extent[across] * np.array([-0.5, 0.5]))
        axes.set_ylim(middle[1] + extent[1] * np.array([-0.5, 0.5]))
        axes.set_title(f"{'xyz'[across]} across, y up", fontsize=8, color="#5b6875")
        axes.set_aspect("equal")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_color("#dde3e8")
    return figure
