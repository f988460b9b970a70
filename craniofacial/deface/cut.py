"""A cut in world coordinates, which can be laid on any voxel grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats
from craniofacial.surface.mesh import transform_points

SHEET_STEP = 2.0  # mm between the nodes of a sheet
_FINER = 3  # a sheet is read on a lattice this many times finer
_REACH = 300.0  # mm in front of a sheet, past the edge of any head scan
_SLAB = 1 << 18  # voxels handled at a time


@dataclass(frozen=True, eq=False)
class Sheet:
    """A smooth surface; all that lies in front of it, within its outline, is removed.

    Attributes
    ----------
    pose
        4 x 4 rigid matrix from RAS to the sheet's frame, whose +z is the front.
    xs, ys
        The nodes, `SHEET_STEP` apart.
    heights
        z at each node (len(ys), len(xs)).
    outline
        At each node, positive inside the outline.
    """

    pose: Floats
    xs: Floats
    ys: Floats
    heights: Floats
    outline: Floats

    def mark(self, mask: Bools, affine: Floats) -> None:
        """Set the voxels of a mask whose centres are removed."""
        if not (self.outline > 0).any():
            return
        table = self._table()
        low = np.array([self.xs[0], self.ys[0], table.min()])
        high = np.array([self.xs[-1], self.ys[-1], table.min() + _REACH])
        to_sheet = self.pose @ affine
        box = _box(np.linalg.inv(to_sheet), low, high, mask.shape)
        to_sheet[:2, 3] -= low[:2]
        to_sheet[:2] *= _FINER / SHEET_STEP
        to_sheet[:2, 3] += 1.5  # the table's border, and rounding to the nearest entry
        for slab in _slabs(box):
            i, j, k = (index.astype(np.float32) for index in np.ogrid[slab])
            column, row, z = (a * i + (b * j + (c * k + d)) for a, b, c, d in to_sheet[:3].astype(np.float32))
            entries = np.clip(row, 0, len(table) - 1).astype(np.int32) * table.shape[1]
            entries += np.clip(column, 0, table.shape[1] - 1).astype(np.int32)
            mask[slab] |= z > table.take(entries)

    def _table(self) -> Floats:
        """Finely sampled heights, infinite outside the outline and on a border."""
        zoom = [((count - 1) * _FINER + 1) / count for count in self.heights.shape]
        heights, outline = (ndimage.zoom(part, zoom, np.float32, 1, "nearest") for part in (self.heights, self.outline))
        return np.pad(np.where(outline > 0, heights, np.float32(np.inf)), 1, constant_values=np.inf)


@dataclass(frozen=True, eq=False)
class Cut:
    """The sheets of one defacing, by name. They already lie clear of the brain guard."""

    sheets: dict[str, Sheet]

    def mask(self, shape: tuple[int, ...], affine: Floats) -> Bools:
        """The voxels that the cut removes from a grid with this matrix from indices to RAS; in Fortran order."""
        mask = np.zeros(shape[2::-1], bool)
        for sheet in self.sheets.values():
            sheet.mark(mask, affine[:, [2, 1, 0, 3]])
        return mask.T


def _box(to_indices: Floats, low: Floats, high: Floats, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The voxels around a box of another frame."""
    corners = transform_points(to_indices, np.array(list(product(*zip(low, high, strict=True)))))
    starts = np.clip(np.floor(corners.min(axis=0)), 0, shape).astype(int)
    stops = np.clip(np.ceil(corners.max(axis=0)) + 1, 0, shape).astype(int)
    return tuple(map(slice, starts, stops))


def _slabs(box: tuple[slice, ...]) -> Iterator[tuple[slice, ...]]:
    first, second, third = box
    if area := (second.stop - second.start) * (third.stop - third.start):
        thickness = _SLAB // area + 1
        for start in range(first.start, first.stop, thickness):
            yield slice(start, min(start + thickness, first.stop)), second, third
