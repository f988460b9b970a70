"""The tragion, found by sliding the prior's ear over a side view of the scan."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from craniofacial.arrays import Floats
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.surface.depth import cropped, depth_map
from craniofacial.surface.mesh import Mesh

_PIXEL = 1.5
_BACK, _FORWARD, _DOWN, _UP = 15, 8, 14, 14  # the ear's window about the tragion, in pixels
_SEARCH = 14  # pixels each way
_LEAST_LIKENESS = 0.6
_INNERMOST = 0.4  # of the tragion's distance from the midline: deeper surface is not this side's skin
_ERROR = 4.0  # of the match, in millimetres: a smaller shift is only partly believed


def _side_view(head: Mesh, tragion: Floats, size: float, margin: int) -> tuple[Mesh, Floats]:
    """The tragion's side of a head turned to the viewer, and its distances from the midline over z and y."""
    side = Mesh(head.points[:, ::-1] * [1, 1, np.sign(tragion[0])], head.faces)
    zs = tragion[2] + np.arange(-_BACK - margin, _FORWARD + margin + 1) * _PIXEL * size
    ys = tragion[1] + np.arange(-_DOWN - margin, _UP + margin + 1) * _PIXEL * size
    side = cropped(side, zs, ys)
    side = Mesh(side.points, side.faces[side.points[side.faces[:, 0], 2] > _INNERMOST * abs(tragion[0])])
    return side, depth_map(side, zs, ys)


def _relief(depths: Floats) -> Floats:
    """Hollows and ridges from -1 to 1; 0 where there is no surface."""
    known = np.isfinite(depths)
    filled = np.where(known, depths, 0)
    smooth = gaussian_filter(filled, 4) / np.maximum(gaussian_filter(known * 1.0, 4), 1e-9)
    return gaussian_filter(known * np.tanh((filled - smooth) / 3), 0.8)


@cache
def _template() -> Floats:
    prior = load_prior()
    ear = _relief(_side_view(prior.head(), landmarks_of(prior.mean)["t_l"], 1.0, 8)[1])[8:-8, 8:-8]
    ear = ear - ear.mean()
    return np.asarray(ear / np.linalg.norm(ear))


def find_tragion(scan: Mesh, expected: Floats, size: float) -> Floats | None:
    """The tragion near `expected` on a scan in the face frame; None if no ear shows there."""
    side, depths = _side_view(scan, expected, size, _SEARCH)
    if np.isnan(depths).mean() > 0.6:
        return None
    relief, ear = _relief(depths / size), _template()
    windows = sliding_window_view(relief, ear.shape)
    energy = np.einsum("ijkl,ijkl->ij", windows, windows)
    likeness = np.einsum("ijkl,kl->ij", windows, ear) / np.sqrt(energy + 0.01 * ear.size)
    offsets = np.arange(-_SEARCH, _SEARCH + 1.0)
    merit = likeness - 0.1 * (offsets**2 + offsets[:, None] ** 2) / _SEARCH**2
    if likeness.flat[merit.argmax()] < _LEAST_LIKENESS:
        return None
    weights = np.exp((merit - merit.max()) / 0.02)
    shift = np.array([weights.sum(axis=0), weights.sum(axis=1)]) @ offsets / weights.sum() * _PIXEL * size
    shift *= shift @ shift / (shift @ shift + _ERROR**2)
    z, y = expected[2] + shift[0], expected[1] + shift[1]
    x = depth_map(side, np.array([z]), np.array([y]))[0, 0]
    return np.array([np.copysign(x, expected[0]), y, z]) if x > _INNERMOST * abs(expected[0]) else None
