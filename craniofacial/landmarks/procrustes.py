"""Generalised Procrustes analysis of shapes (heads, points, 3). Shapes are turned, never reflected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing

_TOLERANCE = 1e-9
_MOST_ROUNDS = 1000
_MOST_NAMED = 10
_AT_ONCE = 64  # heads


@dataclass(frozen=True, eq=False)
class Alignment:
    """Shapes superimposed on their mean.

    Attributes
    ----------
    shapes
        (heads, points, 3), each centred, turned and, if size was removed, scaled to fit the mean.
    mean
        (points, 3), of centroid size 1 if size was removed. It faces about the way the first shape did.
    sizes
        Each head's centroid size before scaling.
    distances
        Each head's Procrustes distance from the mean: the root of its summed squared differences.
    """

    shapes: Floats
    mean: Floats
    sizes: Floats
    distances: Floats


def centroid_sizes(shapes: Floats) -> Floats:
    """The root of the summed squared distances of each shape's (..., points, 3) points from their centre."""
    return _norms(_centred(shapes))


def generalised_procrustes(shapes: Floats, *, scale: bool = True) -> Alignment:
    """Superimpose shapes by least squares; with `scale`, size is removed (the full Procrustes fit)."""
    rows, sizes = _prepared(shapes, scale)
    stacked = rows.reshape(-1, rows.shape[-1])
    target = rows[0]
    for _ in range(_MOST_ROUNDS):
        fits = _best_fits(rows, target, scale)
        # The sum of all fitted shapes as one product, so that they are formed only once, at the end.
        mean = fits.transpose(1, 0, 2).reshape(3, -1) @ stacked
        mean /= _norms(mean) if scale else len(rows)
        settled = _norms(mean - target) <= _TOLERANCE * _norms(mean)
        target = mean
        if settled:
            break
    else:
        raise Refusal("The shapes have no common mean; check that all list their points in the same order.")
    aligned, mean = _fitted(rows, fits), mean.T.copy()
    return Alignment(aligned, mean, sizes, np.array([np.linalg.norm(shape - mean) for shape in aligned]))


def align_to(shapes: Floats, target: Floats, *, scale: bool = True) -> Floats:
    """Shapes (heads, points, 3) centred, turned and, with `scale`, scaled to fit a centred target (points, 3).

    With an `Alignment`'s mean as the target, new shapes are treated just as its own were.
    """
    rows, _ = _prepared(shapes, scale)
    return _fitted(rows, _best_fits(rows, _centred(target), scale))


def procrustes_distances(shapes: Floats, *, scale: bool = True) -> Floats:
    """The (heads, heads) distances between each pair of shapes, after fitting that pair alone."""
    rows, _ = _prepared(shapes, scale)
    squares = _norms(rows) ** 2
    lower = np.zeros((len(rows), len(rows)))
    for head in range(1, len(rows)):
        products = _products(rows[:head], rows[head])
        spread = np.linalg.svd(products, compute_uv=False)
        match = spread[:, 0] + spread[:, 1] + spread[:, 2] * np.sign(np.linalg.det(products))
        lower[head, :head] = 1 - match**2 if scale else squares[:head] + squares[head] - 2 * match
    return np.sqrt(np.maximum(lower + lower.T, 0))


def require_complete(shapes: Floats, ids: Sequence[str] | None = None, labels: Sequence[str] | None = None) -> None:
    """Refuse shapes with a missing (not finite) point, naming the heads and points."""
    if np.isfinite(shapes).all():
        return
    ids = [f"shape {number + 1}" for number in range(len(shapes))] if ids is None else ids
    names = np.array([f"point {number + 1}" for number in range(shapes.shape[1])] if labels is None else labels)
    gaps = [
        f"{name} lacks {listing(names[~np.isfinite(shape).all(axis=1)].tolist())}"
        for name, shape in zip(ids, shapes, strict=True)
        if not np.isfinite(shape).all()
    ]
    more = f"; so do {len(gaps) - _MOST_NAMED:,} more" if len(gaps) > _MOST_NAMED else ""
    raise Refusal(f"Every shape needs every point: {'; '.join(gaps[:_MOST_NAMED])}{more}.")


def _centred(shapes: Floats) -> Floats:
    """Shapes (..., points, 3) as centred rows (..., 3, points), the layout that multiplies fastest."""
    rows = np.array(np.swapaxes(shapes, -1, -2), dtype=float, order="C")
    rows -= rows.mean(axis=-1, keepdims=True)
    return rows


def _norms(shapes: Floats) -> Floats:
    return np.sqrt(np.einsum("...ij,...ij->...", shapes, shapes))


def _prepared(shapes: Floats, scale: bool) -> tuple[Floats, Floats]:
    require_complete(shapes)
    rows = _centred(shapes)
    sizes = _norms(rows)
    if not sizes.all():
        raise Refusal(f"All points of shape {np.argmin(sizes) + 1} lie in one place.")
    if scale:
        rows /= sizes[:, None, None]
    return rows, sizes


def _fitted(rows: Floats, fits: Floats) -> Floats:
    """The shapes (heads, points, 3) after their fits, written over the rows' own memory."""
    shapes = rows.reshape(len(rows), rows.shape[2], 3)
    for start in range(0, len(rows), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        shapes[some] = rows[some].transpose(0, 2, 1) @ fits[some].transpose(0, 2, 1)
    return shapes


def _products(rows: Floats, target: Floats) -> Floats:
    return (rows.reshape(-1, rows.shape[-1]) @ target.T).reshape(-1, 3, 3)


def _best_fits(rows: Floats, target: Floats, scale: bool) -> Floats:
    """Rotations (heads, 3, 3), scaled if `scale` (for rows of size 1), for which fit @ rows is nearest the target."""
    left, spread, right = np.linalg.svd(_products(rows, target))
    handed = np.sign(np.linalg.det(left @ right))
    left[:, :, 2] *= handed[:, None]
    turns = (left @ right).transpose(0, 2, 1)
    return turns * (spread[:, 0] + spread[:, 1] + handed * spread[:, 2])[:, None, None] if scale else turns
