"""What a mesh looks like from +z: exact depths on a lattice, for all triangles at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh

_TOLERANCE = 1e-6  # a sample on a shared edge must fall in one of its triangles
_CHUNK = 1 << 16  # rows or samples handled at a time


def depth_map(mesh: Mesh, xs: Floats, ys: Floats) -> Floats:
    """The largest z of the mesh over each (y, x), NaN where there is none; xs and ys are evenly spaced."""
    return row_depths(mesh, np.broadcast_to(xs, (len(ys), len(xs))), ys)


def row_depths(mesh: Mesh, xs: Floats, ys: Floats) -> Floats:
    """As `depth_map`, where each row has its own evenly spaced, ascending xs (len(ys), columns)."""
    depths = np.full(xs.size, -np.inf)
    for pixels, z, _ in _crossings(mesh, xs, ys):
        np.maximum.at(depths, pixels, z)
    depths[depths == -np.inf] = np.nan
    return depths.reshape(xs.shape)


def visible_triangles(mesh: Mesh, xs: Floats, ys: Floats) -> tuple[Floats, Ints]:
    """`depth_map`, and the triangle that each depth lies on (-1 where there is none)."""
    shape = len(ys), len(xs)
    depths, triangles = np.full(shape, -np.inf).ravel(), np.full(shape, -1).ravel()
    for pixels, z, crossed in _crossings(mesh, np.broadcast_to(xs, shape), ys):
        np.maximum.at(depths, pixels, z)
        front = z == depths[pixels]
        triangles[pixels[front]] = crossed[front]
    return np.where(triangles < 0, np.nan, depths).reshape(shape), triangles.reshape(shape)


def cropped(mesh: Mesh, xs: Floats, ys: Floats) -> Mesh:
    """Only the triangles that may lie over the box around xs and ys."""
    return Mesh(mesh.points, mesh.faces.take(_in_view(mesh, xs, ys), axis=0))


def _in_view(mesh: Mesh, xs: Floats, ys: Floats) -> Ints:
    beyond = np.zeros(len(mesh.points), np.uint8)
    for values, axis in zip(mesh.points.T, (xs, ys), strict=False):
        beyond = 4 * beyond + (values < axis.min() - _TOLERANCE) + np.uint8(2) * (values > axis.max() + _TOLERANCE)
    a, b, c = mesh.faces.T
    return np.flatnonzero((beyond[a] & beyond[b] & beyond[c]) == 0)


def _crossings(mesh: Mesh, xs: Floats, ys: Floats) -> Iterator[tuple[Ints, Floats, Ints]]:
    """Flat sample indices, depths and triangles wherever a sample lies under a triangle, a chunk at a time.

    Each triangle is cut by the rows that it spans, and each such segment is read at the samples that it spans.
    """
    height, width = xs.shape
    x, y, z = np.ascontiguousarray(mesh.points.T, dtype=float)
    y = (y - ys[0]) / ((ys[-1] - ys[0]) / (height - 1) if height > 1 else 1.0)
    starts, steps = xs[:, 0], (xs[:, -1] - xs[:, 0]) / (width - 1) if width > 1 else np.ones(height)

    triangles = _in_view(mesh, xs, ys)
    a, b, c = np.ascontiguousarray(mesh.faces.take(triangles, axis=0).T)
    ya, yb, yc = y[a], y[b], y[c]
    tops, heights = _spans(np.minimum(np.minimum(ya, yb), yc), np.maximum(np.maximum(ya, yb), yc), height)

    for part, owner, row in _runs(tops, heights):
        low, middle, high = (corner[owner] for corner in _by_height(y, a[part], b[part], c[part]))
        upper = (row > y[middle]) | (y[middle] == y[low])
        ends = []
        for first, last in ((low, high), (np.where(upper, middle, low), np.where(upper, high, middle))):
            share = np.clip((row - y[first]) / np.maximum(y[last] - y[first], 1e-30), 0, 1)
            column = (x[first] + share * (x[last] - x[first]) - starts[row]) / steps[row]
            ends.append((column, z[first] + share * (z[last] - z[first])))
        (x0, z0), (x1, z1) = ends
        lefts, widths = _spans(np.minimum(x0, x1), np.maximum(x0, x1), width)
        length = np.where(x1 == x0, 1e-30, x1 - x0)
        for cut, segment, column in _runs(lefts, widths):
            segment = cut[segment]
            share = np.clip((column - x0[segment]) / length[segment], 0, 1)
            depths = z0[segment] + share * (z1 - z0)[segment]
            yield row[segment] * width + column, depths, triangles[part][owner[segment]]


def _by_height(y: Floats, a: Ints, b: Ints, c: Ints) -> tuple[Ints, Ints, Ints]:
    """Each triangle's corners from the lowest to the highest."""
    lower = np.where(y[a] <= y[b], a, b)
    higher = a + b - lower
    low, high = np.where(y[lower] <= y[c], lower, c), np.where(y[higher] > y[c], higher, c)
    return low, a + b + c - low - high, high


def _spans(low: Floats, high: Floats, size: int) -> tuple[Ints, Ints]:
    """The first whole number of [0, size) in each interval, and how many there are."""
    first = np.clip(np.ceil(low - _TOLERANCE), 0, size).astype(np.intp)
    return first, np.clip(np.floor(high + _TOLERANCE), -1, size - 1).astype(np.intp) - first + 1


def _runs(firsts: Ints, counts: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Unroll spans in chunks: the spans taken, and for each number in them its span among those and itself."""
    filled = np.flatnonzero(counts > 0)
    totals = np.cumsum(counts[filled])
    for part in np.split(filled, np.searchsorted(totals, np.arange(_CHUNK, totals[-1:].sum(), _CHUNK))):
        count = counts[part]
        owner = np.repeat(np.arange(len(part)), count)
        yield part, owner, np.arange(len(owner)) + (firsts[part] + count - np.cumsum(count))[owner]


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
