"""The outer ears, found and cut in depth maps from the side."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from craniofacial.arrays import Floats
from craniofacial.deface.cut import SHEET_STEP, Sheet
from craniofacial.deface.guard import Guard
from craniofacial.deface.smooth import draped, expectile_surface, polynomials
from craniofacial.face.head_fit import HeadFit
from craniofacial.face.prior import load_prior
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh, transform_points

KEPT_RADIUS = 7.0  # mm around a preauricular point: 5, and room for its error
_IN_FRONT_OF_TRAGION = 3.0  # mm, to the preauricular point
_SEARCH = 10  # nodes, each way from where the fitted head has its ear
_MATCH = 0.35  # the correlation with the prior's ear from which an ear counts as seen
_ABOVE_THE_SCALP = 1.0  # mm
_POWERS = [(i, j) for i in range(4) for j in range(4 - i)]


@dataclass(frozen=True, eq=False)
class Ear:
    """One side of the head in a frame with +x backwards, +y up and +z outwards.

    `tragion` is its (x, y); `seen` says whether an ear was recognised there or only expected.
    """

    head: HeadFit
    frame: Floats
    skin: DepthMap
    model: DepthMap
    tragion: Floats
    seen: bool

    @property
    def preauricular(self) -> Floats | None:
        """The point in front of the tragus in RAS, if the skin there is in view."""
        x, y = self.tragion - [_IN_FRONT_OF_TRAGION, 0]
        z = self.skin.sample(np.array(x), np.array(y))[0]
        return None if np.isnan(z) else self.head.to_ras(transform_points(self.frame.T, np.array([x, y, z])))

    def oval(self, x: Floats, y: Floats) -> Floats:
        """Roughly the millimetres inside the outline of a large ear."""
        size = self.head.size
        across, up = x - self.tragion[0] - 15 * size, y - self.tragion[1] - 1 * size
        across, up = across - 0.2 * up, up + 0.1 * across  # ears lean back
        return np.asarray(24 * size * (1 - np.hypot(across / (24 * size), up / (40 * size))))


def find_ear(head: HeadFit, side: str) -> Ear:
    """The ear on side "l" or "r", where the skin's relief best matches that of the prior's ear."""
    sign = 1.0 if side == "l" else -1.0
    frame = np.array([[0, 0, -1, 0], [0, 1, 0, 0], [sign, 0, 0, 0], [0, 0, 0, 1]])
    expected = transform_points(frame, head.landmarks[f"t_{side}"])
    margin = _SEARCH * SHEET_STEP
    xs = expected[0] + np.arange(-18 * head.size - margin, 44 * head.size + margin, SHEET_STEP)
    ys = expected[1] + np.arange(-42 * head.size - margin, 42 * head.size + margin, SHEET_STEP)
    skin, model = (_side_view(mesh, frame, xs, ys) for mesh in (head.surface, Mesh(head.vertices, load_prior().faces)))

    template = _relief(model.depths)[_SEARCH:-_SEARCH, _SEARCH:-_SEARCH]
    windows = sliding_window_view(_relief(skin.depths), template.shape)
    energies = np.einsum("abij,abij->ab", windows, windows) * np.sum(template**2)
    match = np.einsum("abij,ij->ab", windows, template) / np.sqrt(energies + 1e-9)
    shifts = SHEET_STEP * np.stack(np.meshgrid(*[np.arange(-_SEARCH, _SEARCH + 1)] * 2), axis=-1)
    scores = match - 0.15 * np.sum((shifts / margin) ** 2, axis=-1)
    seen = bool(scores.max() > _MATCH)
    weights = np.exp(60 * (scores - scores.max()))
    shift = np.tensordot(weights, shifts, 2) / weights.sum()
    return Ear(head, frame, skin, model, expected[:2] + seen * shift, seen)


def ear_sheet(ear: Ear, guard: Guard) -> Sheet:
    """The scalp around the ear, continued smoothly beneath it."""
    xs, ys = ear.skin.xs, ear.skin.ys
    x, y = np.meshgrid(xs, ys)
    oval = ear.oval(x, y)
    outline = oval + (4 if ear.seen else 10)
    depths = np.where(np.isnan(ear.skin.depths), ear.model.depths + 3, ear.skin.depths)
    ring = (oval < 2) & (oval > -14) & np.isfinite(depths)
    heights = expectile_surface(polynomials(x.shape, _POWERS), depths, ring, 0.5) + _ABOVE_THE_SCALP

    limit = guard.rounded_limit(ear.frame, xs, ys, 20 * ear.head.size, 100 * ear.head.size, guard.cover + 0.5)
    heights = draped(heights, np.where(outline > -2 * SHEET_STEP, limit, -np.inf))
    kept = np.hypot(x - ear.tragion[0] + _IN_FRONT_OF_TRAGION, y - ear.tragion[1]) - KEPT_RADIUS
    return Sheet(ear.frame @ ear.head.pose, xs, ys, heights, np.minimum(outline, kept))


def _side_view(mesh: Mesh, frame: Floats, xs: Floats, ys: Floats) -> DepthMap:
    points = transform_points(frame, mesh.points)
    return DepthMap.of(Mesh(points, mesh.faces[points[mesh.faces[:, 0], 2] > 25]), xs, ys)


def _relief(depths: Floats) -> Floats:
    """Depths less their local mean; zero where there are none."""
    known = np.isfinite(depths)
    filled = np.where(known, depths, 0)
    smooth = ndimage.gaussian_filter(filled, 3) / np.maximum(ndimage.gaussian_filter(known.astype(float), 3), 1e-6)
    return np.asarray(ndimage.gaussian_filter(np.where(known, np.clip(filled - smooth, -5, 5), 0), 0.7))
