"""What a mesh looks like from +z: exact depths on a lattice, for all triangles at once."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh

_EDGE_TOLERANCE = 1e-6  # a sample on a shared edge must fall in one of its triangles
_CHUNK = 1 << 20  # triangle-sample pairs handled at a time


def depth_map(mesh: Mesh, xs: Floats, ys: Floats) -> Floats:
    """The largest z of the mesh over each (y, x), NaN where there is none; xs and ys ascend evenly."""
    x, y, z = mesh.points.T
    return lattice_depths(_as_index(x, xs), _as_index(y, ys), z, mesh.faces, (len(ys), len(xs)))


def _as_index(values: Floats, axis: Floats) -> Floats:
    step = (axis[-1] - axis[0]) / (len(axis) - 1) if len(axis) > 1 else 1.0
    return (values - axis[0]) / step


def lattice_depths(columns: Floats, rows: Floats, z: Floats, faces: Ints, shape: tuple[int, int]) -> Floats:
    """The largest z at each whole (row, column) of `shape`, from vertices at fractional columns and rows."""
    a, b, c = np.ascontiguousarray(faces.T)
    top, heights = _spans(rows, a, b, c, shape[0])
    keep = np.flatnonzero(heights > 0)
    a, b, c, top, heights = a[keep], b[keep], c[keep], top[keep], heights[keep]
    left, widths = _spans(columns, a, b, c, shape[1])
    keep = np.flatnonzero(widths > 0)
    counts = widths[keep].astype(np.intp) * heights[keep]

    depths = np.full(shape[0] * shape[1], -np.inf)
    cuts = np.searchsorted(np.cumsum(counts), np.arange(_CHUNK, counts.sum(), _CHUNK))
    for part, count in zip(np.split(keep, cuts), np.split(counts, cuts), strict=True):
        i, j, k = a[part], b[part], c[part]
        x0, y0, z0 = columns[i], rows[i], z[i]
        x1, y1, x2, y2 = columns[j] - x0, rows[j] - y0, columns[k] - x0, rows[k] - y0
        owner = np.repeat(np.arange(len(part)), count)
        offset = np.arange(len(owner)) - (np.cumsum(count) - count)[owner]
        row, column = np.divmod(offset.astype(np.int32), widths[part][owner])
        row += top[part][owner]
        column += left[part][owner]
        dx, dy = column - x0[owner], row - y0[owner]
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = 1 / (x1 * y2 - x2 * y1)
            u = dx * (y2 * inverse)[owner] - dy * (x2 * inverse)[owner]
            v = dy * (x1 * inverse)[owner] - dx * (y1 * inverse)[owner]
            hit = np.flatnonzero((np.minimum(u, v) >= -_EDGE_TOLERANCE) & (u + v <= 1 + _EDGE_TOLERANCE))
        owner = owner[hit]
        values = z0[owner] + u[hit] * (z[j] - z0)[owner] + v[hit] * (z[k] - z0)[owner]
        np.maximum.at(depths, row[hit] * shape[1] + column[hit], values)
    depths[depths == -np.inf] = np.nan
    return depths.reshape(shape)


def _spans(position: Floats, a: Ints, b: Ints, c: Ints, size: int) -> tuple[Ints, Ints]:
    """The first whole position in [0, size) under each triangle, and how many there are."""
    after = np.clip(np.ceil(position - _EDGE_TOLERANCE), 0, size).astype(np.int32)
    before = np.clip(np.floor(position + _EDGE_TOLERANCE), -1, size - 1).astype(np.int32)
    first = np.minimum(np.minimum(after[a], after[b]), after[c])
    return first, np.maximum(np.maximum(before[a], before[b]), before[c]) - first + 1


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Depths (len(ys), len(xs)) on a square lattice, to be read between its nodes."""

    depths: Floats
    xs: Floats
    ys: Floats

    @classmethod
    def of(cls, mesh: Mesh, xs: Floats, ys: Floats) -> "DepthMap":
        return cls(depth_map(mesh, xs, ys), xs, ys)

    def sample(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Bilinear depth and its slopes along x and y; NaN beside a gap and off the map."""
        step = self.xs[1] - self.xs[0]
        height, width = self.depths.shape
        column, row = (x - self.xs[0]) / step, (y - self.ys[0]) / step
        inside = (column >= 0) & (column < width - 1) & (row >= 0) & (row < height - 1)
        j, i = np.where(inside, column, 0).astype(np.intp), np.where(inside, row, 0).astype(np.intp)
        u, v = np.where(inside, column - j, np.nan), row - i
        flat, at = self.depths.ravel(), i * width + j
        low, high = flat[at], flat[at + width]
        low_slope, high_slope = flat[at + 1] - low, flat[at + width + 1] - high
        below = low + u * low_slope
        rise = high + u * high_slope - below
        return below + v * rise, (low_slope + v * (high_slope - low_slope)) / step, rise / step
