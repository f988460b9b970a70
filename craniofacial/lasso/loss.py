"""The weighted logistic loss Σ cᵢ log(1 + exp(−yᵢ zᵢ)) of scores z, and its dual."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats

_TINY = 1e-300


@dataclass(frozen=True, eq=False, slots=True)
class Slope:
    """The loss near some scores, to second order, with the intercept minimised out.

    Attributes
    ----------
    shift
        The change of intercept that does so.
    errors
        Each sample's probability of the wrong class after the shift: the dual variables.
    residuals
        Minus the derivative by each score. They sum to zero, so columns need no centring.
    curvatures
        The second derivative by each score.
    """

    shift: float
    errors: Floats
    residuals: Floats
    curvatures: Floats


class LogisticLoss:
    """Labels y of ±1 and costs c ≥ 0, one for each sample. A cost of zero holds a sample out."""

    def __init__(self, signs: Floats, costs: Floats) -> None:
        self.signs, self.costs = signs, costs
        self._signed_costs = signs * costs

    def null_intercept(self) -> float:
        """The best intercept when every weight is zero."""
        return float(np.log(self.costs[self.signs > 0].sum() / self.costs[self.signs < 0].sum()))

    def value(self, scores: Floats) -> float:
        margins = self.signs * scores
        return float(self.costs @ (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)))

    def slope(self, scores: Floats) -> Slope:
        """The slope at `scores`. Its errors are probabilities only while the shift is at most 1."""
        errors = 1 / (1 + np.exp(np.minimum(self.signs * scores, 500)))
        variances = errors - errors * errors
        curvatures = self.costs * variances
        shift = float(self._signed_costs @ errors) / (float(self.costs @ variances) + _TINY)
        errors -= shift * self.signs * variances
        return Slope(shift, errors, self._signed_costs * errors, curvatures)

    def dual_value(self, errors: Floats) -> float:
        """The weighted entropy of `errors`: a lower bound on the objective wherever they are feasible."""
        rest = 1 - errors
        return -float(self.costs @ (errors * np.log(errors + _TINY) + rest * np.log(rest + _TINY)))
