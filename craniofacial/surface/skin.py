"""The outer skin of a head volume, open where the field of view ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.surface.align import affine
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.morphology import largest_piece, open_to_the_edge, shrink, spread
from craniofacial.surface.normals import vertex_normals
from craniofacial.surface.sampling import Cloud
from craniofacial.surface.tissue import Tissue, block_means, find_tissue, nearest_values
from craniofacial.surface.volume import Volume

_FAINTEST_SKIN = 0.06  # of typical tissue
_MURK = 2.5  # noise peaks at about this many times its mean
_SEAL = 2  # voxels; openings up to twice this, such as nostrils and ear canals, are closed
_PAST_THE_EDGE = 2  # voxels by which the head continues out of view, which covers the scan's own last slices
_TABLE_STEP, _TABLE_MARGIN = 3.0, 12.0  # mm


@dataclass(frozen=True)
class Edge:
    """The skin lies where the signal reaches these shares of the brightest within about 1 cm and 4 cm."""

    near: float
    wide: float


USUAL_EDGE = Edge(0.4, 0)
UNDER_GHOSTS = (Edge(0.4, 0.16), Edge(0.4, 0.3))
DIM_SKIN = Edge(0.08, 0)  # for a scalp that is dark beside the brain, as with fat suppression


@dataclass(frozen=True, eq=False)
class Skin:
    """A scan's tissue, the solid head on the same grid, and its surface in RAS, wound outwards.

    `edge` is the rule by which it was found.
    """

    tissue: Tissue
    solid: Bools
    mesh: Mesh
    edge: Edge

    @cached_property
    def cloud(self) -> Cloud:
        """The vertices with their outward normals."""
        return Cloud(self.mesh.points, vertex_normals(self.mesh), float(self.tissue.image.spacing.mean()))

    def depth(self, points: Floats) -> Floats:
        """Millimetres from RAS points (..., 3) to the skin in view, to a fraction of a voxel; negative in the air."""
        nearest = self.nearest(points)
        gaps = self.mesh.points.take(nearest, axis=0) - points
        along = np.einsum("...i,...i", gaps, self.cloud.normals.take(nearest, axis=0))
        distances = np.maximum(np.abs(along), np.sqrt(np.einsum("...i,...i", gaps, gaps)) - _TABLE_STEP / 2)
        inside = nearest_values(Volume(self.solid, self.tissue.image.affine), points, _PAST_THE_EDGE)
        return np.where(np.where(distances < self.cloud.spacing, along > 0, inside), distances, -distances)

    def nearest(self, points: Floats) -> Ints:
        """For RAS points (..., 3), a vertex that is the closest to within about a voxel."""
        to_cells, table = self._nearest_table
        cells = np.moveaxis(transform_points(to_cells, points), -1, 0).astype(np.intp)
        return table.ravel().take(np.ravel_multi_index(tuple(cells), table.shape, mode="clip"))

    @cached_property
    def _nearest_table(self) -> tuple[Floats, Ints]:
        low = self.mesh.points.min(axis=0) - _TABLE_MARGIN
        to_cells = affine(np.eye(3) / _TABLE_STEP, -low / _TABLE_STEP)
        cells = transform_points(to_cells, self.mesh.points).astype(np.intp)
        owner = np.full(cells.max(axis=0) + int(_TABLE_MARGIN / _TABLE_STEP), -1, np.int32)
        owner[tuple(cells.T)] = np.arange(len(cells))
        closest = ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True)
        return to_cells, owner[tuple(closest)]


def skin_surface(volume: Volume) -> Mesh:
    """The skin of a scan of any modality, in RAS millimetres, with triangles of about 2 mm."""
    return find_skin(volume).mesh


def find_skin(volume: Volume, edge: Edge = USUAL_EDGE) -> Skin:
    """The head without its cavities, and without noise and loose objects around it."""
    return skin_of(find_tissue(volume), edge)


def skin_of(tissue: Tissue, edge: Edge) -> Skin:
    values = tissue.image.voxels
    if tissue.is_ct:
        excess = values - np.float32(0.5)
        solid = _solid(_trunk(excess > 0, 1, 10))
    else:
        excess = values - _local_threshold(tissue, edge)
        solid = _solid(excess > 0)
    mesh = _surface_net(solid, excess)
    if len(mesh.faces) < 500:
        raise Refusal("The volume shows no surface between air and a head.")
    return Skin(tissue, solid, mesh.transformed(tissue.image.affine), edge)


def _local_threshold(tissue: Tissue, edge: Edge) -> Floats:
    """A threshold that follows a coil's bias down to faint skin, and rises where the air is noisy."""
    values = tissue.image.voxels
    blocks = block_means(values, (2, 2, 2))
    murk = -spread(-ndimage.uniform_filter(blocks, 3), 5)  # the darkest neighbourhood within about 2 cm
    faintest = np.clip(tissue.noise + _MURK * murk, _FAINTEST_SKIN, 0.45)
    threshold = np.clip(edge.near * spread(blocks, 2), faintest, 0.5)
    if edge.wide:
        threshold = np.maximum(threshold, edge.wide * np.minimum(spread(blocks, 11), 2.5))
    for axis, length in enumerate(values.shape):
        threshold = threshold.take(np.arange(length) // 2, axis, mode="clip")
    return threshold


def _solid(signal: Bools) -> Bools:
    """The largest body in a mask, filled."""
    signal_proper = _without_specks(signal)
    sealed = spread(signal_proper, _SEAL)
    for axis in range(3):  # where the field of view cuts the head, its cavities are not the outside
        for end in (0, -1):
            side = (slice(None),) * axis + (end,)
            sealed[side] = ~open_to_the_edge(~sealed[side])
    outside = spread(open_to_the_edge(~sealed & ~_walled_in(signal_proper)), _SEAL)
    for _ in range(2):  # back into the creases that sealing bridged
        outside = spread(outside) & ~signal
    return _trunk(~outside, 1, 4)


def _walled_in(mask: Bools) -> Bools:
    """The voxels that have some of the mask on both sides along every axis."""
    walled = np.ones_like(mask)
    for axis in range(3):
        along, result = np.moveaxis(mask, axis, 0), np.moveaxis(walled, axis, 0)
        position = np.arange(len(along), dtype=np.int16)[:, None, None]
        result &= position < (along * position).max(axis=0)
        result &= position[::-1] < (along * position[::-1]).max(axis=0)
    return walled


def _trunk(body: Bools, thickness: int, reach: int) -> Bools:
    """The largest thick piece, and what is thin within `reach` voxels of it: ears, but not a head rest."""
    trunk = largest_piece(shrink(body, thickness))
    for _ in range(thickness + reach):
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
