"""How much each point varies on its own, apart from the ways in which the whole shape varies."""

import numpy as np

from craniofacial.arrays import Floats

FACTORS = 20
_ROUNDS = 5
_FLOOR = 0.1  # of the mean variance: no point is trusted without limit


def noise_scales(centred: Floats) -> Floats:
    """For each x, y and z of centred rows, its point's spread after a few common factors, over the typical spread.

    A point on a cliff, such as the edge of the nose, leaps with the least shift, and would fill the leading
    components with noise. This is factor analysis by alternation: each round takes one power step toward the
    leading components of the scaled columns, then measures what they leave.
    """
    count = min(FACTORS, min(centred.shape) // 5)
    totals = np.einsum("ij,ij->j", centred, centred)
    if not count or not totals.any():
        return np.ones(len(totals))
    # Starting from the heads that lie furthest out, the result depends on the order of neither heads nor points.
    loadings, variances = centred[np.argsort(np.vecdot(centred, centred))[-count:]], np.ones(len(totals))
    for _ in range(_ROUNDS):
        loadings = np.linalg.qr(centred @ (loadings / variances).T)[0].T @ centred
        left = np.maximum(totals - np.einsum("ij,ij->j", loadings, loadings), 0)
        variances = left.reshape(-1, 3).mean(axis=1).repeat(3) + _FLOOR * left.mean() + 1e-9 * totals.mean()
    return np.sqrt(variances / variances.mean())
