"""Two or more classes, numbered from 0. Past two, each class is fitted against the rest at the same penalty."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.lasso.loss import LogisticLoss
from craniofacial.lasso.penalty import Penalty
from craniofacial.lasso.solver import MOST_STEPS, Solver


@dataclass(frozen=True, eq=False)
class Fits:
    """One row for two classes (positive means class 1), else one for each class.

    Weights are (rows, columns), intercepts (rows,) and scores (samples, rows); `gap` and `steps` are the worst row's.
    """

    weights: Floats
    intercepts: Floats
    scores: Floats
    gap: float
    steps: int


class ClassSolver:
    """A `Solver` for each row. A last group that is short is filled out with columns of zeros."""

    def __init__(self, features: Floats, codes: Ints, costs: Floats, shape: Penalty) -> None:
        self._width = features.shape[1]
        if lacking := -self._width % shape.size:
            features = np.pad(features, ((0, 0), (0, lacking)))
        self._solvers = [Solver(features, loss, shape) for loss in losses(codes, costs)]
        self.largest = max(solver.largest for solver in self._solvers)

    def fit(self, total: float, tolerance: float, most_steps: int = MOST_STEPS) -> Fits:
        fits = [solver.fit(total, tolerance, most_steps) for solver in self._solvers]
        return Fits(
            np.array([fit.weights[: self._width] for fit in fits]),
            np.array([fit.intercept for fit in fits]),
            np.array([fit.scores for fit in fits]).T,
            max(fit.gap for fit in fits),
            max(fit.steps for fit in fits),
        )


def losses(codes: Ints, costs: Floats) -> list[LogisticLoss]:
    """The two-class loss of each row."""
    count = int(codes.max()) + 1
    return [LogisticLoss(np.where(codes == code, 1.0, -1.0), costs) for code in range(count == 2, count)]


def balanced_costs(codes: Ints) -> Floats:
    """Costs that average 1 and give every class the same sum."""
    counts = np.bincount(codes)
    return (len(codes) / (len(counts) * counts))[codes]


def probabilities(scores: Floats) -> Floats:
    """Each class's probability (samples, classes) from scores (samples, rows)."""
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    logs = -np.logaddexp(0, -scores)
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
