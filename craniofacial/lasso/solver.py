"""Two-class fits at one penalty after another, each warm-started from the last and certified by a duality gap."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.lasso.loss import LogisticLoss
from craniofacial.lasso.newton import Subproblem, relative_gap
from craniofacial.lasso.penalty import Penalty

MOST_STEPS = 2000
_CANDIDATES = 40  # zero groups in a working set
_STEPS_A_SET = 30
_LONGEST_JUMP = 10.0  # the factor by which a group penalty may fall between warm starts


@dataclass(frozen=True, eq=False)
class Fit:
    """Weights (columns,), the intercept, every sample's score, the relative duality gap and the Newton steps."""

    weights: Floats
    intercept: float
    scores: Floats
    gap: float
    steps: int


class Solver:
    """Minimises loss + penalty over `features` (samples, columns), which are neither copied nor changed.

    `shape` fixes the ratio of λ to μ and the group size; the columns must be whole groups. Column-major features
    are a little faster.
    """

    def __init__(self, features: Floats, loss: LogisticLoss, shape: Penalty) -> None:
        self._columns = features.T
        self._loss, self._shape = loss, shape
        self._weights: Floats = np.zeros((features.shape[1] // shape.size, shape.size))
        self._active: Ints = np.zeros(0, int)
        self._intercept = loss.null_intercept()
        self._scores: Floats = np.full(len(features), self._intercept)
        self._pull = self._pull_of(loss.slope(self._scores).residuals)
        self.largest = shape.holding(self._pull)
        """The smallest λ + μ at which every weight is zero."""
        self._total = self.largest

    def fit(self, total: float, tolerance: float, most_steps: int = MOST_STEPS) -> Fit:
        """The fit at λ + μ = `total`. Its gap is above `tolerance` only if `most_steps` were not enough."""
        steps = 0
        while self._shape.group and self._total > total * _LONGEST_JUMP:
            steps += self._solve(self._total / _LONGEST_JUMP, max(tolerance, 0.05), most_steps - steps)[1]
        gap, last_steps = self._solve(total, tolerance, most_steps - steps)
        return Fit(self._weights.flatten(), float(self._intercept), self._scores, gap, steps + last_steps)

    def _pull_of(self, residuals: Floats) -> Floats:
        return (self._columns @ residuals).reshape(self._weights.shape)

    def _solve(self, total: float, tolerance: float, most_steps: int) -> tuple[float, int]:
        self._total, penalty, steps = total, self._shape.with_total(total), 0
        violations = penalty.violations(self._pull)
        while True:
            chosen = self._working_set(violations)
            columns = self._columns.reshape(*self._weights.shape, -1)[chosen]
            problem = Subproblem(np.ascontiguousarray(columns), self._loss, penalty)
            start = problem.iterate(self._weights[chosen], self._intercept, self._scores)
            end, slope, taken = problem.solve(start, tolerance, min(_STEPS_A_SET, most_steps - steps))
            steps += taken
            self._weights[chosen], self._intercept, self._scores = end.weights, end.intercept, end.scores
            self._active = chosen[end.weights.any(axis=1)]
            self._pull = self._pull_of(slope.residuals)
            violations = penalty.violations(self._pull)
            gap = relative_gap(self._loss, penalty, end.objective, slope, violations)
            if gap <= tolerance or steps >= most_steps:
                return max(gap, 0.0), steps

    def _working_set(self, violations: Floats) -> Ints:
        """The nonzero groups, and the zero groups that are pulled hardest."""
        count = len(self._active) + _CANDIDATES
        if count >= len(violations):
            return np.arange(len(violations))
        priority = -violations
        priority[self._active] = -np.inf
        return np.sort(np.argpartition(priority, count)[:count])
