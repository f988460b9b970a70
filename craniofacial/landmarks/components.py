"""Principal components, to describe a cohort. A classifier learns its own inside each training fold."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats

_LARGEST_DENSE = 600  # above this many heads and coordinates, only the wanted components are computed


@dataclass(frozen=True, eq=False)
class Components:
    """The leading components of samples (heads, ...).

    Attributes
    ----------
    mean, axes
        The mean sample, and unit directions (count, ...) whose largest entry is positive.
    scores
        (heads, count), in the samples' unit.
    shares
        The fraction of all variance along each axis.
    """

    mean: Floats
    axes: Floats
    scores: Floats
    shares: Floats

    def shape(self, component: int, deviations: float) -> Floats:
        """The mean, moved this many standard deviations along one axis."""
        return np.asarray(self.mean + deviations * self.scores[:, component].std(ddof=1) * self.axes[component])


def principal_components(samples: Floats, count: int = 30) -> Components:
    """Up to `count` components of samples (heads, ...), which for shapes should be aligned already."""
    mean = samples.mean(axis=0)
    centred = (samples - mean).reshape(len(samples), -1)
    total = np.vdot(centred, centred)
    wide = centred if len(centred) <= centred.shape[1] else centred.T
    if len(wide) <= max(_LARGEST_DENSE, 2 * count):
        values, vectors = np.linalg.eigh(wide @ wide.T)
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh

        gram = LinearOperator((len(wide), len(wide)), lambda vector: wide @ (vector @ wide), dtype=wide.dtype)
        values, vectors = eigsh(gram, count, v0=np.random.default_rng(0).normal(size=len(wide)))
    kept = np.flatnonzero(values > 1e-12 * total + 1e-24 * np.vdot(samples, samples))[::-1][:count]
    axes = (vectors[:, kept] / np.sqrt(values[kept])).T @ centred if wide is centred else vectors[:, kept].T
    axes = axes * np.sign(axes[np.arange(len(kept)), np.abs(axes).argmax(axis=1)])[:, None]
    return Components(mean, axes.reshape(len(kept), *mean.shape), centred @ axes.T, values[kept] / (total or 1))
