"""Claes's anthropometric mask: a template drawn onto the scan, stiffly at first and then ever more freely."""

import numpy as np
from scipy.spatial import KDTree

from craniofacial.arrays import Bools, Floats
from craniofacial.landmarks.onto_scan import FRONT_SPACING, Matcher, part_near
from craniofacial.landmarks.template import Template
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

_WIDTHS = (12.0, 12.0, 5.0, 5.0, 2.0, 2.0, 2.0)  # mm over which each step is smoothed
_TOLERANCE = 4.0  # mm: a match much farther than this, or than most, counts little until its neighbours draw it near


def mask_points(scan: Mesh, template: Template, start: Floats) -> tuple[Floats, Bools]:
    """The point of the scan (k, 3) for each template vertex, from `start`, and which are estimated across a gap.

    Each vertex is drawn to its closest point, and each part of the scan draws its closest vertex, which
    takes the mask into clefts and over swellings. The last step lays every vertex on the scan itself.
    """
    matcher, points = Matcher(part_near(scan, start)), start
    row, column = np.nonzero(np.isfinite(matcher.front.depths))
    samples = np.column_stack([matcher.front.xs[column], matcher.front.ys[row], matcher.front.depths[row, column]])
    for width in _WIDTHS:
        normals = vertex_normals(Mesh(points, template.mesh.faces))
        matches = matcher.match(points, candidates=2)
        pulls = matches.points - points
        tolerance = max(_TOLERANCE, 3 * float(np.median(matches.distances)))
        facing = np.einsum("ni,ni->n", normals, matches.normals) ** 2
        weights = matches.covered * facing * _trust(matches.distances, tolerance)
        drawn, drawn_weights = _drawn_by_scan(points, normals, samples, tolerance)
        total = weights + drawn_weights + 1e-12
        points = points + template.smoothed((pulls * weights[:, None] + drawn) / total[:, None], total, width)
    matches = matcher.match(points)
    return np.where(matches.covered[:, None], matches.points, points), ~matches.covered


def _trust(distances: Floats, tolerance: float) -> Floats:
    return 1 / (1 + (distances / tolerance) ** 2) ** 2


def _drawn_by_scan(points: Floats, normals: Floats, samples: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """For each vertex, the weighted sum of its nearest samples' pulls along its normal, and their weight."""
    distances, owners = KDTree(points, balanced_tree=False).query(samples, distance_upper_bound=3 * tolerance)
    near = np.isfinite(distances)
    distances, owners = distances[near], owners[near]
    along = np.einsum("ni,ni->n", samples[near] - points[owners], normals[owners])
    # A sample that lies beside the vertex, not over it, is past the mask's edge.
    weights = _trust(distances, tolerance) * _trust(
        np.sqrt(np.maximum(distances**2 - along**2, 0)), 1.5 * FRONT_SPACING
    )
    return np.bincount(owners, weights * along, len(points))[:, None] * normals, np.bincount(
        owners, weights, len(points)
    )
