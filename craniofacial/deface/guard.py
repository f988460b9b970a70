"""The brain guard: all of the head that lies above the skull base and under the scalp.

It is no brain mask. It takes in the skull, the backs of the orbits and some muscle, so that it needs to
recognise no tissue and is the same in every modality.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Floats
from craniofacial.deface.cut import SHEET_STEP
from craniofacial.face.head_fit import PROFILE, HeadFit
from craniofacial.face.prior import load_prior
from craniofacial.surface.depth import DepthMap, depth_map
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.skin import DIM_SKIN

# Heights and depths are from the sellion, in millimetres of a mean adult's face.
_FLOOR_Z, _FLOOR_Y = (-92, -78, -60, -46, -30, -18, -6), (-100, -50, -44, -36, -18, -6, 4)
# Towards the orbits the brain retreats from the skin, so the guard may begin deeper.
_ORBIT_Y = (-12, -2, 6, 14, 20)
_ORBIT_INFANT, _ORBIT_ADULT = (6.0, 5.0, 3.0, 0.5, 0.0), (10.0, 8.0, 5.0, 1.5, 0.0)
_COVER_INFANT, _COVER_ADULT = 1.2, 4.5  # mm of the forehead that may be cut
_SHARE_OF_SCALP = 0.6  # blur makes a scalp look thicker than it is
_NO_SKULL_SEEN = -1.5  # the surface may be the brain's own
_GAP_IN_THE_SKULL = 1.5  # after surgery, or at a fontanelle
_BRAIN_GLARES = -4.0  # the surface may lie within the brain
_CORE = 20.0  # mm under the skin: the radius of a ball that fits in no ear or nose, and all round the brain
_CORE_STEP = 4.0


@dataclass(frozen=True, eq=False)
class Guard:
    """`cover` is the millimetres under the forehead's skin at which the guard begins."""

    head: HeadFit
    cover: float
    maturity: float

    @classmethod
    def of(cls, head: HeadFit) -> "Guard":
        stature = head.size * (1 - 0.12 * max(head.infancy, 0))
        maturity = float(np.clip((stature - 0.75) / 0.22, 0, 1)) ** 1.5
        by_age = _COVER_INFANT + maturity * (_COVER_ADULT - _COVER_INFANT)
        return cls(head, min(by_age, _cover_seen(head)), maturity)

    @property
    def skull_seen(self) -> bool:
        return self.cover > 0

    def inside(self, points: Floats) -> Floats:
        """About how many millimetres points (..., 3) of the face frame lie inside the guard; negative outside."""
        above = self._above_floor(points)
        near = above > -2 * SHEET_STEP
        chosen = points[near]
        above[near] = np.minimum(above[near], self.head.skin.depth(self.head.to_ras(chosen)) - self._cover_at(chosen))
        return above

    def front_limit(self, xs: Floats, ys: Floats, deepest: float) -> Floats:
        """The guard's largest z over each (y, x) of the face frame, looking no deeper than `deepest`."""
        zs = np.arange(self.head.landmarks["g"][2] + 24, deepest - 2 * SHEET_STEP, -SHEET_STEP)
        limit = _first_crossing(self.inside(_columns(xs, ys, zs)), zs)

        x, y = np.meshgrid(xs, ys)  # other scans of the visit may show what this one leaves out
        model = np.stack([x, y, self.head.model_front.sample(x, y)[0]], axis=-1)
        unseen = self.head.room(model) < 0
        model[..., 2] -= self._cover_at(model) - 1
        return np.where(unseen & (self._above_floor(model) > 0), np.maximum(limit, model[..., 2]), limit)

    def rounded_limit(self, frame: Floats, xs: Floats, ys: Floats, near: float, far: float, cover: float) -> Floats:
        """The largest z over each (y, x) that lies `cover` under the head rounded off, without ears or a wrapped nose.

        `frame` comes from the face frame; the search runs from `near`, well inside the head, to `far`.
        """
        us, vs = (np.arange(axis[0] - _CORE, axis[-1] + _CORE, _CORE_STEP) for axis in (xs, ys))
        zs = np.arange(far, near, -_CORE_STEP)
        points = transform_points(np.linalg.inv(frame), _columns(us, vs, zs))
        model = depth_map(Mesh(self.head.vertices, load_prior().faces).transformed(frame), us, vs)
        model = ndimage.grey_opening(np.nan_to_num(model, nan=near), 11, mode="nearest")
        expected = np.minimum(0.7 * (model[..., None] - zs), _CORE + 1)
        depths = np.where(self.head.room(points) > 0, self.head.skin.depth(self.head.to_ras(points)), expected)
        if depths.max() <= _CORE:
            return np.full((len(ys), len(xs)), near)
        gaps, nearest = ndimage.distance_transform_edt(depths <= _CORE, _CORE_STEP, return_indices=True)
        limit = np.maximum(_first_crossing(depths[tuple(nearest)] - gaps - cover, zs), near)
        return DepthMap(limit, us, vs).sample(*np.meshgrid(xs, ys))[0]

    def intrusion(self, points: Floats) -> Floats:
        """As `inside`, but beside and behind the head only the core counts, since an ear is thicker than the cover."""
        behind_the_face = points[:, 2] < self.head.landmarks["se"][2] - 70 * self.head.size
        return self.inside(points) - behind_the_face * (_CORE - self.cover)

    def _from_sellion(self, points: Floats) -> tuple[Floats, Floats]:
        _, y, z = self.head.landmarks["se"]
        return (points[..., 1] - y) / self.head.size, (points[..., 2] - z) / self.head.size

    def _above_floor(self, points: Floats) -> Floats:
        y, z = self._from_sellion(points)
        return np.asarray(0.7 * (y - np.interp(z, _FLOOR_Z, _FLOOR_Y)))

    def _cover_at(self, points: Floats) -> Floats:
        y, z = self._from_sellion(points)
        extra = np.add(np.multiply(_ORBIT_INFANT, 1 - self.maturity), np.multiply(_ORBIT_ADULT, self.maturity))
        return np.asarray(self.cover + np.interp(y, _ORBIT_Y, extra) * np.interp(z, (-60, -42), (0, 1)))


def _cover_seen(head: HeadFit) -> float:
    """The least cover that the image shows in any strip of the forehead that is in view."""
    strips = (head.median_profile((middle - 10, middle + 10), (18, 40)) for middle in range(-40, 41, 10))
    if not (profiles := [profile for profile in strips if profile is not None]):
        return np.inf
    if head.brain_glares:
        return _NO_SKULL_SEEN if head.skin.edge is DIM_SKIN else _BRAIN_GLARES
    scalps = [_scalp_thickness(profile, head.skin.tissue.is_ct) for profile in profiles]
    if np.isnan(scalps).mean() > 0.7 and not head.skin.tissue.is_ct:
        return _NO_SKULL_SEEN
    return float(np.nan_to_num(_SHARE_OF_SCALP * np.array(scalps), nan=_GAP_IN_THE_SKULL).min())


def _scalp_thickness(profile: Floats, is_ct: bool) -> float:
    """The depth at which a profile meets bone, which is bright in CT and dark in MR; NaN if it meets none."""
    brightest = float(PROFILE[np.argmax(profile)])
    if is_ct:
        return brightest if profile.max() > 1.2 else np.nan
    if profile.max() > 1.6 and 5 < brightest < 12 and 0.75 < np.interp(2.5, PROFILE, profile) < 1.15:
        return brightest  # a CT that is not in Hounsfield units
    peak = int(np.argmax(profile[PROFILE <= 6]))
    trough = profile[peak:].min()
    edge = float(PROFILE[peak + np.argmax(profile[peak:] < (profile[peak] + trough) / 2)])
    return edge if trough < 0.87 * profile[peak] and edge <= 9.5 else np.nan


def _columns(xs: Floats, ys: Floats, zs: Floats) -> Floats:
    """Points (len(ys), len(xs), len(zs), 3)."""
    return np.stack(np.meshgrid(xs, ys, zs), axis=-1)


def _first_crossing(values: Floats, zs: Floats) -> Floats:
    """The z at which the values along the last axis first turn positive; minus infinity where they never do."""
    after = np.argmax(values > 0, axis=-1)
    before = np.maximum(after - 1, 0)
    high, low = (np.take_along_axis(values, index[..., None], -1)[..., 0] for index in (after, before))
    share = np.clip(high / np.maximum(high - low, 1e-6), 0, 1)
    return np.where(high > 0, zs[after] + share * (zs[before] - zs[after]), -np.inf)
