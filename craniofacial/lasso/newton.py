"""Newton's method on a few groups of columns. docs/methods/solver.md derives each step.

The objective is smooth as long as no weight changes sign and no group leaves zero. So each step picks variables
that are nonnegative where that holds, minimises the quadratic model over them, and backtracks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.lasso.loss import LogisticLoss, Slope
from craniofacial.lasso.penalty import Penalty, norms
from craniofacial.lasso.quadratic import nonnegative_minimum

_ENTERING = 15  # groups that may leave zero in one step
_HALVINGS = 40
_TIDY_EVERY = 8  # steps


@dataclass(frozen=True, eq=False, slots=True)
class Iterate:
    """Weights (groups, size), an intercept, and the scores and objective that they give."""

    weights: Floats
    intercept: float
    scores: Floats
    objective: float


@dataclass(frozen=True, eq=False, slots=True)
class _Variables:
    """Variable j moves group `groups[j]` along the unit vector `axes[j]`; the first `held` are of nonzero groups."""

    groups: Ints
    axes: Floats
    held: int


def relative_gap(loss: LogisticLoss, penalty: Penalty, objective: float, slope: Slope, violations: Floats) -> float:
    """A bound on how far `objective` is above the least one, as a share of it."""
    feasible = slope.errors / (1 + max(violations.max(), 0) / penalty.total)
    return 1 - loss.dual_value(feasible) / objective


class Subproblem:
    """The problem restricted to a working set, whose `columns` are (groups, size, samples)."""

    def __init__(self, columns: Floats, loss: LogisticLoss, penalty: Penalty) -> None:
        self.columns, self.loss, self.penalty = columns, loss, penalty
        self._flat = columns.reshape(-1, columns.shape[2])

    @cached_property
    def _variances(self) -> Floats:
        centred = self._flat - self._flat.mean(axis=1, keepdims=True)
        return np.vecdot(centred, centred).reshape(len(self.columns), -1).sum(axis=1) / centred.shape[1]

    def iterate(self, weights: Floats, intercept: float, scores: Floats) -> Iterate:
        return Iterate(weights, intercept, scores, self.loss.value(scores) + self.penalty.value(weights))

    def solve(self, at: Iterate, tolerance: float, most_steps: int) -> tuple[Iterate, Slope, int]:
        """Step from `at` until the relative gap is within `tolerance`; also gives the last slope and the steps."""
        steps, ceiling, reach = 0, None, 1.0
        while True:
            at, slope = self._settle_intercept(at)
            pull = (self._flat @ slope.residuals).reshape(at.weights.shape)
            violations = self.penalty.violations(pull)
            if steps == most_steps or (
                steps and relative_gap(self.loss, self.penalty, at.objective, slope, violations) <= tolerance
            ):
                return at, slope, steps
            steps += 1
            if ceiling is not None:  # pruning may give back what the last step gained, and no more
                pruned = self._without_dying(at, slope, pull, reach)
                if pruned is not at and pruned.objective <= ceiling:
                    at, ceiling = pruned, None
                    continue
            before = at.objective * (1 + 1e-3 * tolerance)
            at, damped = self._step(at, slope, pull, violations)
            ceiling = before if self.penalty.group and (damped or steps % _TIDY_EVERY == 0) else None
            reach = 10.0 if damped else 0.01

    def _settle_intercept(self, at: Iterate) -> tuple[Iterate, Slope]:
        """Walk the intercept to within 1 of its best value, where the slope's dual variables are valid."""
        while abs((slope := self.loss.slope(at.scores)).shift) > 1:
            shift = float(np.sign(slope.shift))
            at = self.iterate(at.weights, at.intercept + shift, at.scores + shift)
        return at, slope

    def _without_dying(self, at: Iterate, slope: Slope, pull: Floats, reach: float) -> Iterate:
        """Zero the groups that are shorter than `reach` of their own gradient steps, which would jam the method."""
        lengths = norms(at.weights)
        active = lengths.nonzero()[0]
        weights = at.weights[active]
        force = self.penalty.excess(pull[active]) - self.penalty.group * weights / lengths[active, None]
        stiffness = self._variances[active] * slope.curvatures.sum()
        dying = lengths[active] * stiffness < reach * norms(force)
        if not dying.any():
            return at
        kept = at.weights.copy()
        kept[active[dying]] = 0
        removed = np.tensordot(weights[dying], self.columns[active[dying]], 2)
        return self.iterate(kept, at.intercept + removed.mean(), at.scores - removed + removed.mean())

    def _variables(self, weights: Floats, lengths: Floats, pull: Floats, violations: Floats) -> _Variables:
        """Each moving coordinate of a nonzero group, sign fixed, and one variable for each entering group."""
        active = lengths > 0
        entering = ((violations > 0) & ~active).nonzero()[0]
        if len(entering) > _ENTERING:
            entering = entering[np.argpartition(-violations[entering], _ENTERING)[:_ENTERING]]
        if self.penalty.size == 1:
            active[entering] = True
            groups = active.nonzero()[0]
            return _Variables(groups, np.sign(np.where(weights, weights, pull)[groups]), 0)
        excess = self.penalty.excess(pull)
        heading = np.where(weights, weights, excess)
        groups, coordinates = ((heading != 0) & active[:, None]).nonzero()
        axes = np.zeros((len(groups) + len(entering), self.penalty.size))
        axes[np.arange(len(groups)), coordinates] = np.sign(heading[groups, coordinates])
        axes[len(groups) :] = excess[entering] / (violations[entering, None] + self.penalty.group)
        return _Variables(np.concatenate([groups, entering]), axes, len(groups))

    def _step(self, at: Iterate, slope: Slope, pull: Floats, violations: Floats) -> tuple[Iterate, bool]:
        """One Newton step, and whether it had to be shortened."""
        penalty, lengths = self.penalty, norms(at.weights)
        variables = self._variables(at.weights, lengths, pull, violations)
        groups, axes, held = variables.groups, variables.axes, variables.held
        if not len(groups):
            return self.iterate(at.weights, at.intercept + slope.shift, at.scores + slope.shift), False
        values = np.vecdot(axes, at.weights[groups])
        gradient = np.vecdot(axes, penalty.l1 * np.sign(axes) - pull[groups])

        design = self._flat[groups] * axes if penalty.size == 1 else (axes[:, None, :] @ self.columns[groups])[:, 0]
        total_curvature = slope.curvatures.sum()
        centre = design @ slope.curvatures / total_curvature
        design -= centre[:, None]
        scaled = design * np.sqrt(slope.curvatures)
        hessian = scaled @ scaled.T
        diagonal = hessian.reshape(-1)[:: len(groups) + 1]
        diagonal *= 1 + 1e-10
        if penalty.group:
            # A group's length is straight along the group and curved, by μ / length, across it.
            length = lengths[groups[:held]]
            radial = values[:held] / length
            bend = np.minimum(penalty.group / length, 1e6 * diagonal.max())
            hessian[:held, :held] -= (groups[:held, None] == groups[:held]) * np.outer(bend * radial, radial)
            diagonal[:held] += bend * (1 + 1e-10)
            gradient[:held] += penalty.group * radial
            gradient[held:] += penalty.group

        best = nonnegative_minimum(hessian, gradient, values)
        change = best - values
        weights = np.zeros_like(at.weights)
        np.add.at(weights, groups, axes * best[:, None])
        intercept_change, score_change = slope.shift - centre @ change, slope.shift + change @ design
        promised = total_curvature * slope.shift**2 - gradient @ change
        for halvings in range(_HALVINGS):
            share = 0.5**halvings
            trial = self.iterate(weights, at.intercept + share * intercept_change, at.scores + share * score_change)
            if trial.objective <= at.objective * (1 + 1e-13) - 1e-4 * share * promised:
                return trial, halvings > 0
            weights = (weights + at.weights) / 2
        return at, True
