"""Choosing the penalty by cross-validation, with all folds going down the path together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.lasso.classes import ClassSolver, losses
from craniofacial.lasso.penalty import Penalty

Split = tuple[Ints, Ints]  # the rows to train on, and the rows to test on

_SHARES = 0.7 ** np.arange(40)  # of the largest useful penalty
_TOLERANCE = 1e-2  # fits that only rank penalties; their objective is far closer than this bound
_PATIENCE = 3
_LEAST_RISE = 0.1
_CHANCE_RISE = 4.0  # over the root of the number of samples: in a small study the loss can rise far, then fall
_NEGLIGIBLE = 0.01  # of the loss with no weights


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean held-out loss of a sample at each λ + μ that was tried, largest first."""

    totals: Floats
    losses: Floats

    @property
    def best(self) -> float:
        return float(self.totals[np.argmin(self.losses)])


def validation_curve(
    features: Floats, codes: Ints, costs: Floats, shape: Penalty, splits: Sequence[Split], totals: Floats | None = None
) -> Curve:
    """Try every one of `totals`; or, given none, go down from the largest useful penalty until past the best."""
    solvers = [ClassSolver(features, codes, restricted_costs(codes, costs, train), shape) for train, _ in splits]
    shares = [np.bincount(test, minlength=len(codes)) * costs for _, test in splits]
    judges = [losses(codes, share) for share in shares]
    scale = sum(share.sum() for share in shares) * len(judges[0])

    candidates = _default_totals(features, costs, solvers) if totals is None else np.sort(totals)[::-1]
    held_out: list[float] = []
    for total in candidates:
        loss = 0.0
        for solver, rows in zip(solvers, judges, strict=True):
            scores = solver.fit(total, _TOLERANCE).scores
            loss += sum(row.value(column) for row, column in zip(rows, scores.T, strict=True))
        held_out.append(loss / scale)
        if totals is None and _past_the_best(held_out, len(codes)):
            break
    return Curve(candidates[: len(held_out)], np.array(held_out))


def restricted_costs(codes: Ints, costs: Floats, rows: Ints) -> Floats:
    """Costs that are zero outside `rows` and keep each class's sum, so that a penalty means the same on a subset."""
    kept = np.bincount(rows, minlength=len(codes)) * costs
    whole, part = np.bincount(codes, costs), np.bincount(codes, kept)
    if not part.all():
        raise Refusal("A class is missing from a training fold; each class needs at least two samples.")
    return kept * (whole / part)[codes]


def _default_totals(features: Floats, costs: Floats, solvers: Sequence[ClassSolver]) -> Floats:
    largest = max(solver.largest for solver in solvers)
    rounding = 1e-13 * costs.sum() * np.abs(features[0]).max()
    return largest * _SHARES if largest > rounding else np.array([max(1.0, 2 * rounding)])


def _past_the_best(held_out: Sequence[float], samples: int) -> bool:
    """Whether the loss is all but gone, or has risen for several steps to well above its least."""
    rising = len(held_out) > _PATIENCE and bool((np.diff(held_out[-_PATIENCE - 1 :]) > 0).all())
    worse = held_out[-1] > min(held_out) * (1 + max(_LEAST_RISE, _CHANCE_RISE / np.sqrt(samples)))
    return held_out[-1] < _NEGLIGIBLE * held_out[0] or (rising and worse)
