"""Hammond's dense surface model: a thin-plate spline to a base mesh, then closest points."""

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.landmarks.onto_scan import Matcher, part_near
from craniofacial.landmarks.spline import spline_warp
from craniofacial.landmarks.template import Template
from craniofacial.surface.mesh import Mesh

_FILL_WIDTH = 4.0  # mm


def dense_points(scan: Mesh, template: Template, on_scan: Floats, on_template: Floats) -> tuple[Floats, Bools]:
    """The point of the scan (k, 3) for each template vertex, and which are estimated across a gap.

    The scan and the two sets of matching landmarks are in the face frame.
    """
    expected = spline_warp(template.mesh.points, on_template, on_scan)
    scan = part_near(scan, expected)
    matcher = Matcher(Mesh(spline_warp(scan.points, on_scan, on_template), scan.faces))
    matches = matcher.match_along(template.mesh.points, template.directions)
    points = np.einsum("nc,nci->ni", matches.weights, scan.points[matches.corners])
    gaps = ~matches.covered
    if gaps.any():
        points[gaps] = (expected + template.smoothed(points - expected, matches.covered * 1.0, _FILL_WIDTH))[gaps]
    return points, gaps
