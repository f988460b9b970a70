"""Claes's anthropometric mask: a template drawn onto the scan, stiffly at first and then ever more freely."""

from collections.abc import Mapping

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.face.prior import load_prior
from craniofacial.landmarks.close_fit import closely_fitted
from craniofacial.landmarks.onto_scan import Matcher, part_near
from craniofacial.landmarks.spline import spline_warp
from craniofacial.landmarks.template import Template
from craniofacial.surface.mesh import Mesh

_WIDTHS = (12.0, 5.0, 2.5, 2.5)  # mm over which each step is smoothed
_PIN_REACH = 15.0  # mm
_TOLERANCE = 4.0  # mm: a match much farther than this, or than most, counts little until its neighbours draw it near


def mask_points(scan: Mesh, template: Template, fitted: Floats, pins: Mapping[str, Floats]) -> tuple[Floats, Bools]:
    """The point of the scan (k, 3) for each template vertex, and which are estimated across a gap.

    The mask starts where the prior's vertices, `fitted`, carry it, warped to meet the user's landmarks, `pins`.
    Each vertex is then drawn toward its match on the scan, with its neighbours. The last step lays it there.
    """
    matcher = Matcher(part_near(scan, np.vstack([template.carried_to(fitted)[0], fitted[load_prior().face_region]])))
    points, landmarks = template.carried_to(closely_fitted(matcher, fitted))
    if pins:
        # Landmarks that the user left alone hold the far face still; those near a pin must go with it.
        free = [p for p in landmarks.values() if min(np.linalg.norm(p - landmarks[k]) for k in pins) > _PIN_REACH]
        points = spline_warp(points, np.array([*free, *map(landmarks.get, pins)]), np.array([*free, *pins.values()]))
    for width in _WIDTHS:
        matches = matcher.match_along(points, template.directions, candidates=2)
        pulls = matches.points - points
        lengths = np.linalg.norm(pulls, axis=1)
        tolerance = max(_TOLERANCE, 3 * float(np.median(lengths)))
        trust = matches.covered / (1 + (lengths / tolerance) ** 2) ** 2
        points = points + template.smoothed(pulls, trust + 1e-12, width)
    matches = matcher.match_along(points, template.directions)
    return np.where(matches.covered[:, None], matches.points, points), ~matches.covered
