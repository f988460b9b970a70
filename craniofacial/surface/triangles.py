"""Polygons and triangle strips as triangles."""

import numpy as np

from craniofacial.arrays import Ints


def _runs(sizes: Ints) -> tuple[Ints, Ints]:
    """For each triangle of polygons or strips of these sizes: where its run starts, and its number within the run."""
    triangles = np.maximum(sizes - 2, 0)
    starts = np.repeat(np.cumsum(sizes) - sizes, triangles)
    return starts, np.arange(len(starts)) - np.repeat(np.cumsum(triangles) - triangles, triangles)


def fan_triangles(corners: Ints, sizes: Ints) -> Ints:
    """Triangles (m, 3) of polygons whose corners follow one another."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, step = _runs(sizes)
    return corners[np.column_stack([starts, starts + step + 1, starts + step + 2])]


def strip_triangles(corners: Ints, sizes: Ints) -> Ints:
    """Triangles (m, 3) of strips whose corners follow one another, all wound as each strip's first."""
    starts, step = _runs(sizes)
    first, odd = starts + step, step % 2
    return corners[np.column_stack([first + odd, first + 1 - odd, first + 2])]


def split_runs(indices: Ints, end: int = -1) -> tuple[Ints, Ints]:
    """The corners and sizes of runs that are separated by the value `end`."""
    ends = indices == end
    return indices[~ends], np.diff(np.flatnonzero(ends), prepend=-1, append=len(indices)) - 1
