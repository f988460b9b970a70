"""The distance matrix of each shape, used through inner products so that a cohort's matrices are never formed."""

from collections.abc import Callable

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.landmarks.procrustes import require_complete

_TILE_VALUES = 1 << 21  # distances held at a time, over all heads
_LARGEST_TILE = 96


def distance_gram(shapes: Floats, progress: Callable[[int, int, str], None] | None = None) -> Floats:
    """Inner products (heads, heads) of the distances between all pairs of points of shapes (heads, points, 3).

    Each pair counts once. One fixed vector, the first shape's distances, is taken from every head's to keep
    precision; centring the matrix on any set of heads removes it again, so no fold learns from another.
    """
    from scipy.linalg.blas import dsyrk
    from scipy.spatial.distance import cdist, pdist

    require_complete(shapes)
    heads, count, _ = shapes.shape
    side = int(np.clip(np.sqrt(_TILE_VALUES / heads), 16, _LARGEST_TILE))
    blocks = [np.array(shapes[:, start : start + side], dtype=float) for start in range(0, count, side)]
    tiles = [(first, second) for i, first in enumerate(blocks) for second in blocks[: i + 1]]
    gram = np.zeros((heads, heads), order="F")
    for done, (first, second) in enumerate(tiles, start=1):
        if first is second:
            tile = np.array([pdist(points) for points in first])
        else:
            tile = np.empty((heads, first.shape[1], second.shape[1]))
            for head in range(heads):
                cdist(first[head], second[head], out=tile[head])
            tile = tile.reshape(heads, -1)
        if tile.size:
            tile -= tile[0].copy()
            gram = dsyrk(1.0, tile.T, beta=1.0, c=gram, trans=1, overwrite_c=True)
        if progress:
            progress(done, len(tiles), "distances")
    return np.triu(gram) + np.triu(gram, 1).T


def distance_coordinates(shapes: Floats, progress: Callable[[int, int, str], None] | None = None) -> Floats:
    """Coordinates (heads, at most heads - 1) that differ between heads exactly as their distance matrices do.

    They are a rigid motion of the full matrices, so components learnt from any training fold are the same.
    """
    values, vectors = np.linalg.eigh(distance_gram(shapes, progress))
    kept = np.flatnonzero(values > 1e-12 * values[-1])[::-1]
    return vectors[:, kept] * np.sqrt(values[kept])
