"""A nose that the scanner wrapped around, or a ghost of the face, behind the head."""

import numpy as np
from scipy import ndimage

from craniofacial.deface.cut import SHEET_STEP, Sheet
from craniofacial.deface.guard import Guard
from craniofacial.surface.align import affine
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.morphology import spread
from craniofacial.surface.normals import unit
from craniofacial.surface.tissue import values_at

_CLEAR_OF_THE_SCALP = 1.5  # mm
_STANDS_OUT = 4.0  # mm further; nearer signal is hair or a fold of the neck
_BRIGHT, _NOSE_TIP = 0.3, 0.4  # a level of signal, and an adult's cubic centimetres above it
_FAINT, _GHOST = 0.12, 6.0
_STEP = 4.0  # mm between samples along a line of sight


def rear_sheet(guard: Guard) -> Sheet | None:
    """A sheet just off the back of the head, if there is signal behind it in line with the face."""
    head = guard.head
    tissue = head.skin.tissue
    if tissue.is_ct:
        return None
    axes = unit((head.pose @ tissue.image.affine)[:3, :3].T)  # signal wraps along the voxels' axes
    back = axes[np.abs(axes[:, 2]).argmax()]
    back = -np.sign(back[2]) * back
    across = unit(np.cross([0, 1, 0], back))
    linear = np.array([across, np.cross(back, across), back])
    frame = affine(linear, -linear @ head.landmarks["prn"])

    xs, ys = (np.arange(-reach * head.size, reach * head.size, SHEET_STEP) for reach in (52, 86))
    x, y = np.meshgrid(xs, ys)
    outline = 50 * head.size * (1 - np.hypot(x / (50 * head.size), y / (84 * head.size)))
    zs = np.arange(130 * head.size, 300 * head.size, _STEP)
    heights = guard.rounded_limit(frame, xs, ys, zs[0], zs[-1], min(guard.cover, 0) - _CLEAR_OF_THE_SCALP)
    outline[ndimage.minimum_filter(heights, 5) < zs[0] + 20] = -1  # these lines of sight pass the head by

    behind = (outline[::2, ::2, None] > 0) & (zs > heights[::2, ::2, None] + _STANDS_OUT)
    points = np.stack(np.meshgrid(xs[::2], ys[::2], zs), axis=-1)[behind]
    signal = values_at(tissue.image, head.to_ras(transform_points(np.linalg.inv(frame), points)))
    cell = _STEP * (2 * SHEET_STEP) ** 2 / 1000
    nose_is_cut_off = head.room(head.landmarks["prn"]) < 0  # then a child's small tip is believed too
    enough = ((_BRIGHT, _NOSE_TIP * (head.size**3 if nose_is_cut_off else 1)), (_FAINT, _GHOST))
    if not any(np.count_nonzero(signal > max(level, 2 * tissue.noise)) * cell > least for level, least in enough):
        return None
    bright = np.zeros(behind.shape)
    bright[behind] = signal > _BRIGHT
    near_it = spread(bright.max(axis=-1), 3).repeat(2, axis=0).repeat(2, axis=1)[: len(ys), : len(xs)]
    heights += _STANDS_OUT * (1 - ndimage.gaussian_filter(near_it, 2))  # elsewhere, keep well off the inion
    return Sheet(frame @ head.pose, xs, ys, heights, outline)
