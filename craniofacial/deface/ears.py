"""The outer ears, found and cut in depth maps from the side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Floats
from craniofacial.deface.cut import SHEET_STEP, Sheet
from craniofacial.deface.guard import Guard
from craniofacial.deface.smooth import draped, expectile_surface, polynomials
from craniofacial.face.head_fit import HeadFit
from craniofacial.face.prior import load_prior
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.morphology import spread

_KEPT = (8.5, 10.0)  # mm across and up, kept around a preauricular point: 5, and room for its error
_SEARCH = 20.0  # mm each way from where the fitted head has its ear
_CONCHA = np.array([7.0, 0.0])  # from the tragion to the middle of the ear's bowl
_LEAST_BOWL = 1.0  # mm of mean depth
_FROM_BOWL = np.array([-9.5, 7.5])  # to the preauricular point
_ABOVE_THE_SCALP = 1.0  # mm
_PRESSED_IN = 1.0  # mm by which a pad sinks an ear into the scalp
_POWERS = [(i, j) for i in range(4) for j in range(4 - i)]


@dataclass(frozen=True, eq=False)
class Ear:
    """One side of the head in a frame with +x backwards, +y up and +z outwards.

    `bowl` is the (x, y) of the concha; `seen` says whether one was found there or only expected.
    """

    head: HeadFit
    frame: Floats
    skin: DepthMap
    model: DepthMap
    bowl: Floats
    seen: bool

    @property
    def in_front(self) -> Floats:
        """The (x, y) of the preauricular point, just in front of the top of the tragus."""
        return self.bowl + self.head.size * _FROM_BOWL

    @property
    def preauricular(self) -> Floats | None:
        """That point in RAS, if the skin there is in view."""
        x, y = self.in_front
        depths = self.skin.sample(x - np.array([0, 2, 4]), np.full(3, y))[0]  # forwards, out of the bowl
        if np.isnan(depths).all():
            return None
        return self.head.to_ras(transform_points(self.frame.T, np.array([x, y, np.nanmax(depths)])))

    @cached_property
    def scalp(self) -> Floats:
        """The scalp around the ear, continued smoothly beneath it, on the lattice of `skin`."""
        oval = self.oval(*np.meshgrid(self.skin.xs, self.skin.ys))
        depths = np.where(np.isnan(self.skin.depths), self.model.depths + 3, self.skin.depths)
        ring = (oval < 2) & (oval > -14) & np.isfinite(depths)
        return expectile_surface(polynomials(oval.shape, _POWERS), depths, ring, 0.5)

    @property
    def pinna(self) -> Floats:
        """The skin's points (n, 3), in RAS, that stand well off the scalp."""
        x, y = np.meshgrid(self.skin.xs, self.skin.ys)
        chosen = (self.skin.depths > self.scalp + 5) & (self.oval(x, y) > -10)
        points = np.stack([x, y, self.skin.depths - 1], axis=-1)[chosen]
        return self.head.to_ras(transform_points(self.frame.T, points))

    def oval(self, x: Floats, y: Floats) -> Floats:
        """Roughly the millimetres inside the outline of a large ear."""
        size = self.head.size
        across, up = x - self.bowl[0] - 7 * size, y - self.bowl[1] - 4 * size
        across, up = across - 0.2 * up, up + 0.1 * across  # ears lean back
        return np.asarray(23 * size * (1 - np.hypot(across / (23 * size), up / (39 * size))))


def find_ear(head: HeadFit, side: str) -> Ear:
    """The ear on side "l" or "r", by the largest hollow near where the fitted head has its concha."""
    sign = 1.0 if side == "l" else -1.0
    frame = np.array([[0, 0, -1, 0], [0, 1, 0, 0], [sign, 0, 0, 0], [0, 0, 0, 1]])
    expected = transform_points(frame, head.landmarks[f"t_{side}"])[:2] + head.size * _CONCHA
    xs = expected[0] + np.arange(-24 * head.size - _SEARCH, 36 * head.size + _SEARCH, SHEET_STEP)
    ys = expected[1] + np.arange(-40 * head.size - _SEARCH, 46 * head.size + _SEARCH, SHEET_STEP)
    skin, model = (_side_view(mesh, frame, xs, ys) for mesh in (head.surface, Mesh(head.vertices, load_prior().faces)))

    depths = np.nan_to_num(skin.depths)
    hollow = np.minimum(ndimage.grey_closing(depths, 2 * round(5 * head.size) + 1) - depths, 8)
    hollow[spread(np.isnan(skin.depths))] = 0
    hollow = ndimage.gaussian_filter(hollow, 4.5 * head.size / SHEET_STEP)
    places = np.stack(np.meshgrid(xs, ys), axis=-1)
    merit = hollow * np.exp(-0.5 * np.sum(((places - expected) / _SEARCH) ** 2, axis=-1))
    weights = np.maximum(merit - 0.8 * merit.max(), 0)
    if seen := bool(merit.max() > _LEAST_BOWL):
        expected = np.tensordot(weights, places, 2) / weights.sum()
    return Ear(head, frame, skin, model, expected, seen)


def ear_sheet(ear: Ear, guard: Guard) -> Sheet:
    """A sheet along the scalp that spares the preauricular point."""
    xs, ys = ear.skin.xs, ear.skin.ys
    x, y = np.meshgrid(xs, ys)
    oval = ear.oval(x, y)
    outline = oval + (4 if ear.seen else 10)
    heights = ear.scalp + _ABOVE_THE_SCALP
    below_the_brain = np.clip((ear.bowl[1] + 14 * ear.head.size - y) / 12, 0, 1) * ear.seen * guard.maturity
    heights -= below_the_brain * (_ABOVE_THE_SCALP + _PRESSED_IN) * np.clip(oval / 6, 0, 1)

    limit = guard.rounded_limit(ear.frame, xs, ys, 20 * ear.head.size, 100 * ear.head.size, min(guard.cover, 0.5))
    limit -= below_the_brain * max(guard.cover, 0)
    heights = draped(heights, np.where(outline > -2 * SHEET_STEP, limit, -np.inf))
    kept = _KEPT[0] * (np.hypot((x - ear.in_front[0]) / _KEPT[0], (y - ear.in_front[1]) / _KEPT[1]) - 1)
    return Sheet(ear.frame @ ear.head.pose, xs, ys, heights, np.minimum(outline, kept))


def _side_view(mesh: Mesh, frame: Floats, xs: Floats, ys: Floats) -> DepthMap:
    points = transform_points(frame, mesh.points)
    return DepthMap.of(Mesh(points, mesh.faces[points[mesh.faces[:, 0], 2] > 25]), xs, ys)
