"""The small quadratic program inside each Newton step."""

import numpy as np
from scipy.linalg.lapack import dposv

from craniofacial.arrays import Floats

_PIVOTS = 8


def nonnegative_minimum(hessian: Floats, gradient: Floats, start: Floats) -> Floats:
    """The x ≥ 0 that minimises ½ dᵀHd + gᵀd, where d = x − start.

    Block pivoting guesses which variables are free, solves for them and corrects the guess. It nearly always
    settles in a few rounds; where it cycles, Lawson and Hanson's method finishes.
    """
    _, step, singular = dposv(hessian.T, gradient, lower=True)
    point = start - step
    if not singular and point.min() > 0:
        return point
    target = hessian @ start - gradient
    free = point > 0
    for _ in range(0 if singular else _PIVOTS):
        point, chosen = np.zeros(len(start)), free.nonzero()[0]
        if len(chosen):
            block = hessian.take(chosen, 0).take(chosen, 1)
            point[chosen] = dposv(block.T, target[chosen], lower=True, overwrite_a=True)[1]
        wanted = np.where(free, point > 0, hessian @ point < target)
        if (wanted == free).all():
            return point
        free = wanted
    return _lawson_hanson(hessian, gradient, start)


def _lawson_hanson(hessian: Floats, gradient: Floats, start: Floats) -> Floats:
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    damped = hessian + np.diag(1e-9 * hessian.diagonal())
    lower = np.linalg.cholesky(damped)
    target = solve_triangular(lower, damped @ start - gradient, lower=True, check_finite=False)
    return nnls(lower.T, target, maxiter=50 * len(start))[0]
