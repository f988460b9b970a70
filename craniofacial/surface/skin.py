"""The outer skin of a head volume, open where the field of view ends."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.errors import Refusal
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.morphology import largest_piece, open_to_the_edge, shrink, spread
from craniofacial.surface.tissue import Tissue, find_tissue
from craniofacial.surface.volume import Volume

_FAINTEST_SKIN = 0.1  # of typical tissue
_EDGE = 0.35  # the skin lies where the signal reaches this share of the brightest nearby
_SEAL = 2  # voxels; openings up to twice this, such as nostrils and ear canals, are closed


@dataclass(frozen=True, eq=False)
class Skin:
    """A scan's tissue, the solid head on the same grid, and its surface in RAS, wound outwards."""

    tissue: Tissue
    solid: Bools
    mesh: Mesh


def skin_surface(volume: Volume) -> Mesh:
    """The skin of a scan of any modality, in RAS millimetres, with triangles of about 2 mm."""
    return find_skin(volume).mesh


def find_skin(volume: Volume) -> Skin:
    """The head without its cavities, and without ghosts, noise and loose objects around it."""
    tissue = find_tissue(volume)
    values = tissue.image.voxels
    faintest = min(max(_FAINTEST_SKIN, tissue.noise), 0.45)
    threshold = np.clip(_EDGE * spread(values, 2), faintest, 0.5)
    excess = values - threshold
    solid = _solid(excess > 0)
    mesh = _surface_net(solid, excess)
    if len(mesh.faces) < 500:
        raise Refusal("The volume shows no surface between air and a head.")
    return Skin(tissue, solid, mesh.transformed(tissue.image.affine))


def _solid(signal: Bools) -> Bools:
    """The largest body in a mask, filled."""
    sealed = spread(_without_specks(signal), _SEAL)
    for axis in range(3):  # where the field of view cuts the head, its cavities are not the outside
        for end in (0, -1):
            side = (slice(None),) * axis + (end,)
            sealed[side] = ~open_to_the_edge(~sealed[side])
    outside = spread(open_to_the_edge(~sealed), _SEAL)
    for _ in range(2):  # back into the creases that sealing bridged
        outside = spread(outside) & ~signal
    body = ~outside
    trunk = largest_piece(shrink(body))
    for _ in range(5):  # ears and the nose's tip are thin; a head rest that touches is left behind
        trunk = spread(trunk) & body
    return trunk


def _without_specks(mask: Bools) -> Bools:
    """The voxels of a mask that have at least three of their six neighbours in it."""
    padded = np.pad(mask, 1, mode="edge").view(np.uint8)
    inner = slice(1, -1)
    neighbours = padded[2:, inner, inner] + padded[:-2, inner, inner]
    neighbours += padded[inner, 2:, inner] + padded[inner, :-2, inner]
    neighbours += padded[inner, inner, 2:] + padded[inner, inner, :-2]
    return mask & (neighbours >= 3)


def _surface_net(solid: Bools, excess: Floats) -> Mesh:
    """The solid's boundary in voxel indices: a vertex in each cell it crosses, a quad for each edge."""
    shape = np.array(solid.shape)
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    inside, height = solid.ravel(), excess.ravel()
    quads, crossings = [], []
    for axis in range(3):
        second, third = (axis + 1) % 3, (axis + 2) % 3
        start = np.flatnonzero(inside[: -strides[axis]] != inside[strides[axis] :])
        at = np.stack(np.unravel_index(start, solid.shape), axis=1)
        whole = (at < shape - 1).all(axis=1) & (at[:, second] > 0) & (at[:, third] > 0)
        start, at = start[whole], at[whole].astype(float)
        near, far = height[start], height[start + strides[axis]]
        at[:, axis] += np.divide(near, near - far, out=np.full(len(at), 0.5), where=near * far < 0)
        around = start[:, None] - [0, strides[second], strides[second] + strides[third], strides[third]]
        quads.append(np.where(inside[start, None], around, around[:, ::-1]))
        crossings.append(at)
    cells = np.concatenate(quads)
    used = np.zeros(solid.size, bool)
    used[cells] = True
    number = np.empty(solid.size, np.int32)
    number[used] = np.arange(np.count_nonzero(used))
    corners = number[cells]
    sums = [np.bincount(corners.ravel(), np.repeat(along, 4)) for along in np.concatenate(crossings).T]
    points = np.stack(sums, axis=1) / np.bincount(corners.ravel())[:, None]
    return Mesh(points, np.concatenate([corners[:, :3], corners[:, [0, 2, 3]]]))
