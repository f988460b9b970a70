"""The penalty λ‖w‖₁ + μ Σ‖w_g‖₂. Weights and gradients are (groups, size) arrays."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats


def norms(rows: Floats) -> Floats:
    """The Euclidean length of each row."""
    if rows.shape[1] == 1:
        return np.abs(rows[:, 0])
    return np.sqrt((rows * rows) @ np.ones(rows.shape[1]))


@dataclass(frozen=True)
class Penalty:
    """λ (`l1`) and μ (`group`), and how many consecutive columns make a group."""

    l1: float
    group: float
    size: int

    @classmethod
    def of(cls, l1: float, group: float, size: int) -> "Penalty":
        """The same penalty in its simplest form: a plain lasso has groups of one and no μ."""
        return cls(l1, group, size) if group and size > 1 else cls(l1 + group, 0.0, 1)

    @property
    def total(self) -> float:
        return self.l1 + self.group

    def with_total(self, total: float) -> "Penalty":
        """The penalty with the same ratio of λ to μ, and λ + μ = `total`."""
        return Penalty(self.l1 * total / self.total, self.group * total / self.total, self.size)

    def value(self, weights: Floats) -> float:
        value = self.l1 * np.abs(weights).sum() if self.l1 else 0.0
        return float(value + self.group * norms(weights).sum() if self.group else value)

    def excess(self, pull: Floats) -> Floats:
        """What is left of the loss's negative gradient once λ has absorbed its share: soft thresholding."""
        return pull - np.maximum(np.minimum(pull, self.l1), -self.l1) if self.l1 else pull

    def violations(self, pull: Floats) -> Floats:
        """For each group, how much harder the loss pulls than the penalty can hold. Not positive at the optimum."""
        if self.size == 1:
            return np.abs(pull[:, 0]) - self.total
        return norms(self.excess(pull)) - self.group

    def holding(self, pull: Floats) -> float:
        """The smallest λ + μ, at this ratio, that holds every weight at zero against `pull`."""
        lengths = norms(pull)
        low, high = float(np.abs(pull).max()), float(lengths.max())
        if not self.l1 or low == high:
            return high
        contenders = pull[lengths >= low]
        while high - low > 1e-9 * high:
            middle = (low + high) / 2
            if self.with_total(middle).violations(contenders).max() > 0:
                low = middle
            else:
                high = middle
        return high
