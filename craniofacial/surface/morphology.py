"""Masks grown, shrunk and sorted into pieces. Nothing beyond an array's edge counts as set or as clear."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from craniofacial.arrays import Bools


def spread(values: NDArray[Any], steps: int = 1) -> NDArray[Any]:
    """The largest value within `steps` voxels, over an octagon-like ball; for a mask, its dilation."""
    for step in range(steps):
        source, values = values, values.copy()
        for axis in range(values.ndim):
            if step % 3 == 1:  # a cube between crosses rounds the ball
                source = values.copy()
            ahead, behind = ((slice(None),) * axis + (part,) for part in (slice(1, None), slice(-1)))
            np.maximum(values[ahead], source[behind], out=values[ahead])
            np.maximum(values[behind], source[ahead], out=values[behind])
    return values


def shrink(mask: Bools, steps: int = 1) -> Bools:
    """The erosion of a mask."""
    return ~spread(~mask, steps)


def largest_piece(mask: Bools) -> Bools:
    """The largest connected piece of a mask."""
    labels, count = ndimage.label(mask)
    return labels == np.bincount(labels[mask]).argmax() if count > 1 else mask


def open_to_the_edge(mask: Bools) -> Bools:
    """The pieces of a mask that touch the array's edge."""
    labels, count = ndimage.label(mask)
    touches = np.zeros(count + 1, bool)
    for axis in range(mask.ndim):
        touches[labels.take([0, -1], axis)] = True
    touches[0] = False
    return touches.take(labels)


def bounding_box(mask: Bools, margin: int = 0) -> tuple[slice, ...]:
    """The slices that hold all of a mask that is not empty, and a margin."""
    axes = range(mask.ndim)
    spans = (np.flatnonzero(mask.any(tuple(other for other in axes if other != axis))) for axis in axes)
    return tuple(slice(max(span[0] - margin, 0), span[-1] + 1 + margin) for span in spans)
