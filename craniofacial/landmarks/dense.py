"""Hammond's dense surface model: a thin-plate spline to a base mesh, then closest points."""

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.landmarks.onto_scan import Matcher, part_near
from craniofacial.landmarks.spline import spline_warp
from craniofacial.landmarks.template import Template
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

_FILL_WIDTH = 4.0  # mm
_LIFTS = 6
_SETTLED = 0.4  # mm


def dense_points(scan: Mesh, template: Template, on_scan: Floats, on_template: Floats) -> tuple[Floats, Bools]:
    """The point of the scan (k, 3) for each template vertex, and which are estimated across a gap.

    The scan and the two sets of matching landmarks are in the face frame.
    """
    expected = spline_warp(template.mesh.points, on_template, on_scan)
    scan = part_near(scan, expected)
    matcher = Matcher(Mesh(spline_warp(scan.points, on_scan, on_template), scan.faces))
    matches = matcher.match(_lifted(template.mesh, matcher))
    points = np.einsum("nc,nci->ni", matches.weights, scan.points[matches.corners])
    gaps = ~matches.covered
    if gaps.any():
        points[gaps] = (expected + template.smoothed(points - expected, matches.covered * 1.0, _FILL_WIDTH))[gaps]
    return points, gaps


def _lifted(base: Mesh, matcher: Matcher) -> Floats:
    """The base's vertices, moved along their normals toward the scan wherever their closest point lies aside.

    Closest points alone would catch on the rim of a cleft and never reach its floor.
    """
    points, normals, moving = base.points.copy(), vertex_normals(base), np.arange(len(base.points))
    for _ in range(_LIFTS):
        matches = matcher.match(points[moving], candidates=2)
        along = np.einsum("ni,ni->n", matches.points - points[moving], normals[moving])
        aside = matches.covered & (matches.distances**2 - along**2 > _SETTLED**2)
        moving, along, distances = moving[aside], along[aside], matches.distances[aside]
        if not len(moving):
            break
        # No surface is nearer than the closest point, so a step of that length passes through none.
        points[moving] += normals[moving] * np.clip(3 * along, -distances, distances)[:, None]
    return points
